package report

import (
	"slices"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/fix"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// writeFixes lists them by workload. Each has its commands, if there are any.
func writeFixes(page *page, fixes []fix.Fix) {
	if len(fixes) > 0 {
		page.heading("Fixes")
	}
	for i, f := range fixes {
		if i == 0 || f.For != fixes[i-1].For {
			page.gap()
			if slices.ContainsFunc(fixes[i+1:], func(other fix.Fix) bool { return other.For == f.For }) {
				page.line("For %s, the simulation confirms each of these on its own:", f.For)
			} else {
				page.line("For %s, the simulation confirms this:", f.For)
			}
		}
		summary := f.Summary
		if slices.ContainsFunc(f.Patches, func(p fix.Patch) bool { return p.InManifest }) {
			summary = "in your manifest, " + summary
		}
		if f.Verdict != verdict.Yes {
			summary += " (other findings still make the verdict " + string(f.Verdict) + ")"
		}
		page.row("→", summary)
		for _, command := range f.Commands {
			page.code(command)
		}
	}
	page.gap()
}

// Headroom says how many more replicas fit.
type Headroom struct{ *cluster.Headroom }

func (h Headroom) writeTo(page *page) {
	page.verdict(h.Verdict)
	if h.More > 0 {
		page.line("%s has room for %s, %d in all.", h.Workload, count(h.More, "more replica"), h.Replicas+h.More)
	} else {
		page.line("%s has room for no more replicas.", h.Workload)
	}
	switch {
	case h.Cause != nil:
		page.line("The next finds no node: %s.", h.Cause)
	case h.Limit != nil:
		page.line("The next does not run: %s.", h.Limit.Message)
	}
	page.gap()
	writeFindings(page, slices.DeleteFunc(slices.Clone(h.Findings), func(f verdict.Finding) bool { return h.Limit != nil && f == *h.Limit }))
	page.notChecked(verdict.Unjudged(h.Findings))
}
