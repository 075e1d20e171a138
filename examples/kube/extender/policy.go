package extender

import (
	"context"
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/arbiter"
	"github.com/schedpolicy/schedpolicy/examples/kube/internal/mirror"
	"github.com/schedpolicy/schedpolicy/examples/kube/internal/mirror/arbitermirror"
	"github.com/schedpolicy/schedpolicy/localstorage"
	"github.com/schedpolicy/schedpolicy/priorities"
	"github.com/schedpolicy/schedpolicy/topologyspread"
)

// A policy is one of the library's, in the shape that the verbs need.
type policy struct {
	name   Policy
	weight int64
	synced func() bool
	// filter is nil if the policy never filters, and returns nil if it has
	// nothing to say about the pod.
	filter func(request) (check, error)
	// score is nil, or returns nil, likewise. Scores that come with an error
	// still count.
	score func(context.Context, request) ([]int64, error)
}

// A check judges a node as it would be without the victims.
type check func(node string, victims []*v1.Pod) verdict

// A verdict is any policy's Reason. The zero verdict fits.
type verdict struct {
	reason      string
	resolvable  bool
	unknownNode bool
}

func (v verdict) fits() bool { return v.reason == "" }

func topologySpreadPolicy(m *mirror.Spread, options topologyspread.Options) policy {
	evaluate := func(r request) (*topologyspread.Evaluation, error) {
		return m.Current().With(topologyspread.Objects{Nodes: r.nodes}).Evaluate(r.pod, options)
	}
	return policy{synced: m.Synced, score: scoreBy(evaluate), filter: func(r request) (check, error) {
		eval, err := evaluate(r)
		if err != nil || !eval.HasFilter() {
			return nil, err
		}
		return func(node string, victims []*v1.Pod) verdict {
			trial := eval
			for _, victim := range victims {
				trial = trial.WithoutPod(victim, victim.Spec.NodeName)
			}
			reason := trial.Filter(node)
			return verdict{reason.String(), reason.Resolvable(), reason == topologyspread.ReasonUnknownNode}
		}, nil
	}}
}

func selectorSpreadPolicy(m *mirror.Spread) policy {
	return policy{synced: m.Synced, score: scoreBy(func(r request) (*topologyspread.SelectorSpread, error) {
		return m.Current().With(topologyspread.Objects{Nodes: r.nodes}).EvaluateSelectorSpread(r.pod)
	})}
}

func localStoragePolicy(m *mirror.LocalStorage, options localstorage.Options) policy {
	return storagePolicy(m.Synced, func(r request) (storageEvaluation, error) {
		now := options
		now.Now = time.Now()
		return m.Current().With(localstorage.Objects{Nodes: r.nodes}).Evaluate(r.pod, now)
	})
}

func prioritiesPolicy(m *mirror.OpenLocal, options priorities.Options) policy {
	return storagePolicy(m.Synced, func(r request) (storageEvaluation, error) {
		return m.Current().With(priorities.Objects{Nodes: r.nodes}).Evaluate(r.pod, options)
	})
}

// Both storage policies use the same Reason, and the same errors.
type storageEvaluation interface {
	scorer
	HasFilter() bool
	Filter(node string) localstorage.Reason
}

func storagePolicy(synced func() bool, evaluate func(request) (storageEvaluation, error)) policy {
	return policy{synced: synced, score: scoreBy(evaluate), filter: func(r request) (check, error) {
		eval, err := evaluate(r)
		if err != nil || !eval.HasFilter() {
			return nil, err
		}
		return func(node string, _ []*v1.Pod) verdict {
			reason := eval.Filter(node)
			return verdict{reason.String(), reason.Resolvable(), reason == localstorage.ReasonUnknownNode}
		}, nil
	}}
}

func arbiterPolicy(m *arbitermirror.Mirror, options arbiter.Options) policy {
	return policy{synced: m.Synced, score: func(ctx context.Context, r request) ([]int64, error) {
		now := options
		now.Now = time.Now()
		eval, err := m.Current().With(arbiter.Objects{Nodes: r.nodes}).Evaluate(r.pod, now)
		if err != nil || !eval.HasScore() {
			return nil, err
		}
		scores, failures := eval.Score(ctx, r.names)
		if len(failures) > 0 {
			return scores, fmt.Errorf("%d script failure(s) count as 0, the first: %w", len(failures), failures[0])
		}
		return scores, nil
	}}
}

// budgetPolicy only holds readiness back: budgets judge victims, not nodes.
func budgetPolicy(m *budgetMirror) policy { return policy{synced: m.Synced} }

type scorer interface {
	HasScore() bool
	Score(nodes []string) []int64
}

func scoreBy[E scorer](evaluate func(request) (E, error)) func(context.Context, request) ([]int64, error) {
	return func(_ context.Context, r request) ([]int64, error) {
		eval, err := evaluate(r)
		if err != nil || !eval.HasScore() {
			return nil, err
		}
		return eval.Score(r.names), nil
	}
}
