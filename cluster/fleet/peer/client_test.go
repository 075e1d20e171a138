package peer

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
)

// A reader serves Karpenter's reads from a snapshot, as copies, like an informer's cache.
// It also indexes pods by their app, which an informer would not, so Karpenter is not slowed by it.
type reader struct {
	client.Client // Karpenter writes nothing while it plans.
	snap          *cluster.Snapshot
	objects       cluster.Objects
	pool          *karpv1.NodePool
	podsOfApp     map[string][]*v1.Pod
}

func newReader(snap *cluster.Snapshot, pool *karpv1.NodePool) *reader {
	r := &reader{snap: snap, objects: snap.Objects(), pool: pool, podsOfApp: map[string][]*v1.Pod{}}
	for _, pod := range r.objects.Pods {
		r.podsOfApp[pod.Labels["app"]] = append(r.podsOfApp[pod.Labels["app"]], pod)
	}
	return r
}

func (r *reader) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	if node, ok := into.(*v1.Node); ok && r.snap.Node(key.Name) != nil {
		r.snap.Node(key.Name).DeepCopyInto(node)
		return nil
	}
	return apierrors.NewNotFound(v1.Resource(fmt.Sprintf("%T", into)), key.Name)
}

func (r *reader) List(_ context.Context, into client.ObjectList, options ...client.ListOption) error {
	switch list := into.(type) {
	case *v1.PodList:
		list.Items = copies(r.pods(new(client.ListOptions).ApplyOptions(options)))
	case *appsv1.DaemonSetList:
		list.Items = copies(r.objects.DaemonSets)
	case *policyv1.PodDisruptionBudgetList:
		list.Items = copies(r.objects.Budgets)
	case *karpv1.NodePoolList:
		list.Items = copies([]*karpv1.NodePool{r.pool})
	default:
		return fmt.Errorf("a %T is not served", into)
	}
	return nil
}

func (r *reader) pods(o *client.ListOptions) []*v1.Pod {
	pods, selector := r.objects.Pods, labels.Everything()
	if o.LabelSelector != nil {
		selector = o.LabelSelector
	}
	if app, ok := selector.RequiresExactMatch("app"); ok {
		pods = r.podsOfApp[app]
	}
	if o.FieldSelector != nil { // Karpenter selects pods by no other field.
		node, _ := o.FieldSelector.RequiresExactMatch("spec.nodeName")
		pods = r.snap.PodsOn(node)
	}
	return slices.DeleteFunc(slices.Clone(pods), func(pod *v1.Pod) bool {
		return o.Namespace != "" && pod.Namespace != o.Namespace || !selector.Matches(labels.Set(pod.Labels))
	})
}

func copies[T any, P interface {
	*T
	DeepCopyInto(*T)
}](objects []P) []T {
	items := make([]T, len(objects))
	for i, o := range objects {
		o.DeepCopyInto(&items[i])
	}
	return items
}
