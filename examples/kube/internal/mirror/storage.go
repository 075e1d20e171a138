package mirror

import (
	"cmp"
	"context"
	"errors"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/klog/v2"

	"github.com/schedpolicy/schedpolicy/localstorage"
	"github.com/schedpolicy/schedpolicy/priorities"
)

// LocalStorage mirrors claims, volumes, capacities and, if it is installed,
// Carina.
type LocalStorage = Mirror[*localstorage.Snapshot, localstorage.Objects]

// NewLocalStorage returns a mirror for package localstorage. Carina's ConfigMap
// is in the given namespace, or if that is empty in kube-system.
func NewLocalStorage(ctx context.Context, c Cluster, carinaNamespace string) (*LocalStorage, error) {
	type objects = localstorage.Objects
	carina := func(version, resource string) Resource {
		return Resource{GroupVersionResource: schema.GroupVersionResource{Group: "carina.storage.io", Version: version, Resource: resource}, Optional: true}
	}
	configMap := Resource{
		GroupVersionResource: v1.SchemeGroupVersion.WithResource("configmaps"),
		Namespace:            cmp.Or(carinaNamespace, metav1.NamespaceSystem), Name: localstorage.ConfigMapName,
	}
	configOf := carinaConfigs(ctx)
	m, core, storage := New(new(localstorage.Snapshot)), c.Informers.Core().V1(), c.Informers.Storage().V1()
	return m, errors.Join(
		Follow(m, core.PersistentVolumeClaims().Informer(), func(o []*v1.PersistentVolumeClaim) objects { return objects{PersistentVolumeClaims: o} }),
		Follow(m, core.PersistentVolumes().Informer(), func(o []*v1.PersistentVolume) objects { return objects{PersistentVolumes: o} }),
		Follow(m, storage.StorageClasses().Informer(), func(o []*storagev1.StorageClass) objects { return objects{StorageClasses: o} }),
		Follow(m, storage.CSIDrivers().Informer(), func(o []*storagev1.CSIDriver) objects { return objects{CSIDrivers: o} }),
		Follow(m, storage.CSIStorageCapacities().Informer(), func(o []*storagev1.CSIStorageCapacity) objects { return objects{CSIStorageCapacities: o} }),
		FollowResource(ctx, m, c, carina("v1beta1", "nodestorageresources"), func(o []*localstorage.NodeStorageResource) objects { return objects{NodeStorageResources: o} }),
		FollowResource(ctx, m, c, carina("v1", "logicvolumes"), func(o []*localstorage.LogicVolume) objects { return objects{LogicVolumes: o} }),
		FollowResource(ctx, m, c, configMap, func(o []*v1.ConfigMap) objects { return objects{Config: configOf(o[0])} }),
	)
}

// carinaConfigs reads versions of the ConfigMap. A broken one stands for the last
// good one, never for nil, so that its deletion still resets the snapshot's.
func carinaConfigs(ctx context.Context) func(*v1.ConfigMap) *localstorage.Config {
	lastGood := new(localstorage.Config)
	return func(configMap *v1.ConfigMap) *localstorage.Config {
		config, err := localstorage.ParseConfig([]byte(configMap.Data[localstorage.ConfigMapKey]))
		if err != nil {
			klog.FromContext(ctx).Error(err, "Keeping Carina's previous configuration", "configMap", klog.KObj(configMap))
		} else {
			lastGood = config
		}
		return lastGood
	}
}

// OpenLocal mirrors claims, volumes, volume snapshots and open-local's reports.
type OpenLocal = Mirror[*priorities.Snapshot, priorities.Objects]

// NewOpenLocal returns a mirror for package priorities. It fails if open-local
// is not installed.
func NewOpenLocal(ctx context.Context, c Cluster) (*OpenLocal, error) {
	type objects = priorities.Objects
	snapshots := func(resource string) Resource {
		return Resource{GroupVersionResource: schema.GroupVersionResource{Group: "snapshot.storage.k8s.io", Version: "v1", Resource: resource}, Optional: true}
	}
	reports := Resource{GroupVersionResource: schema.GroupVersionResource{Group: "csi.aliyun.com", Version: "v1alpha1", Resource: "nodelocalstorages"}}
	m, core := New(new(priorities.Snapshot)), c.Informers.Core().V1()
	if err := FollowResource(ctx, m, c, reports, func(o []*priorities.NodeLocalStorage) objects { return objects{NodeLocalStorages: o} }); err != nil {
		return nil, err
	}
	return m, errors.Join(
		Follow(m, core.PersistentVolumeClaims().Informer(), func(o []*v1.PersistentVolumeClaim) objects { return objects{PersistentVolumeClaims: o} }),
		Follow(m, core.PersistentVolumes().Informer(), func(o []*v1.PersistentVolume) objects { return objects{PersistentVolumes: o} }),
		Follow(m, c.Informers.Storage().V1().StorageClasses().Informer(), func(o []*storagev1.StorageClass) objects { return objects{StorageClasses: o} }),
		FollowResource(ctx, m, c, snapshots("volumesnapshots"), func(o []*priorities.VolumeSnapshot) objects { return objects{VolumeSnapshots: o} }),
		FollowResource(ctx, m, c, snapshots("volumesnapshotclasses"), func(o []*priorities.VolumeSnapshotClass) objects { return objects{VolumeSnapshotClasses: o} }),
	)
}
