package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// These keep the table on one screen whatever the size of the cluster.
const (
	linesForFits    = 12
	groupsPerReason = 3
	namesWidth      = 32
)

// A group is the nodes that the table would describe in the same words.
type group struct {
	nodes []string
	score int64
	lines []line
}

type line struct{ policy, why string }

func (p *placement) writeTo(page *page) {
	page.line("%s: %s", p.Pod, p.Summary)
	if p.firstError() == "" {
		page.line("")
		page.row("NODES", "SCORE", "POLICY", "WHY")
		p.writeFits(page)
		p.writeRefusals(page)
	}
	page.line("")
	if p.Preemption != nil {
		p.Preemption.writeTo(page)
	}
	page.line("Not checked: %s.", strings.Join(append(slices.Clone(p.NotChecked), "kube-scheduler's other scores"), "; "))
}

func (p *placement) writeFits(page *page) {
	groups := groupNodes(p.survivors(), p.describeFit)
	slices.SortStableFunc(groups, func(a, b *group) int { return cmp.Compare(b.score, a.score) })
	written := 0
	for i, g := range groups {
		if written >= linesForFits && i < len(groups)-1 {
			scores := fmt.Sprintf("with scores from %d down to %d; -o json lists them", g.score, groups[len(groups)-1].score)
			page.row(moreNodes(groups[i:]), "", "", scores)
			return
		}
		g.writeTo(page, strconv.FormatInt(g.score, 10))
		written += len(g.lines)
	}
}

// describeFit sums the policies' scores, and gives each its line.
func (p *placement) describeFit(node string) group {
	var g group
	for _, v := range p.verdicts {
		if v.evaluation.silent {
			continue
		}
		r := v.Nodes[node]
		g.score += r.points()
		if r.score != nil {
			g.lines = append(g.lines, line{v.policy.name, fmt.Sprintf("%d: %s", r.points(), r.explanation)})
		}
		for _, detail := range r.details {
			g.lines = append(g.lines, line{why: "  " + detail})
		}
	}
	if len(g.lines) == 0 {
		g.lines = []line{{why: "fits"}}
	}
	return g
}

func (p *placement) writeRefusals(page *page) {
	for _, v := range p.verdicts {
		refused := slices.DeleteFunc(slices.Clone(p.candidates), func(node string) bool { return p.firstRefusal(node) != v })
		byReason := groupNodes(refused, func(node string) group {
			return group{lines: []line{{v.policy.name, v.Nodes[node].reason()}}}
		})
		for _, reason := range largestFirst(byReason) {
			groups := largestFirst(groupNodes(reason.nodes, v.describeRefusal))
			for i, g := range groups {
				if i == groupsPerReason && len(groups) > i+1 {
					page.row(moreNodes(groups[i:]), "refused", v.policy.name, "likewise: "+reason.lines[0].why)
					break
				}
				g.writeTo(page, "refused")
			}
		}
	}
}

func (v *verdict) describeRefusal(node string) group {
	r := v.Nodes[node]
	if r.explanation == nil {
		return group{lines: []line{{v.policy.name, r.reason()}}}
	}
	return group{lines: []line{{v.policy.name, r.explanation.String()}}}
}

// groupNodes keeps the order in which descriptions first appear.
func groupNodes(nodes []string, describe func(node string) group) []*group {
	var groups []*group
	byText := map[string]*group{}
	for _, node := range nodes {
		described := describe(node)
		text := fmt.Sprintf("%q", described.lines)
		if byText[text] == nil {
			byText[text] = &described
			groups = append(groups, &described)
		}
		byText[text].nodes = append(byText[text].nodes, node)
	}
	return groups
}

func largestFirst(groups []*group) []*group {
	slices.SortStableFunc(groups, func(a, b *group) int { return cmp.Compare(len(b.nodes), len(a.nodes)) })
	return groups
}

func (g *group) writeTo(page *page, score string) {
	names := someNames(g.nodes)
	for _, l := range g.lines {
		page.row(names, score, l.policy, l.why)
		names, score = "", ""
	}
}

// someNames lists as many names as fit the column, and counts the rest.
func someNames(names []string) string {
	text := names[0]
	for i, name := range names[1:] {
		if len(text)+len(name) > namesWidth {
			return fmt.Sprintf("%s +%d", text, len(names)-1-i)
		}
		text += ", " + name
	}
	return text
}

func moreNodes(groups []*group) string {
	count := 0
	for _, g := range groups {
		count += len(g.nodes)
	}
	return fmt.Sprintf("%d more", count)
}
