package mirror

import (
	"context"
	"errors"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/schedpolicy/schedpolicy/localstorage"
	"github.com/schedpolicy/schedpolicy/priorities"
)

// The Follow functions of this file serve both a policy's own snapshot and that of
// package cluster. convert makes their objects those of the mirror.

// Volumes are the kinds that both storage policies read.
type Volumes struct {
	Claims  []*v1.PersistentVolumeClaim
	Volumes []*v1.PersistentVolume
	Classes []*storagev1.StorageClass
}

// FollowVolumes applies claims, volumes and classes to the mirror.
func FollowVolumes[S Snapshot[S, Objects], Objects any](m *Mirror[S, Objects], c Cluster, convert func(Volumes) Objects) error {
	core := c.Informers.Core().V1()
	return errors.Join(
		Follow(m, core.PersistentVolumeClaims().Informer(), func(o []*v1.PersistentVolumeClaim) Objects { return convert(Volumes{Claims: o}) }),
		Follow(m, core.PersistentVolumes().Informer(), func(o []*v1.PersistentVolume) Objects { return convert(Volumes{Volumes: o}) }),
		Follow(m, c.Informers.Storage().V1().StorageClasses().Informer(), func(o []*storagev1.StorageClass) Objects { return convert(Volumes{Classes: o}) }),
	)
}

// LocalStorage mirrors claims, volumes, capacities and, if it is installed,
// Carina.
type LocalStorage = Mirror[*localstorage.Snapshot, localstorage.Objects]

// NewLocalStorage returns a mirror for package localstorage.
func NewLocalStorage(ctx context.Context, c Cluster, carina Carina) (*LocalStorage, error) {
	m := New(new(localstorage.Snapshot))
	return m, errors.Join(
		FollowLocalStorage(ctx, m, c, carina, unchanged),
		FollowVolumes(m, c, func(o Volumes) localstorage.Objects {
			return localstorage.Objects{PersistentVolumeClaims: o.Claims, PersistentVolumes: o.Volumes, StorageClasses: o.Classes}
		}),
	)
}

// FollowLocalStorage applies what package localstorage reads beyond [Volumes].
func FollowLocalStorage[S Snapshot[S, Objects], Objects any](
	ctx context.Context, m *Mirror[S, Objects], c Cluster, carina Carina, convert func(localstorage.Objects) Objects,
) error {
	type objects = localstorage.Objects
	storage := c.Informers.Storage().V1()
	reports, volumes := optional("carina.storage.io", "v1beta1", "nodestorageresources"), optional("carina.storage.io", "v1", "logicvolumes")
	return errors.Join(
		Follow(m, storage.CSIDrivers().Informer(), func(o []*storagev1.CSIDriver) Objects { return convert(objects{CSIDrivers: o}) }),
		Follow(m, storage.CSIStorageCapacities().Informer(), func(o []*storagev1.CSIStorageCapacity) Objects { return convert(objects{CSIStorageCapacities: o}) }),
		FollowResource(ctx, m, c, reports, func(o []*localstorage.NodeStorageResource) Objects { return convert(objects{NodeStorageResources: o}) }),
		FollowResource(ctx, m, c, volumes, func(o []*localstorage.LogicVolume) Objects { return convert(objects{LogicVolumes: o}) }),
		followCarinaConfig(ctx, m, c, carina, func(config *localstorage.Config) Objects { return convert(objects{Config: config}) }),
	)
}

// OpenLocal mirrors claims, volumes, volume snapshots and open-local's reports.
type OpenLocal = Mirror[*priorities.Snapshot, priorities.Objects]

// NewOpenLocal returns a mirror for package priorities. It fails if open-local
// is not installed.
func NewOpenLocal(ctx context.Context, c Cluster) (*OpenLocal, error) {
	m := New(new(priorities.Snapshot))
	if err := FollowOpenLocal(ctx, m, c, unchanged); err != nil {
		return nil, err
	}
	return m, FollowVolumes(m, c, func(o Volumes) priorities.Objects {
		return priorities.Objects{PersistentVolumeClaims: o.Claims, PersistentVolumes: o.Volumes, StorageClasses: o.Classes}
	})
}

// FollowOpenLocal applies what package priorities reads beyond [Volumes]. It fails
// if open-local is not installed.
func FollowOpenLocal[S Snapshot[S, Objects], Objects any](ctx context.Context, m *Mirror[S, Objects], c Cluster, convert func(priorities.Objects) Objects) error {
	type objects = priorities.Objects
	reports := Resource{GroupVersionResource: schema.GroupVersionResource{Group: "csi.aliyun.com", Version: "v1alpha1", Resource: "nodelocalstorages"}}
	if err := FollowResource(ctx, m, c, reports, func(o []*priorities.NodeLocalStorage) Objects { return convert(objects{NodeLocalStorages: o}) }); err != nil {
		return err
	}
	snapshots, classes := optional("snapshot.storage.k8s.io", "v1", "volumesnapshots"), optional("snapshot.storage.k8s.io", "v1", "volumesnapshotclasses")
	return errors.Join(
		FollowResource(ctx, m, c, snapshots, func(o []*priorities.VolumeSnapshot) Objects { return convert(objects{VolumeSnapshots: o}) }),
		FollowResource(ctx, m, c, classes, func(o []*priorities.VolumeSnapshotClass) Objects { return convert(objects{VolumeSnapshotClasses: o}) }),
	)
}

func optional(group, version, resource string) Resource {
	return Resource{GroupVersionResource: schema.GroupVersionResource{Group: group, Version: version, Resource: resource}, Optional: true}
}

func unchanged[Objects any](objects Objects) Objects { return objects }
