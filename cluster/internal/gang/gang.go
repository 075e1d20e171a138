// Package gang plans the placement of pods that go together or not at all. Like
// kube-scheduler, it puts one pod after another on its best node, and revisits none.
package gang

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/framework"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
)

// A Gang is pods that wait for nodes.
type Gang struct {
	Scheduler *framework.Scheduler
	// Pods are tried in this order. Needed of them must get a node, and that is at least 1.
	Pods   []*v1.Pod
	Needed int
	// TopologyKey, unless empty, keeps all in one domain of this label. Domains are those
	// to try; see [Domains].
	TopologyKey string
	Domains     []string
}

// A Plan is where a gang's pods would go.
type Plan struct {
	// Found is set if enough pods have a seat. Otherwise the plan is the nearest miss.
	Found  bool
	Domain string
	Seats  []Seat
	// Victims must go first, and NewNodes must be added.
	Victims  []*v1.Pod
	NewNodes []string
	// State is the cluster with all of that done.
	State *state.State
	// Failure is the decision on the first pod that is left without a seat. It is nil if
	// there is no such pod, or no domain.
	Failure *framework.Decision
}

// A Seat is a node for one pod.
type Seat struct {
	// Pod is an index into the gang's pods.
	Pod      int
	Node     string
	Decision *framework.Decision
}

// A RoomMaker changes a plan so that the pod of a failed decision fits on some node, and
// returns that node. It returns "" if it cannot. The gang lacks this many seats, this one included.
type RoomMaker func(plan *Plan, d *framework.Decision, lacking int) (node string, err error)

// Domains returns the values that the nodes have for a label, sorted.
func Domains(key string, nodes []*v1.Node) []string {
	return slices.Sorted(maps.Keys(byDomain(key, nodes)))
}

func byDomain(key string, nodes []*v1.Node) map[string][]string {
	names := map[string][]string{}
	for _, node := range nodes {
		if value, has := node.Labels[key]; has {
			names[value] = append(names[value], node.Name)
		}
	}
	return names
}

// enoughPlans is the number of domains with room at which the search for a cheaper one stops.
const enoughPlans = 10

// Place returns the best plan over the domains. newMaker, unless nil, gives a fresh
// RoomMaker for each of them.
func (g Gang) Place(ctx context.Context, s *state.State, newMaker func() RoomMaker) (*Plan, error) {
	if g.TopologyKey == "" {
		return g.placeIn(ctx, &Plan{State: s}, newMaker)
	}
	best, found, nodes := &Plan{State: s}, 0, byDomain(g.TopologyKey, s.Nodes())
	for _, domain := range g.Domains {
		within := g
		within.Scheduler = g.Scheduler.Among(nodes[domain]...)
		plan, err := within.placeIn(ctx, &Plan{State: s, Domain: domain}, newMaker)
		if err != nil {
			return nil, err
		}
		if best.Failure == nil && !best.Found || compare(plan, best) < 0 {
			best = plan
		}
		if plan.cost() > 0 && plan.Found {
			found++
		}
		if perfect := best.Found && best.Failure == nil && best.cost() == 0; perfect || found == enoughPlans {
			break
		}
	}
	return best, nil
}

func (p *Plan) cost() int { return len(p.Victims) + len(p.NewNodes) }

// compare puts the better plan first: the cheapest that is found, and then the one with most seats.
func compare(a, b *Plan) int {
	switch {
	case a.Found && b.Found:
		return cmp.Or(cmp.Compare(a.cost(), b.cost()), cmp.Compare(len(b.Seats), len(a.Seats)))
	case a.Found:
		return -1
	case b.Found:
		return +1
	default:
		return cmp.Compare(len(b.Seats), len(a.Seats))
	}
}

// placeIn first seats the pods that fit as things are, and then makes room for as few more as it needs.
func (g Gang) placeIn(ctx context.Context, plan *Plan, newMaker func() RoomMaker) (*Plan, error) {
	all := make([]int, len(g.Pods))
	for i := range all {
		all[i] = i
	}
	left, err := g.pass(ctx, plan, all, nil)
	if err == nil && newMaker != nil && len(plan.Seats) < g.Needed {
		_, err = g.pass(ctx, plan, left, newMaker())
	}
	plan.Found = len(plan.Seats) >= g.Needed
	return plan, err
}

// pass tries each of these pods once, and returns those that get no seat.
func (g Gang) pass(ctx context.Context, plan *Plan, pods []int, makeRoom RoomMaker) (left []int, err error) {
	plan.Failure = nil
	var refused *v1.Pod
	for _, i := range pods {
		if refused != nil && g.Scheduler.Alike(plan.State, refused, g.Pods[i]) {
			left = append(left, i)
			continue
		}
		d, err := g.Scheduler.Including(plan.NewNodes...).Decide(ctx, plan.State, g.Pods[i], nil)
		if err != nil {
			return nil, err
		}
		node, _ := d.Best()
		if lacking := g.Needed - len(plan.Seats); node == "" && makeRoom != nil && lacking > 0 {
			if node, err = makeRoom(plan, d, lacking); err != nil {
				return nil, err
			}
		}
		seated := false
		if node != "" {
			if seated, err = g.seat(ctx, plan, i, node); err != nil {
				return nil, err
			}
		}
		if refused = nil; !seated {
			left, refused, plan.Failure = append(left, i), g.Pods[i], cmp.Or(plan.Failure, d)
		}
	}
	return left, nil
}

// seat puts a pod on a node in the plan, if it fits there.
func (g Gang) seat(ctx context.Context, plan *Plan, pod int, node string) (seated bool, err error) {
	only := *g.Scheduler
	only.Nodes = []string{node}
	d, err := only.Decide(ctx, plan.State, g.Pods[pod], nil)
	if err != nil || !d.Fits() {
		return false, err
	}
	bound, reserved, err := d.Bind(g.Pods[pod], node)
	if _, refused := errors.AsType[*byrow.Rejection](err); refused {
		return false, nil
	} else if err != nil {
		return false, err
	}
	plan.State, plan.Seats = d.State.Put(append(reserved, bound)...), append(plan.Seats, Seat{pod, node, d})
	return true, nil
}
