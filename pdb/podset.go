package pdb

import (
	"iter"
	"math/bits"
	"slices"
)

// A podSet has one bit for each candidate on a node, by its position in order of
// importance. Its methods do not change it.
type podSet []byte

func everyPod(n int) podSet {
	set := make(podSet, (n+7)/8)
	for i := range n {
		set[i/8] |= 1 << (i % 8)
	}
	return set
}

func (set podSet) has(i int) bool { return set[i/8]&(1<<(i%8)) != 0 }

func (set podSet) without(i int) podSet {
	fewer := slices.Clone(set)
	fewer[i/8] &^= 1 << (i % 8)
	return fewer
}

func (set podSet) within(other podSet) bool {
	for i := range set {
		if set[i]&^other[i] != 0 {
			return false
		}
	}
	return true
}

// members yields the pods' positions, the most important first.
func (set podSet) members() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range 8 * len(set) {
			if set.has(i) && !yield(i) {
				return
			}
		}
	}
}

func (set podSet) len() int {
	n := 0
	for _, eight := range set {
		n += bits.OnesCount8(eight)
	}
	return n
}
