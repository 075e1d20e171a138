package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
)

// These keep the table on one screen whatever the size of the cluster.
const (
	linesForFits    = 8
	groupsPerReason = 2
)

// A group is the nodes that the table would describe in the same words.
type group struct {
	nodes []string
	score string
	lines []line
}

type line struct{ policy, why string }

// groupBy keeps the order in which descriptions first appear.
func groupBy[Node any](nodes []Node, describe func(Node) group) (groups []*group) {
	byText := map[string]*group{}
	for _, node := range nodes {
		described := describe(node)
		text := fmt.Sprintf("%s %q", described.score, described.lines)
		if g := byText[text]; g != nil {
			g.nodes = append(g.nodes, described.nodes...)
			continue
		}
		byText[text], groups = &described, append(groups, &described)
	}
	return groups
}

func (g *group) writeTo(page *page) {
	names, score := someNames(g.nodes, page.width/5), g.score
	for _, l := range g.lines {
		page.row(names, score, l.policy, l.why)
		names, score = "", ""
	}
}

func moreNodes(groups []*group) string {
	n := 0
	for _, g := range groups {
		n += len(g.nodes)
	}
	return fmt.Sprintf("%d more", n)
}

// writeNodes lists the best nodes first, and then the nearest misses.
func (r *report) writeNodes(page *page) {
	if r.rejection != "" {
		// The summary has kube-scheduler's words, and the rejection goes on from those.
		_, words, _ := strings.Cut(strings.TrimSuffix(r.Summary, "."), ": ")
		if cause := strings.TrimPrefix(r.rejection, words); cause != "" {
			page.line("Cause: %s.", strings.TrimPrefix(cause, ": "))
		}
		return
	}
	page.gap()
	page.row("NODES", "SCORE", "POLICY", "WHY")
	r.writeFits(page)
	r.writeRefusals(page)
}

func (r *report) writeFits(page *page) {
	fitting := slices.DeleteFunc(slices.Clone(r.explanations), func(x cluster.Explanation) bool { return !x.Fits })
	slices.SortStableFunc(fitting, func(a, b cluster.Explanation) int { return cmp.Compare(b.Total, a.Total) })
	groups, written := groupBy(fitting, describeFit), 0
	for i, g := range groups {
		if written >= linesForFits && i < len(groups)-1 {
			page.row(moreNodes(groups[i:]), "", "", fmt.Sprintf("with totals from %s down to %s; -o json lists them", g.score, groups[len(groups)-1].score))
			return
		}
		g.writeTo(page)
		written += len(g.lines)
	}
}

// describeFit gives a line to each policy that has a share of the total.
func describeFit(x cluster.Explanation) group {
	g := group{nodes: []string{x.Node}, score: strconv.FormatInt(x.Total, 10)}
	for _, v := range x.Verdicts {
		if v.Skipped || v.Details == nil {
			continue
		}
		g.lines = append(g.lines, line{policyName(v.Policy), fmt.Sprintf("%d: %s", v.Points, v.Details)})
		if scripts, ok := v.Details.(briefExplanation); ok {
			for _, note := range scripts.notes() {
				g.lines = append(g.lines, line{why: "  " + note})
			}
		}
	}
	if len(g.lines) == 0 {
		g.lines = []line{{why: "fits"}}
	}
	return g
}

func (r *report) writeRefusals(page *page) {
	var reasons []string
	byReason := map[string][]miss{}
	for _, m := range r.misses() {
		reason := strings.Join(m.Refusal.Messages, ", ")
		if byReason[reason] == nil {
			reasons = append(reasons, reason)
		}
		byReason[reason] = append(byReason[reason], m)
	}
	for _, reason := range reasons {
		groups := groupBy(byReason[reason], miss.describe)
		for i, g := range groups {
			if i == groupsPerReason && len(groups) > i+1 {
				page.row(moreNodes(groups[i:]), g.score, g.lines[0].policy, "likewise: "+reason)
				break
			}
			g.writeTo(page)
		}
	}
}

// gist is the best node, or else the cause of the nearest miss.
func (r *report) gist(best string) string {
	switch {
	case best != "":
		return fmt.Sprintf("fits on %s, best on %s", count(len(r.Totals), "node"), best)
	case r.rejection != "":
		return r.rejection
	case r.Preemption.Node != "":
		return fmt.Sprintf("fits on %s in place of %s", r.Preemption.Node, count(len(r.Preemption.Victims), "pod"))
	default:
		return r.misses()[0].String()
	}
}

func (r *report) writeBest(page *page, best string, pod *v1.Pod) {
	switch {
	case best == pod.Status.NominatedNodeName:
		page.line("Best: %s, to which the pod is nominated.", best)
	case len(r.Best) > 1:
		page.line("Best: %s, tied with %s.", best, count(len(r.Best)-1, "other node"))
	default:
		page.line("Best: %s.", best)
	}
}

// writeDisagreement compares the summary with the start of the scheduler's own
// message, which goes on to say what its preemption found.
func (r *report) writeDisagreement(page *page, reported string) {
	if reported == "" || strings.HasPrefix(reported, r.Summary) {
		return
	}
	reported, _, _ = strings.Cut(reported, " preemption: ")
	if len(r.Best) > 0 {
		page.line("The scheduler disagrees, so the cluster has changed since, or it weighs something that is not in the input. It reported: %s", reported)
	} else {
		page.line("The scheduler's own message differs: %s", reported)
	}
}

// turnsOnReplicas reports whether other pods' places keep the pod from some node.
func (r *report) turnsOnReplicas() bool {
	return slices.ContainsFunc(r.explanations, func(x cluster.Explanation) bool {
		return x.Refusal != nil && (x.Refusal.Policy == cluster.PolicyTopologySpread || x.Refusal.Policy == cluster.PolicyPodAffinity)
	})
}
