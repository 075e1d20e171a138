package framework

import (
	"maps"
	"reflect"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/internal/newer"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// Alike reports whether two pods are sure to get the same decision and the same victims,
// as the waiting replicas of one ReplicaSet do. With a custom policy, which may read
// anything, no two pods are.
func (sc *Scheduler) Alike(s *state.State, a, b *v1.Pod) bool {
	return len(a.Spec.ResourceClaims) == 0 && sc.AlikeButForDevices(s, a, b)
}

// AlikeButForDevices is like Alike, but the caller must compare the pods' device claims.
func (sc *Scheduler) AlikeButForDevices(s *state.State, a, b *v1.Pod) bool {
	isCustom := func(p *Policy) bool { return p.Custom }
	return !slices.ContainsFunc(sc.Policies, isCustom) && isNewcomer(s, a) && isNewcomer(s, b) && compare(a, b) == interchangeable
}

// A similarity says how much of one pod's decision holds for another.
type similarity int

const (
	unlike similarity = iota
	// sameNeeds is for pods that differ in labels or claims, like a StatefulSet's.
	sameNeeds
	// interchangeable pods may have device claims of their own. Their policy keeps nothing in a cache.
	interchangeable
)

func compare(a, b *v1.Pod) similarity {
	switch {
	case a.Namespace != b.Namespace || object.IsManifest(a) != object.IsManifest(b):
		return unlike
	case !reflect.DeepEqual(schedulingSpec(a), schedulingSpec(b)):
		return unlike
	case a.Annotations[newer.BindMountOptionsAnnotation] != b.Annotations[newer.BindMountOptionsAnnotation]: // It is part of the spec.
		return unlike
	case !maps.Equal(a.Labels, b.Labels) || !maps.Equal(a.Annotations, b.Annotations) || !sameClaims(a, b):
		return sameNeeds
	case !reflect.DeepEqual(metav1.GetControllerOfNoCopy(a), metav1.GetControllerOfNoCopy(b)):
		return sameNeeds
	default:
		return interchangeable
	}
}

// isNewcomer reports whether the pod has neither a node nor a nominated one. Otherwise its room
// counts against every pod but itself, so its decision differs from theirs.
func isNewcomer(s *state.State, pod *v1.Pod) bool {
	held := s.Pod(pod.Namespace, pod.Name)
	holdsRoom := held != nil && !podstate.Finished(held) && (held.Spec.NodeName != "" || held.Status.NominatedNodeName != "")
	return !holdsRoom && len(pod.Status.ContainerStatuses) == 0 && pod.Status.NominatedNodeName == ""
}

// schedulingSpec clears the names that differ between replicas, such as that of the volume with
// the service account's token.
func schedulingSpec(pod *v1.Pod) *v1.PodSpec {
	spec := pod.Spec
	spec.Hostname, spec.Volumes = "", slices.Clone(spec.Volumes)
	for i := range spec.Volumes {
		if volume := &spec.Volumes[i]; volume.Projected != nil || volume.PersistentVolumeClaim != nil {
			*volume = v1.Volume{}
		}
	}
	spec.InitContainers, spec.Containers = withoutMountNames(spec.InitContainers), withoutMountNames(spec.Containers)
	return &spec
}

func withoutMountNames(containers []v1.Container) []v1.Container {
	if !slices.ContainsFunc(containers, func(c v1.Container) bool { return len(c.VolumeMounts) > 0 }) {
		return containers
	}
	containers = slices.Clone(containers)
	for i := range containers {
		mounts := slices.Clone(containers[i].VolumeMounts)
		for j := range mounts {
			mounts[j].Name = ""
		}
		containers[i].VolumeMounts = mounts
	}
	return containers
}

// sameClaims is false for pods that each get volume claims of their own.
func sameClaims(a, b *v1.Pod) bool {
	return slices.EqualFunc(a.Spec.Volumes, b.Spec.Volumes, func(x, y v1.Volume) bool {
		return x.Ephemeral == nil && reflect.DeepEqual(x.PersistentVolumeClaim, y.PersistentVolumeClaim)
	})
}
