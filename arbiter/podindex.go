package arbiter

import (
	"math"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/immutable"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podindex"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// notStarted is the start time of a pod that has none: later than any sample.
const notStarted = math.MaxInt64

// A podIndex holds the pods that take room on a node. It keeps no totals, so
// none can drift.
type podIndex struct{ podindex.Index[*placedPod] }

// A placedPod is all that scripts can learn of another pod.
type placedPod struct {
	requests, limits usage
	started          int64 // Unix milliseconds
}

// put records the pod as being on node, or forgets it if it takes no room.
func (x *podIndex) put(b *immutable.Batch, pod *v1.Pod, node string) {
	old := x.Find(object.Key(pod))
	if node == "" || podstate.Finished(pod) {
		x.Delete(b, old)
		return
	}
	placed := placedPod{requestsOf(pod), limitsOf(pod), notStarted}
	if !pod.Status.StartTime.IsZero() {
		placed.started = pod.Status.StartTime.UnixMilli()
	}
	if old == nil || old.Node != node || *x.Value(old) != placed {
		x.Put(b, podindex.Entry{NamespacedName: object.Key(pod), Node: node}, new(placed))
	}
}

// requests sums what the node's pods request, but for one.
func (x *podIndex) requests(node string, except *placedPod) usage {
	var total usage
	for _, pod := range x.On(node) {
		if pod != except {
			total = total.plus(pod.requests)
		}
	}
	return total
}

// limitsSince sums the limits of the node's pods that a sample of that time
// cannot show, but for one.
func (x *podIndex) limitsSince(node string, sampled int64, except *placedPod) usage {
	var total usage
	for _, pod := range x.On(node) {
		if (pod.started == notStarted || pod.started > sampled) && pod != except {
			total = total.plus(pod.limits)
		}
	}
	return total
}
