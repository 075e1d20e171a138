package localstorage

import (
	"time"

	"github.com/schedpolicy/schedpolicy/internal/placement"
)

// RetryAt returns when to try the pod again although no object has changed: the
// first end of a grace period on a node that is refused only for volumes in their
// grace period. It returns false if there is no such node.
func (e *Evaluation) RetryAt() (time.Time, bool) {
	if e.afterGrace == nil {
		return time.Time{}, false
	}
	var first time.Time
	var trial placement.Trial
	for _, node := range e.afterGrace().Feasible() {
		if e.fit.Try(&trial, node); trial.Reason.Fits() {
			continue
		}
		for _, slot := range trial.Slots {
			if lapse := slot.Lapse(); !lapse.IsZero() && e.fit.Wants(slot) && (first.IsZero() || lapse.Before(first)) {
				first = lapse
			}
		}
	}
	return first, !first.IsZero()
}
