package cluster_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/schedpolicy/schedpolicy/cluster"
)

func TestPreempt(t *testing.T) {
	low := func(name, node string, cpus int) string { return running(name, "", node, cpus, "priority: 1") }
	for name, c := range map[string]struct {
		documents     []string
		spec, summary string
		fallback      string
	}{
		"it fits already":     {nil, "", "none needed, as the pod fits on a1", ""},
		"the least important": {[]string{running("x-0", "", "a1", 4, "priority: 2"), low("w-0", "b1", 4)}, "", "on b1, evict default/w-0,", ""},
		"only what is lacking": {
			[]string{low("x-0", "a1", 1), running("v-0", "", "a1", 2, "priority: 2"), running("z-0", "", "b1", 4, "priority: 9")}, "", "on a1, evict default/x-0,", "",
		},
		"kube-scheduler overlooks an empty selector": {
			[]string{
				running("w-0", "", "a1", 4, "priority: 2"), low("x-0", "b1", 4), budget("x", "minAvailable: 1", ""),
				"{kind: PodDisruptionBudget, metadata: {name: all}, spec: {selector: {}, minAvailable: 2}}",
			}, "", "none that breaks no budget", "&{a1 [default/w-0]}",
		},
		"a budget steers it": {
			[]string{running("x-0", "", "a1", 4, "priority: 2"), low("w-0", "b1", 4), budget("w", "minAvailable: 1", "")}, "", "on a1, evict default/x-0,", "",
		},
		"every way breaks one": {
			[]string{running("w-1", "", "a1", 4, "priority: 2"), low("w-0", "b1", 4), budget("w", "minAvailable: 2", "")}, "", "none that breaks no budget", "&{b1 [default/w-0]}",
		},
		"where its volume is": {
			[]string{running("x-0", "", "a1", 4, "priority: 2"), low("w-0", "b1", 4), localClass, localVolume("v", "a1"), claim("c", "local", "1Gi")},
			uses("c"), "on a1, evict default/x-0,", "",
		},
		"a pod that repels it": {[]string{low("x-0", "a1", 1), low("w-0", "a1", 1), running("z-0", "", "b1", 4, "priority: 9")}, byHost("podAntiAffinity", "w"), "on a1, evict default/w-0,", ""},
		"never its only neighbour": {
			[]string{low("w-0", "a1", 4), running("z-0", "", "b1", 4, "priority: 9")}, byHost("podAffinity", "w"), "none, as no set of victims makes room", "",
		},
		"a neighbour that must stay, and a pod that could go": {
			[]string{low("w-0", "a1", 1), low("x-0", "a1", 3), running("z-0", "", "b1", 4, "priority: 9")}, byHost("podAffinity", "w"), "not every set of victims was tried", "",
		},
		"room for a nominee too": {
			[]string{low("x-0", "a1", 2), low("x-1", "a1", 2), running("z-0", "", "b1", 4, "priority: 9"), pod("nominee-0", "", 2, "priority: 9", "nominatedNodeName: a1")},
			"", "on a1, evict default/x-0, default/x-1,", "",
		},
		"a missing claim": {[]string{low("x-0", "a1", 4)}, uses("gone"), "none, as no node can take the pod at all", ""},
	} {
		t.Run(name, func(t *testing.T) {
			snap := snapshot(t, append(c.documents, node("a1", 4, ""), node("b1", 4, ""), pending("p", 2, "priority: 9, "+c.spec))...)
			answer := must(snap.Preempt(t.Context(), snap.Pod("default", "p"), cluster.Options{}))
			contains(t, answer.Summary, c.summary)
			same(t, answer.Exhaustive, !strings.HasPrefix(c.summary, "not every set"))
			same(t, strings.TrimPrefix(fmt.Sprint(answer.Fallback), "<nil>"), c.fallback)
			same(t, answer.Snapshot.Pod("default", "p").Spec.NodeName, answer.Node)
		})
	}
}

// Alone, the hopeless nodes would use up the search's bound, and the first hundred
// good ones would end it before the best is tried.
func TestPromisingNodesAreTriedFirst(t *testing.T) {
	documents := []string{pending("p", 4, "priority: 9"), budget("kept", "minAvailable: 597", ""), node("z", 4, ""), running("last-0", "", "z", 4, "priority: 1")}
	for i := range 20 {
		documents = append(documents, node(fmt.Sprint("a", i), 30, ""))
		for j := range 30 {
			documents = append(documents, running(fmt.Sprint("kept-", i, "-", j), "", fmt.Sprint("a", i), 1, ""))
		}
	}
	for i := range 120 {
		documents = append(documents, node(fmt.Sprint("b", i), 4, ""), running(fmt.Sprint("x-", i), "", fmt.Sprint("b", i), 4, "priority: 2"))
	}
	snap := snapshot(t, documents...)
	answer := must(snap.Preempt(t.Context(), snap.Pod("default", "p"), cluster.Options{}))
	same(t, answer.Node, "z")
	contains(t, answer.Nodes["a0"], "every set of victims that makes room breaks a budget")
}
