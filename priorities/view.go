package priorities

import (
	"iter"
	"slices"

	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/internal/storage/placement"
)

// A View shows a [PrioritizeFunc] one node's pools, the pod's volumes, and where
// the filter put them. It is valid only until the function returns. The zero View
// shows nothing, and scores 0.
type View struct {
	eval  *Evaluation
	node  string
	trial placement.Trial
	// These are scratch space, which saves allocating for each node.
	shares      []amount.Share
	poolOfShare []int
}

// Node returns the node's name.
func (v *View) Node() string { return v.node }

// Fits reports whether the node passes the filter.
func (v *View) Fits() bool { return v.eval != nil && v.trial.Reason.Fits() }

// Pools yields all of the node's pools, by name. Free is as it was before the pod.
func (v *View) Pools() iter.Seq[Pool] {
	return func(yield func(Pool) bool) {
		for _, pool := range v.trial.Pools {
			if !yield(poolFrom(v.eval.fit.Finding(&v.trial, pool))) {
				return
			}
		}
	}
}

// Volumes yields the pod's volumes that need space, in the order of placement. On
// a node that fits, each has its Pool.
func (v *View) Volumes() iter.Seq[Volume] {
	return func(yield func(Volume) bool) {
		for i := range v.demands() {
			if !yield(v.eval.fit.Volume(&v.trial, i)) {
				return
			}
		}
	}
}

func (v *View) demands() []placement.Demand {
	if v.eval == nil {
		return nil
	}
	return v.eval.fit.Demands
}

// show turns the view to a node, and reports whether that is in the snapshot.
func (v *View) show(node string) bool {
	v.node = node
	v.eval.fit.Try(&v.trial, node)
	return v.trial.Reason != ReasonUnknownNode
}

// claims counts the pod's volumes of a kind.
func (v *View) claims(kind Kind) (count int64) {
	demands := v.demands()
	for i := range demands {
		if demands[i].Kind == kind {
			count++
		}
	}
	return count
}

// freeDisks counts the node's devices or mount points that were free before the pod.
func (v *View) freeDisks(kind Kind) (count int64) {
	for _, pool := range v.trial.Pools {
		if pool.Kind == kind && !pool.Taken {
			count++
		}
	}
	return count
}

// sharesOf returns, for each pool of the kind that received claims (or inline
// volumes), the share of it that they take. The result lasts until the next call.
func (v *View) sharesOf(kind Kind, inline bool) []amount.Share {
	v.shares, v.poolOfShare = v.shares[:0], v.poolOfShare[:0]
	demands := v.demands()
	for i, pool := range v.trial.Chosen {
		if d := &demands[i]; d.Inline != inline || d.Kind != kind {
			continue
		}
		at := slices.Index(v.poolOfShare, pool)
		if at < 0 {
			at, v.poolOfShare = len(v.shares), append(v.poolOfShare, pool)
			v.shares = append(v.shares, amount.Share{Whole: v.sizeOf(kind, v.trial.Pools[pool])})
		}
		v.shares[at].Part = amount.Add(v.shares[at].Part, demands[i].Size)
	}
	return v.shares
}

func (v *View) sizeOf(kind Kind, pool *placement.Pool) int64 {
	if kind == KindLVM && v.eval.byFreeSpace {
		return pool.Free()
	}
	return pool.Capacity
}
