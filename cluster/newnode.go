package cluster

import (
	"context"
	"fmt"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/simulation"
	"github.com/schedpolicy/schedpolicy/internal/index/usage"
)

// A NewNode is a new node of the type that a template describes. It runs its DaemonSets, and gets
// empty copies of the disks, devices and CSINode that the snapshot has under the template's name.
type NewNode struct {
	Name     string
	Template *v1.Node
}

// An Autoscaler chooses nodes for the pods that fit nowhere, once nothing else can help them.
// It is asked again until it returns none. The pods are in the snapshot.
type Autoscaler func(ctx context.Context, snapshot *Snapshot, waiting []*v1.Pod) ([]NewNode, error)

// WithNewNodes returns a snapshot that also has these nodes. No waiting pod moves to them
// until you ask a question. An error wraps [ErrInvalidOptions].
func (s *Snapshot) WithNewNodes(nodes ...NewNode) (*Snapshot, error) {
	sim := simulation.New(context.Background(), s.state(), simulation.Options{Scheduler: s.scheduler(new(Options))})
	orders, err := s.ordersOf(nodes)
	if err != nil {
		return nil, err
	}
	next := *s
	next.objects = sim.AddNodes(orders)
	return &next, nil
}

func (s *Snapshot) ordersOf(nodes []NewNode) ([]simulation.NodeOrder, error) {
	orders, taken := make([]simulation.NodeOrder, len(nodes)), map[string]bool{"": true}
	for i, node := range nodes {
		if err := checkTemplate(node.Template); err != nil {
			return nil, err
		}
		if taken[node.Name] || s.Node(node.Name) != nil {
			return nil, fmt.Errorf("%w: the name %q of a new node is empty or taken", ErrInvalidOptions, node.Name)
		}
		orders[i], taken[node.Name] = simulation.NodeOrder(node), true
	}
	return orders, nil
}

func checkTemplate(template *v1.Node) error {
	switch {
	case template == nil:
		return fmt.Errorf("%w: a template is nil", ErrInvalidOptions)
	case len(usage.Offered(template)) == 0:
		return fmt.Errorf("%w: the template %s has no status.allocatable, so nobody can tell what fits on it", ErrInvalidOptions, template.Name)
	default:
		return nil
	}
}
