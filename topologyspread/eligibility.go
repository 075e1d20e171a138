package topologyspread

import (
	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/schedpolicy/schedpolicy/internal/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/taints"
)

// obstacles are the ways in which a node can be unsuitable for the pod. A node
// is eligible for a constraint if it has none that the constraint heeds.
type obstacles uint8

const (
	lacksHardKey obstacles = 1 << iota
	lacksSoftKey
	outsideAffinity
	tainted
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

func (c *constraint) heeds() obstacles {
	heeded := c.keyObstacle()
	if c.honorAffinity {
		heeded |= outsideAffinity
	}
	if c.honorTaints {
		heeded |= tainted
	}
	return heeded
}

// findObstacles returns each row's obstacles. Of affinity and taints it checks
// only what is wanted.
func findObstacles(pod *v1.Pod, constraints []constraint, nodes *nodeset.Table, wanted obstacles) []obstacles {
	found := make([]obstacles, nodes.Len())
	for i := range constraints {
		obstacle := constraints[i].keyObstacle()
		for row, domain := range nodes.Column(constraints[i].key).Domains {
			if domain == nodeset.None {
				found[row] |= obstacle
			}
		}
	}
	if wanted&outsideAffinity != 0 {
		markOutsideAffinity(found, pod, nodes)
	}
	if wanted&tainted != 0 {
		for _, row := range nodes.Tainted {
			if taints.Blocking(nodes.Nodes[row].Spec.Taints, pod.Spec.Tolerations) != nil {
				found[row] |= tainted
			}
		}
	}
	return found
}

func markOutsideAffinity(found []obstacles, pod *v1.Pod, nodes *nodeset.Table) {
	for key, value := range pod.Spec.NodeSelector {
		column := nodes.Column(key)
		selected := column.Domain(value)
		for row, domain := range column.Domains {
			if domain != selected || domain == nodeset.None {
				found[row] |= outsideAffinity
			}
		}
	}
	affinity := pod.Spec.Affinity
	if affinity == nil || affinity.NodeAffinity == nil || affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return
	}
	required := nodeaffinity.NewLazyErrorNodeSelector(affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
	for row, node := range nodes.Nodes {
		if found[row]&outsideAffinity != 0 {
			continue
		}
		// A malformed term matches no node, as in kube-scheduler.
		if matches, _ := required.Match(node); !matches {
			found[row] |= outsideAffinity
		}
	}
}
