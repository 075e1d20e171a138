package cluster

import (
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/schedpolicy/schedpolicy/internal/storage/claims"
	"github.com/schedpolicy/schedpolicy/localstorage"
	"github.com/schedpolicy/schedpolicy/priorities"
)

// storageGaps names what the snapshot lacks to judge the space for the pod's new volumes.
func (q *question) storageGaps() (gaps []string) {
	s := q.snapshot
	for i := range q.pod.Spec.Volumes {
		volume := &q.pod.Spec.Volumes[i]
		if volume.CSI != nil && isOpenLocal(volume.CSI.Driver) {
			gaps = append(gaps, s.openLocalGaps(nil)...)
		}
		name, _ := claims.NameOf(q.pod, volume)
		claim := get[*v1.PersistentVolumeClaim](s, q.pod.Namespace, name)
		if claim == nil || claim.Status.Phase == v1.ClaimBound {
			continue
		}
		switch class := get[*storagev1.StorageClass](s, "", claims.ClassName(claim)); {
		case class == nil:
		case class.Provisioner == carinaDriver:
			gaps = append(gaps, s.carinaGaps()...)
		case isOpenLocal(class.Provisioner):
			gaps = append(gaps, s.openLocalGaps(claim)...)
		default:
			gaps = append(gaps, s.capacityGaps(class)...)
		}
	}
	return gaps
}

func isOpenLocal(driver string) bool {
	return driver == "local.csi.aliyun.com" || driver == "yodaplugin.csi.alibabacloud.com"
}

func (s *Snapshot) carinaGaps() []string {
	isRaw := func(d localstorage.DiskSelector) bool {
		return strings.EqualFold(string(d.Policy), string(localstorage.PolicyRaw))
	}
	switch {
	case !has[*localstorage.NodeStorageResource](s):
		return []string{"Carina's free space: the input has no NodeStorageResources"}
	case s.carinaConfig == nil:
		return []string{"Carina's strategy, raw groups and host paths: the input has no ConfigMap " + localstorage.ConfigMapName}
	case slices.ContainsFunc(s.carinaConfig.DiskSelectors, isRaw) && !has[*localstorage.LogicVolume](s) && s.hasBoundClaim():
		return []string{"which of Carina's raw disks are in use: the input has no LogicVolumes"}
	default:
		return nil
	}
}

// openLocalGaps takes a nil claim for an inline volume.
func (s *Snapshot) openLocalGaps(claim *v1.PersistentVolumeClaim) (gaps []string) {
	if !s.hasPrioritiesReports() {
		return []string{"open-local's free space: the input has no NodeLocalStorages"}
	}
	if !has[*v1.PersistentVolume](s) && s.hasBoundClaim() {
		gaps = append(gaps, "the space that open-local's volumes take: the input has no PersistentVolumes")
	}
	restored := claim != nil && claim.Spec.DataSource != nil && claim.Spec.DataSource.Kind == "VolumeSnapshot"
	if restored && (!has[*priorities.VolumeSnapshot](s) || !has[*priorities.VolumeSnapshotClass](s)) {
		gaps = append(gaps, "read-only snapshots: the input lacks VolumeSnapshots or VolumeSnapshotClasses")
	}
	return gaps
}

func (s *Snapshot) capacityGaps(class *storagev1.StorageClass) []string {
	driver := get[*storagev1.CSIDriver](s, "", class.Provisioner)
	if driver != nil && driver.Spec.StorageCapacity != nil && *driver.Spec.StorageCapacity && !has[*storagev1.CSIStorageCapacity](s) {
		return []string{fmt.Sprintf("the free space of driver %q: the input has no CSIStorageCapacities", driver.Name)}
	}
	if driver != nil {
		return nil
	}
	for capacity := range all[*storagev1.CSIStorageCapacity](s) {
		if capacity.StorageClassName == class.Name {
			return []string{fmt.Sprintf("the CSIStorageCapacity of class %q: the input has no CSIDriver to turn it on", class.Name)}
		}
	}
	return nil
}

func (s *Snapshot) hasBoundClaim() bool {
	for claim := range all[*v1.PersistentVolumeClaim](s) {
		if claim.Status.Phase == v1.ClaimBound {
			return true
		}
	}
	return false
}
