package cluster

import (
	"iter"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/framework"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/internal/volumes"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/storage/claims"
	"github.com/schedpolicy/schedpolicy/localstorage"
)

// A storageIndex is the snapshot of a storage policy, which indexes claims and volumes in
// its own way. Most clusters have none of its drivers, so it is kept only from the first
// report of free space until the last is removed.
type storageIndex[O any, S interface {
	With(O) S
	Without(O) S
}] struct {
	hasReports func(*state.State) bool
	readsPods  bool
	pick       func(*Objects) O
	build      func(O) S

	kept     bool
	snapshot S
}

// Update implements state.Index.
func (x *storageIndex[O, S]) Update(s *state.State, added, removed state.Objects) state.Index {
	others, nodes := len(added.Others)+len(removed.Others), len(added.Nodes)+len(removed.Nodes)
	if others == 0 && (!x.kept || nodes == 0 && !x.readsPods) {
		return x
	}
	next := *x
	next.kept = x.hasReports(s)
	switch {
	case !next.kept:
		next.snapshot = *new(S)
	case !x.kept:
		next.snapshot = x.buildFrom(s)
	case added.Len() > 0:
		next.snapshot = x.snapshot.With(x.pick(new(objectsOf(added))))
	default:
		next.snapshot = x.snapshot.Without(x.pick(new(objectsOf(removed))))
	}
	return &next
}

func (x *storageIndex[O, S]) buildFrom(s *state.State) S {
	if x.readsPods {
		return x.build(x.pick(new(objectsOf(s.Objects()))))
	}
	return x.build(x.pick(new(objectsOf(state.Objects{Nodes: s.Nodes(), Others: s.Others()}))))
}

// in returns the policy's snapshot of a state. Without reports there is none, unless
// the caller has asked for the policy by name.
func (x *storageIndex[O, S]) in(s *state.State, asked bool) (snapshot S, ok bool) {
	own := state.IndexOf[*storageIndex[O, S]](s)
	if !own.kept && asked {
		return x.buildFrom(s), true
	}
	return own.snapshot, own.kept
}

// A storageEvaluation is that of either storage policy.
type storageEvaluation interface {
	HasFilter() bool
	HasScore() bool
	Filter(node string) localstorage.Reason
	Score(nodes []string) []int64
}

func describeStorage(c *framework.Cycle, plugin string, e storageEvaluation) (described framework.Evaluation) {
	if e.HasFilter() {
		described.Filters = []byrow.Filter{c.FilterByName(plugin, func(node string) (string, bool) {
			reason := e.Filter(node)
			return string(reason), reason.Resolvable()
		})}
		described.MayBeHelpedBy = func(m framework.Move) bool { return usesStorage(m.Pod) && (m.Left || sharesAClaim(c.Pod, m.Pod)) }
	}
	if e.HasScore() {
		described.Scorers = []byrow.Scorer{c.ScorerByName(plugin, e.Score)}
	}
	return described
}

// newVolumesOf yields the pod's claims that have no volume yet, with their classes.
func newVolumesOf(c *framework.Cycle) iter.Seq2[*v1.PersistentVolumeClaim, *storagev1.StorageClass] {
	return func(yield func(*v1.PersistentVolumeClaim, *storagev1.StorageClass) bool) {
		for claim := range volumes.ClaimsOf(c.State, c.Pod) {
			if class := volumes.ClassOf(c.State, claim); class != nil && !claims.Bound(claim) && !yield(claim, class) {
				return
			}
		}
	}
}

func hasBoundClaim(s *state.State) bool {
	for claim := range state.All[*v1.PersistentVolumeClaim](s) {
		if claims.Bound(claim) {
			return true
		}
	}
	return false
}

func lacks(effect verdict.Effect, what string) []verdict.Finding {
	return []verdict.Finding{verdict.NotChecked(verdict.MissingKind, effect, what)}
}
