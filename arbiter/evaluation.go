package arbiter

import (
	"context"
	"fmt"
	"math/big"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/arbiter/internal/jsonview"
	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

// An Evaluation is one pod with its scripts, ready to score nodes.
type Evaluation struct {
	choice
	snapshot *Snapshot
	options  Options
	podKey   types.NamespacedName
	pod      jsonview.Object
	// ownCopy is the pod as the snapshot has it, if it does, and ownNode is its node.
	ownCopy *placedPod
	ownNode string
}

// Evaluate chooses the pod's scripts, and runs none. The pod's own copy in the
// snapshot is not counted. An error wraps [ErrInvalidPod] or [ErrInvalidOptions].
func (s *Snapshot) Evaluate(pod *v1.Pod, options Options) (*Evaluation, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	if pod == nil {
		return nil, fmt.Errorf("%w: nil", ErrInvalidPod)
	}
	options = options.withDefaults()
	e := &Evaluation{
		choice: s.scripts.choose(pod.Namespace, options), snapshot: s, options: options,
		podKey: object.Key(pod),
		// An abandoned run may read the pod long after the caller has it back.
		pod: podGlobal(pod.DeepCopy()),
	}
	if entry := s.pods.Find(e.podKey); entry != nil {
		e.ownCopy, e.ownNode = s.pods.Value(entry), entry.Node
	}
	return e, nil
}

// HasScore reports whether any script applies. If not, every node scores 0.
func (e *Evaluation) HasScore() bool { return len(e.scripts) > 0 }

// Score runs every script on every node, and returns in the order given each
// node's weighted mean, rounded down: 0 to 100, and 0 for an unknown node.
//
// A script that fails counts as 0, and the failures come by script and then by node. A
// failure on all nodes is reported once. Score returns within about 10 ms of a deadline
// or of the context's end; in a [Sandbox], within 0.2 s of [Options.RunTimeout].
//
// A script that times out is not tried on the remaining nodes, so an endless one costs
// one RunTimeout. Scripts take turns, and the one that has had the least time goes
// next, so a slow script does not use up the time of a fast one.
func (e *Evaluation) Score(ctx context.Context, nodes []string) ([]int64, []*Failure) {
	c, places := e.newCall(nodes)
	c.keepLog = e.options.Log != nil
	results := c.run(ctx)
	scores := make([]int64, len(nodes))
	for i, mean := range weightedMeans(results, len(places)) {
		scores[places[i]] = mean
	}
	var failures []*Failure
	for _, s := range results {
		if s.failure != nil {
			failures = append(failures, s.failure)
		}
		for i, outcome := range s.outcomes {
			if outcome.Fault != nil {
				failures = append(failures, newFailure(s.script, c.nodes[i].Name(), outcome.Fault))
			}
		}
	}
	return scores, failures
}

// weightedMeans is floor(sum(result × weight) / sum(weight)) for each node.
// Any weight is allowed, so the sums can pass 64 bits.
func weightedMeans(results []scriptResults, nodes int) []int64 {
	means := make([]int64, nodes)
	if len(results) == 0 {
		return means
	}
	var weights, sum, weight, result, term big.Int
	for _, s := range results {
		weights.Add(&weights, weight.SetInt64(s.script.weight))
	}
	for i := range means {
		sum.SetInt64(0)
		for _, s := range results {
			sum.Add(&sum, term.Mul(weight.SetInt64(s.script.weight), result.SetInt64(s.outcomes[i].Score)))
		}
		means[i] = term.Quo(&sum, &weights).Int64()
	}
	return means
}

// NormalizeScore returns the scores stretched so that the highest is 100,
// rounding down. A negative score counts as 0, and zeros stay zeros.
//
// Arbiter has this function but never uses it, so [Evaluation.Score] does not call it
// either.
func NormalizeScore(scores []int64) []int64 {
	var highest int64
	for _, score := range scores {
		highest = max(highest, score)
	}
	normalized := make([]int64, len(scores))
	for i, score := range scores {
		normalized[i] = amount.Percent(max(score, 0), highest)
	}
	return normalized
}
