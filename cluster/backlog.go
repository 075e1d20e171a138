package cluster

import (
	"context"
	"fmt"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/simulation"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// A Backlog is the pods that need a node after a change, ready for [Snapshot.Place].
// [Snapshot.Simulate] makes the change and places them in one call.
type Backlog struct {
	// Pods are those that wait already, and those that their controllers would create. For a rollout
	// these are only its first pods. Place simulates the rest.
	Pods []*v1.Pod
	// Snapshot lacks the new pods. It has the controllers' other changes, such as a StatefulSet's new
	// claims or the deletion of surplus pods.
	Snapshot *Snapshot
	// NotChecked names what was not judged, such as a manifest of an unknown kind.
	NotChecked []string
}

// BacklogOf returns the pods that a Deployment, ReplicaSet, ReplicationController,
// StatefulSet, DaemonSet or Job lacks, and those of its pods that have no node. An error
// wraps [ErrMissingObject] or [ErrInvalidWorkload].
func (s *Snapshot) BacklogOf(w Workload) (*Backlog, error) {
	return s.backlog(Check(w))
}

// Scale is [Snapshot.BacklogOf] after the change [Scale].
func (s *Snapshot) Scale(w Workload, replicas int32) (*Backlog, error) {
	return s.backlog(Scale(w, replicas))
}

// Apply returns the pods that need a node after the change [Apply]: those among the
// manifests, and those of their workloads. If the API server would refuse a manifest,
// the error wraps [ErrInvalidWorkload].
func (s *Snapshot) Apply(manifests Objects) (*Backlog, error) { return s.backlog(Apply(manifests)) }

func (s *Snapshot) backlog(change Change) (*Backlog, error) {
	sim, err := s.start(context.Background(), simulation.Backlog, new(SimulateOptions), change)
	if err != nil {
		return nil, err
	}
	pods, after, unfinished, err := sim.RunBacklog()
	if err != nil {
		return nil, err
	}
	for _, f := range unfinished.Findings {
		if f.Effect == verdict.EffectNo {
			return nil, fmt.Errorf("%w: %s", ErrInvalidWorkload, f)
		}
	}
	return &Backlog{Pods: pods, Snapshot: &Snapshot{objects: after, unfinished: unfinished}, NotChecked: verdict.Unjudged(unfinished.Findings)}, nil
}
