package cluster

import (
	"cmp"
	"context"
	"slices"

	"github.com/schedpolicy/schedpolicy/cluster/internal/controllers"
	"github.com/schedpolicy/schedpolicy/cluster/internal/simulation"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// Headroom is the answer of [Snapshot.Headroom]. The verdict is no if not one more replica fits.
type Headroom struct {
	Answer
	Workload Workload `json:"workload"`
	// Replicas is what the workload asks for now, and More how many more would run.
	Replicas int `json:"replicas"`
	More     int `json:"more"`
	// Limit is what stops the next replica. It is nil if the only limit is Kubernetes' 150,000 pods.
	Limit *verdict.Finding `json:"limit,omitempty"`
	// Cause is set if the next one finds no node.
	Cause *Cause `json:"cause,omitempty"`
}

// Headroom says how many more replicas of a workload would run, without a new node and without
// preempting any pod. Errors are those of [Snapshot.Simulate].
func (s *Snapshot) Headroom(ctx context.Context, w Workload, options Options) (*Headroom, error) {
	all := &SimulateOptions{Options: options}
	scaleTo := func(replicas int) (*Result, error) {
		outcome, err := s.play(ctx, simulation.Resumed, all, Scale(w, int32(replicas)))
		if err != nil {
			return nil, err
		}
		return newResult(outcome, all), nil
	}
	h := &Headroom{Workload: w, Replicas: controllers.Replicas(s.state(), state.Ref(w))}
	// holds is the most replicas known to run, and fails the fewest known not to.
	holds, fails := h.Replicas, simulation.MaxPods+1
	var held, failed *Result
	for next := min(holds+1, simulation.MaxPods); ; {
		r, err := scaleTo(next)
		if err != nil {
			return nil, err
		}
		reached := r.Workloads[w].Ready
		if r.Verdict != verdict.No && reached >= next {
			holds, held = next, r
		} else {
			fails, failed = next, r
		}
		switch {
		case fails <= holds+1:
			h.More = holds - h.Replicas
			return h, h.conclude(ctx, held, failed, options)
		case failed == nil:
			next = min(holds+8*(holds-h.Replicas), simulation.MaxPods)
		case r == failed && reached < next: // The number that ran in this try is a good guess for the next.
			next = max(reached, holds+1)
		case holds == failed.Workloads[w].Ready:
			next = holds + 1
		default:
			next = (holds + fails) / 2
		}
	}
}

// conclude takes the verdict from the last try that succeeded, and the limit from the first that failed.
func (h *Headroom) conclude(ctx context.Context, held, failed *Result, options Options) error {
	if failed == nil {
		h.Answer = held.Answer
		return nil
	}
	h.Limit = &verdict.Finding{Code: verdict.Stalled, Object: h.Workload.String(), Effect: verdict.EffectNo, Message: cmp.Or(failed.Workloads[h.Workload].Why, "it wants no more pods")}
	if i := slices.IndexFunc(failed.Findings, func(f verdict.Finding) bool { return f.Object == h.Limit.Object && f.Effect != verdict.EffectNone }); i >= 0 {
		h.Limit = &failed.Findings[i]
	} else {
		failed.Findings = append([]verdict.Finding{*h.Limit}, failed.Findings...)
		failed.Verdict = verdict.No
	}
	h.Answer = cmp.Or(held, failed).Answer
	i := slices.IndexFunc(failed.Pods, func(p Placement) bool { return p.Node == "" && p.Workload == h.Workload })
	if i < 0 {
		return nil
	}
	decision, err := failed.Snapshot.Decide(ctx, failed.Snapshot.Pod(failed.Pods[i].Pod.Namespace, failed.Pods[i].Pod.Name), options)
	if err == nil {
		h.Cause = decision.Cause()
	}
	return err
}
