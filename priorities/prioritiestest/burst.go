package prioritiestest

import (
	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/testkit/storagekit"
	"github.com/schedpolicy/schedpolicy/priorities"
)

// ReserveNeverOvercommits checks that replicas of the pod, placed one after another,
// are never promised more than a pool has. Meanwhile their claims are annotated,
// provisioned and bound in random orders. Reservations are dropped once spent or, as in
// a restart, once the annotations leave no doubt about the pools. The scenario's other
// claims, volumes and pods are ignored.
func ReserveNeverOvercommits(s Scenario, reserve ReserveFunc) error {
	in := func(reserve ReserveFunc) func(*storagekit.World, *v1.Pod, string) *priorities.Reservation {
		return func(w *storagekit.World, pod *v1.Pod, node string) *priorities.Reservation {
			return reserve(s.during(w, pod), node)
		}
	}
	return storagekit.Burst{
		Pod: s.Pod, Claims: storagekit.ClaimsOf(s.Pod, s.Objects.PersistentVolumeClaims), Nodes: s.NodeNames(),
		Reserve: in(reserve), Reference: in(Reserve), Room: s.room,
		Certain: func(u storagekit.Use) bool { return u.Kind == priorities.KindLVM && u.Group != "" },
	}.Run()
}

// during returns the scenario at one moment of a burst.
func (s Scenario) during(w *storagekit.World, pod *v1.Pod) Scenario {
	o := &s.Objects
	s.Pod, o.Pods, o.PersistentVolumeClaims, o.Reservations, o.PersistentVolumes = pod, w.Pods, w.Claims, w.Reservations, nil
	for _, volume := range w.Volumes {
		addVolume(o, volume.PersistentVolume, volume.Uses[0].Kind, volume.Uses[0].Pool)
	}
	return s
}

func (s Scenario) room(u storagekit.Use) int64 {
	sizes := map[priorities.Kind]map[string]priorities.Amount{priorities.KindLVM: {}, priorities.KindDevice: {}, priorities.KindMountPoint: {}}
	for _, report := range s.Objects.NodeLocalStorages {
		if report.Name != u.Node {
			continue
		}
		info := report.Status.NodeStorageInfo
		for _, group := range info.VolumeGroups {
			sizes[priorities.KindLVM][group.Name] = group.Allocatable
		}
		for _, device := range info.Devices {
			sizes[priorities.KindDevice][device.Name] = device.Total
		}
		for _, mount := range info.MountPoints {
			sizes[priorities.KindMountPoint][mount.Name] = mount.Total
		}
	}
	return int64(sizes[u.Kind][u.Pool])
}
