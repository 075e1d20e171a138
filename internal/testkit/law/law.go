// Package law holds the checks that every policy's test kit makes. Each returns
// nil if its law holds, and otherwise says how it was broken.
package law

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// orders is how many other orders an order law tries.
const orders = 3

// Same checks that two answers are equal, taking nil and empty as alike. what
// opens the message.
func Same[Answer any](what string, want, got Answer) error {
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		return fmt.Errorf("%s (-want +got):\n%s", what, diff)
	}
	return nil
}

// IgnoresObjectOrder checks that the answer stays the same when each slice of
// pointers in objects, a struct, is reordered.
func IgnoresObjectOrder[Objects, Answer any](objects Objects, answer func(Objects) Answer) error {
	want := answer(objects)
	for order := range orders {
		reordered := objects
		for _, field := range reflect.ValueOf(&reordered).Elem().Fields() {
			if field.Kind() == reflect.Slice {
				field.Set(reflect.AppendSlice(reflect.Zero(field.Type()), field))
				reorder(order, field.Len(), reflect.Swapper(field.Interface()))
			}
		}
		if err := Same("the answer changed with the order of the objects", want, answer(reordered)); err != nil {
			return err
		}
	}
	return nil
}

// IgnoresNodeOrder checks that each node keeps its score when the list of
// nodes is reordered.
func IgnoresNodeOrder(nodes []string, score func(nodes []string) []int64) error {
	want := ByNode(nodes, score(slices.Clone(nodes)))
	for order := range orders {
		reordered := slices.Clone(nodes)
		reorder(order, len(reordered), reflect.Swapper(reordered))
		if err := Same("scores changed with the order of the nodes", want, ByNode(reordered, score(slices.Clone(reordered)))); err != nil {
			return err
		}
	}
	return nil
}

// reorder first reverses, which swaps every pair, and after that shuffles.
func reorder(order, n int, swap func(i, j int)) {
	if order > 0 {
		rand.New(rand.NewPCG(uint64(order), uint64(n))).Shuffle(n, swap)
		return
	}
	for i := range n / 2 {
		swap(i, n-1-i)
	}
}

// ByNode pairs nodes with their scores, as far as both lists go.
func ByNode(nodes []string, scores []int64) map[string]int64 {
	byNode := map[string]int64{}
	for i := range min(len(nodes), len(scores)) {
		byNode[nodes[i]] = scores[i]
	}
	return byNode
}

// KeepsInput checks that run leaves input, and all that it points to, as it was.
func KeepsInput[Input any](input Input, run func()) error {
	before, err := json.MarshalIndent(input, "", " ")
	if err != nil {
		return err
	}
	run()
	after, err := json.MarshalIndent(input, "", " ")
	if err != nil {
		return err
	}
	return Same("the input was changed", string(before), string(after))
}

// ScoreKeepsInput checks that score leaves both input and its list of nodes as they
// were. It also tries the list in reverse, or a score that sorts it could go unnoticed.
func ScoreKeepsInput[Input any](input Input, nodes []string, score func(nodes []string) []int64) error {
	reversed := slices.Clone(nodes)
	slices.Reverse(reversed)
	for _, want := range [][]string{nodes, reversed} {
		given := slices.Clone(want)
		if err := KeepsInput(input, func() { score(given) }); err != nil {
			return err
		}
		if err := Same("the input was changed: the list of nodes", want, given); err != nil {
			return err
		}
	}
	return nil
}

// InRange checks that there is one score for each node, from 0 to 100.
func InRange(nodes []string, scores []int64) error {
	if len(scores) != len(nodes) {
		return fmt.Errorf("%d nodes got %d scores", len(nodes), len(scores))
	}
	for i, score := range scores {
		if score < 0 || score > 100 {
			return fmt.Errorf("node %s scores %d, outside 0 to 100", nodes[i], score)
		}
	}
	return nil
}
