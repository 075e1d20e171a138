// Package byrow is how package cluster runs the policies: as kube-scheduler's
// plugins, over the rows of the node table that they share. Going by name, as the
// public methods do, would cost more than the policies' own work.
package byrow

import (
	"fmt"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
)

// MaxScore is the highest score of any plugin.
const MaxScore = 100

// A Filter is a plugin that may refuse the current pod.
type Filter struct {
	Plugin string
	// Early marks a choice of nodes that is made before any other filter runs.
	Early bool
	// Local is as for a [Scorer].
	Local  bool
	Passes func(row int32) bool
	// Sweep, if set, is a quicker way to remove all the rows that do not pass.
	Sweep func(rows nodeset.Rows)
	// Refusal gives kube-scheduler's words for a row that does not pass, and
	// whether preempting pods could help.
	Refusal func(row int32) (messages []string, resolvable bool)
	// Lacking returns how much more of each resource a row needs. It is set only for a
	// filter that refuses for no other reason, so a row that lacks nothing passes.
	Lacking func(row int32) map[v1.ResourceName]int64
	// Fails, if set, reports whether a row's refusal is an error. If the filter is reached
	// on such a row, kube-scheduler ends the attempt, and the pod gets no node at all.
	Fails func(row int32) bool
	// Undecided is set together with Fails. It reports whether a row is refused only because it could not be judged.
	Undecided func(row int32) bool
	// Miss, if set, says how far a refused row is from passing. Otherwise it is [Full] or [Unsuited].
	Miss func(row int32) Miss
	// Describe, if set, explains a refusal by this filter alone, even if another of its policy refuses first.
	Describe func(row int32) []fmt.Stringer
}

// A Miss is how far a node is from passing one filter.
type Miss struct {
	Kind MissKind
	// By compares the misses of one kind. With 0, another filter has said all there is.
	By float64
}

// A MissKind says how much it would take for a node to pass. Any miss of a later kind is
// worse than all those of the earlier ones together.
type MissKind int

// The kinds.
const (
	// Full means that the node would pass if other pods left it.
	Full MissKind = iota
	Cordoned
	// Tainted means that the node is kept for other pods.
	Tainted
	// TooSmall means that the node could not hold the pod even when empty.
	TooSmall
	// Unsuited means that it lacks something else, such as the pod's volume.
	Unsuited
	// NotSelected means that the pod asks for other nodes.
	NotSelected
	MissKinds
)

// Keep removes the rows that do not pass.
func (f *Filter) Keep(rows nodeset.Rows) {
	if f.Sweep != nil {
		f.Sweep(rows)
	} else {
		rows.Keep(f.Passes)
	}
}

// FilterOf returns the filter of a plugin whose reasons are kube-scheduler's words.
func FilterOf[Reason interface {
	~string
	Resolvable() bool
}](plugin string, judge func(row int32) Reason) Filter {
	return Filter{
		Plugin: plugin,
		Passes: func(row int32) bool { return judge(row) == "" },
		Refusal: func(row int32) ([]string, bool) {
			reason := judge(row)
			return []string{string(reason)}, reason.Resolvable()
		},
	}
}

// A Scorer is a plugin that has something to say about the current pod.
type Scorer struct {
	Plugin string
	// Local is set if a row's score depends on nothing but the pod's spec, the nodes
	// and the pods in that row. Score then gives any other row its right score, or leaves it alone.
	Local bool
	// Uniform is set if all rows get the same score.
	Uniform bool
	// Span, unless 0, is the most by which the scores of two rows differ. It is only for a
	// local scorer, which is then not asked about rows that are too far behind to win.
	Span int64
	// Once is set if Score must not be called again for the same decision, as a caller's own may be costly.
	Once bool
	// Score writes the score of each of the rows into a zeroed array by row. It may write to other rows too.
	Score func(rows nodeset.Rows, scores []uint8)
}

// Plugins is one policy's part in a decision.
type Plugins struct {
	Filters []Filter
	Scorers []Scorer
	// Gaps are what the policy could not check.
	Gaps []Gap
	// Volumes returns, by the claim's name, the Available volume that each unbound claim
	// takes on a row that passes the filters. A claim that would be provisioned is left
	// out. Volumes is nil if the pod has no claim to bind.
	Volumes func(row int32) map[string]string
}

// A Gap is something that a policy could not check.
type Gap struct {
	What string
	// Decisive is set if the pod refers to what is missing, so that the answer may well depend on it.
	Decisive bool
}

// An Access leads from a policy's evaluation E to its plugins. E embeds one under
// an unexported name, so package cluster can reach them and the public API does not grow.
type Access[E any] struct{ plugins func(*E) Plugins }

// Through returns the Access that calls this function.
func Through[E any](plugins func(*E) Plugins) Access[E] { return Access[E]{plugins} }

func (a Access[E]) access() Access[E] { return a }

// Of returns the plugins of an evaluation that embeds an [Access].
func Of[E any, P interface {
	*E
	access() Access[E]
}](evaluation P) Plugins {
	return evaluation.access().plugins(evaluation)
}

// ScoreNames runs a scorer for a list of names. An unknown node scores 0.
func ScoreNames(nodes *nodeset.Table, names []string, score func(nodeset.Rows, []uint8)) []int64 {
	rows, byRow := nodes.Rows(names), make([]uint8, nodes.Size())
	score(nodes.SetOf(rows), byRow)
	scores := make([]int64, len(names))
	for i, row := range rows {
		if row != nodeset.None {
			scores[i] = int64(byRow[row])
		}
	}
	return scores
}

// Fill gives every row the same score.
func Fill(scores []uint8, score uint8) {
	for filled := copy(scores, []uint8{score}); filled < len(scores); {
		filled += copy(scores[filled:], scores[:filled])
	}
}

// A Rejection is a plugin's verdict that no node can take the pod.
type Rejection struct {
	Plugin string
	// Message is in kube-scheduler's words, and Cause, if any, says more.
	Message, Cause string
	// Kind is the policy's error that this one wraps.
	Kind error
}

func (r *Rejection) Error() string {
	if r.Cause == "" {
		return r.Message
	}
	return r.Message + ": " + r.Cause
}

func (r *Rejection) Unwrap() error { return r.Kind }
