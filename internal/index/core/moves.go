package core

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/podindex"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

// A Move records one call of WithPod (Sign +1) or WithoutPod (-1). Moves form a linked
// list, newest first, so an evaluation shares those of the one that it came from.
type Move struct {
	Pod       *v1.Pod
	Row, Sign int32
	Earlier   *Move
}

// Moved is the net effect of a list of moves. Verdicts need only counts, but an
// explanation names pods, and must not name one that WithoutPod has taken away.
type Moved struct {
	// Arrived are the pods that came and are still there.
	Arrived []*Move
	// Left are the index's pods that have gone.
	Left map[*podindex.Entry]bool
}

// Replay works out the net effect of the moves. A removal cancels an earlier addition
// of the same name to the same row, or else removes the index's pod of that name.
func (x *Index) Replay(last *Move) Moved {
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
		entry := x.Pods.Find(key)
		if i >= 0 {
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
