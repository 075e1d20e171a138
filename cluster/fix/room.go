package fix

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/nodefit"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/phrase"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// This file has the edits that make room, and leave the workload as it is.

// uncordon returns nil for a node that only the question has cordoned.
func (s *search) uncordon(name string) *edit {
	node := s.Snapshot.Node(name).DeepCopy()
	if node == nil || !node.Spec.Unschedulable {
		return nil
	}
	node.Spec.Unschedulable = false
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t v1.Taint) bool { return t.Key == v1.TaintNodeUnschedulable })
	return &edit{kind: Uncordon, summary: "uncordon " + name, edited: node}
}

// addNodes tries copies of the nodes that would take the pod if they were new. A question
// that adds nodes by itself gets no such fix.
func (s *search) addNodes(ctx context.Context, causes []cluster.Cause) error {
	if len(s.Options.Templates) > 0 || s.Options.Autoscaler != nil {
		return nil
	}
	outlastsTheNode := func(o cluster.Obstacle) bool {
		x, ok := o.Details.(*nodefit.Explanation)
		return ok && (x.OutsideAffinity || x.Reason == nodefit.ReasonTooSmall)
	}
	for _, cause := range causes {
		node := s.Snapshot.Node(cause.Node)
		if node == nil || len(node.Status.Allocatable) == 0 || slices.ContainsFunc(cause.Obstacles, outlastsTheNode) {
			continue
		}
		fix, err := s.confirm(ctx, idea{{kind: AddNodes, addLike: node}})
		if err != nil {
			return err
		}
		if fix != nil {
			fix.Summary = fmt.Sprintf("add %s like %s", phrase.Count(fix.NewNodes[node.Name], "node"), node.Name)
			s.keep(fix)
		}
	}
	return nil
}

// These bound a fix that moves pods: how many it moves, how many nodes it looks at, and how many pods on each.
const mostMoved, mostNodesCleared, mostPodsAsked = 4, 4, 20

// movesFrom returns, for some of the nodes, the few pods whose move to another would make room.
func (s *search) movesFrom(ctx context.Context, pod *v1.Pod, nodes []string) (edits []edit, err error) {
	// Deleting a pod does not check its budgets, so the fix must know all of them.
	if slices.ContainsFunc(s.answer.Findings, func(f verdict.Finding) bool {
		return f.Code == verdict.Withheld && strings.HasPrefix(f.Object, "poddisruptionbudgets")
	}) {
		return nil, nil
	}
	for _, node := range nodes[:min(len(nodes), mostNodesCleared)] {
		moved, err := s.podsToMove(ctx, pod, node)
		if err != nil {
			return nil, err
		}
		if len(moved) == 0 {
			continue
		}
		names := make([]string, len(moved))
		for i, key := range moved {
			names[i] = key.String()
		}
		edits = append(edits, edit{kind: MovePods, summary: fmt.Sprintf("move %s off %s", phrase.List(names, "and"), node), deletes: moved, movesOff: node})
	}
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(len(a.deletes), len(b.deletes)) })
	return edits, nil
}

// podsToMove takes first the pod that frees most of what is lacking, and of several the smallest.
func (s *search) podsToMove(ctx context.Context, pod *v1.Pod, node string) (moved []cluster.Key, err error) {
	lacking, free := map[v1.ResourceName]float64{}, s.answer.Snapshot.Free(node)
	for name, request := range s.Snapshot.Requests(pod) {
		if more := request.AsApproximateFloat64() - new(free[name]).AsApproximateFloat64(); more > 0 {
			lacking[name] = more
		}
	}
	// frees sums, over the resources, the share of what is lacking that a pod takes.
	frees := func(other *v1.Pod, upTo float64) (sum float64) {
		requests := s.Snapshot.Requests(other)
		for _, name := range slices.Sorted(maps.Keys(lacking)) {
			sum += min(upTo, new(requests[name]).AsApproximateFloat64()/lacking[name])
		}
		return sum
	}
	candidates := slices.DeleteFunc(s.Snapshot.PodsOn(node), func(other *v1.Pod) bool { return !s.mayMove(other) })
	for asked := 0; len(lacking) > 0; asked++ {
		if len(candidates) == 0 || len(moved) == mostMoved || asked == mostPodsAsked {
			return nil, nil
		}
		slices.SortStableFunc(candidates, func(a, b *v1.Pod) int {
			return cmp.Or(cmp.Compare(frees(b, 1), frees(a, 1)), cmp.Compare(frees(a, math.Inf(1)), frees(b, math.Inf(1))))
		})
		next := candidates[0]
		candidates = candidates[1:]
		if ok, err := s.canGo(ctx, next, moved); err != nil {
			return nil, err
		} else if !ok {
			continue
		}
		moved = append(moved, keyOf(next))
		for name, request := range s.Snapshot.Requests(next) {
			if lacking[name] -= request.AsApproximateFloat64(); lacking[name] < 1e-6 {
				delete(lacking, name)
			}
		}
	}
	return moved, nil
}

// mayMove is true for a pod that its controller would replace at once, that loses no data, and
// that is neither protected nor critical to the cluster.
func (s *search) mayMove(pod *v1.Pod) bool {
	const systemPriority = 2_000_000_000
	w := s.Snapshot.WorkloadOf(pod)
	hasData := slices.ContainsFunc(pod.Spec.Volumes, func(v v1.Volume) bool {
		return v.EmptyDir != nil && v.EmptyDir.Medium != v1.StorageMediumMemory || v.Ephemeral != nil || v.HostPath != nil
	})
	return w != s.workload && slices.Contains([]string{"Deployment", "ReplicaSet", "ReplicationController"}, w.Kind) &&
		podstate.Active(pod) && podstate.Protection(pod) == "" && !hasData && podstate.Priority(pod) < systemPriority
}

// canGo reports whether a replica of the pod runs elsewhere meanwhile, another node takes it, and
// the budgets let it go with the others.
func (s *search) canGo(ctx context.Context, pod *v1.Pod, others []cluster.Key) (bool, error) {
	servesMeanwhile := func(other *v1.Pod) bool {
		return other.Namespace == pod.Namespace && !slices.Contains([]string{"", pod.Spec.NodeName}, other.Spec.NodeName) &&
			s.Snapshot.WorkloadOf(other) == s.Snapshot.WorkloadOf(pod) && podstate.Active(other)
	}
	if !slices.ContainsFunc(s.existing().Pods, servesMeanwhile) {
		return false, nil
	}
	unplaced := *pod
	unplaced.Spec.NodeName = ""
	decision, err := s.answer.Snapshot.Decide(ctx, &unplaced, s.Options.Options)
	if err != nil || !slices.ContainsFunc(decision.Feasible(), func(node string) bool { return node != pod.Spec.NodeName }) {
		return false, err
	}
	evictions, err := s.Snapshot.Evict(ctx, append(slices.Clip(others), keyOf(pod)), s.Options.Options)
	return err == nil && evictions.Verdict != verdict.No, err
}
