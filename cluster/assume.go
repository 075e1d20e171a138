package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/object"
)

// ErrDoesNotFit means that a pod cannot be assumed on a node, as when another pod has
// taken its room since the decision.
var ErrDoesNotFit = errors.New("the pod does not fit")

// Assume returns a snapshot in which the pod is on the node and holds its volumes and devices
// there. Call it before you ask the API server to bind the pod. The pod stays there even if
// [Snapshot.With] brings an update of its claims, or of the pod without a node. If the binding
// fails, call [Snapshot.Forget].
//
// An error wraps [ErrDoesNotFit], or is one of those of [Snapshot.Decide].
func (s *Snapshot) Assume(ctx context.Context, pod *v1.Pod, node string, options Options) (*Snapshot, error) {
	options.Nodes = []string{node}
	d, err := s.Decide(ctx, pod, options)
	if err != nil {
		return nil, err
	}
	if held := s.Pod(pod.Namespace, pod.Name); held != nil && held.Spec.NodeName != "" {
		return nil, fmt.Errorf("%w on %s: it is on %s already", ErrDoesNotFit, node, held.Spec.NodeName)
	}
	if refusal := d.Refusal(node); refusal != nil {
		return nil, fmt.Errorf("%w on %s: %s", ErrDoesNotFit, node, strings.Join(refusal.Messages, ", "))
	}
	bound, reserved, err := d.cycle.Bind(pod, node)
	if err != nil {
		return nil, err
	}
	next := *s
	next.assumed, next.objects = s.assumed.Assume(s.state(), object.Key(pod), append(reserved, bound))
	return &next, nil
}

// Forget undoes [Snapshot.Assume], and gives the pod and its claims their last update. It changes
// nothing that an update has confirmed.
func (s *Snapshot) Forget(pod *v1.Pod) *Snapshot {
	if pod == nil {
		return s
	}
	next := *s
	next.assumed, next.objects = s.assumed.Forget(s.state(), object.Key(pod))
	return &next
}
