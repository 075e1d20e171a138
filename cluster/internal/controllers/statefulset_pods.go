package controllers

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/internal/volumes"
	"github.com/schedpolicy/schedpolicy/internal/merge"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// newPod returns the pod for a slot, after those of its claims that do not exist. A
// claim outlives its pod, so an old one is used again.
func (set statefulSet) newPod(m *Manager, slot int) (created []state.Object) {
	hash, template := set.Status.UpdateRevision, &set.Spec.Template
	if hash == "" {
		hash = m.firstRevision(set)
	}
	if current := set.Status.CurrentRevision; slot < set.partition() && current != "" && current != hash && !set.onDelete() {
		// Without its ControllerRevision, the newest template is the best guess at an older one.
		hash, template = current, cmp.Or(m.olderTemplate(set, current), template)
	}
	ordinal, pod := set.firstOrdinal()+slot, *m.prototype(set.s, set.StatefulSet, "apps/v1", template)
	pod.Name = set.Name + "-" + strconv.Itoa(ordinal)
	identity := map[string]string{appsv1.StatefulSetPodNameLabel: pod.Name, appsv1.PodIndexLabel: strconv.Itoa(ordinal)}
	if hash != "" {
		identity[appsv1.ControllerRevisionHashLabelKey] = hash
	}
	pod.Labels = merge.Maps(pod.Labels, identity)
	for _, claim := range set.Spec.VolumeClaimTemplates {
		name := claim.Name + "-" + pod.Name
		pod.Spec.Volumes = withClaim(pod.Spec.Volumes, claim.Name, name)
		if volumes.Claim(set.s, set.Namespace, name) == nil {
			created = append(created, volumes.NewClaim(set.Namespace, name, claim.ObjectMeta, claim.Spec))
		}
	}
	return append(created, &pod)
}

// firstRevision names the template of a set whose status does not: as its pods did when
// it was first woken, or else as new.
func (m *Manager) firstRevision(set statefulSet) string {
	if siblings := m.siblings[state.RefOf(set.StatefulSet)]; siblings != nil && siblings.model != nil {
		return siblings.model.Labels[appsv1.ControllerRevisionHashLabelKey]
	}
	return set.Name + "-new"
}

// likelyRevision returns the label of the set's first pod, or "".
func (set statefulSet) likelyRevision() string {
	if pods := Pods(set.s, state.RefOf(set.StatefulSet)); len(pods) > 0 {
		return pods[0].Labels[appsv1.ControllerRevisionHashLabelKey]
	}
	return ""
}

// olderTemplate decodes a revision once.
func (m *Manager) olderTemplate(set statefulSet, name string) *v1.PodTemplateSpec {
	r := state.Get[*appsv1.ControllerRevision](set.s, set.Namespace, name)
	if m.templates[r] == nil {
		m.templates[r] = TemplateIn(r)
	}
	return m.templates[r]
}

// withClaim adds a volume for the claim, in place of any of that name.
func withClaim(volumes []v1.Volume, name, claim string) []v1.Volume {
	volumes = slices.DeleteFunc(slices.Clone(volumes), func(v v1.Volume) bool { return v.Name == name })
	source := v1.VolumeSource{PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: claim}}
	return append(volumes, v1.Volume{Name: name, VolumeSource: source})
}

// claimsOf returns the claims that the set has made for a pod.
func (set statefulSet) claimsOf(pod string) (claims []state.Object) {
	for _, template := range set.Spec.VolumeClaimTemplates {
		if claim := volumes.Claim(set.s, set.Namespace, template.Name+"-"+pod); claim != nil {
			claims = append(claims, claim)
		}
	}
	return claims
}

// Unborn returns the pods that an ordered StatefulSet has yet to create, each after its
// new claims. It returns nothing for any other workload.
func (m *Manager) Unborn(s *state.State, w state.Ref) (created []state.Object) {
	if object, ok := Find(s, w).(*appsv1.StatefulSet); ok {
		set := statefulSet{s, object}
		slots, _ := set.pods()
		for i, pod := range slots {
			if pod == nil {
				created = append(created, set.newPod(m, i)...)
			}
		}
	}
	return created
}

// Predecessor returns the lowest pod that is not available, of those that an ordered
// StatefulSet wants before this one. It returns nil if the pod may be created.
func Predecessor(s *state.State, pod *v1.Pod) (first *v1.Pod) {
	object, ok := Find(s, state.ControllerOf(pod)).(*appsv1.StatefulSet)
	if !ok || !(statefulSet{s, object}).isOrdered() {
		return nil
	}
	lowest, _ := ordinalIn(object.Name, pod)
	for other := range s.PodsOf(state.RefOf(object)) {
		if state.Available(other) || podstate.Finished(other) {
			continue
		}
		if ordinal, isMember := ordinalIn(object.Name, other); isMember && ordinal < lowest {
			first, lowest = other, ordinal
		}
	}
	return first
}

// ordinalIn returns the pod's place in the StatefulSet of this name.
func ordinalIn(set string, pod state.Object) (ordinal int, isMember bool) {
	rest, ok := strings.CutPrefix(pod.GetName(), set)
	if !ok || !strings.HasPrefix(rest, "-") {
		return 0, false
	}
	ordinal, err := strconv.Atoi(rest[1:])
	return ordinal, err == nil && ordinal >= 0
}

// CompareByOrdinal orders pods by name, except that db-2 comes before db-10.
func CompareByOrdinal(a, b *v1.Pod) int {
	first, second := strings.TrimRight(a.Name, "0123456789"), strings.TrimRight(b.Name, "0123456789")
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(first, second), cmp.Compare(len(a.Name), len(b.Name)), cmp.Compare(a.Name, b.Name))
}
