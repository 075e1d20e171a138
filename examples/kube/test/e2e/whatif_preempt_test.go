package e2e

import (
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"

	whatif "github.com/schedpolicy/schedpolicy/cluster"
)

// A runningPod is on a node from the start. Its app is the first letter of its name.
type runningPod struct {
	name, node     string
	cpus, priority int
}

func TestTheFallbackIsWhatTheSchedulerDoes(t *testing.T) {
	plane := newLiveCluster(t)
	// The nodes a1 and b1 have four cores each, and the pod wants three.
	for _, test := range []struct {
		name    string
		running []runningPod
		budgets []string
		option  podOption
		node    string
	}{{
		name:    "the fewest broken budgets come before priority",
		running: []runningPod{{"w1", "a1", 2, 1}, {"w2", "a1", 2, 2}, {"w3", "b1", 4, 5}},
		budgets: []string{budgetYAML("w", "minAvailable: 3")},
		node:    "b1",
	}, {
		name:    "then the lowest priority, with one pod spared",
		running: []runningPod{{"w1", "a1", 4, 5}, {"w2", "b1", 2, 3}, {"x1", "b1", 1, 2}, {"x2", "b1", 1, 1}},
		budgets: []string{budgetYAML("w", "minAvailable: 2")},
		node:    "b1",
	}, {
		name:    "a pod that would break its budget is spared first",
		running: []runningPod{{"w1", "a1", 2, 3}, {"x1", "a1", 1, 2}, {"w2", "a1", 1, 1}, {"z1", "b1", 4, 200}},
		budgets: []string{budgetYAML("w", "minAvailable: 2")},
		node:    "a1",
	}, {
		name:    "victims that only repel the pod",
		running: []runningPod{{"w1", "a1", 1, 3}, {"w2", "b1", 0, 1}, {"w3", "b1", 0, 2}, {"x1", "b1", 1, 1}},
		budgets: []string{budgetYAML("w", "minAvailable: 3")},
		option: func(pod *v1.Pod) {
			pod.Spec.Affinity = plane.manifests(barePodYAML("urgent", required("podAntiAffinity", "w"))).Pods[0].Spec.Affinity
		},
		node: "a1",
	}} {
		plane.run(test.name, func(c *liveCluster) {
			c.apply(documents(append(test.budgets, nodeYAML("a1", 4, ""), nodeYAML("b1", 4, ""))...))
			for _, r := range test.running {
				c.addPod(r.name, r.name[:1], runningOn(r.node), requesting(r.cpus), c.withPriority(r.priority))
			}
			c.settle()
			options := []podOption{requesting(3), c.withPriority(100)}
			if test.option != nil {
				options = append(options, test.option)
			}
			c.addPod("urgent", "urgent", options...)

			before := c.snapshot()
			predicted := must(before.Preempt(c.t.Context(), before.Pod(namespace, "urgent"), whatif.Options{}))
			if predicted.Node != "" || predicted.Fallback == nil {
				c.t.Fatalf("got %q and the fallback %v, want only a fallback", predicted.Summary, predicted.Fallback)
			}

			c.settle()
			c.wantNode("urgent", test.node)
			after := c.snapshot()
			actual := &whatif.Fallback{Node: after.Pod(namespace, "urgent").Spec.NodeName}
			// The most important victim comes first.
			for _, r := range slices.SortedFunc(slices.Values(test.running), func(a, b runningPod) int { return b.priority - a.priority }) {
				if after.Pod(namespace, r.name) == nil {
					actual.Victims = append(actual.Victims, whatif.Key{Namespace: namespace, Name: r.name})
				}
			}
			wantPredicted(c.t, "the fallback", predicted.Fallback, actual)
		})
	}
}
