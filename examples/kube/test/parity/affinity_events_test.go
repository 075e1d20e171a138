package parity

import (
	"context"
	"maps"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/podaffinity"
)

// A clusterChange is an event, with the objects on either side of it.
type clusterChange struct {
	name                 string
	event                fwk.ClusterEvent
	oldObject, newObject any
	before, after        cluster.Objects
}

// drawClusterChange changes one placed pod or one node, of which there must be some.
func drawClusterChange(t *rapid.T, objects cluster.Objects, placed []*v1.Pod) clusterChange {
	pod, node := rapid.SampledFrom(placed).Draw(t, "pod"), rapid.SampledFrom(objects.Nodes).Draw(t, "node")
	newPod, newNode := pod.DeepCopy(), node.DeepCopy()
	newPod.Labels = drawRelabelling(t, pod.Labels, rapid.SampledFrom(placed).Draw(t, "like pod").Labels)
	newNode.Labels = drawRelabelling(t, node.Labels, rapid.SampledFrom(objects.Nodes).Draw(t, "like node").Labels)
	withPod := func(pods ...*v1.Pod) cluster.Objects {
		return cluster.Objects{Namespaces: objects.Namespaces, Nodes: objects.Nodes, Pods: replacing(objects.Pods, pod, pods...)}
	}
	withNode := func(nodes ...*v1.Node) cluster.Objects {
		return cluster.Objects{Namespaces: objects.Namespaces, Nodes: replacing(objects.Nodes, node, nodes...), Pods: objects.Pods}
	}
	on := func(resource fwk.EventResource, action fwk.ActionType) fwk.ClusterEvent {
		return fwk.ClusterEvent{Resource: resource, ActionType: action}
	}
	changes := []clusterChange{
		{"a pod comes", on(fwk.AssignedPod, fwk.Add), nil, pod, withPod(), objects},
		{"a pod goes", on(fwk.AssignedPod, fwk.Delete), pod, nil, objects, withPod()},
		{"a pod is relabelled", on(fwk.AssignedPod, fwk.UpdatePodLabel), pod, newPod, objects, withPod(newPod)},
		{"a node comes", on(fwk.Node, fwk.Add), nil, node, withNode(), objects},
		{"a node is relabelled", on(fwk.Node, fwk.UpdateNodeLabel), node, newNode, objects, withNode(newNode)},
	}
	return changes[rapid.IntRange(0, len(changes)-1).Draw(t, "change")]
}

// drawRelabelling drops some labels, and copies some from another object.
func drawRelabelling(t *rapid.T, labels, other map[string]string) map[string]string {
	changed := map[string]string{}
	for _, source := range []map[string]string{labels, other} {
		for _, key := range slices.Sorted(maps.Keys(source)) {
			if rapid.Bool().Draw(t, "take "+key) {
				changed[key] = source[key]
			}
		}
	}
	return changed
}

func replacing[T comparable](all []T, old T, with ...T) []T {
	i := slices.Index(all, old)
	return slices.Concat(all[:i], with, all[i+1:])
}

func eventsOf(t fataler, plugin affinityPlugin) []fwk.ClusterEventWithHint {
	events, err := plugin.EventsToRegister(context.Background())
	if err != nil {
		t.Fatal(err)
	}
	return events
}

func requeues(t *rapid.T, plugin affinityPlugin, pod *v1.Pod, c clusterChange) bool {
	return slices.ContainsFunc(eventsOf(t, plugin), func(e fwk.ClusterEventWithHint) bool {
		if e.Event.Resource != c.event.Resource || e.Event.ActionType&c.event.ActionType == 0 {
			return false
		}
		hint, err := e.QueueingHintFn(klog.Logger{}, pod, c.oldObject, c.newObject)
		if err != nil {
			t.Fatal(err)
		}
		return hint == fwk.Queue
	})
}

func passingNodes(t *rapid.T, plugin affinityPlugin, h spreadHandle, pod *v1.Pod) (names []string) {
	c := startSpreadCycle(t, plugin, h.snapshot, pod)
	for _, node := range c.nodes {
		if c.filter(node).IsSuccess() {
			names = append(names, node.Node().Name)
		}
	}
	return names
}

func TestBothAffinityPluginsRegisterTheSameEvents(t *testing.T) {
	handles := newAffinityHandles(t)
	ours, stock := handles.plugins(t, handles.load(cluster.Objects{}), podaffinity.Options{})
	sameEvent := func(a, b fwk.ClusterEventWithHint) bool { return a.Event == b.Event }
	if got, want := eventsOf(t, ours), eventsOf(t, stock); !slices.EqualFunc(got, want, sameEvent) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// InterPodAffinity's own hints miss some changes that help, so its filter is the
// reference here: a change after which it passes one more node must requeue the pod.
func TestAffinityHintsMissNoChangeThatHelps(t *testing.T) {
	handles, covered := newAffinityHandles(t), coverage{}
	rapid.Check(t, func(t *rapid.T) {
		s := drawAffinityScenario(t)
		placed := slices.DeleteFunc(slices.Clone(s.Objects.Pods), func(pod *v1.Pod) bool { return pod.Spec.NodeName == "" })
		if len(placed) == 0 {
			return
		}
		for range 5 {
			c := drawClusterChange(t, s.Objects, placed)
			h := handles.load(c.before)
			ours, stock := handles.plugins(t, h, podaffinity.Options{})
			before := passingNodes(t, ours, h, s.Pod)
			oursRequeues, stockRequeues := requeues(t, ours, s.Pod, c), requeues(t, stock, s.Pod, c)
			after := passingNodes(t, stock, handles.load(c.after), s.Pod)
			helps := slices.ContainsFunc(after, func(node string) bool { return !slices.Contains(before, node) })
			if helps && !oursRequeues {
				t.Fatalf("%s, from %v to %v: %v pass instead of %v, but the pod is not requeued%#v", c.name, c.oldObject, c.newObject, after, before, s)
			}
			covered.note(c.name+" and helps", helps)
			covered.note(c.name+" and neither plugin requeues", !oursRequeues && !stockRequeues)
			covered.note("a change helps and InterPodAffinity misses it", helps && !stockRequeues)
		}
	})
	covered.wantAll(t)
}
