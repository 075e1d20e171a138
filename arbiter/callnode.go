package arbiter

import (
	"github.com/schedpolicy/schedpolicy/arbiter/internal/jsonview"
	"github.com/schedpolicy/schedpolicy/arbiter/internal/runner"
	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
)

// A callNode is one of the nodes of a call, as a [runner.Node].
type callNode struct {
	eval  *Evaluation
	entry *nodeEntry
}

func (n *callNode) Name() string { return n.entry.object.Name }

func (n *callNode) Global() jsonview.Object {
	return &nodeGlobal{Evaluation: n.eval, node: n.entry.object}
}

// Version must take in everything that a [nodeGlobal] depends on.
func (n *callNode) Version() runner.Version {
	e, name := n.eval, n.Name()
	v := runner.Version{Raw: n.entry.objectChanged, All: n.entry.anyChanged, Estimated: e.options.EstimateNewPods}
	if e.ownCopy != nil && e.ownNode == name {
		// No other pod sees the node without this one.
		v.All = new(immutable.Batch)
	}
	indicants := e.snapshot.indicants.of(name)
	for _, i := range indicants {
		v.Unusable += e.countUnusable(i)
	}
	if mayHaveDefaults := len(indicants) == 0 || v.Unusable > 0; mayHaveDefaults {
		v.DefaultsAt = e.options.Now.Unix()
	}
	return v
}

func (e *Evaluation) countUnusable(i *indicant) (count int32) {
	for _, r := range i.readings {
		if !e.usable(r) {
			count++
		}
	}
	return count
}
