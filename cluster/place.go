package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// Placements are the answer of [Snapshot.Place] and [Snapshot.Grow].
type Placements struct {
	// Pods are in the order of the scheduler's queue.
	Pods []Placement `json:"placements"`
	Growth
	// NotChecked joins the [Decision.NotChecked] of all the pods.
	NotChecked []string `json:"notChecked,omitempty"`
	// Snapshot has the pods: running and ready on their nodes with their claims bound
	// or being provisioned there, or else waiting.
	Snapshot *Snapshot `json:"-"`
}

// A Placement is where one pod went.
type Placement struct {
	Pod  Key    `json:"pod"`
	Node string `json:"node,omitempty"`
	// Summary says why a pod has no node. It is that of the pod's last decision,
	// unless WaitsFor is set.
	Summary string `json:"summary,omitempty"`
	// OnNewNode says, by template, why a copy of it would refuse a pod that has no node.
	OnNewNode map[string]string `json:"onNewNode,omitempty"`
	// WaitsFor is the earlier pod of a StatefulSet that has no node or is not ready, so
	// that this one would not be created. Such a pod is not in the snapshot that results.
	WaitsFor Key `json:"waitsFor,omitzero"`
	// Retries counts the passes over the queue before the one that placed the pod.
	Retries int `json:"retries,omitempty"`
}

// Unplaced counts the pods that have no node.
func (p *Placements) Unplaced() (n int) {
	for i := range p.Pods {
		if p.Pods[i].Node == "" {
			n++
		}
	}
	return n
}

// Place puts each pod on the best node, as a scheduler would that found them all in
// its queue: by priority, then by age, and then in the order given. Each sees the
// earlier ones, with their ports, affinity, volumes and storage. A pod that finds
// no node is tried again once others have been placed, since it may want to be
// near one of them. No pod preempts another.
//
// The pods need not be in the snapshot, and each replaces one of its name. Errors
// are those of [Snapshot.Decide].
func (s *Snapshot) Place(ctx context.Context, pods []*v1.Pod, options Options) (*Placements, error) {
	return s.Grow(ctx, pods, GrowOptions{Options: options})
}

// A placer is a snapshot that is being filled.
type placer struct {
	ctx        context.Context //nolint:containedctx // a placer lives for one call
	snapshot   *Snapshot
	options    Options
	grower     *grower
	notChecked []string
	last       lastDecision
	// unready remembers [Snapshot.firstUnready] by StatefulSet.
	unready map[Key]*v1.Pod
}

// restart goes on from a snapshot that has changed by more than a placement.
func (p *placer) restart(s *Snapshot) {
	p.snapshot, p.last, p.unready = s, lastDecision{}, map[Key]*v1.Pod{}
}

// A queued is a pod with what has become of it.
type queued struct {
	pod *v1.Pod
	Placement
	// placedBefore is how many pods had been placed when this one last failed.
	placedBefore int
}

func (p *placer) placeAll(pods []*v1.Pod) (*Placements, error) {
	start := p.snapshot
	queue, err := p.enqueue(pods)
	if err != nil {
		return nil, err
	}
	if err := p.run(queue, p.options.report); err != nil {
		return nil, err
	}
	answer := &Placements{Pods: make([]Placement, len(queue)), Growth: p.grower.Growth, NotChecked: p.notChecked}
	answer.Snapshot = p.snapshot.followBudgets(start, slices.Concat(pods, p.grower.daemons), p.options.Now)
	for i, q := range queue {
		answer.Pods[i] = q.Placement
	}
	return answer, nil
}

// enqueue admits the pods, takes them off their nodes, and sorts them.
func (p *placer) enqueue(pods []*v1.Pod) ([]*queued, error) {
	if err := p.options.Validate(); err != nil {
		return nil, err
	}
	queue, seen := make([]*queued, len(pods)), make(map[Key]bool, len(pods))
	var moving []*v1.Pod
	for i, pod := range pods {
		switch {
		case pod == nil:
			return nil, fmt.Errorf("%w: nil", ErrInvalidPod)
		case seen[keyOf(pod)]:
			return nil, fmt.Errorf("%w: two are named %s", ErrInvalidPod, keyOf(pod))
		}
		pod, _ = p.snapshot.admitPod(pod) // If it is refused, its decision says so.
		queue[i], seen[keyOf(pod)] = &queued{pod: pod, Placement: Placement{Pod: keyOf(pod)}}, true
		if held := p.snapshot.Pod(pod.Namespace, pod.Name); held != nil && held.Spec.NodeName != "" {
			moving = append(moving, held)
		}
	}
	p.snapshot = p.snapshot.Without(Objects{Pods: moving})
	slices.SortStableFunc(queue, compareQueued)
	return queue, nil
}

func compareQueued(a, b *queued) int {
	if c := cmp.Compare(podstate.Priority(b.pod), podstate.Priority(a.pod)); c != 0 {
		return c
	}
	// A pod without a creation time is yet to be created, and so the youngest.
	first, second := a.pod.CreationTimestamp, b.pod.CreationTimestamp
	if first.IsZero() != second.IsZero() {
		return second.Compare(first.Time)
	}
	return first.Compare(second.Time)
}

// run passes over the queue until every pod has a node, or has failed on the
// cluster as it ends up.
func (p *placer) run(queue []*queued, progress func(done, total int)) error {
	placed := 0
	for pass, waiting := 0, slices.Clone(queue); ; pass++ {
		before := placed
		for i, q := range waiting {
			if pass > 0 && q.placedBefore == placed {
				continue
			}
			if err := p.try(q); err != nil {
				return err
			}
			if q.Node != "" {
				q.Retries, placed = pass, placed+1
			}
			q.placedBefore = placed
			if pass == 0 {
				progress(i+1, len(queue))
			}
		}
		waiting = slices.DeleteFunc(waiting, func(q *queued) bool { return q.Node != "" })
		if placed == before || len(waiting) == 0 {
			return p.ctx.Err()
		}
	}
}

// try places one pod, or leaves it waiting.
func (p *placer) try(q *queued) error {
	q.Placement = Placement{Pod: q.Pod}
	if earlier, trouble := p.predecessorInTheWay(q.pod); earlier != nil {
		q.WaitsFor, q.Summary = keyOf(earlier), fmt.Sprintf("not created while %s %s", keyOf(earlier), trouble)
		return nil
	}
	p.snapshot = p.snapshot.withEphemeralClaims(q.pod)
	if p.last.failedAlike(p.snapshot, q.pod) {
		p.leaveWaiting(q)
		return p.ctx.Err()
	}
	d, err := p.decide(q.pod)
	if err == nil && d.feasible.Len() == 0 {
		d, err = p.grow(q.pod, d)
	}
	if err != nil {
		return err
	}
	node, ok := d.Best()
	if !ok {
		p.last.summary = d.Summary()
		p.notChecked = appendNew(p.notChecked, d.preemptionGaps()...)
		p.leaveWaiting(q)
		return nil
	}
	bound := d.bind(q.pod, node)
	q.Node, p.snapshot = node, p.snapshot.With(bound)
	p.last.placed = bound.Pods[0]
	return nil
}

// leaveWaiting gives the pod the reasons of the last decision.
func (p *placer) leaveWaiting(q *queued) {
	q.Summary, q.OnNewNode = p.last.summary, p.last.onNewNode
	p.snapshot = p.snapshot.With(Objects{Pods: []*v1.Pod{boundTo(q.pod, "")}})
}
