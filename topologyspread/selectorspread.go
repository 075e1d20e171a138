package topologyspread

import (
	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/core"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/index/selector"
)

// A SelectorSpread is the evaluation of one pod by DefaultPodTopologySpread,
// later named SelectorSpread. It prefers the nodes and zones with the fewest
// pods of the same Services and controller, and refuses none.
type SelectorSpread struct {
	nodes    *nodeset.Table
	zones    *nodeset.Column
	skipped  bool
	selector selector.Selector
	perNode  counters
	perZone  []int64
}

// EvaluateSelectorSpread counts the pods that share the pod's Services and
// controller. The pod's own copy in the snapshot is not counted. The only
// error, for a nil pod, wraps [ErrInvalidPod].
func (s *Snapshot) EvaluateSelectorSpread(pod *v1.Pod) (*SelectorSpread, error) {
	if pod == nil {
		return nil, errNilPod()
	}
	nodes := &core.Of(s).Nodes
	e := &SelectorSpread{nodes: nodes, zones: nodes.Zones(), skipped: len(pod.Spec.TopologySpreadConstraints) > 0}
	if !e.skipped {
		e.selector = s.workloads.selectorFor(pod)
	}
	e.perNode = countPerNode(core.Of(s), pod, e.selector)
	e.perZone = make([]int64, e.zones.Size())
	for row, pods := range e.perNode.All() {
		if zone := e.zones.At(row); zone != nodeset.None {
			e.perZone[zone] += int64(pods)
		}
	}
	return e, nil
}

// HasScore reports whether scores can differ. They are all 0 for a pod with
// topology spread constraints, and all 100 for one that no Service or
// controller selects.
func (e *SelectorSpread) HasScore() bool { return len(e.selector) > 0 }

// Count returns the number of pods of the same Services and controller on the node,
// which is the original's raw score.
func (e *SelectorSpread) Count(node string) int {
	if row := e.nodes.Row(node); row != nodeset.None {
		return e.perNode.at(row)
	}
	return 0
}

// Score rates the nodes in the order given, from 0 to 100. An unknown node
// scores 0. Scores are relative to the list, so pass all the candidates at once.
func (e *SelectorSpread) Score(nodes []string) []int64 {
	scores := make([]int64, len(nodes))
	if e.skipped {
		return scores
	}
	rows := e.nodes.Rows(nodes)
	mostOnNode, mostInZone := e.fullest(rows)
	for i, row := range rows {
		if row == nodeset.None {
			continue
		}
		node := emptiness(int64(e.perNode.at(row)), mostOnNode)
		if zone := e.zones.At(row); zone != nodeset.None {
			scores[i] = blend(node, emptiness(e.perZone[zone], mostInZone)).percent()
		} else {
			scores[i] = node.percent()
		}
	}
	return scores
}

// fullest returns the highest counts among the candidates and their zones.
func (e *SelectorSpread) fullest(rows []int32) (onNode, inZone int64) {
	for _, row := range rows {
		if row == nodeset.None {
			continue
		}
		onNode = max(onNode, int64(e.perNode.at(row)))
		if zone := e.zones.At(row); zone != nodeset.None {
			inZone = max(inZone, e.perZone[zone])
		}
	}
	return onNode, inZone
}

// A fraction keeps the arithmetic exact up to the one rounding at its end.
type fraction struct{ numerator, denominator int64 }

// emptiness is 1 for no pods, and 0 for as many as the fullest has.
func emptiness(pods, most int64) fraction {
	if most == 0 {
		return fraction{1, 1}
	}
	return fraction{most - pods, most}
}

// blend is node/3 + 2·zone/3.
func blend(node, zone fraction) fraction {
	return fraction{
		node.numerator*zone.denominator + 2*zone.numerator*node.denominator,
		3 * node.denominator * zone.denominator,
	}
}

func (f fraction) percent() int64 { return maxScore * f.numerator / f.denominator }
