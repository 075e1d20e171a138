package clustertest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/internal/index/usage"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
	"github.com/schedpolicy/schedpolicy/internal/testkit/law"
)

// PlacementReplays checks that Place, which reuses its work from one replica to the
// next, picks the nodes that Decide does when asked about one pod at a time. A pod
// that it leaves waiting must have no node in the end either. It places some
// replicas of the scenario's pod, and the scenario's waiting pods.
func PlacementReplays(s Scenario, policy cluster.Policy) error {
	ctx, snapshot, pods := context.Background(), snapshotOf(s.Objects, policy), s.queue()
	snapshot = snapshot.With(cluster.Objects{Pods: pods}) // If one is nominated, room is held for it from the start.
	answer, err := snapshot.Place(ctx, pods, s.Options)
	if err != nil {
		return err
	}
	before, after := snapshot.Objects(), answer.Snapshot.Objects()
	if len(after.PersistentVolumes) > len(before.PersistentVolumes) || len(after.PersistentVolumeClaims) > len(before.PersistentVolumeClaims) {
		return nil // Controllers made claims or volumes on the way, which Decide does not.
	}
	inTurn := slices.SortedStableFunc(slices.Values(answer.Pods), func(a, b cluster.Placement) int { return cmp.Compare(a.Retries, b.Retries) })
	for _, p := range inTurn {
		pod := pods[slices.IndexFunc(pods, func(pod *v1.Pod) bool { return pod.Namespace == p.Pod.Namespace && pod.Name == p.Pod.Name })]
		if ended := answer.Snapshot.Pod(pod.Namespace, pod.Name); ended != nil {
			p.Node = ended.Spec.NodeName // It may have got a node on which it cannot start.
		}
		asked := snapshot
		if p.Node == "" {
			asked = answer.Snapshot
		}
		d, err := asked.Decide(ctx, pod, s.Options)
		if err != nil {
			return err
		}
		best, _ := d.Best()
		refused := p.Node == "" && p.WaitsFor == (cluster.Key{})
		if best != p.Node || refused && p.Summary != d.Summary() {
			return fmt.Errorf("the placement is %+v, but Decide picks %q: %s", p, best, d.Summary())
		}
		if p.Node != "" {
			step, err := snapshot.Place(ctx, []*v1.Pod{pod}, s.Options)
			if err != nil {
				return err
			}
			snapshot = step.Snapshot
		}
	}
	return nil
}

// outcomes asks each what-if question, and returns the snapshots that result.
func (s Scenario) outcomes(snapshot *cluster.Snapshot) (map[string]*cluster.Snapshot, error) {
	ctx := context.Background()
	placed, placeErr := snapshot.Place(ctx, s.queue(), s.Options)
	grown, growErr := snapshot.Grow(ctx, s.queue(), cluster.GrowOptions{Options: s.Options, Templates: s.Objects.Nodes})
	drained, drainErr := snapshot.Drain(ctx, s.drained(), cluster.DrainOptions{Options: s.Options})
	preempted, preemptErr := snapshot.Preempt(ctx, s.Pod, s.Options)
	if err := errors.Join(placeErr, growErr, drainErr, preemptErr); err != nil {
		return nil, err
	}
	return map[string]*cluster.Snapshot{"Place": placed.Snapshot, "Grow": grown.Snapshot, "Drain": drained.Snapshot, "Preempt": preempted.Snapshot}, nil
}

// NeverOvercommits checks that no what-if question puts a pod where it lacks a
// resource or a host port, or gives one volume to two claims.
func NeverOvercommits(s Scenario, policy cluster.Policy) error {
	before := snapshotOf(s.Objects, policy)
	outcomes, err := s.outcomes(before)
	for question, after := range outcomes {
		for _, node := range after.Nodes() {
			pods := slices.DeleteFunc(after.PodsOn(node.Name), podstate.Finished)
			for _, pod := range pods {
				old := before.Pod(pod.Namespace, pod.Name)
				wasThere := old != nil && old.UID == pod.UID && old.Spec.NodeName != ""
				if fault := overcommitment(node, pod, pods); fault != "" && !wasThere {
					return fmt.Errorf("%s put %s on %s, which lacks %s", question, pod.Name, node.Name, fault)
				}
			}
		}
		if volumes := boundVolumes(after); len(slices.Compact(slices.Clone(volumes))) != len(volumes) {
			return fmt.Errorf("%s bound a volume to two claims: %v", question, volumes)
		}
	}
	return err
}

// overcommitment returns what the pod asks for and the node lacks, or "".
func overcommitment(node *v1.Node, pod *v1.Pod, all []*v1.Pod) string {
	for _, name := range append(usage.Requested(pod), v1.ResourcePods) {
		var total int64
		for _, other := range all {
			total += usage.Of(other, name).Requested
		}
		if usage.Of(pod, name).Requested > 0 && usage.Offered(node) != nil && total > usage.Allocatable(node, name) {
			return string(name)
		}
	}
	for port := range usage.HostPorts(pod) {
		for _, other := range all {
			if other != pod && slices.ContainsFunc(slices.Collect(usage.HostPorts(other)), port.Conflicts) {
				return fmt.Sprint("the port ", port)
			}
		}
	}
	return ""
}

func boundVolumes(snapshot *cluster.Snapshot) (names []string) {
	for _, claim := range snapshot.Objects().PersistentVolumeClaims {
		if claim.Status.Phase == v1.ClaimBound {
			names = append(names, claim.Spec.VolumeName)
		}
	}
	slices.Sort(names)
	return names
}

// GrowthIsNeeded checks that Grow, with the scenario's nodes as templates, adds no
// node that stays without one of the pods, and none if Place needs none.
func GrowthIsNeeded(s Scenario, policy cluster.Policy) error {
	ctx, snapshot, pods := context.Background(), snapshotOf(s.Objects, policy), s.queue()
	grown, err := snapshot.Grow(ctx, pods, cluster.GrowOptions{Options: s.Options, Templates: s.Objects.Nodes})
	if err != nil {
		return err
	}
	for _, node := range grown.Snapshot.Nodes() {
		used := slices.ContainsFunc(pods, func(pod *v1.Pod) bool {
			ended := grown.Snapshot.Pod(pod.Namespace, pod.Name)
			return ended != nil && ended.Spec.NodeName == node.Name
		})
		if !used && snapshot.Node(node.Name) == nil {
			return fmt.Errorf("the node %s was added, and no pod went there", node.Name)
		}
	}
	placed, err := snapshot.Place(ctx, pods, s.Options)
	if err != nil {
		return err
	}
	atOnce := !slices.ContainsFunc(placed.Pods, func(p cluster.Placement) bool { return p.Node == "" || p.Retries > 0 })
	if atOnce && len(grown.Added) > 0 {
		return fmt.Errorf("the nodes %v were added, though every pod fits without them", grown.Added)
	}
	return nil
}

// WhatIfsKeepTheSnapshot checks that no what-if question changes the objects, or
// what the snapshot that was asked decides.
func WhatIfsKeepTheSnapshot(s Scenario, policy cluster.Policy) error {
	want, err := s.firstAnswer(policy)
	if err != nil {
		return err
	}
	snapshot := snapshotOf(s.Objects, policy)
	changed := law.KeepsInput(s.withPod(), func() { _, err = s.outcomes(snapshot) })
	return errors.Join(err, changed, s.sameAnswer("the what-if questions changed the snapshot's answer", want, snapshot))
}
