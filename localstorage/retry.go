package localstorage

import (
	"maps"
	"slices"
	"time"

	"github.com/schedpolicy/schedpolicy/internal/storage/placement"
)

// RetryAt returns when to try the pod again although no object has changed: the
// first end of a grace period on a node that is refused only for volumes in their
// grace period. It returns false if there is no such node.
func (e *Evaluation) RetryAt() (time.Time, bool) {
	if e.usual.afterGrace == nil {
		return time.Time{}, false
	}
	nodes := slices.AppendSeq(e.usual.afterGrace.Feasible(), maps.Keys(e.exceptions))
	var expiries []time.Time
	var trial placement.Trial
	for _, node := range nodes {
		v := e.on(node)
		v.fit.Try(&trial, node)
		if trial.Reason.Fits() || v.afterGrace == nil || !v.afterGrace.Filter(node).Fits() {
			continue
		}
		for _, pool := range trial.Pools {
			if !pool.Expiry.IsZero() && v.fit.Wants(pool) {
				expiries = append(expiries, pool.Expiry)
			}
		}
	}
	if len(expiries) == 0 {
		return time.Time{}, false
	}
	return slices.MinFunc(expiries, time.Time.Compare), true
}
