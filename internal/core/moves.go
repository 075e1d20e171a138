package core

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podindex"
)

// A Move is a pod that an evaluation has counted into a row (+1) or out of it (-1).
// It is the head of a list, whose tail other evaluations share. nil is no moves.
type Move struct {
	Pod       *v1.Pod
	Row, Sign int32
	Earlier   *Move
}

// Moved is what a list of moves comes to. It lets an explanation name the pods
// that the verdict counted.
type Moved struct {
	// Arrived are the pods that came and are still there.
	Arrived []*Move
	// Left are the index's pods that have gone.
	Left map[*podindex.Entry]bool
}

// Settle pairs each departure with a pod of that name in that row: one that
// arrived before, or else the index's.
func (x *Index) Settle(last *Move) Moved {
	var moves []*Move
	for m := last; m != nil; m = m.Earlier {
		moves = append(moves, m)
	}
	moved := Moved{Left: map[*podindex.Entry]bool{}}
	for _, m := range slices.Backward(moves) {
		if m.Sign > 0 {
			moved.Arrived = append(moved.Arrived, m)
			continue
		}
		key := object.Key(m.Pod)
		i := slices.IndexFunc(moved.Arrived, func(a *Move) bool { return a.Row == m.Row && object.Key(a.Pod) == key })
		if entry := x.Pods.Find(key); i >= 0 {
			moved.Arrived = slices.Delete(moved.Arrived, i, i+1)
		} else if x.RowOf(entry) == m.Row {
			moved.Left[entry] = true
		}
	}
	return moved
}

// PodsIn returns the pods that take room in a row after the moves, sorted by
// namespace and name.
func (x *Index) PodsIn(row int32, moved Moved) (pods []*v1.Pod) {
	for entry, pod := range x.Pods.On(x.Nodes.Name(row)) {
		if entry.Placed() && !moved.Left[entry] {
			pods = append(pods, pod)
		}
	}
	for _, m := range moved.Arrived {
		if m.Row == row {
			pods = append(pods, m.Pod)
		}
	}
	slices.SortStableFunc(pods, func(a, b *v1.Pod) int { return object.CompareKeys(object.Key(a), object.Key(b)) })
	return pods
}
