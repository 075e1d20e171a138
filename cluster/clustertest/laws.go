package clustertest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/internal/manifest"
	"github.com/schedpolicy/schedpolicy/internal/testkit/law"
)

// IgnoresOrder checks that the decision is the same whatever the order in which
// the objects arrive.
func IgnoresOrder(s Scenario, policy cluster.Policy) error {
	if _, err := s.firstAnswer(policy); err != nil {
		return err
	}
	return law.IgnoresObjectOrder(s.Objects, func(objects cluster.Objects) answer {
		// A policy that is added to a full snapshot would be given the objects sorted.
		return s.answerOn(snapshotOf(cluster.Objects{}, policy).With(objects))
	})
}

// KeepsInput checks that indexing, deciding and explaining change neither the
// objects nor the pod.
func KeepsInput(s Scenario, policy cluster.Policy) error {
	var failure error
	changed := law.KeepsInput(s.withPod(), func() {
		_, failure = s.firstAnswer(policy)
		snapshotOf(cluster.Objects{}, policy).With(s.Objects).Without(s.Objects)
	})
	return errors.Join(failure, changed)
}

// ScoresInRange checks that every plugin scores each feasible node from 0 to 100.
// The policy is also asked alone, about all the nodes that its own filter passes.
func ScoresInRange(s Scenario, policy cluster.Policy) error {
	a, err := s.firstAnswer(policy)
	if err != nil {
		return err
	}
	for _, x := range a.Explanations {
		for plugin, score := range x.Scores {
			if err := law.InRange([]string{x.Node}, []int64{score}); err != nil {
				return fmt.Errorf("%s: %w", plugin, err)
			}
		}
	}
	if policy == nil {
		return nil
	}
	e, err := policy.Update(s.Objects, cluster.Objects{}).Evaluate(context.Background(), snapshotOf(s.Objects, policy), s.Pod)
	if err != nil || e.Score == nil {
		return err
	}
	accepted := slices.DeleteFunc(s.NodeNames(), func(node string) bool {
		if e.Filter == nil {
			return false
		}
		reason, _ := e.Filter(node)
		return reason != ""
	})
	if len(accepted) == 0 {
		return nil
	}
	return law.InRange(accepted, e.Score(slices.Clone(accepted)))
}

// IgnoresBystanders checks that the decision stays the same when the cluster gains a
// pod that takes no room: one that has finished, that waits for a node, or whose node
// is gone. A terminating pod still takes room, so it is not tried.
func IgnoresBystanders(s Scenario, policy cluster.Policy) error {
	want, err := s.firstAnswer(policy)
	if err != nil {
		return err
	}
	type bystander struct {
		what, node string
		phase      v1.PodPhase
	}
	bystanders := []bystander{{"waits for a node", "", v1.PodPending}, {"is on a node that is gone", "no-such-node", v1.PodRunning}}
	for _, node := range s.NodeNames() {
		bystanders = append(bystanders,
			bystander{"has succeeded on node " + node, node, v1.PodSucceeded}, bystander{"has failed on node " + node, node, v1.PodFailed})
	}
	for _, b := range bystanders {
		pod := s.Pod.DeepCopy()
		pod.Name, pod.UID = pod.Name+"-bystander", pod.UID+"-bystander"
		pod.Spec.NodeName, pod.Status = b.node, v1.PodStatus{Phase: b.phase}
		crowded := s.Objects
		crowded.Pods = append(slices.Clone(crowded.Pods), pod)
		if err := s.sameAnswer("the answer changed with a copy of the pod that "+b.what, want, snapshotOf(crowded, policy)); err != nil {
			return fmt.Errorf("%w\nto see it, append this to the scenario's dump:\n%s", err, manifest.Format(cluster.Objects{Pods: []*v1.Pod{pod}}))
		}
	}
	return nil
}

// UnresolvableStaysRefused checks that a node whose refusal is not resolvable is still
// refused once all its pods are gone. Preemption skips such a node.
func UnresolvableStaysRefused(s Scenario, policy cluster.Policy) error {
	snapshot := snapshotOf(s.Objects, policy)
	before, err := s.decideOn(snapshot)
	if err != nil {
		return err
	}
	for _, node := range s.NodeNames() {
		refusal := before.Refusal(node)
		if refusal == nil || refusal.Resolvable {
			continue
		}
		after, err := s.decideOn(snapshot.Without(cluster.Objects{Pods: snapshot.PodsOn(node)}))
		if err != nil {
			return err
		}
		if after.Refusal(node) == nil {
			return fmt.Errorf("node %s fits once its pods are gone, but its refusal %q is not resolvable", node, refusal.Messages)
		}
	}
	return nil
}

// Agrees checks that the policy leads to the same feasible nodes and totals as a
// reference, such as a naive version of it. A policy that does nothing obeys all the
// other laws.
func Agrees(s Scenario, policy, reference cluster.Policy) error {
	want, err := s.firstAnswer(reference)
	if err != nil {
		return fmt.Errorf("the reference: %w", err)
	}
	got, err := s.firstAnswer(policy)
	if err != nil {
		return err
	}
	return law.Same("the feasible nodes or their totals differ from the reference's", want.Totals, got.Totals)
}
