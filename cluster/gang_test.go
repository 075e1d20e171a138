package cluster_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/schedpolicy/schedpolicy/cluster"
)

func TestPlaceGang(t *testing.T) {
	low := func(name, node string, cpus int) string {
		return running(name, "ReplicaSet", node, cpus, "priority: 1")
	}
	top := func(node string) string { return running("top-"+node, "", node, 4, "priority: 99") }
	for name, c := range map[string]struct {
		documents []string
		// sizes are the CPUs of the gang's pods.
		sizes   []int
		options cluster.GangOptions
		want    string
	}{
		"it fits":       {nil, []int{3, 3, 3}, cluster.GangOptions{}, "yes [a1 b1 b2] []"},
		"all or none":   {nil, []int{3, 3, 3, 3}, cluster.GangOptions{}, "no [   ] []"},
		"a minimum":     {nil, []int{3, 3, 3, 3}, cluster.GangOptions{MinCount: 2}, "yes [a1 b1 b2 ] []"},
		"one zone":      {nil, []int{3, 3}, cluster.GangOptions{TopologyKey: "topology.kubernetes.io/zone"}, "yes [b1 b2] []"},
		"no such label": {nil, []int{1}, cluster.GangOptions{TopologyKey: "rack"}, "no [] []"},
		"one large victim before several small ones": {
			[]string{low("s-0", "a1", 1), low("s-1", "a1", 1), low("s-2", "a1", 1), low("s-3", "a1", 1), low("big-0", "b1", 4), top("b2")}, []int{1, 1, 1}, cluster.GangOptions{},
			"yes [b1 b1 b1] [default/big-0]",
		},
		"no victim for a pod beyond the minimum": {
			[]string{low("x-0", "a1", 4), low("x-1", "b1", 4)}, []int{4, 4, 4}, cluster.GangOptions{MinCount: 2}, "yes [b2 a1 ] [default/x-0]",
		},
		"a later victim makes an earlier one needless": {
			[]string{running("s-0", "", "a1", 1, "priority: 0"), low("big-0", "a1", 3), top("b1"), top("b2")}, []int{1, 2}, cluster.GangOptions{}, "yes [a1 a1] [default/big-0]",
		},
		"the pods share one budget": {
			[]string{low("x-0", "a1", 4), low("x-1", "b1", 4), low("w-0", "b2", 2), low("w-1", "b2", 2), budget("x", "minAvailable: 1", "")}, []int{4, 4}, cluster.GangOptions{},
			"yes [a1 b2] [default/w-0 default/w-1 default/x-0]",
		},
		"no victim if they are not enough": {
			[]string{low("x-0", "a1", 4), low("x-1", "b1", 4), top("b2"), budget("x", "minAvailable: 1", "")}, []int{4, 4}, cluster.GangOptions{}, "no [ ] []",
		},
		"the zone with fewer victims": {
			[]string{low("x-0", "a1", 2), low("x-1", "a1", 2), low("x-2", "b1", 4), top("b2")}, []int{2, 2}, cluster.GangOptions{TopologyKey: "topology.kubernetes.io/zone"},
			"yes [b1 b1] [default/x-2]",
		},
		"a victim whose group goes only as a whole": {
			[]string{
				"{apiVersion: scheduling.k8s.io/v1alpha2, kind: PodGroup, metadata: {name: x}, spec: {disruptionMode: PodGroup}}", top("b2"),
				running("x-0", "", "a1", 4, "schedulingGroup: {podGroupName: x}"), running("x-1", "", "b1", 4, "schedulingGroup: {podGroupName: x}"),
			},
			[]int{4}, cluster.GangOptions{}, "unknown [a1] [default/x-0]",
		},
		"a quota": {[]string{"{kind: ResourceQuota, metadata: {name: q}, spec: {hard: {pods: 1}}}"}, []int{1, 1}, cluster.GangOptions{}, "no [ ] []"},
	} {
		t.Run(name, func(t *testing.T) {
			snap := snapshot(t, append(c.documents, node("a1", 4, ""), node("b1", 4, ""), node("b2", 4, ""))...)
			var members []string
			for i, cpus := range c.sizes {
				members = append(members, pending(fmt.Sprint("g-", i), cpus, "priority: 9"))
			}
			answer := must(snap.PlaceGang(t.Context(), parse(t, members...).Pods, c.options))
			var nodes []string
			for _, p := range answer.Pods {
				nodes = append(nodes, p.Node)
				held := answer.Snapshot.Pod(p.Pod.Namespace, p.Pod.Name)
				same(t, held != nil && held.Spec.NodeName == p.Node, p.Summary == "")
			}
			same(t, fmt.Sprintf("%s [%s] %v", answer.Verdict, strings.Join(nodes, " "), answer.Victims), c.want)
			for _, victim := range answer.Victims {
				same(t, answer.Snapshot.Pod(victim.Namespace, victim.Name), nil)
			}
		})
	}
	if _, err := new(cluster.Snapshot).PlaceGang(t.Context(), nil, cluster.GangOptions{}); !errors.Is(err, cluster.ErrInvalidOptions) {
		t.Errorf("without pods: got %v", err)
	}
}

func TestAGangOfMixedPrioritiesListsAllItsVictims(t *testing.T) {
	snap := snapshot(t, node("a1", 4, ""), running("x-0", "ReplicaSet", "a1", 3, "priority: 5"))
	pods := parse(t, pending("g-0", 1, "priority: 1"), pending("g-1", 3, "priority: 9")).Pods
	same(t, fmt.Sprint(must(snap.PlaceGang(t.Context(), pods, cluster.GangOptions{})).Victims), "[default/x-0]")
}
