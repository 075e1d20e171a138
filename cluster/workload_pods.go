package cluster

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// newRevision stands in for the hash of a template that no controller has seen.
const newRevision = "new"

// podFrom returns the controller's pod, still without a name of its own.
func (s *Snapshot) podFrom(c controller) *v1.Pod {
	owner := metav1.OwnerReference{APIVersion: "apps/v1", Kind: c.Kind, Name: c.Name, UID: c.object.GetUID(), Controller: new(true)}
	switch c.Kind {
	case kindJob:
		owner.APIVersion = "batch/v1"
	case kindReplicationController:
		owner.APIVersion = "v1"
	}
	pod, _ := s.admitPod(&v1.Pod{ // If it is refused, its decision says so.
		ObjectMeta: metav1.ObjectMeta{
			Namespace: c.Namespace, Labels: c.template.Labels, Annotations: c.template.Annotations, OwnerReferences: []metav1.OwnerReference{owner},
		},
		Spec:   c.template.Spec,
		Status: v1.PodStatus{Phase: v1.PodPending},
	})
	return pod
}

// replicas returns as many copies of the pod as the controller lacks.
func (s *Snapshot) replicas(c controller, pod *v1.Pod) (missing []*v1.Pod) {
	prefix := c.Name + "-new-"
	if c.Kind != kindDeployment {
		prefix = c.Name + "-" + shortKinds[c.Kind] + "-new-" // Workloads of two kinds may share a name.
	}
	lacking := c.replicas - len(s.activePods(c))
	for n := 1; len(missing) < lacking; n++ {
		if name := prefix + strconv.Itoa(n); s.Pod(c.Namespace, name) == nil {
			replica := *pod
			replica.Name = name
			missing = append(missing, &replica)
		}
	}
	return missing
}

var shortKinds = map[string]string{kindReplicaSet: "rs", kindReplicationController: "rc", kindJob: "job"}

// deploymentPods also returns a ReplicaSet if the template has none yet, since
// pods are spread by their ReplicaSet.
func (s *Snapshot) deploymentPods(c controller, deployment *appsv1.Deployment) (created Objects) {
	set := s.currentReplicaSet(deployment)
	if set == nil {
		set = newReplicaSet(deployment)
		created.ReplicaSets = []*appsv1.ReplicaSet{set}
	}
	pod := s.podFrom(controller{Workload: Workload{kindReplicaSet, set.Namespace, set.Name}, object: set, template: &set.Spec.Template})
	created.Pods = s.replicas(c, pod)
	if len(created.Pods) == 0 {
		return Objects{}
	}
	return created
}

// currentReplicaSet returns the first by name to have the Deployment's template, or nil.
func (s *Snapshot) currentReplicaSet(deployment *appsv1.Deployment) (current *appsv1.ReplicaSet) {
	for set := range all[*appsv1.ReplicaSet](s) {
		owner := metav1.GetControllerOfNoCopy(set)
		if set.Namespace != deployment.Namespace || owner == nil || owner.Kind != kindDeployment || owner.Name != deployment.Name {
			continue
		}
		template := set.Spec.Template
		template.Labels = maps.Clone(template.Labels)
		delete(template.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
		if equality.Semantic.DeepEqual(template, deployment.Spec.Template) && (current == nil || set.Name < current.Name) {
			current = set
		}
	}
	return current
}

func newReplicaSet(deployment *appsv1.Deployment) *appsv1.ReplicaSet {
	hash := map[string]string{appsv1.DefaultDeploymentUniqueLabelKey: newRevision}
	set := &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: deployment.Namespace, Name: deployment.Name + "-" + newRevision,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(deployment, appsv1.SchemeGroupVersion.WithKind(kindDeployment))},
		},
		Spec: appsv1.ReplicaSetSpec{Replicas: deployment.Spec.Replicas, Selector: new(metav1.LabelSelector), Template: deployment.Spec.Template},
	}
	if deployment.Spec.Selector != nil {
		*set.Spec.Selector = *deployment.Spec.Selector
	}
	set.Spec.Selector.MatchLabels = withDefaults(hash, set.Spec.Selector.MatchLabels)
	set.Spec.Template.Labels = withDefaults(hash, set.Spec.Template.Labels)
	return set
}

// statefulSetPods returns a pod for each ordinal that has none, and the claims that
// these lack. A claim outlives its pod, so an old one is used again.
func (s *Snapshot) statefulSetPods(c controller, set *appsv1.StatefulSet) (created Objects) {
	active := map[string]bool{}
	for _, pod := range s.activePods(c) {
		active[pod.Name] = true
	}
	first, template := 0, s.podFrom(c)
	if set.Spec.Ordinals != nil {
		first = int(set.Spec.Ordinals.Start)
	}
	revision := set.Status.UpdateRevision
	if revision == "" {
		revision = set.Name + "-" + newRevision
	}
	for ordinal := first; ordinal < first+c.replicas; ordinal++ {
		pod := *template
		pod.Name = fmt.Sprintf("%s-%d", set.Name, ordinal)
		if active[pod.Name] {
			continue
		}
		pod.Labels = withDefaults(map[string]string{
			appsv1.StatefulSetPodNameLabel: pod.Name, appsv1.PodIndexLabel: strconv.Itoa(ordinal), appsv1.ControllerRevisionHashLabelKey: revision,
		}, template.Labels)
		for _, claim := range set.Spec.VolumeClaimTemplates {
			key := Key{set.Namespace, claim.Name + "-" + pod.Name}
			pod.Spec.Volumes = withClaim(pod.Spec.Volumes, claim.Name, key.Name)
			if get[*v1.PersistentVolumeClaim](s, key.Namespace, key.Name) == nil {
				created.PersistentVolumeClaims = append(created.PersistentVolumeClaims, s.planClaim(key, claim.ObjectMeta, claim.Spec))
			}
		}
		created.Pods = append(created.Pods, &pod)
	}
	return created
}

// withClaim adds a volume for the claim, in place of any of that name.
func withClaim(volumes []v1.Volume, name, claim string) []v1.Volume {
	volumes = slices.DeleteFunc(slices.Clone(volumes), func(v v1.Volume) bool { return v.Name == name })
	source := v1.VolumeSource{PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: claim}}
	return append(volumes, v1.Volume{Name: name, VolumeSource: source})
}
