package arbiter

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/schedpolicy/schedpolicy/internal/printable"
)

// A Reason is a verdict on a node. Scripts refuse none.
type Reason string

const (
	// ReasonFits is the verdict on every node in the snapshot.
	ReasonFits Reason = ""
	// ReasonUnknownNode means that the node is not in the snapshot.
	ReasonUnknownNode Reason = "node(s) were not in the snapshot"
)

// Fits reports whether the node passes.
func (r Reason) Fits() bool { return r == ReasonFits }

// Resolvable reports whether preemption could help, which here it never can.
func (Reason) Resolvable() bool { return false }

// String returns the reason's fixed text, which is empty for a node that fits.
func (r Reason) String() string { return string(r) }

// An Explanation is the score of one node, with what each script did there.
type Explanation struct {
	Node   string `json:"node"`
	Fits   bool   `json:"fits"`
	Reason Reason `json:"reason"`
	Score  int64  `json:"score"`
	// Scripts has an entry for each script chosen.
	Scripts []ScriptResult `json:"scripts,omitempty"`
	// Diagnostics are those of [Evaluation.Diagnostics] for this node.
	Diagnostics []Diagnostic `json:"diagnostics,omitempty"`
}

// A ScriptResult is what one script gave for one node.
type ScriptResult struct {
	Script string `json:"script"`
	Weight int64  `json:"weight"`
	// Result is 0 if there is a Failure.
	Result int64 `json:"result"`
	// Failure may name another node, if the script timed out there.
	Failure *Failure `json:"failure,omitempty"`
	// Log has a line for each console call, up to 64 KiB in all. Lines are as
	// the script wrote them, control characters included.
	Log []string `json:"log,omitempty"`
	// SpoilsReuse names what the run read that differs from one replica of a
	// workload to the next, such as "pod.raw.metadata.name" or "Date.now()". If
	// there is any, a [Memo] cannot give this result to the next replica.
	SpoilsReuse []string `json:"spoilsReuse,omitempty"`
}

// Explain runs the scripts as [Evaluation.Score] does, and returns an
// explanation for each node, in the order given.
func (e *Evaluation) Explain(ctx context.Context, nodes []string) []Explanation {
	explanations := make([]Explanation, len(nodes))
	for i, node := range nodes {
		explanations[i] = Explanation{Node: node, Reason: ReasonUnknownNode}
	}
	c, places := e.newCall(nodes)
	c.keepLog, c.explain = true, true
	results := c.run(ctx)
	finder := newSpoilerFinder(e.pod)
	for i, mean := range weightedMeans(results, len(places)) {
		node := c.nodes[i].Name()
		x := Explanation{Node: node, Fits: true, Score: mean, Diagnostics: e.Diagnostics([]string{node})}
		for _, s := range results {
			outcome := s.outcomes[i]
			result := ScriptResult{
				Script: s.script.name, Weight: s.script.weight, Result: outcome.Score, Failure: s.failure,
				// The memo may hold the same lines, and the caller may change these.
				Log: slices.Clone(outcome.Log), SpoilsReuse: finder.find(outcome, &c.nodes[i]),
			}
			if outcome.Fault != nil {
				result.Failure = newFailure(s.script, node, outcome.Fault)
			}
			x.Scripts = append(x.Scripts, result)
		}
		explanations[places[i]] = x
	}
	return explanations
}

// String says in one printable line what each script gave and logged, and then
// the diagnostics. It leaves out the node's name and score.
func (x Explanation) String() string {
	if x.Reason == ReasonUnknownNode {
		return "the node is not in the snapshot"
	}
	var parts []string
	for _, result := range x.Scripts {
		text := result.String()
		if len(result.Log) > 0 {
			text += " [log: " + strings.Join(result.Log, " | ") + "]"
		}
		if len(result.SpoilsReuse) > 0 {
			text += " [not reusable, as it reads " + strings.Join(result.SpoilsReuse, ", ") + "]"
		}
		parts = append(parts, text)
	}
	if len(parts) == 0 {
		parts = append(parts, "no script applies")
	}
	for _, d := range x.Diagnostics {
		parts = append(parts, d.Message)
	}
	return printable.Line(strings.Join(parts, "; "))
}

// String gives the weight, and the result or the failure, in one printable line.
func (r ScriptResult) String() string {
	text := fmt.Sprintf("%s (weight %d) ", r.Script, r.Weight)
	switch f := r.Failure; {
	case f == nil:
		text += fmt.Sprintf("gave %d", r.Result)
	case f.Line > 0:
		text += fmt.Sprintf("failed at %d:%d: %s", f.Line, f.Column, f.Message)
	default:
		text += "failed: " + f.Message
	}
	return printable.Line(text)
}
