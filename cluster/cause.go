package cluster

import (
	"fmt"
	"strings"

	"github.com/schedpolicy/schedpolicy/internal/phrase"
	"github.com/schedpolicy/schedpolicy/internal/printable"
)

// A Cause is everything that keeps a pod from one node. [Decision.Summary] counts each node under
// the first filter that refuses it, but a cause lists all such filters.
type Cause struct {
	// Node is empty if the obstacles hold for every node, as a missing claim does.
	Node string `json:"node,omitempty"`
	// Obstacles start with the one that is hardest to change.
	Obstacles []Obstacle `json:"obstacles"`
	// Nominees are the pods for which room is held on the node, if the obstacles count them.
	Nominees []Key `json:"nominees,omitempty"`
	// Others are the other nodes that exactly the same filters refuse, the nearest first.
	Others []string `json:"-"`
}

// An Obstacle is one thing that keeps a pod from a node.
type Obstacle struct {
	// Policy and Plugin are empty if no filter is the reason, as in a cluster without nodes.
	Policy  string `json:"policy,omitempty"`
	Plugin  string `json:"plugin,omitempty"`
	Message string `json:"message"`
	// Details is as in [Verdict], and may be nil.
	Details fmt.Stringer `json:"details,omitempty"`
}

// String returns one line, such as "on n1, the taint gpu:NoSchedule is not tolerated".
func (c *Cause) String() string {
	messages := make([]string, len(c.Obstacles))
	for i, o := range c.Obstacles {
		messages[i] = o.Message
	}
	text := strings.Join(messages, "; also, ")
	if len(c.Nominees) > 0 {
		text += ", counting the nominated " + joinKeys(c.Nominees)
	}
	if c.Node != "" {
		text = "on " + c.Node + ", " + text
	}
	return printable.Line(text)
}

// Cause says why the pod waits: what keeps it from its nearest node, and any scheduling gates. It
// is nil if the pod fits and has no gate.
//
// A node that the pod selects is nearer than any that it does not. Among those, a node that is
// only full is nearest. Then come one that is cordoned, one that is tainted, one that is too small
// even when empty, and one that lacks something else, such as the pod's volume.
func (d *Decision) Cause() *Cause {
	cause := new(Cause)
	if !d.cycle.Fits() {
		cause = &d.causes(1)[0]
	}
	var gates []string
	for _, gate := range d.cycle.Pod.Spec.SchedulingGates {
		gates = append(gates, gate.Name)
	}
	if len(gates) > 0 {
		cause.Obstacles = append(cause.Obstacles, Obstacle{Plugin: "SchedulingGates", Message: "the pod waits until its scheduling gate " + phrase.List(gates, "and") + " is removed"})
	}
	if len(cause.Obstacles) == 0 {
		return nil
	}
	return cause
}

// Causes returns one cause for each set of filters that refuses some nodes, the nearest first.
// It does so even if other nodes fit.
func (d *Decision) Causes() []Cause { return d.causes(max(1, d.cycle.Candidates())) }

// CauseOn returns all that keeps the pod from one node, or nil if it fits there.
func (d *Decision) CauseOn(node string) *Cause {
	if d.Refusal(node) == nil {
		return nil
	}
	return d.causeOn(node)
}

func (d *Decision) causeOn(node string) *Cause {
	cause := &Cause{Node: node}
	if _, rejection := d.Rejection(); rejection == nil && d.cycle.IsCandidate(node) {
		reasons, nominees := d.cycle.Reasons(node)
		for _, reason := range reasons {
			cause.Obstacles = append(cause.Obstacles, Obstacle(reason))
		}
		cause.Nominees = keysOf(nominees)
	}
	if r := d.Refusal(node); len(cause.Obstacles) == 0 {
		cause.Obstacles = []Obstacle{{Policy: r.Policy, Plugin: r.Plugin, Message: strings.Join(r.Messages, ", ")}}
	}
	return cause
}

func (d *Decision) causes(most int) (causes []Cause) {
	if policy, err := d.Rejection(); err != nil {
		return []Cause{{Obstacles: []Obstacle{{Policy: policy, Message: err.Error()}}}}
	}
	if d.cycle.Candidates() == 0 {
		return []Cause{{Obstacles: []Obstacle{{Message: "there is no node"}}}}
	}
	groups := d.cycle.RefusedAlike()
	for _, nodes := range groups[:min(most, len(groups))] {
		cause := d.causeOn(nodes[0])
		cause.Others = nodes[1:]
		causes = append(causes, *cause)
	}
	return causes
}
