// Package localstorage is the scheduler plugin for Carina, and for any CSI
// driver that publishes CSIStorageCapacity. Enable it under multiPoint, beside
// VolumeBinding, and in one profile only.
//
// A reservation lasts until the claims are bound to volumes that name their pools, and
// a pod with inline volumes is on its node. Unreserve or the pod's deletion ends it
// sooner. If a pod is deleted while it is being bound, its claims stay reserved until
// Unreserve, because their volumes may still be made.
//
// A refused pod is retried if a node comes or changes its labels, if its own claim
// changes, or if a pod with an inline volume goes. The plugin also retries it once a
// node that refused it would accept it: after a report, a released reservation, a
// change of class or configuration, or the end of a grace period.
package localstorage

import (
	"context"
	"errors"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedpolicy/schedpolicy/examples/kube/internal/adapter"
	"github.com/schedpolicy/schedpolicy/examples/kube/internal/mirror"
	"github.com/schedpolicy/schedpolicy/examples/kube/internal/storageplugin"
	policy "github.com/schedpolicy/schedpolicy/localstorage"
)

// Name is the plugin's name in a scheduler's configuration.
const Name = "local-storage"

// Args are the plugin's settings.
type Args struct {
	metav1.TypeMeta `json:",inline"`
	// GracePeriod is how long a driver may take to report a new volume. The
	// default is 2m.
	GracePeriod metav1.Duration `json:"gracePeriod"`
	// CarinaNamespace holds Carina's ConfigMap. The default is kube-system.
	CarinaNamespace string `json:"carinaNamespace"`
	// CarinaConfigMap is its name. The default is carina-csi-config, and Carina's
	// chart makes it RELEASE-csi-config.
	CarinaConfigMap string `json:"carinaConfigMap"`
	// Strategy is binpack or spreadout. The default is that of Carina's ConfigMap,
	// or without one binpack.
	Strategy policy.Strategy `json:"strategy"`
}

// New is the plugin's factory.
func New(ctx context.Context, rawArgs runtime.Object, h fwk.Handle) (fwk.Plugin, error) {
	var args Args
	if err := adapter.DecodeArgs(rawArgs, &args); err != nil {
		return nil, err
	}
	options := func() policy.Options {
		return policy.Options{Now: time.Now(), GracePeriod: args.GracePeriod.Duration, Strategy: args.Strategy}
	}
	carina := mirror.Carina{Namespace: args.CarinaNamespace, ConfigMap: args.CarinaConfigMap}
	if err := errors.Join(options().Validate(), carina.Validate()); err != nil {
		return nil, err
	}
	m, err := mirror.NewLocalStorage(ctx, adapter.Cluster(h), carina)
	if err != nil {
		return nil, err
	}
	nodes := func(nodes []*v1.Node) policy.Objects { return policy.Objects{Nodes: nodes} }
	return storageplugin.New(ctx, storageplugin.Policy[*policy.Snapshot, policy.Objects]{
		Name: Name,
		View: &adapter.View[*policy.Snapshot, policy.Objects]{
			Handle: h, Mirror: m, Nodes: nodes,
			WithNode: func(s *policy.Snapshot, node *v1.Node, _ []*v1.Pod) *policy.Snapshot {
				return s.With(nodes([]*v1.Node{node}))
			},
		},
		Evaluate: func(s *policy.Snapshot, pod *v1.Pod) (storageplugin.Evaluation, error) {
			return s.Evaluate(pod, options())
		},
		Reservations: func(r []*policy.Reservation) policy.Objects { return policy.Objects{Reservations: r} },
	})
}
