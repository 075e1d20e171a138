package extender

import (
	"context"
	"errors"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/schedpolicy/schedpolicy/arbiter"
	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/examples/kube/internal/guard"
	"github.com/schedpolicy/schedpolicy/examples/kube/internal/mirror"
	"github.com/schedpolicy/schedpolicy/examples/kube/internal/mirror/arbitermirror"
	"github.com/schedpolicy/schedpolicy/localstorage"
	"github.com/schedpolicy/schedpolicy/pdb"
	"github.com/schedpolicy/schedpolicy/priorities"
)

// sources say which policies read what. Each policy's role allows no more.
var sources = []struct {
	readers []Policy
	follow  func(watcher, context.Context) error
}{
	{[]Policy{TopologySpread, SelectorSpread, LocalStorage, Priorities, Arbiter}, watcher.followNodes},
	{[]Policy{TopologySpread, SelectorSpread, Priorities}, watcher.followPods},
	{[]Policy{TopologySpread, SelectorSpread}, watcher.followControllers},
	{[]Policy{LocalStorage, Priorities}, watcher.followVolumes},
	{[]Policy{LocalStorage}, watcher.followLocalStorage},
	{[]Policy{Priorities}, watcher.followOpenLocal},
	{[]Policy{Arbiter}, watcher.followScripts},
	{[]Policy{PDB}, watcher.followBudgets},
}

// A watcher connects informers to the policies' mirrors.
type watcher struct {
	mirror.Cluster
	policies *Policies
}

func (w watcher) followNodes(context.Context) error {
	return mirror.Follow(w.policies.cluster, w.nodes(), func(o []*v1.Node) cluster.Objects { return cluster.Objects{Nodes: o} })
}

func (w watcher) followPods(context.Context) error {
	return mirror.Follow(w.policies.cluster, w.pods(), func(o []*v1.Pod) cluster.Objects { return cluster.Objects{Pods: o} })
}

func (w watcher) followControllers(context.Context) error {
	type objects = cluster.Objects
	m, core, apps := w.policies.cluster, w.Informers.Core().V1(), w.Informers.Apps().V1()
	return errors.Join(
		mirror.Follow(m, core.Services().Informer(), func(o []*v1.Service) objects { return objects{Services: o} }),
		mirror.Follow(m, core.ReplicationControllers().Informer(), func(o []*v1.ReplicationController) objects { return objects{ReplicationControllers: o} }),
		mirror.Follow(m, apps.ReplicaSets().Informer(), func(o []*appsv1.ReplicaSet) objects { return objects{ReplicaSets: o} }),
		mirror.Follow(m, apps.StatefulSets().Informer(), func(o []*appsv1.StatefulSet) objects { return objects{StatefulSets: o} }),
	)
}

func (w watcher) followVolumes(context.Context) error {
	return mirror.FollowVolumes(w.policies.cluster, w.Cluster, func(o mirror.Volumes) cluster.Objects {
		return cluster.Objects{PersistentVolumeClaims: o.Claims, PersistentVolumes: o.Volumes, StorageClasses: o.Classes}
	})
}

func (w watcher) followLocalStorage(ctx context.Context) error {
	return mirror.FollowLocalStorage(ctx, w.policies.cluster, w.Cluster, w.policies.options.carina(), func(o localstorage.Objects) cluster.Objects {
		return cluster.Objects{
			CSIDrivers: o.CSIDrivers, CSIStorageCapacities: o.CSIStorageCapacities,
			NodeStorageResources: o.NodeStorageResources, LogicVolumes: o.LogicVolumes, CarinaConfig: o.Config,
		}
	})
}

func (w watcher) followOpenLocal(ctx context.Context) error {
	return mirror.FollowOpenLocal(ctx, w.policies.cluster, w.Cluster, func(o priorities.Objects) cluster.Objects {
		return cluster.Objects{NodeLocalStorages: o.NodeLocalStorages, VolumeSnapshots: o.VolumeSnapshots, VolumeSnapshotClasses: o.VolumeSnapshotClasses}
	})
}

func (w watcher) followScripts(ctx context.Context) error {
	type objects = arbiter.Objects
	options, err := guard.Scripts(w.policies.options.Arbiter)
	if err == nil {
		options, err = w.policies.options.sandbox().Equip(ctx, options)
	}
	if err != nil {
		return err
	}
	m, err := arbitermirror.New(ctx, w.Cluster)
	if err != nil {
		return err
	}
	w.policies.scripts = &scripts{m, options}
	return errors.Join(
		mirror.Follow(m, w.nodes(), func(o []*v1.Node) objects { return objects{Nodes: o} }),
		mirror.Follow(m, w.pods(), func(o []*v1.Pod) objects { return objects{Pods: o} }),
	)
}

func (w watcher) followBudgets(context.Context) error {
	type objects = pdb.Objects
	m := mirror.New(budgets{snapshot: new(pdb.Snapshot)})
	w.policies.budgets = m
	return errors.Join(
		mirror.Follow(m, w.Informers.Policy().V1().PodDisruptionBudgets().Informer(), func(o []*policyv1.PodDisruptionBudget) objects { return objects{Budgets: o} }),
		mirror.Follow(m, w.pods(), func(o []*v1.Pod) objects { return objects{Pods: o} }),
	)
}

func (w watcher) nodes() cache.SharedIndexInformer {
	return w.Informers.Core().V1().Nodes().Informer()
}

// pods leaves out the finished ones, which no policy counts, and indexes the rest
// by UID, which is all that a request may say of a victim.
func (w watcher) pods() cache.SharedIndexInformer {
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
