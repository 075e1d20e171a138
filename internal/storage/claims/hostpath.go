package claims

import (
	"path"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// HostPathData names the volumes in which a pod writes to a directory of its node, directly or
// through a claim. Nothing keeps its replacement on that node, so that may start without the
// data. volumeOf returns the PersistentVolume of a claim, or nil.
func HostPathData(pod *v1.Pod, volumeOf func(claim string) *v1.PersistentVolume) (names []string) {
	for i := range pod.Spec.Volumes {
		volume := &pod.Spec.Volumes[i]
		holdsData := volume.HostPath != nil && MayHoldData(volume.HostPath)
		if claim := volume.PersistentVolumeClaim; claim != nil && !claim.ReadOnly {
			bound := volumeOf(claim.ClaimName)
			holdsData = bound != nil && bound.Spec.HostPath != nil && bound.Spec.NodeAffinity == nil
		}
		if holdsData && isWritten(pod, volume.Name) {
			names = append(names, volume.Name)
		}
	}
	return names
}

// systemDirectories are what every node has of its own, such as sockets, devices and logs.
var systemDirectories = strings.Fields(`/bin /boot /dev /etc /lib /lib64 /proc /run /sbin /sys /tmp /usr /opt/cni
	/var/run /var/log /var/tmp /var/lib/kubelet /var/lib/docker /var/lib/containerd`)

// MayHoldData reports whether a hostPath is a directory, and no part of the node's own system.
func MayHoldData(hostPath *v1.HostPathVolumeSource) bool {
	directories := []v1.HostPathType{v1.HostPathUnset, v1.HostPathDirectory, v1.HostPathDirectoryOrCreate}
	name := path.Clean(hostPath.Path)
	return slices.Contains(directories, ptr.Deref(hostPath.Type, v1.HostPathUnset)) && name != "/" &&
		!slices.ContainsFunc(systemDirectories, func(dir string) bool { return strings.HasPrefix(name+"/", dir+"/") })
}

func isWritten(pod *v1.Pod, volume string) bool {
	writes := func(c v1.Container) bool {
		return slices.ContainsFunc(c.VolumeMounts, func(m v1.VolumeMount) bool { return m.Name == volume && !m.ReadOnly })
	}
	return slices.ContainsFunc(pod.Spec.Containers, writes) || slices.ContainsFunc(pod.Spec.InitContainers, writes)
}
