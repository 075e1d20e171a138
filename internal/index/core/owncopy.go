package core

import (
	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/index/podindex"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// An OwnCopy is the snapshot's copy of the pod being evaluated, as when one asks
// where else a running pod could go. An evaluation leaves that copy out of its counts.
// So WithoutPod must ignore it, or the pod would be subtracted twice.
type OwnCopy struct {
	// Entry and Pod are nil, and Row is None, unless the copy is on a node.
	Entry *podindex.Entry
	Pod   *v1.Pod
	Row   int32
	// added is how many pods of that name WithPod has put in that row since. Those
	// were counted, so WithoutPod can take them away.
	added int32
}

// OwnCopy finds the pod's copy, if that is one of the pods that count.
func (x *Index) OwnCopy(pod *v1.Pod, which podindex.Which) OwnCopy {
	entry := x.Pods.Find(object.Key(pod))
	held := x.Pods.Value(entry)
	if spot := x.spotOf(entry, held); which.Includes(spot) {
		return OwnCopy{Entry: entry, Pod: held, Row: spot.Row}
	}
	return OwnCopy{Row: nodeset.None}
}

// After returns c as it is once a pod is added to a row (+1) or removed from it (-1).
// counts is false if the evaluation should ignore that move: the pod is nil or
// finished, the row is None, or the pod is the copy that was never counted.
func (c OwnCopy) After(pod *v1.Pod, row, sign int32) (next OwnCopy, counts bool) {
	if pod == nil || row == nodeset.None || podstate.Finished(pod) {
		return c, false
	}
	if row == c.Row && object.Key(pod) == c.Entry.NamespacedName {
		c.added += sign
	}
	return c, c.added >= 0
}
