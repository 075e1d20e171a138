package simulation

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/cluster/internal/framework"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/merge"
	"github.com/schedpolicy/schedpolicy/internal/taints"
)

// A nodeType makes fresh nodes like a template.
type nodeType struct {
	*framework.NodeTemplate
	daemons func(*v1.Node) []*v1.Pod
	// extras make what each policy needs to know of a node.
	extras []func(name string) []state.Object
	// next is the lowest number that a copy's name may have.
	next int
	// offer is the type's stand-in node while its zone has no real one. It may be nil.
	offer *v1.Node
}

func (sim *Simulation) newNodeType(template *v1.Node) *nodeType {
	// The template may have been drained or removed by now, so its own objects are taken from the start.
	t := &nodeType{NodeTemplate: framework.NewNodeTemplate(sim.start, template), next: 1}
	t.daemons = sim.daemonsLike(sim.start.PodsOn(template.Name))
	for _, policy := range sim.Scheduler.Policies {
		if policy.NewNode != nil {
			t.extras = append(t.extras, policy.NewNode(sim.start, t.NodeTemplate))
		}
	}
	return t
}

// daemonsLike returns a function that gives the pods with which a new node starts, given those of a node like it.
func (sim *Simulation) daemonsLike(pods []*v1.Pod) func(*v1.Node) []*v1.Pod {
	var guessed []*v1.Pod
	if len(pods) == 0 {
		guessed = sim.guessedDaemons()
	}
	if len(guessed) > 0 {
		sim.report(verdict.NotChecked(verdict.MissingKind, verdict.EffectNone, "which DaemonSets run on a new node: some are not in the input, and were guessed from their pods"))
	}
	return sim.manager.Daemons(sim.state, pods, guessed)
}

// addTo returns the state with one more node of the type, and that node's name.
func (t *nodeType) addTo(s *state.State) (name string, grown *state.State) {
	nameOf := func(n int) string { return fmt.Sprintf("%s-copy-%d", t.Node.Name, n) }
	for s.Node(nameOf(t.next)) != nil {
		t.next++
	}
	return nameOf(t.next), t.addNamed(s, nameOf(t.next))
}

func (t *nodeType) addNamed(s *state.State, name string) *state.State {
	node := t.node(name)
	objects := state.Objects{Nodes: []*v1.Node{node}}
	for _, extra := range t.extras {
		objects.Add(extra(node.Name)...)
	}
	if t.offer != nil {
		s = s.Without(state.ObjectsOf(t.offer))
	}
	return withDaemons(s.With(objects), node, t.daemons(node))
}

// runningOn returns the pods as they are once they run on the node.
func runningOn(node *v1.Node, pods []*v1.Pod) []*v1.Pod {
	for i, p := range pods {
		running := *p
		running.UID, running.Spec.NodeName = types.UID(p.Namespace+"-"+p.Name), node.Name
		running.Status = v1.PodStatus{Phase: v1.PodRunning, Conditions: []v1.PodCondition{{Type: v1.PodReady, Status: v1.ConditionTrue}}}
		pods[i] = &running
	}
	return pods
}

// node returns a healthy node of the type, which has no images yet.
func (t *nodeType) node(name string) *v1.Node {
	template := t.Node
	node := &v1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name), Annotations: template.Annotations},
		Status:     *template.Status.DeepCopy(),
	}
	node.Status.Conditions, node.Status.Images, node.Status.Addresses = nil, nil, nil
	node.Status.VolumesAttached, node.Status.VolumesInUse = nil, nil
	node.Labels = merge.Maps(map[string]string{v1.LabelHostname: name}, t.Relabel(template.Labels, name))
	node.Spec.Taints = slices.DeleteFunc(slices.Clone(template.Spec.Taints), taints.IsTransient)
	return node
}
