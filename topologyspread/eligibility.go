package topologyspread

import (
	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/taints"
)

// suitable holds the rows that suit the pod in each of four ways. A node is eligible
// for a constraint if it suits the pod in the ways that the constraint honors. The sets are
// shared, and never written.
type suitable struct {
	// These have the key of every hard constraint, or of every soft one that needs it.
	withHardKeys, withSoftKeys nodeset.Rows
	// These are nil unless some constraint honors them.
	inAffinity, tolerated nodeset.Rows
}

func findSuitable(pod *v1.Pod, constraints []constraint, nodes *nodeset.Table) suitable {
	s := suitable{withHardKeys: nodes.Occupied(), withSoftKeys: nodes.Occupied()}
	for i := range constraints {
		c := &constraints[i]
		if c.hard {
			s.withHardKeys = s.withHardKeys.Common(nodes.Labelled(nodes.Column(c.key)))
		} else if !c.keyOptional {
			s.withSoftKeys = s.withSoftKeys.Common(nodes.Labelled(nodes.Column(c.key)))
		}
		if c.honorAffinity && s.inAffinity == nil {
			s.inAffinity = rowsInAffinity(pod, nodes)
		}
		if c.honorTaints && s.tolerated == nil {
			s.tolerated = toleratedRows(pod, nodes)
		}
	}
	return s
}

func (s *suitable) eligibleFor(c *constraint) nodeset.Rows {
	rows := s.withSoftKeys
	if c.hard {
		rows = s.withHardKeys
	}
	if c.honorAffinity {
		rows = rows.Common(s.inAffinity)
	}
	if c.honorTaints {
		rows = rows.Common(s.tolerated)
	}
	return rows
}

func rowsInAffinity(pod *v1.Pod, nodes *nodeset.Table) nodeset.Rows {
	if required, ok := nodeset.Required(pod); ok {
		return nodes.Match(required)
	}
	return nodes.Occupied()
}

func toleratedRows(pod *v1.Pod, nodes *nodeset.Table) nodeset.Rows {
	rows := nodes.All()
	blocking := nodeset.JudgeTaints(nodes, func(node *v1.Node) *v1.Taint { return taints.Blocking(node.Spec.Taints, pod.Spec.Tolerations) })
	blocking.Remove(rows, func(taint *v1.Taint) bool { return taint != nil })
	return rows
}
