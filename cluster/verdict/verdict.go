// Package verdict holds what every answer of package cluster starts with: yes, no
// or unknown, and the findings that lead to it.
package verdict

import (
	"cmp"
	"slices"
)

// A Verdict says whether a change, or a pod's placement, ends well.
type Verdict string

// The verdicts, from best to worst.
const (
	// Yes means that everything was judged, and all of it ends well.
	Yes Verdict = "yes"
	// Unknown means that nothing was seen to fail, but something that could change
	// the answer was not judged.
	Unknown Verdict = "unknown"
	// No means that something fails.
	No Verdict = "no"
)

// An Effect is what one finding does to the verdict.
type Effect string

// The effects.
const (
	// EffectNone leaves the verdict as it is. Such a finding is a note.
	EffectNone Effect = "none"
	// EffectUnknown turns a yes into unknown.
	EffectUnknown Effect = "unknown"
	// EffectNo makes the verdict no.
	EffectNo Effect = "no"
)

// A Finding is one thing that an answer has to say about one object.
type Finding struct {
	// Code is for programs, and does not change between releases.
	Code Code `json:"code"`
	// Object is "Kind/namespace/name", or "Kind/name" for a kind without namespaces.
	// It is empty for a finding about the input as a whole.
	Object string `json:"object,omitempty"`
	// Message is for people. It may quote the input.
	Message string `json:"message"`
	Effect  Effect `json:"effect"`
}

// String returns the object and the message.
func (f Finding) String() string {
	if f.Object == "" {
		return f.Message
	}
	return f.Object + ": " + f.Message
}

// Sort puts the findings that weigh most first, and otherwise keeps their order.
func Sort(findings []Finding) {
	weight := map[Effect]int{EffectNo: 2, EffectUnknown: 1}
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(weight[b.Effect], weight[a.Effect]) })
}

// Of returns the verdict that follows from the findings.
func Of(findings []Finding) Verdict {
	v := Yes
	for _, f := range findings {
		switch f.Effect {
		case EffectNo:
			return No
		case EffectUnknown:
			v = Unknown
		case EffectNone:
		}
	}
	return v
}
