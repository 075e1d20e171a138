package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// Most of the simulation's behaviour is in testdata/scripts.

func TestASimulationStopsAtWhicheverStepItIsCancelled(t *testing.T) {
	snap := snapshot(t, node("a1", 4, ""), node("b1", 8, ""), running("web-0", "ReplicaSet", "a1", 1, ""), running("web-1", "ReplicaSet", "a1", 1, ""), budget("web", "minAvailable: 1", ""))
	changes := []cluster.Change{cluster.Apply(parse(t, workload("StatefulSet", "db", 1, "replicas: 3", ""))), cluster.DrainNodes("a1")}
	for last := 1; last <= 5; last++ {
		ctx, cancel := context.WithCancel(t.Context())
		decisions := 0
		cancelling := cluster.PolicyFunc(func(context.Context, *cluster.Snapshot, *v1.Pod) (cluster.Evaluation, error) {
			if decisions++; decisions == last {
				cancel()
			}
			return cluster.Evaluation{}, nil
		})
		if _, err := snap.WithPolicy("cancel", cancelling).Simulate(ctx, cluster.SimulateOptions{}, changes...); !errors.Is(err, context.Canceled) || decisions != last {
			t.Errorf("cancelled in decision %d: got %v after %d", last, err, decisions)
		}
		cancel()
	}
}

func TestASeedDrawsTheRaces(t *testing.T) {
	twoPods := []string{running("web-0", "ReplicaSet", "a1", 1, ""), running("web-1", "ReplicaSet", "a1", 1, "")}
	for race, c := range map[string]struct {
		documents []string
		change    cluster.Change
		outcome   func(*cluster.Result) string
		want      []string
	}{
		"a tie": {
			[]string{node("a1", 4, ""), node("a2", 4, "")}, cluster.Apply(parse(t, pending("web", 1, ""))),
			func(r *cluster.Result) string { return r.Pods[0].Node }, []string{"a1", "a2"},
		},
		"the queue, within one priority": {
			[]string{node("a1", 1, ""), pending("p", 1, "priority: 1"), pending("q", 1, "priority: 1")}, cluster.Apply(parse(t, pending("low", 1, ""))),
			func(r *cluster.Result) string { return r.Snapshot.PodsOn("a1")[0].Name }, []string{"p", "q"},
		},
		"evictions under a budget": {
			append(twoPods, node("a1", 4, ""), budget("web", "minAvailable: 1", "")), cluster.DrainNodes("a1"),
			func(r *cluster.Result) string { return r.Snapshot.PodsOn("a1")[0].Name }, []string{"web-0", "web-1"},
		},
	} {
		snap, seen := snapshot(t, c.documents...), map[string]bool{}
		play := func(seed uint64) string {
			return c.outcome(must(snap.Simulate(t.Context(), cluster.SimulateOptions{Seed: seed}, c.change)))
		}
		for seed := range uint64(20) {
			outcome := play(seed)
			seen[outcome] = true
			same(t, play(seed), outcome)
		}
		if got := slices.Sorted(maps.Keys(seen)); !slices.Equal(got, c.want) {
			t.Errorf("%s: got the outcomes %v, want %v", race, got, c.want)
		}
	}
}

func TestFaultyChanges(t *testing.T) {
	snap := snapshot(t, node("a1", 4, ""), workload("Deployment", "web", 1, "", ""))
	huge := parse(t, workload("Deployment", "a", 1, "replicas: 100000", ""), workload("Deployment", "b", 1, "replicas: 100000", ""))
	for name, c := range map[string]struct {
		options cluster.SimulateOptions
		change  cluster.Change
		want    error
	}{
		"an unknown node":           {cluster.SimulateOptions{}, cluster.FailNodes("typo"), cluster.ErrMissingObject},
		"an unknown workload":       {cluster.SimulateOptions{}, cluster.Delete(named("Deployment", "typo")), cluster.ErrMissingObject},
		"more pods than may exist":  {cluster.SimulateOptions{}, cluster.Apply(huge), cluster.ErrInvalidWorkload},
		"a nil pod":                 {cluster.SimulateOptions{}, cluster.Schedule(nil), cluster.ErrInvalidPod},
		"a template without a size": {cluster.SimulateOptions{Templates: []*v1.Node{{}}}, cluster.Change{}, cluster.ErrInvalidOptions},
	} {
		if _, err := snap.Simulate(t.Context(), c.options, c.change); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestAnAnswerNamesTemplatesAndVolumes(t *testing.T) {
	snap := snapshot(t, node("a1", 1, ""), localClass, localVolume("v", "a1"), claim("c", "local", "1Gi"))
	manifests := parse(t, pending("p-0", 1, uses("c")), pending("p-1", 1, ""))
	result := must(snap.Simulate(t.Context(), cluster.SimulateOptions{Templates: snap.Nodes()}, cluster.Apply(manifests)))
	same(t, result.Pods[0].Volumes, map[string]string{"c": "v"})
	same(t, result.TemplateOf, map[string]string{"a1-copy-1": "a1"})
}

func TestAPolicyWithASignatureIsAskedOnlyWherePodsMoved(t *testing.T) {
	var documents []string
	for i := range 50 {
		documents = append(documents, node(fmt.Sprint("b", i), 8, ""))
	}
	for i := range 10 {
		documents = append(documents, running(fmt.Sprint("app", i), "ReplicaSet", "a1", 1, ""))
	}
	drain := func(signature string) (placed string, calls int) {
		onePerNode := cluster.PolicyFunc(func(_ context.Context, snap *cluster.Snapshot, _ *v1.Pod) (cluster.Evaluation, error) {
			return cluster.Evaluation{Signature: signature, Filter: func(node string) (string, bool) {
				calls++
				return strings.Repeat("node(s) had a pod", len(snap.PodsOn(node))), true
			}}, nil
		})
		placed = places(drainA1(t, snapshot(t, append(documents, node("a1", 16, ""))...).WithPolicy("alone", onePerNode)))
		return placed, calls
	}
	want, all := drain("")
	got, few := drain("any pod")
	same(t, got, want)
	same(t, [2]int{all, few}, [2]int{10 * 50, 50 + 9})
}

// licences gives each of its licences to one pod, and marks that pod.
type licences struct {
	total int
	held  map[string]bool
}

func (l licences) Update(added, removed cluster.Objects) cluster.Policy {
	l.held = maps.Clone(l.held)
	for _, pod := range added.Pods {
		if pod.Annotations["licence"] != "" {
			l.held[pod.Name] = true
		}
	}
	for _, pod := range removed.Pods {
		delete(l.held, pod.Name)
	}
	return l
}

func (l licences) Evaluate(context.Context, *cluster.Snapshot, *v1.Pod) (cluster.Evaluation, error) {
	if len(l.held) < l.total {
		return cluster.Evaluation{}, nil
	}
	return cluster.Evaluation{Filter: func(string) (string, bool) { return "node(s) had no licence left", true }}, nil
}

func (l licences) Reserve(_ context.Context, _ *cluster.Snapshot, pod *v1.Pod, node string) (cluster.Objects, error) {
	marked := pod.DeepCopy()
	marked.Annotations = map[string]string{"licence": node}
	return cluster.Objects{Pods: []*v1.Pod{marked}, Services: []*v1.Service{{ObjectMeta: marked.ObjectMeta}}}, nil
}

func (l licences) Release(_ *cluster.Snapshot, pod *v1.Pod) (changed, removed cluster.Objects) {
	return changed, cluster.Objects{Services: []*v1.Service{{ObjectMeta: pod.ObjectMeta}}}
}

func TestAPolicyOfYourOwnReservesAndReleases(t *testing.T) {
	web := named("Deployment", "web")
	snap := snapshot(t, node("a1", 8, ""), workload("Deployment", "web", 1, "", "")).WithPolicy("licences", licences{2, map[string]bool{}})
	three := must(snap.Simulate(t.Context(), cluster.SimulateOptions{}, cluster.Scale(web, 3)))
	same(t, three.Verdict, verdict.No)
	same(t, places(three), "web-new-1:a1 web-new-2:a1 web-new-3:")
	same(t, len(three.Snapshot.Objects().Services), 2)

	one := must(three.Snapshot.Simulate(t.Context(), cluster.SimulateOptions{}, cluster.Scale(web, 1)))
	same(t, len(one.Snapshot.Objects().Services), 1)
}

func TestDoubtsAboutADumpReachEveryAnswerUnasked(t *testing.T) {
	page := "{kind: PodList, metadata: {continue: x}, items: [" + pending("p", 1, "") + "]}"
	snap := snapshot(t, node("a1", 4, ""), page)
	pod := snap.Pod("default", "p")
	same(t, must(snap.Decide(t.Context(), pod, cluster.Options{})).Verdict(), verdict.Unknown)
	same(t, must(snap.Preempt(t.Context(), pod, cluster.Options{})).Verdict, verdict.Unknown)
	placed := must(snap.Place(t.Context(), []*v1.Pod{pod}, cluster.Options{}))
	same(t, placed.Verdict, verdict.Unknown)
	same(t, must(placed.Snapshot.Stuck(t.Context(), cluster.Options{})).Verdict, verdict.Unknown)
	same(t, must(snapshot(t, node("a1", 4, "")).Simulate(t.Context(), cluster.SimulateOptions{}, cluster.Apply(parse(t, page)))).Verdict, verdict.Unknown)
	same(t, must(snap.Without(cluster.Objects{Doubts: snap.Doubts()}).Decide(t.Context(), pod, cluster.Options{})).Verdict(), verdict.Yes)
}
