package volumefit

import (
	"fmt"
	"strings"

	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/phrase"
	"github.com/schedpolicy/schedpolicy/internal/printable"
)

// An Explanation is the verdict and score of one node, with the claims and
// volumes behind both.
type Explanation struct {
	Node   string `json:"node"`
	Fits   bool   `json:"fits"`
	Reason Reason `json:"reason"`
	// Messages are kube-scheduler's words for the refusal. There can be one for the
	// bound claims and one for the unbound.
	Messages []string `json:"messages,omitempty"`
	// Obstacles has an entry for each message.
	Obstacles []Obstacle `json:"obstacles,omitempty"`
	Score     int64      `json:"score"`
	// Bindings says, for a node that fits, how each unbound claim would be served.
	Bindings []Binding `json:"bindings,omitempty"`
}

// An Obstacle is what keeps the pod off a node. Fields that do not concern it are empty.
type Obstacle struct {
	// Claim is in the pod's namespace, and Volume is a PersistentVolume.
	Claim  string `json:"claim,omitempty"`
	Volume string `json:"volume,omitempty"`
	Driver string `json:"driver,omitempty"`
	// Pod is the namespace and name of the pod that holds a disk or a claim.
	Pod string `json:"pod,omitempty"`
	// Cause says it all in words.
	Cause string `json:"cause"`
}

// A Binding is how an unbound claim would be served on a node.
type Binding struct {
	Claim string `json:"claim"`
	Class string `json:"class"`
	// Size is the claim's request, in bytes.
	Size int64 `json:"size"`
	// Volume is the existing volume that it would take. If that is empty, one
	// would be provisioned.
	Volume string `json:"volume,omitempty"`
	// Capacity is the size of that volume, or else the free space that the driver
	// reports. It is 0 if the driver reports none.
	Capacity int64 `json:"capacity,omitempty"`
}

// Explain returns an explanation for each node, in the order given.
func (e *Evaluation) Explain(nodes []string) []Explanation {
	explanations, scores := make([]Explanation, len(nodes)), e.Score(nodes)
	d := &diagnoser{Evaluation: e, moved: e.index.Replay(e.moves), diagnoses: map[*reach]*nodeset.Diagnosis{}, surveys: map[*unboundClaim]*survey{}}
	for i, node := range nodes {
		reason, row := e.Filter(node), e.nodes.Row(node)
		x := Explanation{Node: node, Fits: reason.Fits(), Reason: reason, Messages: e.messages(reason, row), Obstacles: d.obstacles(reason, row)}
		if x.Fits {
			x.Score, x.Bindings = scores[i], e.bindings(row)
		}
		explanations[i] = x
	}
	return explanations
}

func (n *needs) bindings(row int32) []Binding {
	var bindings []Binding
	for i, matched := range n.match(row, nil) {
		c := n.unbound[i]
		b := Binding{Claim: c.Name, Class: c.class.Name, Size: c.size}
		if matched != nil {
			b.Volume, b.Capacity = matched.Name, matched.size
		} else if c.capacities != nil {
			b.Capacity = c.capacities[row].free
		}
		bindings = append(bindings, b)
	}
	return bindings
}

// String says in one line why the node was refused, or what its score is based on. It
// leaves out the node's name and score.
func (x Explanation) String() string {
	var clauses []string
	for _, o := range x.Obstacles {
		clauses = append(clauses, o.Cause)
	}
	for _, b := range x.Bindings {
		clauses = append(clauses, b.text())
	}
	switch {
	case x.Reason == ReasonUnknownNode:
		return phrase.UnknownNode
	case len(clauses) == 0:
		return "the node can have the pod's volumes"
	default:
		return printable.Line(strings.Join(clauses, "; "))
	}
}

func (b Binding) text() string {
	claim := fmt.Sprintf("claim %s (%s)", b.Claim, amount.Format(b.Size))
	switch {
	case b.Volume != "":
		return fmt.Sprintf("%s would take a volume of %s", claim, amount.Format(b.Capacity))
	case b.Capacity > 0:
		return fmt.Sprintf("%s would be provisioned from %s free", claim, amount.Format(b.Capacity))
	default:
		return claim + " would be provisioned"
	}
}
