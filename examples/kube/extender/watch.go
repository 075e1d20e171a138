package extender

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/schedpolicy/schedpolicy/examples/kube/internal/mirror"
)

// ErrNotReady means that a policy's cache does not hold the whole cluster yet.
var ErrNotReady = errors.New("caches have not synced")

// Policies are the chosen policies, with a current snapshot of the cluster.
type Policies struct {
	options Options
	// cluster holds what the policies that judge nodes read, and no other kind.
	cluster *clusterMirror
	// scripts is nil without [Arbiter], and budgets without [PDB].
	scripts *scripts
	budgets *budgetMirror
	// podByUID is nil if no chosen policy reads pods.
	podByUID func(uid string) *v1.Pod
	metrics  *metrics
}

func newPolicies(options Options) *Policies {
	return &Policies{options: options, cluster: newClusterMirror(options), metrics: newMetrics(options.among(allPolicies...))}
}

// Watch follows the cluster until ctx ends, and reads only the resources that
// the chosen policies need. It fails if a custom resource that one cannot do
// without is not installed. It does not wait for the caches: see
// [Policies.Ready].
//
// It logs once when a cache loses the API server, and once when the cache is back.
func Watch(ctx context.Context, config *rest.Config, options Options) (*Policies, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	options.Policies = maps.Clone(options.Policies)
	policies := newPolicies(options)
	config = rest.CopyConfig(config)
	config.Wrap(newCacheHealth(klog.FromContext(ctx), policies.metrics).observe)
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	factory := informers.NewSharedInformerFactoryWithOptions(client, 0, informers.WithTransform(slim))
	w := watcher{mirror.Cluster{Informers: factory, Config: config}, policies}
	for _, source := range sources {
		if readers := options.among(source.readers...); len(readers) > 0 {
			if err := source.follow(w, ctx); err != nil {
				return nil, fmt.Errorf("policy %s: %w", readers[0], err)
			}
		}
	}
	factory.Start(ctx.Done())
	return policies, nil
}

// Ready returns nil once every cache has synced. Until then its error, which the
// verbs return too, wraps [ErrNotReady] and names the policies.
func (p *Policies) Ready() error {
	waiting := slices.DeleteFunc(p.options.among(allPolicies...), p.synced)
	if len(waiting) > 0 {
		return fmt.Errorf("%w: %v", ErrNotReady, waiting)
	}
	return nil
}

func (p *Policies) synced(name Policy) bool {
	switch name {
	case PDB:
		return p.budgets.Synced()
	case Arbiter:
		return p.cluster.Synced() && p.scripts.mirror.Synced()
	default:
		return p.cluster.Synced()
	}
}
