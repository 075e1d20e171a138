package report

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
const linesForFits, causesListed, nodesDescribed, groupsPerCause = 8, 6, 50, 3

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
func (r *Decision) writeNodes(page *page) {
	if r.rejection != "" {
		return
	}
	page.gap()
	page.header("NODES", "SCORE", "POLICY", "WHY")
	r.writeFits(page)
	r.writeRefusals(page)
}

func (r *Decision) writeFits(page *page) {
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
		g.lines = append(g.lines, line{PolicyName(v.Policy), fmt.Sprintf("%d: %s", v.Points, v.Details)})
		if scripts, ok := v.Details.(interface{ Notes() []string }); ok {
			for _, note := range scripts.Notes() {
				g.lines = append(g.lines, line{why: "  " + note})
			}
		}
	}
	if len(g.lines) == 0 {
		g.lines = []line{{why: "fits"}}
	}
	return g
}

// writeRefusals gives the nearest nodes for each set of filters that refuses some.
func (r *Decision) writeRefusals(page *page) {
	causes := r.decision.Causes()
	for i, cause := range causes {
		if i == causesListed && len(causes) > i+1 {
			page.row(strconv.Itoa(countNodes(causes[i:]))+" more", "refused", "", "-o json lists them")
			return
		}
		nodes := append([]string{cause.Node}, cause.Others...)
		groups, left := groupBy(nodes[:min(len(nodes), nodesDescribed)], r.describeRefusal), len(nodes)
		if len(nodes) > nodesDescribed {
			groups = groups[:1]
		}
		for _, g := range groups[:min(len(groups), groupsPerCause)] {
			g.writeTo(page)
			left -= len(g.nodes)
		}
		if left > 0 {
			page.row(strconv.Itoa(left)+" more", "refused", "", "by the same filters")
		}
	}
}

func (r *Decision) describeRefusal(node string) group {
	g, cause := group{nodes: []string{node}, score: "refused"}, r.decision.CauseOn(node)
	for _, o := range cause.Obstacles {
		g.lines = append(g.lines, line{PolicyName(o.Policy), o.Message})
	}
	if len(cause.Nominees) > 0 {
		g.lines[len(g.lines)-1].why += ", counting the nominated " + join(cause.Nominees)
	}
	return g
}

func countNodes(causes []cluster.Cause) (n int) {
	for _, cause := range causes {
		n += 1 + len(cause.Others)
	}
	return n
}

func (r *Decision) writeBest(page *page, best string, pod *v1.Pod) {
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
func (r *Decision) writeDisagreement(page *page) {
	reported := r.Reported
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

// turnsOnReplicas reports whether the pod is kept from some node by where other pods are.
func (r *Decision) turnsOnReplicas() bool {
	return slices.ContainsFunc(r.explanations, func(x cluster.Explanation) bool {
		return x.Refusal != nil && (x.Refusal.Policy == cluster.PolicyTopologySpread || x.Refusal.Policy == cluster.PolicyPodAffinity)
	})
}
