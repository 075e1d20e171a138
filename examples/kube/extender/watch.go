package extender

import (
	"context"
	"errors"
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/schedpolicy/schedpolicy/arbiter"
	"github.com/schedpolicy/schedpolicy/examples/kube/internal/guard"
	"github.com/schedpolicy/schedpolicy/examples/kube/internal/mirror"
	"github.com/schedpolicy/schedpolicy/examples/kube/internal/mirror/arbitermirror"
	"github.com/schedpolicy/schedpolicy/localstorage"
	"github.com/schedpolicy/schedpolicy/pdb"
	"github.com/schedpolicy/schedpolicy/priorities"
	"github.com/schedpolicy/schedpolicy/topologyspread"
)

// ErrNotReady means that a policy's cache does not hold the whole cluster yet.
var ErrNotReady = errors.New("caches have not synced")

// Policies are the chosen policies, each with a current snapshot of the cluster.
type Policies struct {
	chosen []policy
	// budgets is nil without [PDB].
	budgets *budgetMirror
	// podByUID is nil if no chosen policy reads pods.
	podByUID func(uid string) *v1.Pod
	metrics  *metrics
}

// Watch follows the cluster until ctx ends, and reads only the resources that
// the chosen policies need. It fails if a custom resource that one cannot do
// without is not installed. It does not wait for the caches: see
// [Policies.Ready].
func Watch(ctx context.Context, config *rest.Config, options Options) (*Policies, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	factory := informers.NewSharedInformerFactoryWithOptions(client, 0, informers.WithTransform(slim))
	w := &watcher{Cluster: mirror.Cluster{Informers: factory, Config: config}, options: options, policies: &Policies{metrics: newMetrics()}}
	for _, name := range allPolicies {
		if weight, chosen := options.Policies[name]; chosen {
			p, err := w.follow(ctx, name)
			if err != nil {
				return nil, fmt.Errorf("policy %s: %w", name, err)
			}
			p.name, p.weight = name, weight
			w.policies.chosen = append(w.policies.chosen, p)
		}
	}
	factory.Start(ctx.Done())
	return w.policies, nil
}

// Ready returns nil once every cache has synced. Until then its error, which the
// verbs return too, wraps [ErrNotReady] and names the policies.
func (p *Policies) Ready() error {
	var waiting []Policy
	for _, policy := range p.chosen {
		if !policy.synced() {
			waiting = append(waiting, policy.name)
		}
	}
	if len(waiting) > 0 {
		return fmt.Errorf("%w: %v", ErrNotReady, waiting)
	}
	return nil
}

// A watcher adds nodes and pods to the mirrors that the plugins also use.
type watcher struct {
	mirror.Cluster
	options  Options
	policies *Policies
	spread   *mirror.Spread
}

func (w *watcher) follow(ctx context.Context, name Policy) (policy, error) {
	switch name {
	case TopologySpread:
		m, err := w.followSpread()
		return topologySpreadPolicy(m, w.options.TopologySpread), err
	case SelectorSpread:
		m, err := w.followSpread()
		return selectorSpreadPolicy(m), err
	case LocalStorage:
		return w.followLocalStorage(ctx)
	case Priorities:
		return w.followOpenLocal(ctx)
	case Arbiter:
		return w.followArbiter(ctx)
	default:
		return w.followBudgets()
	}
}

// followSpread gives both spreading policies the same mirror.
func (w *watcher) followSpread() (m *mirror.Spread, err error) {
	if w.spread != nil {
		return w.spread, nil
	}
	type objects = topologyspread.Objects
	w.spread, err = mirror.NewSpread(w.Cluster)
	return w.spread, errors.Join(err,
		mirror.Follow(w.spread, w.nodes(), func(o []*v1.Node) objects { return objects{Nodes: o} }),
		mirror.Follow(w.spread, w.pods(), func(o []*v1.Pod) objects { return objects{Pods: o} }),
	)
}

func (w *watcher) followLocalStorage(ctx context.Context) (policy, error) {
	type objects = localstorage.Objects
	m, err := mirror.NewLocalStorage(ctx, w.Cluster, w.options.CarinaNamespace)
	if err != nil {
		return policy{}, err
	}
	return localStoragePolicy(m, w.options.LocalStorage), mirror.Follow(m, w.nodes(), func(o []*v1.Node) objects { return objects{Nodes: o} })
}

func (w *watcher) followOpenLocal(ctx context.Context) (policy, error) {
	type objects = priorities.Objects
	m, err := mirror.NewOpenLocal(ctx, w.Cluster)
	if err != nil {
		return policy{}, err
	}
	return prioritiesPolicy(m, w.options.Priorities), errors.Join(
		mirror.Follow(m, w.nodes(), func(o []*v1.Node) objects { return objects{Nodes: o} }),
		mirror.Follow(m, w.pods(), func(o []*v1.Pod) objects { return objects{Pods: o} }),
	)
}

func (w *watcher) followArbiter(ctx context.Context) (policy, error) {
	type objects = arbiter.Objects
	options, err := guard.Scripts(w.options.Arbiter)
	if err != nil {
		return policy{}, err
	}
	m, err := arbitermirror.New(ctx, w.Cluster)
	if err != nil {
		return policy{}, err
	}
	return arbiterPolicy(m, options), errors.Join(
		mirror.Follow(m, w.nodes(), func(o []*v1.Node) objects { return objects{Nodes: o} }),
		mirror.Follow(m, w.pods(), func(o []*v1.Pod) objects { return objects{Pods: o} }),
	)
}

func (w *watcher) followBudgets() (policy, error) {
	type objects = pdb.Objects
	m := mirror.New(budgets{snapshot: new(pdb.Snapshot)})
	w.policies.budgets = m
	return budgetPolicy(m), errors.Join(
		mirror.Follow(m, w.Informers.Policy().V1().PodDisruptionBudgets().Informer(), func(o []*policyv1.PodDisruptionBudget) objects { return objects{Budgets: o} }),
		mirror.Follow(m, w.pods(), func(o []*v1.Pod) objects { return objects{Pods: o} }),
	)
}

func (w *watcher) nodes() cache.SharedIndexInformer {
	return w.Informers.Core().V1().Nodes().Informer()
}

// pods leaves out the finished ones, which no policy counts, and indexes the rest
// by UID, which is all that a request may say of a victim.
func (w *watcher) pods() cache.SharedIndexInformer {
	const byUID = "uid"
	informer := w.Informers.InformerFor(new(v1.Pod), func(client kubernetes.Interface, resync time.Duration) cache.SharedIndexInformer {
		indexers := cache.Indexers{byUID: func(pod any) ([]string, error) { return []string{string(pod.(*v1.Pod).UID)}, nil }}
		return coreinformers.NewFilteredPodInformer(client, metav1.NamespaceAll, resync, indexers, func(list *metav1.ListOptions) {
			list.FieldSelector = "status.phase!=Succeeded,status.phase!=Failed"
		})
	})
	w.policies.podByUID = func(uid string) *v1.Pod {
		found, err := informer.GetIndexer().ByIndex(byUID, uid)
		if err != nil || len(found) == 0 {
			return nil
		}
		return found[0].(*v1.Pod)
	}
	return informer
}

// slim saves memory on the two largest kinds. Others keep their managed fields,
// which tell how old a CSIStorageCapacity's figure is.
func slim(object any) (any, error) {
	switch o := object.(type) {
	case *v1.Pod:
		o.ManagedFields = nil
	case *v1.Node:
		o.ManagedFields = nil
	}
	return object, nil
}
