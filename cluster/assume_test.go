package cluster_test

import (
	"errors"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
)

func TestAnAssumedPodKeepsItsRoomUntilItsBindingEnds(t *testing.T) {
	first, second := pending("p-0", 3, ""), pending("p-1", 3, "")
	snap := snapshot(t, node("a1", 4, ""), first, second)
	p0, p1 := snap.Pod("default", "p-0"), snap.Pod("default", "p-1")
	assumed := must(snap.Assume(t.Context(), p0, "a1", cluster.Options{}))
	updated := assumed.With(parse(t, strings.Replace(first, "app: p", "app: relabelled", 1)))
	confirmed := updated.With(parse(t, running("p-0", "", "a1", 3, "")))
	for name, c := range map[string]struct {
		snap     *cluster.Snapshot
		roomLeft bool
	}{
		"before": {snap, true}, "assumed": {assumed, false}, "updated meanwhile": {updated, false}, "forgotten": {updated.Forget(p0), true},
		"deleted": {updated.Without(parse(t, first)), true}, "confirmed": {confirmed, false}, "forgotten too late": {confirmed.Forget(p0), false},
	} {
		if _, err := c.snap.Assume(t.Context(), p1, "a1", cluster.Options{}); (err == nil) != c.roomLeft || err != nil && !errors.Is(err, cluster.ErrDoesNotFit) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	same(t, updated.Pod("default", "p-0").Labels["app"], "relabelled")
	same(t, updated.Forget(p0).Pod("default", "p-0").Labels["app"], "relabelled")
	if _, err := assumed.Assume(t.Context(), p0, "a1", cluster.Options{}); !errors.Is(err, cluster.ErrDoesNotFit) {
		t.Errorf("assumed twice: got %v", err)
	}
}

func TestAnAssumedPodKeepsItsVolumes(t *testing.T) {
	for name, storage := range map[string][]string{
		"a static volume": {localClass, localVolume("v", "a1"), claim("c0", "local", "6Gi"), claim("c1", "local", "6Gi")},
		"room in a pool":  {lvm, claim("c0", "lvm", "6Gi"), claim("c1", "lvm", "6Gi")},
	} {
		t.Run(name, func(t *testing.T) {
			snap := snapshot(t, append(storage, node("a1", 4, ""), pending("p-0", 1, uses("c0")), pending("p-1", 1, uses("c1")))...)
			p0, p1 := snap.Pod("default", "p-0"), snap.Pod("default", "p-1")
			fits := func(snap *cluster.Snapshot) bool {
				return len(must(snap.Decide(t.Context(), p1, cluster.Options{})).Feasible()) > 0
			}
			resynced := must(snap.Assume(t.Context(), p0, "a1", cluster.Options{})).With(parse(t, storage...))
			same(t, fits(resynced), false)
			same(t, fits(resynced.Forget(p0)), true)
			same(t, fits(resynced.Without(cluster.Objects{Pods: []*v1.Pod{p0}})), true)
		})
	}
}
