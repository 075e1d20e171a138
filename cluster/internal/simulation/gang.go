package simulation

import (
	"cmp"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/cluster/internal/admission"
	"github.com/schedpolicy/schedpolicy/cluster/internal/budgets"
	"github.com/schedpolicy/schedpolicy/cluster/internal/framework"
	"github.com/schedpolicy/schedpolicy/cluster/internal/gang"
	"github.com/schedpolicy/schedpolicy/cluster/internal/preemption"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/podgroup"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

const kindPodGroup = "PodGroup"

// podGroupOf names the group with which a pod must be placed. In an input without any
// PodGroups a pod is placed alone, and its decision says that its group was not judged.
func (sim *Simulation) podGroupOf(p *v1.Pod) (ref state.Ref, grouped bool) {
	if !state.Has[*podgroup.PodGroup](sim.state) || len(p.Spec.SchedulingGates) > 0 {
		return ref, false
	}
	name, _ := podgroup.Of(p)
	return state.Ref{Kind: kindPodGroup, Namespace: p.Namespace, Name: name}, name != ""
}

// members returns the active pods of a group, with a node or without.
func (sim *Simulation) members(ref state.Ref) (members []*v1.Pod) {
	if !sim.gangs.searched[ref.Namespace] {
		sim.gangs.searched[ref.Namespace] = true
		for p := range sim.state.PodsIn(ref.Namespace) {
			sim.noteMember(p)
		}
	}
	for key := range sim.gangs.members[ref] {
		if p := sim.state.Pod(key.Namespace, key.Name); p != nil && podstate.Active(p) {
			members = append(members, p)
		}
	}
	slices.SortFunc(members, state.Compare)
	return members
}

// gangs finds the pods of a group, in the namespaces that have been searched for them.
type gangs struct {
	searched map[string]bool
	members  map[state.Ref]map[types.NamespacedName]bool
}

func (sim *Simulation) noteMember(p *v1.Pod) {
	if ref, grouped := sim.podGroupOf(p); grouped {
		if sim.gangs.members[ref] == nil {
			sim.gangs.members[ref] = map[types.NamespacedName]bool{}
		}
		sim.gangs.members[ref][object.Key(p)] = true
	}
}

// planGang looks for nodes for the waiting pods of a group. If it finds none, the finding says
// why, in words that fit any of the pods.
func (sim *Simulation) planGang(ref state.Ref, waiting []*v1.Pod) (g gang.Gang, plan *gang.Plan, why *verdict.Finding, err error) {
	short := func(format string, args ...any) *verdict.Finding {
		return &verdict.Finding{Code: verdict.PodGroupShort, Effect: verdict.EffectNo, Message: "it waits for its PodGroup " + ref.Name + ", which " + fmt.Sprintf(format, args...)}
	}
	group := state.Get[*podgroup.PodGroup](sim.state, ref.Namespace, ref.Name)
	if group == nil {
		return g, new(gang.Plan), short("does not exist"), nil
	}
	if _, system := podgroup.Of(waiting[0]); cmp.Or(group.System(), system) != system {
		// Only one group of a name is kept, so the right one may have been in the input too.
		why = short("must be one of %s, but the input's is of %s", system, group.System())
		why.Effect = verdict.EffectUnknown
		return g, new(gang.Plan), why, nil
	}
	if fault := sim.faultOf(group, waiting); fault != "" {
		return g, new(gang.Plan), short("%s", fault), nil
	}
	placed := slices.DeleteFunc(sim.members(ref), func(p *v1.Pod) bool { return p.Spec.NodeName == "" })
	if have := len(placed) + len(waiting); have < group.MinCount() {
		return g, new(gang.Plan), short("needs %d pods at once, and has only %d", group.MinCount(), have), nil
	}
	g = gang.Gang{Scheduler: sim.Scheduler, Pods: waiting, Needed: max(1, group.MinCount()-len(placed)), TopologyKey: group.TopologyKey()}
	within := ""
	if g.TopologyKey != "" {
		nodes := slices.Concat(sim.state.Nodes(), sim.Templates)
		if len(placed) > 0 { // The members that have nodes decide the domain.
			nodes = slices.DeleteFunc(nodes, func(node *v1.Node) bool { return node.Name != placed[0].Spec.NodeName })
		}
		g.Domains, within = gang.Domains(g.TopologyKey, nodes), " in one "+g.TopologyKey
	}
	if plan, err = g.Place(sim.ctx, sim.state, nil); err != nil || plan.Found || len(placed) >= group.MinCount() && within == "" {
		return g, plan, nil, err
	}
	why = short("needs %d pods at once%s, and only %d would have a node", max(group.MinCount(), len(placed)+1), within, len(placed)+len(plan.Seats))
	if plan.Failure != nil && !sim.VerdictOnly {
		why.Message += "; for the next, " + plan.Failure.Summary()
	}
	return g, plan, why, nil
}

// faultOf says why kube-scheduler does not even try one of Kubernetes' own PodGroups, or returns "".
func (sim *Simulation) faultOf(group *podgroup.PodGroup, waiting []*v1.Pod) string {
	if _, system := podgroup.Of(waiting[0]); system != podgroup.Kubernetes {
		return ""
	}
	if policy := group.Spec.SchedulingPolicy.Gang; policy != nil && policy.MinCount < 1 {
		return "is invalid, as its minCount is below 1"
	}
	priority := group.Spec.Priority
	if priority == nil { // A group gets its priority as a pod does.
		like, _ := admission.Pod(sim.state, &v1.Pod{Spec: v1.PodSpec{PriorityClassName: group.Spec.PriorityClassName}})
		priority = new(podstate.Priority(like))
	}
	scheduler := func(p *v1.Pod) string { return cmp.Or(p.Spec.SchedulerName, v1.DefaultSchedulerName) }
	for _, p := range waiting {
		switch first := waiting[0]; {
		case podstate.Priority(p) != *priority:
			return fmt.Sprintf("has the priority %d, while its pod %s has %d", *priority, p.Name, podstate.Priority(p))
		case scheduler(p) != scheduler(first) || preemption.NeverPreempts(p) != preemption.NeverPreempts(first):
			return fmt.Sprintf("has pods with different schedulers or preemption policies, %s and %s", first.Name, p.Name)
		}
	}
	return ""
}

// scheduleGang tries all waiting pods of a PodGroup together. It takes those that it has
// dealt with off the queue's group, and parks the rest.
func (sim *Simulation) scheduleGang(q *group) (moved bool, err error) {
	q.pods = slices.DeleteFunc(q.pods, func(p *pod) bool { return p.gone })
	if q.listed = len(q.pods) > 0; !q.listed {
		return false, nil
	}
	waiting := make([]*v1.Pod, len(q.pods))
	for i, p := range q.pods {
		sim.noteTried(p)
		waiting[i] = sim.prepare(p)
	}
	g, plan, why, err := sim.planGang(q.podGroup, waiting)
	if err != nil {
		return false, err
	}
	if plan.Found {
		for _, seat := range plan.Seats {
			if _, err := sim.bind(q.pods[seat.Pod], seat.Decision, seat.Node); err != nil {
				return false, err
			}
		}
		q.pods = slices.DeleteFunc(q.pods, func(p *pod) bool { return p.group == nil })
	} else if g.Pods != nil {
		if moved, err = sim.preemptForGang(q, g, plan.Failure); !moved && err == nil {
			moved, err = sim.addNodesForGang(q, g)
		}
	}
	for _, p := range q.pods {
		p.trouble = cmp.Or(p.trouble, why)
	}
	if q.listed = len(q.pods) > 0; q.listed {
		sim.park(q, nil)
		q.hasChance = moved || plan.Found
	}
	return moved || plan.Found, err
}

// preemptForGang deletes the victims that kube-scheduler would take for one of Kubernetes' own
// PodGroups, and nominates the pods for their nodes. failure may be nil.
func (sim *Simulation) preemptForGang(q *group, g gang.Gang, failure *framework.Decision) (preempted bool, err error) {
	_, system := podgroup.Of(g.Pods[0])
	if sim.Mode != Whole || system != podgroup.Kubernetes || failure == nil || !failure.Preempts() || !preemption.MayPreempt(failure) {
		return false, nil
	}
	sim.recountBudgets()
	plan, err := g.Preempt(sim.ctx, sim.state, budgets.NewView(sim.state, sim.Scheduler.Now))
	if err != nil || !plan.Found || !slices.ContainsFunc(plan.Victims, podstate.Active) {
		return false, err
	}
	sim.evictVictims(q.pods[0], plan.Victims)
	for _, seat := range plan.Seats {
		sim.nominate(sim.current(q.pods[seat.Pod]), seat.Node)
	}
	return true, nil
}

// withWholeGroups adds the other pods of each group that may be preempted only as a whole.
func (sim *Simulation) withWholeGroups(victims []*v1.Pod) []*v1.Pod {
	for _, victim := range victims {
		if ref, grouped := sim.podGroupOf(victim); grouped {
			if group := state.Get[*podgroup.PodGroup](sim.state, ref.Namespace, ref.Name); group != nil && group.Spec.DisruptionMode.All != nil {
				victims = append(victims, slices.DeleteFunc(sim.members(ref), func(p *v1.Pod) bool { return p.Spec.NodeName == "" || slices.Contains(victims, p) })...)
			}
		}
	}
	return victims
}

// addNodesForGang adds nodes only if the whole gang then fits.
func (sim *Simulation) addNodesForGang(q *group, g gang.Gang) (added bool, err error) {
	a := &sim.autoscaler
	if !a.growing || a.atLimit || !wantsNode(q) {
		return false, nil
	}
	typeOf := map[string]*nodeType{}
	plan, err := g.Place(sim.ctx, sim.state, func() gang.RoomMaker {
		return func(plan *gang.Plan, d *framework.Decision, _ int) (string, error) {
			for _, t := range a.types {
				if value, has := t.Node.Labels[g.TopologyKey]; g.TopologyKey != "" && (!has || value != plan.Domain) {
					continue
				}
				trial := *t // A trial must not use up the names for new nodes.
				node, grown := trial.addTo(plan.State)
				if onNew, err := sim.Scheduler.Including(node).Among(node).Decide(sim.ctx, grown, d.Pod, nil); err != nil {
					return "", err
				} else if onNew.Fits() {
					plan.State, plan.NewNodes, typeOf[node] = grown, append(plan.NewNodes, node), t
					return node, nil
				}
			}
			return "", nil
		}
	})
	if err != nil || !plan.Found {
		return false, err
	}
	if a.atLimit = len(a.added)+len(plan.NewNodes) > sim.MaxNodes; a.atLimit {
		return false, nil
	}
	for _, name := range plan.NewNodes {
		node, grown := typeOf[name].addTo(sim.state)
		sim.addNode(typeOf[name], node, grown)
	}
	return len(plan.NewNodes) > 0, nil
}

// findingsOf returns a decision's findings, without the one that says that the pod's group was not judged.
func (sim *Simulation) findingsOf(d *framework.Decision) []verdict.Finding {
	ref, grouped := sim.podGroupOf(d.Pod)
	if _, system := podgroup.Of(d.Pod); !grouped || system != podgroup.Kubernetes {
		return d.Findings()
	}
	if group := state.Get[*podgroup.PodGroup](sim.state, ref.Namespace, ref.Name); group != nil && (group.Spec.ParentCompositePodGroupName != "" || len(group.Spec.ResourceClaims) > 0) {
		return d.Findings()
	}
	return slices.DeleteFunc(d.Findings(), func(f verdict.Finding) bool { return f.Code == verdict.PodGroup })
}
