package topologyspread

import (
	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/taints"
)

// obstacles are the ways in which a node can be unsuitable for the pod. A node
// is eligible for a constraint if it has none that the constraint honors.
type obstacles uint8

const (
	lacksHardKey obstacles = 1 << iota
	lacksSoftKey
	outsideAffinity
	tainted
	vacant // the row holds no node
)

func (c *constraint) keyObstacle() obstacles {
	switch {
	case c.keyOptional:
		return 0
	case c.hard:
		return lacksHardKey
	default:
		return lacksSoftKey
	}
}

// honoredObstacles returns the obstacles that make a node ineligible for the constraint.
func (c *constraint) honoredObstacles() obstacles {
	honored := vacant | c.keyObstacle()
	if c.honorAffinity {
		honored |= outsideAffinity
	}
	if c.honorTaints {
		honored |= tainted
	}
	return honored
}

// findObstacles returns each row's obstacles. Node affinity and taints are costly to
// check, so each is checked only if its bit is in wanted.
func findObstacles(pod *v1.Pod, constraints []constraint, nodes *nodeset.Table, wanted obstacles) []obstacles {
	found, all := make([]obstacles, nodes.Size()), nodes.All()
	mark := func(obstacle obstacles, has func(row int32) bool) {
		for row := range int32(len(found)) {
			if has(row) {
				found[row] |= obstacle
			}
		}
	}
	if nodes.Len() < nodes.Size() {
		mark(vacant, func(row int32) bool { return !all.Has(row) })
	}
	for i := range constraints {
		if column := nodes.Column(constraints[i].key); column.Len() < nodes.Len() {
			mark(constraints[i].keyObstacle(), func(row int32) bool { return column.At(row) == nodeset.None })
		}
	}
	if required, ok := nodeset.Required(pod); ok && wanted&outsideAffinity != 0 {
		inside := nodes.Match(required)
		mark(outsideAffinity, func(row int32) bool { return !inside.Has(row) })
	}
	if wanted&tainted != 0 {
		blocked := nodeset.JudgeTaints(nodes, func(node *v1.Node) bool { return taints.Blocking(node.Spec.Taints, pod.Spec.Tolerations) != nil })
		mark(tainted, blocked.At)
	}
	return found
}
