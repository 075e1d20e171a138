package cluster

import (
	"cmp"
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/simulation"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
)

// Placements are the answer of [Snapshot.Place] and [Snapshot.Grow].
type Placements = Result

// GrowOptions say which nodes [Snapshot.Grow] may add. The fields are as in [SimulateOptions].
type GrowOptions struct {
	Options
	Templates []*v1.Node
	MaxNodes  int
}

// Place puts each pod on the best node, like a scheduler whose queue has only these pods. It takes
// them by priority, then by age, and then in the order given. Each sees the earlier ones, with
// their ports, affinity, volumes and storage. No pod preempts another. The answer lists every pod,
// but gives a node only to one that would run there.
//
// The pods need not be in the snapshot, and each replaces any pod of the same name. On the
// snapshot of a [Backlog], Place also finishes the backlog's change: its rollouts go on, and the
// pods that were Pending already compete for room. Errors are those of [Snapshot.Simulate].
func (s *Snapshot) Place(ctx context.Context, pods []*v1.Pod, options Options) (*Placements, error) {
	return s.Grow(ctx, pods, GrowOptions{Options: options})
}

// Grow is [Snapshot.Place], but a pod that fits nowhere gets a fresh copy of the first
// template on which it would fit. A copy is named TEMPLATE-copy-N.
func (s *Snapshot) Grow(ctx context.Context, pods []*v1.Pod, options GrowOptions) (*Placements, error) {
	mode, all := simulation.GivenPods, &SimulateOptions{Options: options.Options, Templates: options.Templates, MaxNodes: options.MaxNodes}
	if s.unfinished != nil {
		mode = simulation.Resumed
	}
	outcome, err := s.play(ctx, mode, all, Schedule(pods...))
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(outcome.Pods, func(a, b simulation.PodResult) int {
		return cmp.Or(simulation.CompareQueued(a.Pod, b.Pod), cmp.Compare(a.Arrival, b.Arrival))
	})
	r := newResult(outcome, all)
	r.Pods = r.Pods[:0]
	shown := map[state.Ref]bool{}
	for _, p := range outcome.Pods {
		placement := newPlacement(outcome.State, p)
		if p.Why != "" {
			placement.Node, shown[p.Workload] = "", true
		}
		r.Pods = append(r.Pods, placement)
	}
	// A rollout can stall without a Pending pod, as under a quota. Callers count the pods without a
	// node, so the list gets an entry for the pod that was not created.
	for _, w := range outcome.Workloads {
		if w.Stalls && !shown[w.Ref] {
			r.Pods = append(r.Pods, Placement{Pod: Key{w.Ref.Namespace, w.Ref.Name + "-new"}, Workload: Workload(w.Ref), Summary: w.Why})
		}
	}
	return r, nil
}
