package cluster

import (
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// DrainOptions shape [Snapshot.Drain].
type DrainOptions struct {
	Options
	// Remove deletes the nodes in place of cordoning them. A cordoned node still
	// counts as a domain of topology spread, and a deleted one does not.
	Remove bool
	// Templates and MaxNodes are as in [GrowOptions]: a replacement that fits nowhere
	// gets a new node, if that would help.
	Templates []*v1.Node
	MaxNodes  int
}

// Drain cordons the nodes, evicts their pods as far as the budgets allow, and
// places each pod's replacement. A replacement that gets a node becomes ready,
// which reopens its budgets for the next wave of evictions. It preempts no pod.
//
// An error wraps [ErrMissingObject] if the snapshot has neither a node nor pods on
// it. The others are those of [Snapshot.Decide].
func (s *Snapshot) Drain(ctx context.Context, nodes []string, options DrainOptions) (*Drain, error) {
	pods, skipped, err := s.podsToDrain(nodes)
	if err != nil {
		return nil, err
	}
	g, err := s.newGrower(options.Templates, options.MaxNodes)
	if err != nil {
		return nil, err
	}
	closed := s.closed(nodes, skipped, options.Remove).followBudgets(s, skipped, options.Now)
	e, err := closed.newEvictor(ctx, pods, options.Options)
	if err != nil {
		return nil, err
	}
	d := newDrainer(e, placer{ctx: ctx, snapshot: closed, options: options.Options, grower: g})
	if err := d.run(); err != nil {
		return nil, err
	}
	answer := d.conclude(nodes)
	rivals, err := s.rivalWarnings(ctx, answer, options.Options)
	if err != nil {
		return nil, err
	}
	answer.Warnings = append(answer.Warnings, rivals...)
	for _, pod := range skipped {
		answer.Skipped = append(answer.Skipped, Skipped{keyOf(pod), whySkipped(pod)})
	}
	return answer, nil
}

func (s *Snapshot) podsToDrain(nodes []string) (pods, skipped []*v1.Pod, err error) {
	for _, node := range slices.Compact(slices.Sorted(slices.Values(nodes))) {
		on := s.PodsOn(node)
		if node == "" || s.Node(node) == nil && len(on) == 0 {
			return nil, nil, fmt.Errorf("%w: node %s", ErrMissingObject, node)
		}
		for _, pod := range on {
			if whySkipped(pod) != "" {
				skipped = append(skipped, pod)
			} else {
				pods = append(pods, pod)
			}
		}
	}
	return pods, skipped, nil
}

// whySkipped returns "" for a pod that kubectl drain evicts. A DaemonSet of another
// API group, such as OpenKruise's, is an ordinary controller to it.
func whySkipped(pod *v1.Pod) string {
	switch owner := metav1.GetControllerOfNoCopy(pod); {
	case isMirror(pod):
		return "it is a mirror pod"
	case owner != nil && owner.APIVersion == "apps/v1" && owner.Kind == kindDaemonSet && !podstate.Finished(pod):
		return "a DaemonSet controls it"
	default:
		return ""
	}
}

// closed returns the snapshot with the nodes cordoned, or else gone with the pods
// that would have stayed on them.
func (s *Snapshot) closed(names []string, staying []*v1.Pod, remove bool) *Snapshot {
	var nodes []*v1.Node
	for _, name := range names {
		if node := s.Node(name); node != nil {
			nodes = append(nodes, cordoned(node))
		}
	}
	if remove {
		return s.Without(Objects{Nodes: nodes, Pods: staying})
	}
	return s.With(Objects{Nodes: nodes})
}

// cordoned also adds the taint that the node controller gives such a node.
func cordoned(node *v1.Node) *v1.Node {
	closed, taint := *node, v1.Taint{Key: v1.TaintNodeUnschedulable, Effect: v1.TaintEffectNoSchedule}
	closed.Spec.Unschedulable = true
	if !slices.ContainsFunc(node.Spec.Taints, func(t v1.Taint) bool { return t.MatchTaint(&taint) }) {
		closed.Spec.Taints = append(slices.Clip(node.Spec.Taints), taint)
	}
	return &closed
}
