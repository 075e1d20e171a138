package cluster

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/admission"
	"github.com/schedpolicy/schedpolicy/cluster/internal/volumes"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

// Admit returns the objects with what the API server and the controllers would
// give each manifest, meaning an object with neither UID nor creation time:
//
//   - a pod gets its priority, the defaults of its LimitRanges, and the overhead,
//     node selector and tolerations of its RuntimeClass;
//   - a pod without a node gets the claims of its generic ephemeral volumes;
//   - a claim gets the default StorageClass.
//
// A container that has a limit but no request gets the limit as its request, and not a
// LimitRange's default.
//
// The classes and LimitRanges may be in the snapshot or among the objects. Objects
// from a cluster stay as they are. So does a pod that the API server would refuse,
// and its decision says why.
//
// Every call that places a pod admits it first. Admit is for the manifests that are
// to be part of the cluster:
//
//	snap = snap.With(snap.Admit(manifests))
func (s *Snapshot) Admit(objects Objects) Objects {
	rules := s.With(Objects{
		PriorityClasses: objects.PriorityClasses, LimitRanges: objects.LimitRanges,
		RuntimeClasses: objects.RuntimeClasses, StorageClasses: objects.StorageClasses,
	}).state()
	objects.Pods, objects.PersistentVolumeClaims = slices.Clone(objects.Pods), slices.Clone(objects.PersistentVolumeClaims)
	given := map[Key]bool{}
	for i, claim := range objects.PersistentVolumeClaims {
		if claim != nil {
			objects.PersistentVolumeClaims[i], given[keyOf(claim)] = admission.Claim(rules, claim), true
		}
	}
	for i, pod := range objects.Pods {
		if pod == nil || !object.IsManifest(pod) {
			continue
		}
		objects.Pods[i], _ = admission.Pod(rules, pod)
		if pod.Spec.NodeName == "" {
			lacking := slices.DeleteFunc(volumes.EphemeralClaims(rules, pod), func(c *v1.PersistentVolumeClaim) bool { return given[keyOf(c)] })
			objects.PersistentVolumeClaims = append(objects.PersistentVolumeClaims, lacking...)
		}
	}
	return objects
}
