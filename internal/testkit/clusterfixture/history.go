package clusterfixture

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/clustertest"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
	"github.com/schedpolicy/schedpolicy/internal/testkit/draw"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
)

// NodeNames returns every node name that a scenario can have, and one that none has.
func NodeNames() []string { return []string{"n0", "n1", "n2", "n3", "n4", "n5", "gone"} }

// Scenario draws a scenario that has what a policy is about. In some, the snapshot
// holds a copy of the pod already.
func Scenario(t *rapid.T, relevant func(clustertest.Scenario) bool) clustertest.Scenario {
	s := clustertest.Scenarios().Draw(t, "scenario")
	for tries := 0; tries < 4 && !relevant(s); tries++ {
		s = clustertest.Scenarios().Draw(t, "scenario")
	}
	if draw.OneIn(t, "own copy", 4) {
		s.Objects.Pods = append(s.Objects.Pods, on(s.Pod, draw.Pick(t, "its node", s.NodeNames()...)))
	}
	return s
}

// Input returns the scenario's objects with its pod among them.
func Input(s clustertest.Scenario) cluster.Objects {
	s.Objects.Pods = append(slices.Clone(s.Objects.Pods), s.Pod)
	return s.Objects
}

func on(pod *v1.Pod, node string) *v1.Pod {
	pod = pod.DeepCopy()
	pod.Spec.NodeName = node
	return pod
}

// PodsOn returns the pods that take room on a node when this pod is evaluated.
func PodsOn(objects cluster.Objects, node string, evaluated *v1.Pod) (pods []*v1.Pod) {
	for _, pod := range objects.Pods {
		if pod.Spec.NodeName == node && !podstate.Finished(pod) && object.Key(pod) != object.Key(evaluated) {
			pods = append(pods, pod)
		}
	}
	return pods
}

// A Snapshot is a policy's own.
type Snapshot[Objects, Self any] interface {
	With(Objects) Self
	Without(Objects) Self
	WithNode(*v1.Node, []*v1.Pod) Self
}

// Updates changes a snapshot of these objects, mixing in those of another scenario.
// Only when all versions exist does it check each against what it should hold, so
// that a write to an older one shows too.
func Updates[Objects any, S Snapshot[Objects, S]](t *rapid.T, first S, objects, others cluster.Objects, check func(S, cluster.Objects)) {
	snapshots, held := []S{first}, []cluster.Objects{objects}
	for range rapid.IntRange(1, 5).Draw(t, "updates") {
		from := len(held) - 1 - rapid.IntRange(0, min(1, len(held)-1)).Draw(t, "versions back")
		snapshot, holds, source := snapshots[from], held[from], objects
		if rapid.Bool().Draw(t, "of the other scenario") {
			source = others
		}
		change := fixture.Some(t, source)
		switch draw.Pick(t, "update", "With", "Without", "WithNode") {
		case "With":
			snapshot, holds = snapshot.With(Narrow[Objects](change)), fixture.With(holds, change)
		case "Without":
			snapshot, holds = snapshot.Without(Narrow[Objects](change)), fixture.Without(holds, change)
		default:
			node := source.Nodes[rapid.IntRange(0, len(source.Nodes)-1).Draw(t, "node")]
			snapshot, holds = snapshot.WithNode(node, change.Pods), withNode(holds, node, change.Pods)
		}
		snapshots, held = append(snapshots, snapshot), append(held, holds)
	}
	for i, snapshot := range snapshots {
		check(snapshot, held[i])
	}
}

func withNode(objects cluster.Objects, node *v1.Node, pods []*v1.Pod) cluster.Objects {
	objects.Pods = slices.DeleteFunc(slices.Clone(objects.Pods), func(pod *v1.Pod) bool { return pod.Spec.NodeName == node.Name })
	change := cluster.Objects{Nodes: []*v1.Node{node}}
	for _, pod := range pods {
		change.Pods = append(change.Pods, on(pod, node.Name))
	}
	return fixture.With(objects, change)
}

// An Evaluation is a policy's own.
type Evaluation[Self any] interface {
	WithPod(*v1.Pod, string) Self
	WithoutPod(*v1.Pod, string) Self
}

// Moves counts pods into and out of an evaluation of the scenario, and then checks
// each version against the objects that it stands for.
func Moves[E Evaluation[E]](t *rapid.T, first E, s clustertest.Scenario, check func(E, cluster.Objects)) {
	evaluations, held := []E{first}, []cluster.Objects{s.Objects}
	for i := range rapid.IntRange(1, 6).Draw(t, "moves") {
		e, holds := evaluations[i], held[i]
		pods := append(slices.Clone(holds.Pods), s.Pod)
		index := rapid.IntRange(0, len(pods)-1).Draw(t, "pod")
		pod := pods[index]
		if index < len(holds.Pods) && rapid.Bool().Draw(t, "leaves") {
			e, holds = e.WithoutPod(pod, pod.Spec.NodeName), fixture.Without(holds, cluster.Objects{Pods: []*v1.Pod{pod}})
		} else {
			replica, node := on(pod, "elsewhere"), draw.Pick(t, "node", NodeNames()...)
			replica.Name = fmt.Sprint("replica-", i)
			e, holds = e.WithPod(replica, node), fixture.With(holds, cluster.Objects{Pods: []*v1.Pod{on(replica, node)}})
		}
		evaluations, held = append(evaluations, e), append(held, holds)
	}
	for i, e := range evaluations {
		check(e, held[i])
	}
}
