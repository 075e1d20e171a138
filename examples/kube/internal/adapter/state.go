package adapter

import (
	"fmt"
	"slices"

	fwk "k8s.io/kube-scheduler/framework"
)

// A Slot is a typed place in a cycle's state. Clones of the state share its
// value, so a value is replaced rather than changed.
type Slot[T any] fwk.StateKey

type shared[T any] struct{ value T }

func (s *shared[T]) Clone() fwk.StateData { return s }

// Write stores the value.
func (s Slot[T]) Write(state fwk.CycleState, value T) {
	state.Write(fwk.StateKey(s), &shared[T]{value})
}

// Read returns the value, or an error status if the extension point that
// writes it did not run.
func (s Slot[T]) Read(state fwk.CycleState) (value T, status *fwk.Status) {
	data, _ := state.Read(fwk.StateKey(s))
	held, ok := data.(*shared[T])
	if !ok {
		return value, fwk.AsStatus(fmt.Errorf("the cycle has no %s: enable the plugin under multiPoint", string(s)))
	}
	return held.value, nil
}

// Scores carries the scores of a whole list from PreScore to Score.
type Scores Slot[scoreTable]

// A scoreTable names only the nodes that lack the usual score. In a large
// cluster most nodes tie.
type scoreTable struct {
	usual  int64
	others map[string]int64
}

// Compute scores the nodes in one call, each from 0 to 100.
func (s Scores) Compute(state fwk.CycleState, nodes []fwk.NodeInfo, score func(nodes []string) []int64) {
	names := make([]string, len(nodes))
	for i, node := range nodes {
		names[i] = node.Node().Name
	}
	points := score(names)
	var nodesWith [fwk.MaxScore + 1]int
	for _, p := range points {
		nodesWith[p]++
	}
	most := slices.Max(nodesWith[:])
	table := scoreTable{int64(slices.Index(nodesWith[:], most)), make(map[string]int64, len(nodes)-most)}
	for i, p := range points {
		if p != table.usual {
			table.others[names[i]] = p
		}
	}
	Slot[scoreTable](s).Write(state, table)
}

// Of returns the score of one of the nodes that Compute was given.
func (s Scores) Of(state fwk.CycleState, node string) (int64, *fwk.Status) {
	table, status := Slot[scoreTable](s).Read(state)
	if points, unusual := table.others[node]; unusual {
		return points, status
	}
	return table.usual, status
}
