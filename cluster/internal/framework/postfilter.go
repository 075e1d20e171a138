package framework

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/phrase"
)

// inspectRefusals finds, among the rows that a filter has just refused, those on which it failed
// or gave up. It skips a row that an earlier filter refuses once the row's nominees are counted.
func (d *Decision) inspectRefusals(f *filter, refused nodeset.Rows) {
	for row := range refused.All() {
		fails, undecided := f.Fails(row), f.Undecided(row)
		if !fails && !undecided || d.firstRefusal(row).Plugin != f.Plugin {
			continue
		}
		if undecided {
			d.undecided = append(d.undecided, row)
		} else if d.failed == nil {
			messages, _ := f.Refusal(row)
			message := fmt.Sprintf("running %q filter plugin: %s", f.Plugin, strings.Join(messages, ", "))
			d.failed = &result{policy: d.chain.results[f.result].policy, err: &byrow.Rejection{Plugin: f.Plugin, Message: message}}
		}
	}
}

// endIfFailed leaves the pod without a node if a filter failed on any node, as kube-scheduler
// does. The exception is a pod that fits its nominated node, since no other node is tried then.
func (d *Decision) endIfFailed() {
	if d.failed == nil {
		return
	}
	if d.feasible.Has(d.nodes().Row(d.Pod.Status.NominatedNodeName)) {
		d.failed = nil
		return
	}
	clear(d.feasible)
}

// Undecided reports whether a node was refused only because it could not be judged.
func (d *Decision) Undecided() bool { return len(d.undecided) > 0 && d.failed == nil }

func (d *Decision) undecidedFinding() verdict.Finding {
	what := fmt.Sprintf("whether the pod fits on %s, as there are too many combinations to try", d.nodes().Name(d.undecided[0]))
	if more := len(d.undecided) - 1; more > 0 {
		what += ", and the same on " + phrase.Count(more, "more node")
	}
	return verdict.NotChecked(verdict.SearchLimit, verdict.EffectUnknown, what)
}

// PostFilter returns what the scheduler changes for a pod that found no node, apart from preemption.
func (d *Decision) PostFilter() (change state.Change) {
	i := slices.IndexFunc(d.chain.filters, func(f filter) bool { return f.refusedSome && d.chain.results[f.result].PostFilter != nil })
	if i < 0 || d.rejecting() != nil {
		return change
	}
	f := d.chain.filters[i]
	refused := d.nodes().NamesWhere(func(row int32) bool { return d.candidates.Has(row) && d.refusal(row).Plugin == f.Plugin })
	return d.chain.results[f.result].PostFilter(refused)
}
