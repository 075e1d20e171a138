package arbiter

import (
	"math"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/immutable"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// notStarted is the start time of a pod that has none: later than any sample.
const notStarted = math.MaxInt64

// A podIndex holds the pods that take room on a node. It keeps no totals, so
// none can drift.
type podIndex struct {
	byKey  immutable.Map[types.NamespacedName, *placedPod]
	byNode immutable.Groups[string, *placedPod]
}

// A placedPod is all that scripts can learn of another pod.
type placedPod struct {
	key              types.NamespacedName
	node             string
	requests, limits usage
	started          int64 // Unix milliseconds
}

// put records the pod as being on node, or forgets it if it takes no room.
func (x *podIndex) put(b *immutable.Batch, pod *v1.Pod, node string) {
	key := object.Key(pod)
	if node == "" || podstate.Finished(pod) {
		x.delete(b, key)
		return
	}
	placed := placedPod{key, node, requestsOf(pod), limitsOf(pod), notStarted}
	if !pod.Status.StartTime.IsZero() {
		placed.started = pod.Status.StartTime.UnixMilli()
	}
	if old := x.byKey.At(key); old == nil || *old != placed {
		x.delete(b, key)
		x.add(b, new(placed))
	}
}

func (x *podIndex) add(b *immutable.Batch, pod *placedPod) {
	x.byKey.Set(b, pod.key, pod)
	x.byNode.Add(b, pod.node, pod)
}

func (x *podIndex) delete(b *immutable.Batch, key types.NamespacedName) {
	if old := x.byKey.At(key); old != nil {
		x.byKey.Delete(b, key)
		x.byNode.Remove(b, old.node, old)
	}
}

func (x *podIndex) replaceNode(b *immutable.Batch, node string, pods []*v1.Pod) {
	listed := make(map[types.NamespacedName]bool, len(pods))
	before := x.byNode.Members(node)
	for pod := range object.NonNil(pods) {
		listed[object.Key(pod)] = true
		x.put(b, pod, node)
	}
	for old := range before {
		if !listed[old.key] {
			x.delete(b, old.key)
		}
	}
}

// requests sums what the node's pods request, but for one.
func (x *podIndex) requests(node string, except *placedPod) usage {
	var total usage
	for pod := range x.byNode.Members(node) {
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
	for pod := range x.byNode.Members(node) {
		if (pod.started == notStarted || pod.started > sampled) && pod != except {
			total = total.plus(pod.limits)
		}
	}
	return total
}
