package simulation

import (
	"cmp"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/schedpolicy/schedpolicy/cluster/internal/budgets"
	"github.com/schedpolicy/schedpolicy/cluster/internal/controllers"
	"github.com/schedpolicy/schedpolicy/cluster/internal/framework"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
)

// An autoscaler adds a node for a pod that fits nowhere, once nothing else can help it.
type autoscaler struct {
	types []*nodeType
	// growing is set during the scheduler's turn in which nodes may be added.
	growing bool
	// added are the new nodes, in order.
	added   []NewNode
	atLimit bool
	// offers are stand-in nodes, one for each zone that a template offers and that has no node yet.
	// They are made once.
	offers  []*v1.Node
	offered bool
}

// A NewNode is a node that was added, with the name of its template.
type NewNode struct{ Name, Template string }

// wantsNode reports whether a group's pods are worth a new node. Placeholder pods are not, unless
// the question is about them.
func wantsNode(g *group) bool {
	return !g.beyondGrowth && slices.ContainsFunc(g.pods, func(p *pod) bool {
		return p.asked && !p.gone && (p.required || p.workload.role == named || !p.workload.isPlaceholder())
	})
}

// grow gives the scheduler a turn in which a pod that fits nowhere gets a new node.
func (sim *Simulation) grow() (moved bool, err error) {
	a := &sim.autoscaler
	if sim.ChooseNodes != nil {
		return sim.growAsChosen()
	}
	if len(sim.Templates) > 0 && !a.atLimit && slices.ContainsFunc(sim.queue.parked, wantsNode) {
		if a.types == nil {
			for _, template := range sim.Templates {
				a.types = append(a.types, sim.newNodeType(template))
			}
		}
		sim.offerZones()
		sim.queue.retry(wantsNode)
		a.growing = true
		moved, err = sim.runScheduler()
		a.growing = false
	}
	if moved || err != nil || len(a.offers) == 0 {
		return moved, err
	}
	// No pod needs the zones that are still only on offer, or none can use them.
	sim.state, a.offers = sim.state.Without(state.Objects{Nodes: a.offers}), nil
	sim.clusterChanged()
	return true, nil
}

// A NodeOrder asks for a fresh node like a template.
type NodeOrder struct {
	Name     string
	Template *v1.Node
}

// AddNodes adds the nodes, and returns the state that has them.
func (sim *Simulation) AddNodes(orders []NodeOrder) *state.State {
	types := map[*v1.Node]*nodeType{}
	for _, order := range orders {
		if types[order.Template] == nil {
			types[order.Template] = sim.newNodeType(order.Template)
		}
	}
	for _, order := range orders {
		t := types[order.Template]
		sim.addNode(t, order.Name, t.addNamed(sim.state, order.Name))
	}
	sim.recountBudgets()
	return sim.state
}

// growAsChosen lets the caller order nodes for all pods that are worth one.
func (sim *Simulation) growAsChosen() (moved bool, err error) {
	a := &sim.autoscaler
	var waiting []*v1.Pod
	for _, g := range sim.queue.parked {
		for _, p := range g.pods {
			if !p.gone && p.asked && wantsNode(g) {
				waiting = append(waiting, sim.current(p))
			}
		}
	}
	if len(waiting) == 0 || a.atLimit {
		return false, nil
	}
	slices.SortFunc(waiting, func(a, b *v1.Pod) int { return cmp.Or(CompareQueued(a, b), controllers.CompareByOrdinal(a, b)) })
	orders, err := sim.ChooseNodes(sim.state, waiting)
	if room := sim.MaxNodes - len(a.added); len(orders) > room {
		orders, a.atLimit = orders[:room], true
	}
	sim.AddNodes(orders)
	return len(orders) > 0, err
}

// offerZones makes the zones on offer count as domains of topology spread. Otherwise pods
// that must spread would all go to the first new zone, which is then the only one.
func (sim *Simulation) offerZones() {
	a := &sim.autoscaler
	if a.offered {
		return
	}
	keys := map[string]bool{}
	for _, g := range sim.queue.parked {
		for _, c := range g.model.Spec.TopologySpreadConstraints {
			if c.WhenUnsatisfiable != v1.ScheduleAnyway && wantsNode(g) {
				keys[c.TopologyKey] = true
			}
		}
	}
	for _, t := range a.types {
		for key := range keys {
			value, has := t.Node.Labels[key]
			if has && !t.NamesTheNode(key, value) && key != v1.LabelHostname && sim.state.Core.Nodes.Column(key).Domain(value) == nodeset.None {
				offer := t.node(t.Node.Name + "-on-offer")
				offer.Annotations = map[string]string{controllers.OfferAnnotation: "true"}
				offer.Status = v1.NodeStatus{Allocatable: v1.ResourceList{v1.ResourcePods: resource.Quantity{}}}
				t.offer, a.offers, a.offered = offer, append(a.offers, offer), true
				sim.state = sim.state.Put(offer)
				sim.clusterChanged()
				break
			}
		}
	}
}

// addNodeFor adds a node of the first type on which the group's first pod would fit.
func (sim *Simulation) addNodeFor(g *group) (attempt, error) {
	a, p := &sim.autoscaler, g.pods[0]
	if a.atLimit {
		return failed, nil
	}
	refusals, final := map[string]string{}, true
	for _, t := range a.types {
		node, grown := t.addTo(sim.state)
		only := *sim.Scheduler
		only.Nodes = []string{node}
		d, err := only.Decide(sim.ctx, grown, sim.current(p), nil)
		if err != nil {
			return failed, err
		}
		if !d.Fits() {
			refusals[t.Node.Name], final = strings.Join(d.Refusal(node).Messages, ", "), final && d.RefusesOnlyLocally()
			continue
		}
		if a.atLimit = len(a.added) == sim.MaxNodes; a.atLimit {
			return failed, nil
		}
		sim.addNode(t, node, grown)
		// Pods that have waited longer get the new node's room first.
		overtaken, err := sim.retryOn(&only)
		if overtaken || err != nil {
			return postponed, err
		}
		return sim.bind(p, d, node)
	}
	g.onNewNode, g.beyondGrowth = refusals, final
	return failed, nil
}

func (sim *Simulation) addNode(t *nodeType, name string, grown *state.State) {
	a := &sim.autoscaler
	sim.state, a.added = grown, append(a.added, NewNode{name, t.Node.Name})
	a.offers = slices.DeleteFunc(a.offers, func(offer *v1.Node) bool { return offer == t.offer })
	t.offer = nil
	sim.Scheduler = sim.Scheduler.Including(name)
	for _, p := range grown.PodsOn(name) {
		for _, key := range budgets.Covering(grown, p) {
			sim.staleBudgets[key] = true
		}
	}
	sim.clusterChanged()
}

// retryOn activates the parked groups that no node is added for, and that fit on a new one.
func (sim *Simulation) retryOn(newNode *framework.Scheduler) (overtaken bool, err error) {
	sim.queue.retry(func(g *group) bool {
		first := sim.current(g.pods[0])
		if err != nil || first == nil || g.beyondGrowth || g.isGang() || wantsNode(g) {
			return false
		}
		var d *framework.Decision
		d, err = newNode.Decide(sim.ctx, sim.state, first, nil)
		overtaken = overtaken || err == nil && d.Fits()
		return err == nil && d.Fits()
	})
	return overtaken, err
}
