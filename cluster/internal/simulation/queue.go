package simulation

import (
	"cmp"
	"container/heap"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/devices"
	"github.com/schedpolicy/schedpolicy/cluster/internal/framework"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// A queue holds the pods that wait for a node. Pods that are sure to get the same
// decision wait as one group, so that a thousand replicas without a node cost one decision.
type queue struct {
	// opened is set once the pods that were waiting at the start have been added.
	opened bool
	// incoming have come since the scheduler's last turn, and arrivals counts all that ever did.
	incoming []*pod
	arrivals int
	turns    int
	// active are the groups to try in this turn, and parked those that found no node.
	active groupHeap
	parked []*group
	// lastGroup is the youngest group of each controller.
	lastGroup map[state.Ref]*group

	// reserved has the objects that pods have reserved in this turn, such as their claims.
	reserved map[state.Ref]bool
	// moves lists every move so far. A parked group is tried again after one that could help it.
	moves    []framework.Move
	retryAll bool
	cache    *framework.Cache

	// tried has the pods in the order of their first turn.
	tried []*pod
	// asked counts the pods that the question is about, and askedTried those that have had a turn.
	asked, askedTried int
}

// A group is pods that are alike, or those of one PodGroup, in the order of the queue.
type group struct {
	pods []*pod
	// podGroup is zero unless the pods are placed together.
	podGroup state.Ref
	// model is the first pod, as it came. created is the creation time of the next one.
	model   *v1.Pod
	created time.Time
	// listed is set while the group is active or parked.
	listed, parked bool
	// hasChance is set for a parked gang that is to be tried again in any case.
	hasChance bool
	// failure is the last decision, if that found no node. The next two fields are positions in the
	// queue's moves: when the decision was made, and how far the moves are known not to help.
	failure                 *framework.Decision
	failedAfter, movesKnown int
	// reported is set once its findings are in the answer.
	reported bool
	// onNewNode says, by template, why a new node would not help. If beyondGrowth is set, no new node is tried again.
	onNewNode    map[string]string
	beyondGrowth bool
	// summary is the text of its failure on the cluster as it ends.
	summary string
}

func (g *group) isGang() bool { return g.podGroup.Name != "" }

// enqueue hands a pod to the scheduler.
func (sim *Simulation) enqueue(p *pod) {
	q := &sim.queue
	p.arrival, p.turn, p.lot = q.arrivals, q.turns, sim.drawLot()
	q.arrivals++
	q.incoming = append(q.incoming, p)
}

// drawLot is 0 unless the order of the queue is drawn.
func (sim *Simulation) drawLot() uint64 {
	if sim.chance == nil {
		return 0
	}
	return sim.chance.Uint64()
}

// ask makes a pod one that the question is about.
func (sim *Simulation) ask(p *pod) {
	if !p.asked {
		p.asked = true
		sim.queue.asked++
		if p.tried {
			sim.queue.askedTried++
		}
	}
}

// noteTried records a pod's first turn.
func (sim *Simulation) noteTried(p *pod) {
	if p.tried {
		return
	}
	q := &sim.queue
	p.tried, q.tried = true, append(q.tried, p)
	if p.asked {
		q.askedTried++
		sim.Progress(q.askedTried, q.asked)
	}
}

func (q *queue) noteMove(m framework.Move) {
	q.moves = append(q.moves, m)
	q.cache.Moved(m.Pod.Spec.NodeName)
}

// startTurn activates the groups of the pods that have come, and the parked ones that have a new chance.
func (sim *Simulation) startTurn() {
	q := &sim.queue
	q.retry(func(g *group) bool { return q.retryAll || g.mayBeHelpedBy(q.moves) })
	q.retryAll = false
	incoming := slices.DeleteFunc(q.incoming, func(p *pod) bool { return p.gone })
	q.incoming = nil
	objects := make(map[*pod]*v1.Pod, len(incoming))
	for _, p := range incoming {
		objects[p] = sim.current(p)
	}
	slices.SortFunc(incoming, func(a, b *pod) int {
		return cmp.Or(
			cmp.Compare(podstate.Priority(objects[b]), podstate.Priority(objects[a])), cmp.Compare(a.lot, b.lot),
			compareAges(objects[a].CreationTimestamp.Time, objects[b].CreationTimestamp.Time), cmp.Compare(a.arrival, b.arrival),
		)
	})
	for _, p := range incoming {
		sim.join(p, objects[p])
	}
}

// join adds a pod to the group of its PodGroup, to the last of its controller, or to a new one.
func (sim *Simulation) join(p *pod, object *v1.Pod) {
	if len(object.Spec.ResourceClaims) > 0 {
		object = sim.createClaims(p) // Pods that wait behind the first of their group have claims too.
	}
	q := &sim.queue
	owner, together := sim.podGroupOf(object)
	if !together {
		owner = state.ControllerOf(object)
	}
	g := q.lastGroup[owner]
	switch {
	case together && g == nil:
		g = &group{model: object, podGroup: owner}
	case together && g.parked:
		q.retry(func(parked *group) bool { return parked == g }) // It may have been waiting for this pod.
	case !together && (g == nil || !sim.Scheduler.AlikeButForDevices(sim.state, g.model, object) || !devices.SameNeeds(sim.state, g.model, object)):
		g = &group{model: object}
	}
	q.lastGroup[owner] = g
	p.group, g.pods = g, append(g.pods, p)
	if !g.listed {
		g.listed, g.failure, g.created = true, nil, object.CreationTimestamp.Time
		heap.Push(&q.active, g)
	} else if g.parked {
		sim.noteTried(p)
	}
}

// retry activates the parked groups for which again is true.
func (q *queue) retry(again func(*group) bool) {
	q.parked = slices.DeleteFunc(q.parked, func(g *group) bool {
		if !again(g) {
			return false
		}
		g.failure, g.parked, g.hasChance = nil, false, false
		heap.Push(&q.active, g)
		return true
	})
}

// maxHints is the number of moves at which it is cheaper to try again than to ask
// whether each could help.
const maxHints = 200

func (g *group) mayBeHelpedBy(moves []framework.Move) bool {
	unknown := moves[g.movesKnown:]
	if g.isGang() { // A gang has no single decision that says what it lacks.
		return g.hasChance || len(unknown) > 0
	}
	if len(unknown) > maxHints || slices.ContainsFunc(unknown, g.failure.MayBeHelpedBy) {
		return true
	}
	g.movesKnown = len(moves)
	return false
}

// park leaves a group waiting after a decision that found no node. That is nil for a gang.
func (sim *Simulation) park(g *group, failure *framework.Decision) {
	g.failure, g.summary, g.parked = failure, "", true
	g.failedAfter, g.movesKnown = len(sim.queue.moves), len(sim.queue.moves)
	sim.queue.parked = append(sim.queue.parked, g)
	for _, p := range g.pods {
		sim.noteTried(p)
	}
}

// CompareQueued is the order of the scheduler's queue: by priority, and then by age.
func CompareQueued(a, b *v1.Pod) int {
	return cmp.Or(cmp.Compare(podstate.Priority(b), podstate.Priority(a)), compareAges(a.CreationTimestamp.Time, b.CreationTimestamp.Time))
}

// compareAges puts the older first. A pod without a creation time is the youngest.
func compareAges(a, b time.Time) int {
	if a.IsZero() != b.IsZero() {
		return b.Compare(a)
	}
	return a.Compare(b)
}

// A groupHeap has on top the group whose first pod comes first.
type groupHeap []*group

func (h groupHeap) Len() int      { return len(h) }
func (h groupHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }

func (h groupHeap) Less(i, j int) bool {
	a, b := h[i], h[j]
	return cmp.Or(
		cmp.Compare(podstate.Priority(b.model), podstate.Priority(a.model)), cmp.Compare(a.pods[0].lot, b.pods[0].lot),
		compareAges(a.created, b.created), cmp.Compare(a.pods[0].arrival, b.pods[0].arrival),
	) < 0
}

func (h *groupHeap) Push(g any) { *h = append(*h, g.(*group)) }

func (h *groupHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
