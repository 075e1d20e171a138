package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"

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
// The classes and LimitRanges may be in the snapshot or among the objects. Objects
// from a cluster stay as they are. So does a pod that the API server would refuse,
// and its decision says why.
//
// Every call that places a pod admits it first. Admit is for the manifests that are
// to be part of the cluster:
//
//	snap = snap.With(snap.Admit(manifests))
func (s *Snapshot) Admit(objects Objects) Objects {
	s = s.With(Objects{
		PriorityClasses: objects.PriorityClasses, LimitRanges: objects.LimitRanges,
		RuntimeClasses: objects.RuntimeClasses, StorageClasses: objects.StorageClasses,
	})
	objects.Pods, objects.PersistentVolumeClaims = slices.Clone(objects.Pods), slices.Clone(objects.PersistentVolumeClaims)
	given := map[Key]bool{}
	for i, claim := range objects.PersistentVolumeClaims {
		if claim != nil {
			objects.PersistentVolumeClaims[i], given[keyOf(claim)] = s.admitClaim(claim), true
		}
	}
	for i, pod := range objects.Pods {
		if pod == nil || !object.IsManifest(pod) {
			continue
		}
		objects.Pods[i], _ = s.admitPod(pod)
		if pod.Spec.NodeName == "" {
			lacking := slices.DeleteFunc(s.ephemeralClaims(pod), func(c *v1.PersistentVolumeClaim) bool { return given[keyOf(c)] })
			objects.PersistentVolumeClaims = append(objects.PersistentVolumeClaims, lacking...)
		}
	}
	return objects
}

// admitPod returns a manifest with its defaults, or else as it is, with the reason
// why the API server would refuse it. Doing so twice changes nothing more.
func (s *Snapshot) admitPod(pod *v1.Pod) (*v1.Pod, error) {
	if !object.IsManifest(pod) {
		return pod, nil
	}
	admitted := *pod // The steps replace what they change, and write through no pointer.
	if err := s.setPriority(&admitted.Spec); err != nil {
		return pod, err
	}
	if err := s.applyRuntimeClass(&admitted.Spec); err != nil {
		return pod, err
	}
	if err := s.applyLimitRanges(&admitted); err != nil {
		return pod, err
	}
	return &admitted, nil
}

// builtInPriorities are the classes that every cluster has.
var builtInPriorities = map[string]int32{"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}

func (s *Snapshot) setPriority(spec *v1.PodSpec) error {
	name := spec.PriorityClassName
	class := get[*schedulingv1.PriorityClass](s, "", name)
	if spec.Priority != nil {
		if class != nil {
			spec.PreemptionPolicy = cmp.Or(class.PreemptionPolicy, spec.PreemptionPolicy)
		}
		return nil
	}
	if name == "" {
		class = s.defaultPriorityClass()
	}
	switch value, builtIn := builtInPriorities[name]; {
	case class != nil:
		spec.Priority, spec.PreemptionPolicy = &class.Value, cmp.Or(class.PreemptionPolicy, spec.PreemptionPolicy)
	case builtIn:
		spec.Priority = &value
	case name != "" && !has[*schedulingv1.PriorityClass](s):
		return fmt.Errorf("the PriorityClass %q was not found, as the input has no PriorityClasses", name)
	case name != "":
		return fmt.Errorf("the PriorityClass %q was not found", name)
	}
	return nil
}

// defaultPriorityClass returns the lowest of several defaults, or nil.
func (s *Snapshot) defaultPriorityClass() (lowest *schedulingv1.PriorityClass) {
	for class := range all[*schedulingv1.PriorityClass](s) {
		better := lowest == nil || cmp.Or(cmp.Compare(class.Value, lowest.Value), cmp.Compare(class.Name, lowest.Name)) < 0
		if class.GlobalDefault && better {
			lowest = class
		}
	}
	return lowest
}

func (s *Snapshot) applyRuntimeClass(spec *v1.PodSpec) error {
	if spec.RuntimeClassName == nil || !has[*nodev1.RuntimeClass](s) {
		return nil // see admissionGaps
	}
	class := get[*nodev1.RuntimeClass](s, "", *spec.RuntimeClassName)
	if class == nil {
		return fmt.Errorf("the RuntimeClass %q was not found", *spec.RuntimeClassName)
	}
	if class.Overhead != nil {
		spec.Overhead = class.Overhead.PodFixed
	}
	if class.Scheduling == nil {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(class.Scheduling.NodeSelector)) {
		if own, set := spec.NodeSelector[key]; set && own != class.Scheduling.NodeSelector[key] {
			return fmt.Errorf("the pod selects %s=%s, and its RuntimeClass %q selects %[1]s=%[4]s", key, own, class.Name, class.Scheduling.NodeSelector[key])
		}
	}
	spec.NodeSelector = withDefaults(spec.NodeSelector, class.Scheduling.NodeSelector)
	spec.Tolerations = withTolerations(spec.Tolerations, class.Scheduling.Tolerations...)
	return nil
}

// admissionGaps says if a manifest names a class of which the snapshot has no kind.
func (s *Snapshot) admissionGaps(pod *v1.Pod) []string {
	if name := pod.Spec.RuntimeClassName; name != nil && object.IsManifest(pod) && !has[*nodev1.RuntimeClass](s) {
		return []string{fmt.Sprintf("the overhead and scheduling of the RuntimeClass %q: the input has no RuntimeClasses", *name)}
	}
	return nil
}

// withDefaults returns the entries of own, and those of defaults that it lacks. It
// changes neither.
func withDefaults[M ~map[K]V, K comparable, V any](own, defaults M) M {
	if len(defaults) == 0 {
		return own
	}
	merged := maps.Clone(defaults)
	maps.Copy(merged, own)
	return merged
}

func withTolerations(own []v1.Toleration, more ...v1.Toleration) []v1.Toleration {
	own = slices.Clip(own)
	for i := range more {
		if !slices.ContainsFunc(own, func(t v1.Toleration) bool { return t.MatchToleration(&more[i]) }) {
			own = append(own, more[i])
		}
	}
	return own
}
