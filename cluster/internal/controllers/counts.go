package controllers

import (
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
)

// Counts are how many pods a workload has gained. They are negative for a loss.
type Counts struct{ Active, Ready int32 }

// Recounted returns the workload with its status moved by this many pods, or nil if its
// status counts none. The status is not counted afresh, since a partial dump lacks pods
// that only the status shows.
func Recounted(workload state.Object, by Counts) state.Object {
	move := func(active *int32, ready ...*int32) {
		*active = max(0, *active+by.Active)
		for _, n := range ready {
			*n = max(0, *n+by.Ready)
		}
	}
	switch o := workload.(type) {
	case *appsv1.Deployment:
		o = new(*o)
		move(&o.Status.Replicas, &o.Status.ReadyReplicas, &o.Status.AvailableReplicas)
		return o
	case *appsv1.ReplicaSet:
		o = new(*o)
		move(&o.Status.Replicas, &o.Status.ReadyReplicas, &o.Status.AvailableReplicas)
		return o
	case *v1.ReplicationController:
		o = new(*o)
		move(&o.Status.Replicas, &o.Status.ReadyReplicas, &o.Status.AvailableReplicas)
		return o
	case *appsv1.StatefulSet:
		o = new(*o)
		move(&o.Status.Replicas, &o.Status.ReadyReplicas, &o.Status.AvailableReplicas)
		return o
	case *appsv1.DaemonSet:
		o = new(*o)
		move(&o.Status.CurrentNumberScheduled, &o.Status.NumberReady, &o.Status.NumberAvailable)
		return o
	default:
		return nil
	}
}
