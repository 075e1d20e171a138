package pdb

import (
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/printable"
)

// A Reason says why a pod may not go. Its text holds no names or numbers, so that
// refusals with the same cause can be counted together.
type Reason string

// The reasons under either set of rules.
const (
	ReasonAllowed    Reason = ""
	ReasonInvalidPod Reason = "the pod is nil"
	ReasonExhausted  Reason = "the disruption budget allows no more disruptions"
)

// The reasons under [Eviction] rules alone, each with the API server's code.
const (
	ReasonSeveralBudgets    Reason = "the pod has more than one disruption budget"              // 500
	ReasonStaleStatus       Reason = "the disruption budget's status is older than its spec"    // 429
	ReasonNegativeAllowance Reason = "the disruption budget reports a negative allowance"       // 403
	ReasonBacklog           Reason = "the disruption budget has too many unconfirmed evictions" // 403
)

// Retryable reports whether the refusal may end if the caller waits. These are the ones
// that the Eviction API answers with 429, and that kubectl drain retries.
func (r Reason) Retryable() bool { return r == ReasonExhausted || r == ReasonStaleStatus }

// String returns the reason's fixed text, which is empty for a pod that may go.
func (r Reason) String() string { return string(r) }

// A Verdict is a ledger's answer about one pod.
type Verdict struct {
	Reason Reason
	// Budgets are those that refuse the pod or, if it is allowed, those that it
	// would spend from. They are sorted.
	Budgets []types.NamespacedName
}

// Allowed reports whether the pod may go.
func (v Verdict) Allowed() bool { return v.Reason == ReasonAllowed }

// String returns the verdict as one line.
func (v Verdict) String() string {
	switch {
	case !v.Allowed():
		return "refused: " + v.Reason.String() + inBrackets(v.Budgets)
	case len(v.Budgets) == 0:
		return "allowed: it spends from no budget"
	default:
		return "allowed: it spends from " + joinKeys(v.Budgets)
	}
}

func joinKeys(keys []types.NamespacedName) string {
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = key.String()
	}
	return printable.Line(strings.Join(names, ", "))
}

func inBrackets(keys []types.NamespacedName) string {
	if len(keys) == 0 {
		return ""
	}
	return " (" + joinKeys(keys) + ")"
}
