package main

import (
	"cmp"
	"slices"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/nodefit"
)

// A miss is a refused node, with how far it is from fitting.
type miss struct {
	cluster.Explanation
	// foreign is set if the node is not meant for the pod, going by its labels, taints
	// or name. Nothing else about it could matter.
	foreign bool
	// cordoned hides what else the node may lack.
	cordoned bool
	// objections counts the policies that refuse the node.
	objections int
	// shortfall is the largest share of a request that the node has no room for.
	shortfall float64
}

// misses returns the refused nodes, the nearest first.
func (r *report) misses() (misses []miss) {
	for _, x := range r.explanations {
		if !x.Fits {
			misses = append(misses, newMiss(x))
		}
	}
	slices.SortStableFunc(misses, func(a, b miss) int {
		return cmp.Or(
			compareBools(a.foreign, b.foreign), compareBools(a.cordoned, b.cordoned), cmp.Compare(a.objections, b.objections),
			compareBools(b.Refusal.Resolvable, a.Refusal.Resolvable), cmp.Compare(a.shortfall, b.shortfall),
		)
	})
	return misses
}

func newMiss(x cluster.Explanation) miss {
	m := miss{Explanation: x, foreign: len(x.Verdicts) == 0}
	for _, v := range x.Verdicts {
		if len(v.Messages) == 0 {
			continue
		}
		m.objections++
		if node, ok := v.Details.(*nodefit.Explanation); ok {
			m.foreign, m.cordoned = node.OutsideAffinity || node.UntoleratedTaint != "", node.Cordoned
			for _, s := range node.Shortages {
				m.shortfall = max(m.shortfall, 1-s.Free.AsApproximateFloat64()/s.Requested.AsApproximateFloat64())
			}
		}
	}
	return m
}

// describe gives the first refusal and then the others, since lifting one is not enough.
func (m miss) describe() group {
	g := group{nodes: []string{m.Node}, score: "refused", lines: []line{{policyName(m.Refusal.Policy), m.String()}}}
	for _, v := range m.Verdicts {
		if !m.foreign && len(v.Messages) > 0 && v.Policy != m.Refusal.Policy && v.Details != nil {
			g.lines = append(g.lines, line{policyName(v.Policy), "also: " + v.Details.String()})
		}
	}
	return g
}
