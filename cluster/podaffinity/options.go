package podaffinity

import (
	"fmt"

	"github.com/schedpolicy/schedpolicy/internal/errs"
)

// The errors of this package wrap one of these.
var (
	// ErrInvalidPod means a nil pod, or one with a malformed selector in a term.
	ErrInvalidPod = errs.ErrInvalidPod
	// ErrInvalidOptions means that [Options.Validate] fails.
	ErrInvalidOptions = errs.ErrInvalidOptions
)

// Options are kube-scheduler's InterPodAffinityArgs. The zero value is its default.
type Options struct {
	// HardPodAffinityWeight, from 0 to 100, is how much a placed pod attracts the
	// pods that its required affinity selects. If nil, it is 1.
	HardPodAffinityWeight *int32 `json:"hardPodAffinityWeight,omitempty"`
	// IgnorePreferredTermsOfExistingPods makes a pod without preferred terms of its own
	// score 0 everywhere. A pod that has any is still scored by all pods' terms.
	IgnorePreferredTermsOfExistingPods bool `json:"ignorePreferredTermsOfExistingPods,omitempty"`
}

// Validate reports a fault in the options, as [Snapshot.Evaluate] would.
func (o Options) Validate() error {
	if weight := o.hardWeight(); weight < 0 || weight > 100 {
		return fmt.Errorf("%w: hardPodAffinityWeight is %d, outside 0 to 100", ErrInvalidOptions, weight)
	}
	return nil
}

func (o Options) hardWeight() int64 {
	if o.HardPodAffinityWeight == nil {
		return 1
	}
	return int64(*o.HardPodAffinityWeight)
}
