package core_test

import (
	"fmt"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/clustertest"
	"github.com/schedpolicy/schedpolicy/internal/index/affinity"
	"github.com/schedpolicy/schedpolicy/internal/index/core"
	"github.com/schedpolicy/schedpolicy/internal/index/podindex"
	"github.com/schedpolicy/schedpolicy/internal/index/usage"
	"github.com/schedpolicy/schedpolicy/internal/object"
	cf "github.com/schedpolicy/schedpolicy/internal/testkit/clusterfixture"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
)

func TestMain(m *testing.M) { fixture.RunSeeded(m, 200) }

type objects struct {
	Nodes []*v1.Node
	Pods  []*v1.Pod
}

// A snapshot is an index with all its parts, in the shape that policies have.
type snapshot struct{ *core.Index }

func empty() snapshot { return snapshot{new(core.Index)} }

func (s snapshot) With(o objects) snapshot {
	return snapshot{s.Index.With(core.AllParts, o.Nodes, o.Pods)}
}

func (s snapshot) Without(o objects) snapshot {
	return snapshot{s.Index.Without(core.AllParts, o.Nodes, o.Pods)}
}

func (s snapshot) WithNode(node *v1.Node, pods []*v1.Pod) snapshot {
	return snapshot{s.Index.WithNode(core.AllParts, node, pods)}
}

// facts count what an index holds, each under a line of words. None is zero.
type facts map[string]int64

func (f facts) add(n int64, words ...any) {
	key := fmt.Sprintln(words...)
	f[key] += n
	if f[key] == 0 {
		delete(f, key)
	}
}

func (f facts) addUsage(node string, name v1.ResourceName, u usage.Usage) {
	f.add(u.Allocatable, node, "offers", name)
	f.add(u.Requested, node, "has requested", name)
	f.add(u.NonZero, node, "has assumed", name)
}

func resources() []v1.ResourceName {
	return []v1.ResourceName{v1.ResourceCPU, v1.ResourceMemory, v1.ResourcePods, "example.com/gpu"}
}

// modelled works the facts out from the objects. Terms are those that select the probe.
func modelled(holds cluster.Objects, probe *v1.Pod) facts {
	f := facts{}
	for _, pod := range holds.Pods {
		f.add(1, object.Key(pod), "is on", pod.Spec.NodeName)
	}
	for _, node := range holds.Nodes {
		for _, name := range resources() {
			f.addUsage(node.Name, name, usage.Usage{Allocatable: usage.Allocatable(node, name)})
		}
		for _, image := range node.Status.Images {
			if slices.Contains(image.Names, "web:1") {
				f.add(image.SizeBytes, node.Name, "has the image")
			}
		}
		for _, pod := range cf.PodsOn(holds, node.Name, &v1.Pod{}) {
			f.addPod(pod, probe)
		}
	}
	return f
}

func (f facts) addPod(pod, probe *v1.Pod) {
	node := pod.Spec.NodeName
	if pod.Namespace == probe.Namespace && pod.DeletionTimestamp == nil {
		f.add(1, node, "runs pods of the namespace")
	}
	for _, name := range resources() {
		f.addUsage(node, name, usage.Of(pod, name))
	}
	for port := range usage.HostPorts(pod) {
		if port.Port == (usage.Port{Protocol: v1.ProtocolTCP, Number: 80}) {
			f.add(1, node, "has port 80 open on", port.IP)
		}
	}
	terms, _ := affinity.TermsOf(pod)
	for _, t := range terms {
		if t.Selector.Matches(probe.Labels) && t.Covers(probe.Namespace, nil) {
			f.add(1, object.Key(pod), "on", node, "has the term", *t)
		}
	}
	f.add(int64(core.Attachable(pod)), node, "may attach")
	for _, v := range pod.Spec.Volumes {
		if core.IsDisk(&v) {
			f.add(1, object.Key(pod), "has disks")
		}
		if v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == "claim0" && pod.Namespace == probe.Namespace {
			f.add(1, object.Key(pod), "uses claim0")
		}
	}
}

// indexed reads the same facts from the index. It looks at vacant rows too.
func (s snapshot) indexed(probe *v1.Pod) facts {
	f := facts{}
	for node := range s.Pods.Nodes() {
		for entry := range s.Pods.On(node) {
			f.add(1, entry.NamespacedName, "is on", node)
		}
	}
	for row := range int32(s.Nodes.Size()) {
		for _, name := range resources() {
			f.addUsage(s.Nodes.Name(row), name, new(s.Usage.Resource(name)).At(row))
		}
		f.add(s.Usage.Image("web:1").At(row), s.Nodes.Name(row), "has the image")
		f.add(int64(s.Mounts.Attachable.At(row)), s.Nodes.Name(row), "may attach")
	}
	s.Pods.Namespace(probe.Namespace).CountByRow(nil, podindex.Running, func(row, n int32) {
		f.add(int64(n), s.Nodes.Name(row), "runs pods of the namespace")
	})
	for binding, n := range s.Usage.Bindings(usage.Port{Protocol: v1.ProtocolTCP, Number: 80}) {
		f.add(int64(n), s.Nodes.Name(binding.Row), "has port 80 open on", binding.IP)
	}
	for t, owners := range s.Terms.Selecting(probe, func(string) map[string]string { return nil }) {
		for owner, n := range owners.All() {
			f.add(int64(n), owner.Entry.NamespacedName, "on", s.Nodes.Name(owner.Row), "has the term", *t)
		}
	}
	for entry, n := range s.Mounts.WithDisks() {
		f.add(int64(n), entry.NamespacedName, "has disks")
	}
	claim := object.Key(probe)
	claim.Name = "claim0"
	for entry, n := range s.Mounts.Users(claim) {
		f.add(int64(n), entry.NamespacedName, "uses claim0")
	}
	return f
}

func TestEveryVersionEqualsItsModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, other := clustertest.Scenarios().Draw(t, "scenario"), clustertest.Scenarios().Draw(t, "other")
		cf.Updates(t, empty().With(cf.Narrow[objects](s.Objects)), s.Objects, other.Objects, func(snap snapshot, holds cluster.Objects) {
			cf.Same(t, "facts", snap.indexed(s.Pod), modelled(holds, s.Pod))
			cf.Same(t, "facts once all is removed", snap.Without(cf.Narrow[objects](holds)).indexed(s.Pod), facts{})
		})
	})
}

// A pod that keeps its node and labels keeps its entry, and only what differs is counted again.
func TestAPodThatChangesInPlaceIsCountedAnew(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := clustertest.Scenarios().Draw(t, "scenario")
		snap, holds := empty().With(cf.Narrow[objects](s.Objects)), s.Objects
		holds.Pods = nil
		for _, pod := range s.Objects.Pods {
			next, other := *pod, rapid.SampledFrom(s.Objects.Pods).Draw(t, "other")
			rapid.SampledFrom([]func(){
				func() { next.Spec.Containers, next.Status = other.Spec.Containers, v1.PodStatus{} },
				func() { next.Spec.Affinity = other.Spec.Affinity },
				func() { next.Spec.Volumes = other.Spec.Volumes },
				func() { next.Status = v1.PodStatus{Phase: other.Status.Phase} },
				func() { next.DeletionTimestamp = other.DeletionTimestamp },
			}).Draw(t, "change")()
			holds.Pods = append(holds.Pods, &next)
		}
		cf.Same(t, "facts", snap.With(objects{Pods: holds.Pods}).indexed(s.Pod), modelled(holds, s.Pod))
	})
}

func TestWithNodeHoldsExactlyThePodsGiven(t *testing.T) {
	node := cf.Node("a", "")
	asking := func(name, node, cpu string) *v1.Pod {
		return cf.Pod(name, node, "containers: [{resources: {requests: {cpu: "+cpu+"}}}]")
	}
	kept, sameName, dropped, taken := asking("kept", "a", "1m"), asking("kept", "", "2m"), asking("dropped", "a", "10m"), asking("taken", "b", "100m")
	before := empty().With(objects{[]*v1.Node{node, cf.Node("b", "")}, []*v1.Pod{kept, dropped, taken}})
	for name, c := range map[string]struct {
		pods []*v1.Pod
		want []int64 // on a and on b
	}{
		"no pods":                    {nil, []int64{0, 100}},
		"one from another node":      {[]*v1.Pod{kept, nil, taken}, []int64{101, 0}},
		"one pod twice":              {[]*v1.Pod{kept, kept}, []int64{1, 100}},
		"the same name last":         {[]*v1.Pod{kept, sameName}, []int64{2, 100}},
		"the same name first":        {[]*v1.Pod{sameName, kept}, []int64{1, 100}},
		"the same name in its place": {[]*v1.Pod{sameName, dropped}, []int64{12, 100}},
		"the same pods as were had":  {[]*v1.Pod{dropped, kept}, []int64{11, 100}},
	} {
		after := before.WithNode(node, c.pods)
		cpu := after.Usage.Resource(v1.ResourceCPU)
		cf.Same(t, name, []int64{cpu.At(after.Nodes.Row("a")).Requested, cpu.At(after.Nodes.Row("b")).Requested}, c.want)
	}
}

func TestMovesSettle(t *testing.T) {
	stays, leaves, guest := cf.Pod("stays", "a", ""), cf.Pod("leaves", "a", ""), cf.Pod("guest", "", "")
	index := empty().With(objects{[]*v1.Node{cf.Node("a", ""), cf.Node("b", "")}, []*v1.Pod{stays, leaves}})
	a, b := index.Nodes.Row("a"), index.Nodes.Row("b")
	var last *core.Move
	for _, m := range []core.Move{
		{Pod: guest, Row: a, Sign: +1}, {Pod: guest, Row: a, Sign: +1}, {Pod: guest, Row: b, Sign: +1}, {Pod: guest, Row: a, Sign: -1},
		{Pod: leaves, Row: a, Sign: -1}, {Pod: stays, Row: b, Sign: +1}, {Pod: stays, Row: b, Sign: -1},
	} {
		m.Earlier, last = last, &m
	}
	moved := index.Replay(last)
	cf.Same(t, "pods on a", index.PodsIn(a, moved), []*v1.Pod{guest, stays})
	cf.Same(t, "pods on b", index.PodsIn(b, moved), []*v1.Pod{guest})
	cf.Same(t, "pods that left", len(moved.Left), 1)
}
