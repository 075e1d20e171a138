package nodefit

import (
	"fmt"
	"math"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/taints"
)

// miss says how far a node is from passing the check that gave this reason.
func (e *Evaluation) miss(reason Reason, row int32) byrow.Miss {
	switch reason {
	case ReasonPorts:
		return byrow.Miss{Kind: byrow.Full, By: 1}
	case ReasonInsufficient:
		return byrow.Miss{Kind: byrow.Full, By: e.shareLacking(row)}
	case ReasonCordoned:
		return byrow.Miss{Kind: byrow.Cordoned, By: 1}
	case ReasonTaint:
		const systemWeight = 100 // Nobody means an ordinary pod to run on such a node.
		m := byrow.Miss{Kind: byrow.Tainted}
		for _, taint := range e.untolerated(row) {
			if m.By++; taints.IsSystem(taint) {
				m.By += systemWeight
			}
		}
		return m
	case ReasonTooSmall:
		return byrow.Miss{Kind: byrow.TooSmall, By: e.shareLacking(row)}
	case ReasonFeatures:
		return byrow.Miss{Kind: byrow.Unsuited, By: 1}
	case ReasonAffinity:
		return byrow.Miss{Kind: byrow.NotSelected, By: float64(fewestUnmet(e.required.selector, e.nodes.Node(row)))}
	default:
		return byrow.Miss{Kind: byrow.NotSelected, By: 1}
	}
}

// shareLacking is the mean, over the requests, of the share for which the node has no room.
func (e *Evaluation) shareLacking(row int32) (share float64) {
	for _, r := range e.shortOf(row) {
		share += 1 - float64(max(0, e.usages[r.resource].At(row).Free()))/float64(r.amount)
	}
	return share / float64(len(e.requests))
}

// fewestUnmet counts the requirements that a node fails, in the term that it comes nearest to.
func fewestUnmet(selector nodeset.Selector, node *v1.Node) int {
	fewest := math.MaxInt32
	for _, term := range selector {
		unmet := 0
		for i := range term {
			if term[i:i+1].FirstUnmet(node) != nil {
				unmet++
			}
		}
		fewest = min(fewest, unmet)
	}
	return max(1, fewest)
}

// untolerated leaves out the taint that goes with a cordon, since the cordon is reported.
func (e *Evaluation) untolerated(row int32) []v1.Taint {
	return slices.DeleteFunc(taints.AllBlocking(e.nodes.Node(row).Spec.Taints, e.pod.Spec.Tolerations), func(taint v1.Taint) bool {
		return taint.Key == v1.TaintNodeUnschedulable && e.taints.At(row).cordoned && e.options.filters(byrow.NodeUnschedulable)
	})
}

// describe explains the refusal of one check. Each taint gets an explanation of its own.
func (e *Evaluation) describe(reason Reason, row int32) (explanations []fmt.Stringer) {
	x := e.newExplainer().explain(e.nodes.Name(row), reason)
	if reason != ReasonTaint {
		return []fmt.Stringer{&x}
	}
	for _, taint := range e.untolerated(row) {
		x.UntoleratedTaint = taint.ToString()
		explanations = append(explanations, new(x))
	}
	return explanations
}
