package cluster

import (
	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/volumefit"
	"github.com/schedpolicy/schedpolicy/internal/storage/claims"
)

// bind returns the objects as they are once the pod runs on a feasible node. Each
// unbound claim has then taken its Available volume, or is being provisioned on the
// node, which is how the storage policies know that its space is spoken for.
func (d *Decision) bind(pod *v1.Pod, node string) Objects {
	running := *pod
	running.Spec.NodeName, running.Labels = node, withTopologyLabels(pod.Labels, d.question.snapshot.Node(node))
	running.Status = v1.PodStatus{Phase: v1.PodRunning, Conditions: []v1.PodCondition{{Type: v1.PodReady, Status: v1.ConditionTrue}}}
	bound := Objects{Pods: []*v1.Pod{&running}}

	s, judged := d.question.snapshot, d.question.pod
	var matched map[string]string
	for i := range judged.Spec.Volumes {
		name, _ := claims.NameOf(judged, &judged.Spec.Volumes[i])
		claim := get[*v1.PersistentVolumeClaim](s, pod.Namespace, name)
		if claim == nil || claim.Spec.VolumeName != "" {
			continue
		}
		if matched == nil {
			matched = d.matchedVolumes(node)
		}
		claim = new(*claim)
		if volume := get[*v1.PersistentVolume](s, "", matched[name]); volume != nil {
			bound.PersistentVolumes = append(bound.PersistentVolumes, bindVolume(claim, *volume))
		} else {
			claim.Annotations = withDefaults(map[string]string{claims.SelectedNodeAnnotation: node}, claim.Annotations)
		}
		bound.PersistentVolumeClaims = append(bound.PersistentVolumeClaims, claim)
	}
	return bound
}

// withTopologyLabels adds the node's zone and region, as the API server does when it
// binds a pod.
func withTopologyLabels(labels map[string]string, node *v1.Node) map[string]string {
	topology := map[string]string{}
	for _, key := range []string{v1.LabelTopologyZone, v1.LabelTopologyRegion} {
		if value, ok := node.Labels[key]; ok {
			topology[key] = value
		}
	}
	if len(topology) == 0 {
		return labels
	}
	return withDefaults(topology, labels)
}

// matchedVolumes returns, by claim, the Available volume that it gets on the node.
func (d *Decision) matchedVolumes(node string) map[string]string {
	matched := map[string]string{}
	for _, p := range d.chain.parts {
		if p.policy != PolicyVolumeFit || p.joined {
			continue
		}
		if x, ok := p.explain([]string{node})[0].text.(*volumefit.Explanation); ok {
			for _, b := range x.Bindings {
				matched[b.Claim] = b.Volume
			}
		}
	}
	return matched
}

// bindVolume changes the claim, and returns a changed copy of the volume.
func bindVolume(claim *v1.PersistentVolumeClaim, volume v1.PersistentVolume) *v1.PersistentVolume {
	claim.Spec.VolumeName, claim.Status.Phase = volume.Name, v1.ClaimBound
	claim.Annotations = withDefaults(claim.Annotations, map[string]string{claims.BindCompletedAnnotation: "yes"})
	volume.Spec.ClaimRef = &v1.ObjectReference{Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID}
	volume.Status.Phase = v1.VolumeBound
	return &volume
}
