package simulation

import (
	"container/heap"
	"errors"
	"fmt"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/budgets"
	"github.com/schedpolicy/schedpolicy/cluster/internal/devices"
	"github.com/schedpolicy/schedpolicy/cluster/internal/framework"
	"github.com/schedpolicy/schedpolicy/cluster/internal/preemption"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/internal/volumes"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
	"github.com/schedpolicy/schedpolicy/internal/storage/claims"
)

// runScheduler is one pass over the pods that have a chance of a node.
func (sim *Simulation) runScheduler() (moved bool, err error) {
	if sim.Mode == Backlog || sim.Mode == Diagnosis {
		return false, nil
	}
	q := &sim.queue
	sim.startTurn()
	defer clear(q.reserved)
	if len(q.active) > 0 {
		defer func() { q.turns++ }()
	}
	for len(q.active) > 0 && !sim.stopped {
		g := q.active[0]
		heap.Pop(&q.active)
		if g.isGang() {
			placed, err := sim.scheduleGang(g)
			if err != nil {
				return false, err
			}
			moved = moved || placed
			continue
		}
		attempt := passedOver
		if !g.pods[0].gone {
			if attempt, err = sim.schedule(g); err != nil {
				return false, err
			}
		}
		moved = moved || attempt == succeeded
		switch attempt {
		case failed:
			continue
		case succeeded, passedOver:
			g.pods = g.pods[1:]
		case postponed:
		}
		if g.listed = len(g.pods) > 0; g.listed {
			if next := sim.current(g.pods[0]); next != nil {
				g.created = next.CreationTimestamp.Time
			}
			heap.Push(&q.active, g)
		}
	}
	return moved, nil
}

// An attempt is the result of trying a group's first pod.
type attempt int

const (
	// succeeded means that it has a node, or victims that will make room.
	succeeded attempt = iota
	// failed means that its group is parked.
	failed
	// passedOver means that the scheduler does not take it.
	passedOver
	// postponed means that it comes again, after pods that are ahead of it.
	postponed
)

// schedule tries the first pod of a group.
func (sim *Simulation) schedule(g *group) (attempt, error) {
	p := g.pods[0]
	sim.noteTried(p)
	if gates := sim.current(p).Spec.SchedulingGates; len(gates) > 0 {
		p.group, p.trouble = nil, &verdict.Finding{
			Code: verdict.SchedulingGated, Effect: verdict.EffectUnknown,
			Message: fmt.Sprintf("it is not scheduled until its gate %q is removed", gates[0].Name),
		}
		return passedOver, sim.ctx.Err()
	}
	d, err := sim.decide(sim.prepare(p))
	if err != nil {
		return failed, err
	}
	if node, ok := d.Best(); ok {
		sim.doubtLuckyTie(p, d, node)
		result, err := sim.bind(p, d, node)
		if result == failed {
			sim.park(g, d)
		}
		return result, err
	}
	if sim.postFilter(d) {
		return postponed, nil
	}
	if preempted, err := sim.preempt(p, d); preempted || err != nil {
		return succeeded, err
	}
	if sim.autoscaler.growing && wantsNode(g) {
		if result, err := sim.addNodeFor(g); result != failed || err != nil {
			return result, err
		}
	}
	sim.park(g, d)
	return failed, nil
}

// doubtLuckyTie reports a pod that starts only because it won a tie for the node that has its disk
// attached. kube-scheduler's choice in a tie cannot be foreseen.
func (sim *Simulation) doubtLuckyTie(p *pod, d *framework.Decision, node string) {
	claim := volumes.SharedDisk(sim.state, d.Pod, node)
	if claim == "" || !p.asked {
		return
	}
	// In a larger cluster than this, kube-scheduler looks at only some of the nodes.
	const allNodesUpTo = 100
	totals := d.Totals()
	for other, total := range totals {
		if other != node && (total >= totals[node] || len(totals) > allNodesUpTo) {
			sim.reportOn(p.workload, []verdict.Finding{{
				Code: verdict.MultiAttach, Effect: verdict.EffectUnknown,
				Message: fmt.Sprintf("its pod can start only on %s, where the disk of its claim %s is in use, and the scheduler may as well choose another node", node, claim),
			}})
			return
		}
	}
}

// decide tries a nominated pod on its own node first, as kube-scheduler does.
func (sim *Simulation) decide(p *v1.Pod) (*framework.Decision, error) {
	if node := p.Status.NominatedNodeName; node != "" {
		if d, err := sim.Scheduler.Among(node).Decide(sim.ctx, sim.state, p, sim.queue.cache); err != nil || d.Fits() {
			return d, err
		}
	}
	return sim.Scheduler.Decide(sim.ctx, sim.state, p, sim.queue.cache)
}

// createClaims creates the claims that a pod still lacks, and returns the pod as it is then.
func (sim *Simulation) createClaims(p *pod) *v1.Pod {
	before := sim.current(p)
	prepared, created := sim.Scheduler.Prepare(sim.state, before)
	p.trouble = nil
	for _, o := range created {
		if refusal := sim.createFor(p.workload, o); refusal != nil {
			p.trouble = refusal
		}
	}
	if prepared != before {
		sim.setPod(before, prepared)
	}
	return prepared
}

// prepare is the turn of the controllers that serve a pod before the scheduler can: they
// create its claims and bind them. It returns the pod as it is then.
func (sim *Simulation) prepare(p *pod) *v1.Pod {
	prepared := sim.createClaims(p)
	for claim := range volumes.ClaimsOf(sim.state, prepared) {
		first := volumes.Claim(sim.start, claim.Namespace, claim.Name)
		switch {
		case sim.queue.reserved[state.RefOf(claim)]:
			// The scheduler is quicker than the provisioner, so the claim keeps this pod to its node for now.
			sim.queue.retryAll = true
		case !p.created && first != nil && claims.SelectedNode(first) != "":
			// The volume is being made for this very pod.
		default:
			provisioned, findings := volumes.Provision(sim.state, claim, sim.volumeTime)
			if len(provisioned) > 0 {
				sim.state = sim.state.Put(provisioned...)
				sim.reportOn(p.workload, findings)
				continue
			}
		}
		sim.state = sim.state.Put(volumes.Bind(sim.state, claim)...)
	}
	return prepared
}

// bind reserves what the pod takes on a node, and hands it to that node's kubelet.
// If the API server refuses that, the pod's trouble says why.
func (sim *Simulation) bind(p *pod, d *framework.Decision, node string) (attempt, error) {
	waiting := sim.current(p)
	bound, reserved, err := d.Bind(waiting, node)
	refusal := sim.createDeviceClaim(p, reserved)
	if rejection, ok := errors.AsType[*byrow.Rejection](err); ok {
		refusal, err = &verdict.Finding{Code: verdict.Unschedulable, Effect: verdict.EffectNo, Message: rejection.Message}, nil
	}
	if refusal != nil || err != nil {
		p.trouble, p.group.beyondGrowth = refusal, true
		return failed, err
	}
	if g := p.group; p.asked && (!g.reported || g.isGang()) {
		g.reported = true
		sim.reportOn(p.workload, sim.findingsOf(d))
	}
	bound.Status.Phase, bound.Status.Conditions = v1.PodPending, nil
	bound.Status.InitContainerStatuses, bound.Status.ContainerStatuses = nil, nil
	sim.state = sim.state.Put(reserved...)
	sim.setPod(waiting, bound)

	q := &sim.queue
	for _, o := range reserved {
		q.reserved[state.RefOf(o)] = true
	}
	if held := waiting.Status.NominatedNodeName; held != "" && held != node {
		q.noteMove(framework.Move{Pod: state.BoundTo(waiting, held), Left: true})
	}
	q.moves = append(q.moves, framework.Move{Pod: bound})
	q.cache.Placed(d, bound)
	p.group, p.retries = nil, q.turns-p.turn
	sim.handToKubelet(p)
	return succeeded, nil
}

// bypassScheduler hands a pod that names its node straight to the kubelet.
func (sim *Simulation) bypassScheduler(p *pod, object *v1.Pod) {
	p.arrival = sim.queue.arrivals
	sim.queue.arrivals++
	sim.noteTried(p)
	sim.queue.noteMove(framework.Move{Pod: object})
	if p.trouble = devices.WhyNotPrepared(sim.state, sim.prepare(p)); p.trouble == nil {
		sim.handToKubelet(p)
	}
}

// preempt deletes the victims that kube-scheduler would take for a pod, and nominates
// the pod for their node.
func (sim *Simulation) preempt(p *pod, d *framework.Decision) (preempted bool, err error) {
	if sim.Mode != Whole || !d.Preempts() || !preemption.MayPreempt(d) || len(preemption.Leaving(d)) > 0 {
		return false, nil
	}
	sim.recountBudgets()
	plan, found, err := preemption.NewSearch(d, budgets.NewView(sim.state, sim.Scheduler.Now)).Default()
	if err != nil || !found {
		return false, err
	}
	sim.evictVictims(p, plan.Victims)
	for _, other := range sim.state.Nominees(plan.Node) {
		if podstate.Priority(other) < podstate.Priority(d.Pod) {
			sim.nominate(other, "")
		}
	}
	sim.nominate(sim.current(p), plan.Node)
	// It keeps its place in the queue, but is no longer like the rest of its group.
	p.group, sim.queue.incoming = nil, append(sim.queue.incoming, p)
	return true, nil
}

// evictVictims deletes the pods that make room for another.
func (sim *Simulation) evictVictims(p *pod, victims []*v1.Pod) {
	blame := background
	if p.asked {
		blame = affected
	}
	for _, victim := range sim.withWholeGroups(victims) {
		if !podstate.Active(victim) {
			continue
		}
		lost := sim.disrupt(victim, blame, "it is preempted")
		if p.asked {
			sim.report(verdict.Finding{
				Code: verdict.Preempted, Object: lost.workload.shownAs.String(), Effect: verdict.EffectNone,
				Message: fmt.Sprintf("it loses a pod, which the scheduler preempts to make room for %s", p.workload.shownAs),
			})
		}
	}
}

func (sim *Simulation) nominate(p *v1.Pod, node string) {
	nominated := *p
	nominated.Status.NominatedNodeName = node
	sim.setPod(p, &nominated)
	if before := p.Status.NominatedNodeName; before != "" {
		sim.queue.noteMove(framework.Move{Pod: state.BoundTo(p, before), Left: true})
	}
}
