package nodeset

import (
	"slices"
	"strconv"

	v1 "k8s.io/api/core/v1"
)

// taintsKey is the same for nodes with the same taints and cordon, and empty
// for a node with neither.
func taintsKey(node *v1.Node) string {
	if node == nil {
		return ""
	}
	var key []byte
	if node.Spec.Unschedulable {
		key = append(key, '!')
	}
	for _, taint := range node.Spec.Taints {
		for _, part := range []string{taint.Key, taint.Value, string(taint.Effect)} {
			key = strconv.AppendQuote(key, part)
		}
	}
	return string(key)
}

// ByTaints holds an answer for each distinct set of taints in a table.
type ByTaints[Answer any] struct {
	column  *Column
	answers []Answer
}

// JudgeTaints asks judge about one node of each distinct set of taints and
// cordon. A node with neither gets the zero answer, unasked.
func JudgeTaints[Answer any](t *Table, judge func(*v1.Node) Answer) ByTaints[Answer] {
	by := ByTaints[Answer]{&t.taints, make([]Answer, t.taints.Size())}
	judged, left := t.taints.noDomains(), t.taints.byValue.Len()
	for n := 0; left > 0; n++ {
		if t.taints.byRow.Chunk(n) == nil {
			continue
		}
		for row := int32(n * wordBits); row < int32((n+1)*wordBits); row++ {
			if set := t.taints.At(row); set != None && !judged.has(set) {
				by.answers[set] = judge(t.Node(row))
				judged.add(set)
				left--
			}
		}
	}
	return by
}

// At returns the answer for the node in a row.
func (by *ByTaints[Answer]) At(row int32) Answer { return by.of(by.column.At(row)) }

func (by *ByTaints[Answer]) of(set int32) (answer Answer) {
	if set != None {
		return by.answers[set]
	}
	return answer
}

// Remove takes out the rows that have such an answer.
func (by *ByTaints[Answer]) Remove(rows Rows, such func(Answer) bool) {
	by.column.Keep(rows, func(set int32) bool { return !such(by.of(set)) })
}

// Any reports whether some tainted or cordoned node has such an answer.
func (by *ByTaints[Answer]) Any(such func(Answer) bool) bool {
	return slices.ContainsFunc(by.answers, such)
}
