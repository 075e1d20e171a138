package topologyspread

import (
	"fmt"
	"strings"

	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/phrase"
)

// A SelectorSpreadExplanation is one node's score with the numbers behind it.
type SelectorSpreadExplanation struct {
	Node string `json:"node"`
	// Fits is false only for an unknown node.
	Fits   bool   `json:"fits"`
	Reason Reason `json:"reason"`
	Score  int64  `json:"score"`
	// Skipped is set for a pod that has topology spread constraints.
	Skipped bool `json:"skipped,omitempty"`
	// Selector is in the syntax of kubectl's -l flag, and empty if no Service
	// or controller selects the pod.
	Selector string `json:"selector"`
	// Region and Zone are both empty for a node that is in no zone.
	Region string `json:"region"`
	Zone   string `json:"zone"`
	// Pods and ZonePods are the counts on the node and in its zone; MostPods and
	// MostZonePods are the highest such counts among the explained nodes.
	Pods         int `json:"pods"`
	ZonePods     int `json:"zonePods"`
	MostPods     int `json:"mostPods"`
	MostZonePods int `json:"mostZonePods"`
}

// Explain returns an explanation for each node, in the order given.
func (e *SelectorSpread) Explain(nodes []string) []SelectorSpreadExplanation {
	explanations := make([]SelectorSpreadExplanation, len(nodes))
	rows, scores, sel := e.nodes.Rows(nodes), e.Score(nodes), e.selector.String()
	mostOnNode, mostInZone := e.fullest(rows)
	for i, row := range rows {
		if row == nodeset.None {
			explanations[i] = SelectorSpreadExplanation{Node: nodes[i], Reason: ReasonUnknownNode}
			continue
		}
		x := SelectorSpreadExplanation{
			Node: nodes[i], Fits: true, Score: scores[i], Skipped: e.skipped, Selector: sel,
			Pods: e.perNode.at(row), MostPods: int(mostOnNode), MostZonePods: int(mostInZone),
		}
		if zone := e.zones.At(row); zone != nodeset.None {
			x.Region, x.Zone = nodeset.SplitZone(e.zones.Value(zone))
			x.ZonePods = int(e.perZone[zone])
		}
		explanations[i] = x
	}
	return explanations
}

// String says in one line what the score is based on.
func (x SelectorSpreadExplanation) String() string {
	switch {
	case !x.Fits:
		return phrase.UnknownNode
	case x.Skipped:
		return "skipped, because the pod has topology spread constraints"
	case x.Selector == "":
		return "no Service or controller selects the pod"
	}
	text := fmt.Sprintf("the node holds %d, the fullest %d", x.Pods, x.MostPods)
	if zone := strings.Trim(x.Region+"/"+x.Zone, "/"); zone != "" {
		text += fmt.Sprintf("; zone %s holds %d, the fullest %d", zone, x.ZonePods, x.MostZonePods)
	}
	return text
}
