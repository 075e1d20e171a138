package arbiter

import (
	"math"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/index/podindex"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// notStarted is the start time of a pod that has none: later than any sample.
const notStarted = math.MaxInt64

// A podIndex holds the pods that take room on a node. It keeps no totals, so
// none can drift.
type podIndex struct{ podindex.Index[*placedPod] }

// A placedPod is all that scripts can learn of another pod.
type placedPod struct {
	requests, limits amounts
	started          int64 // Unix milliseconds
}

// put records the pod as being on node, or forgets it if it takes no room. It
// reports whether anything changed.
func (x *podIndex) put(b *immutable.Batch, pod *v1.Pod, node string) bool {
	old := x.Find(object.Key(pod))
	if node == "" || podstate.Finished(pod) {
		x.Delete(b, old)
		return old != nil
	}
	placed := placedPod{requestsOf(pod), limitsOf(pod), notStarted}
	if !pod.Status.StartTime.IsZero() {
		placed.started = pod.Status.StartTime.UnixMilli()
	}
	if old != nil && old.Node == node && *x.Value(old) == placed {
		return false
	}
	x.Put(b, podindex.Entry{NamespacedName: object.Key(pod), Node: node}, new(placed))
	return true
}

// requests sums the requests of the node's pods, leaving out except.
func (x *podIndex) requests(node string, except *placedPod) amounts {
	var total amounts
	for _, pod := range x.On(node) {
		if pod != except {
			total = total.plus(pod.requests)
		}
	}
	return total
}

// limitsSince sums the limits of the node's pods that had not started when a
// metric was sampled, leaving out except.
func (x *podIndex) limitsSince(node string, sampled int64, except *placedPod) amounts {
	var total amounts
	for _, pod := range x.On(node) {
		startedLater := pod.started == notStarted || pod.started > sampled
		if startedLater && pod != except {
			total = total.plus(pod.limits)
		}
	}
	return total
}
