package core

import (
	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podindex"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// An OwnCopy is the snapshot's copy of the pod being evaluated. No evaluation
// counts it, so none may take it away either.
type OwnCopy struct {
	// Entry and Pod are nil, and Row is None, unless the copy is on a node.
	Entry *podindex.Entry
	Pod   *v1.Pod
	Row   int32
	// namesakes is how many pods of that name WithPod has put in that row since.
	namesakes int32
}

// OwnCopy finds the pod's copy, if that is one of the pods that count.
func (x *Index) OwnCopy(pod *v1.Pod, which podindex.Which) OwnCopy {
	entry := x.Pods.Find(object.Key(pod))
	if row := x.RowOf(entry); row != nodeset.None && which.Includes(entry) {
		return OwnCopy{Entry: entry, Pod: x.Pods.Value(entry), Row: row}
	}
	return OwnCopy{Row: nodeset.None}
}

// Shift notes that an evaluation counts one such pod more (+1) or fewer (-1) in
// a row, which may be None. It is false if there is nothing to count: the pod is
// nil or finished, its node is unknown, or it is the copy that never counted.
func (c *OwnCopy) Shift(pod *v1.Pod, row, sign int32) bool {
	if pod == nil || row == nodeset.None || podstate.Finished(pod) {
		return false
	}
	if row == c.Row && object.Key(pod) == c.Entry.NamespacedName {
		c.namesakes += sign
	}
	return c.namesakes >= 0
}
