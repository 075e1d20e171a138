package pdb

import (
	"errors"
	"fmt"

	"github.com/schedpolicy/schedpolicy/internal/errs"
)

// The errors of this package wrap one of these, or come from the caller's
// context or [FitsFunc].
var (
	// ErrInvalidOptions means that [Options.Validate] fails, or that a
	// [FitsFunc] is nil.
	ErrInvalidOptions = errs.ErrInvalidOptions
	// ErrInvalidBudget means a nil budget, or one whose spec the API server
	// would refuse.
	ErrInvalidBudget = errors.New("invalid budget")
	// ErrMissingObject means that a status depends on the scale of a controller
	// that is not in the snapshot. Jobs and DaemonSets have no scale.
	ErrMissingObject = errs.ErrMissingObject
)

// Rules say which pods spend from a budget, and when a budget refuses.
type Rules string

const (
	// Preemption rules are a scheduler's. A pod spends from every budget that selects it,
	// unless the budget lists it in status.disruptedPods, and is refused if one of them
	// has nothing left. The pod's state does not matter.
	Preemption Rules = "preemption"
	// Eviction rules are the Eviction API's, which apply to a drain. Pending, finished,
	// terminating and some unready pods may go without spending from a budget. A pod with
	// several budgets is refused, and so is one whose budget has a stale status.
	Eviction Rules = "eviction"
)

// Options configure a [Ledger]. The zero value applies [Preemption] rules to the
// statuses as reported. To predict a drain, set Rules to [Eviction].
type Options struct {
	// Rules, if empty, are Preemption.
	Rules Rules `json:"rules,omitempty"`
	// Recount guards against a status that lags. A budget then allows no more than the
	// snapshot's healthy pods less status.desiredHealthy, so the snapshot must hold the
	// pods. It only ever lowers an allowance: to raise one, work out a new status with
	// [Snapshot.Status]. A pod spends nothing if it, or its copy in the snapshot, is
	// terminating.
	//
	// A pod is healthy if it is ready, is not terminating and is not in
	// status.disruptedPods. A scheduler can charge its recent victims on each new ledger
	// until they have left the snapshot, and each counts once.
	Recount bool `json:"recount,omitempty"`
}

// Validate reports a fault in the options, as [Snapshot.Ledger] would.
func (o Options) Validate() error {
	switch o.Rules {
	case "", Preemption, Eviction:
		return nil
	default:
		return fmt.Errorf("%w: rules %q are not %q or %q", ErrInvalidOptions, o.Rules, Preemption, Eviction)
	}
}
