// Package openlocal is the scheduler plugin for open-local. Enable it under
// multiPoint, beside VolumeBinding, and in one profile only: each holds its own
// reservations. Also list it under preBind, which puts it ahead of VolumeBinding:
// it tells open-local's driver there which pool each volume is to take.
//
// Reservations and retries work as in the plugin local-storage: see
// [github.com/schedpolicy/schedpolicy/examples/kube/plugin/localstorage].
package openlocal

import (
	"context"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedpolicy/schedpolicy/examples/kube/internal/adapter"
	"github.com/schedpolicy/schedpolicy/examples/kube/internal/mirror"
	"github.com/schedpolicy/schedpolicy/examples/kube/internal/storageplugin"
	"github.com/schedpolicy/schedpolicy/priorities"
)

// Name is the plugin's name in a scheduler's configuration.
const Name = "open-local"

// Args are the plugin's settings.
type Args struct {
	metav1.TypeMeta    `json:",inline"`
	priorities.Options `json:",inline"`
}

// New is the plugin's factory. It fails if open-local is not installed.
func New(ctx context.Context, rawArgs runtime.Object, h fwk.Handle) (fwk.Plugin, error) {
	var args Args
	if err := adapter.DecodeArgs(rawArgs, &args); err != nil {
		return nil, err
	}
	if err := args.Validate(); err != nil {
		return nil, err
	}
	m, err := mirror.NewOpenLocal(ctx, adapter.Cluster(h))
	if err != nil {
		return nil, err
	}
	return storageplugin.New(ctx, storageplugin.Policy[*priorities.Snapshot, priorities.Objects]{
		Name: Name,
		View: &adapter.View[*priorities.Snapshot, priorities.Objects]{
			Handle: h, Mirror: m, WithNode: (*priorities.Snapshot).WithNode,
			Nodes: func(nodes []*v1.Node) priorities.Objects { return priorities.Objects{Nodes: nodes} },
		},
		Evaluate: func(s *priorities.Snapshot, pod *v1.Pod) (storageplugin.Evaluation, error) {
			return s.Evaluate(pod, args.Options)
		},
		Reservations:   func(r []*priorities.Reservation) priorities.Objects { return priorities.Objects{Reservations: r} },
		Pods:           func(pods []*v1.Pod) priorities.Objects { return priorities.Objects{Pods: pods} },
		ScoresEveryPod: len(args.AntiAffinityWeights) > 0,
		Annotations:    allocationAnnotation,
	})
}
