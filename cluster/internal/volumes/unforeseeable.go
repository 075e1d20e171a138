package volumes

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/storage/claims"
)

// WithoutUnforeseeable leaves out the volumes of new claims that would be provisioned
// before the pod is scheduled, in a place that cannot be known. Taken literally, such
// a claim would keep its pod from every node.
func WithoutUnforeseeable(s *state.State, pod *v1.Pod) (rest *v1.Pod, unforeseeable []*v1.PersistentVolumeClaim) {
	for claim := range ClaimsOf(s, pod) {
		if isUnforeseeable(s, claim) {
			unforeseeable = append(unforeseeable, claim)
		}
	}
	if len(unforeseeable) == 0 {
		return pod, nil
	}
	rest = new(*pod)
	rest.Spec.Volumes = slices.DeleteFunc(slices.Clone(pod.Spec.Volumes), func(volume v1.Volume) bool {
		name, _ := claims.NameOf(pod, &volume)
		return slices.Contains(unforeseeable, Claim(s, pod.Namespace, name))
	})
	return rest, unforeseeable
}

func isUnforeseeable(s *state.State, claim *v1.PersistentVolumeClaim) bool {
	if !metav1.HasAnnotation(claim.ObjectMeta, plannedAnnotation) || claims.Bound(claim) || claim.Spec.VolumeName != "" {
		return false
	}
	class := ClassOf(s, claim)
	return !state.Has[*storagev1.StorageClass](s) || provisions(class) && !claims.WaitsForConsumer(class)
}

// UnforeseeableFinding says that a claim was left out of a decision. If the pod has a
// feasible node wherever the volume may turn out to be, that cannot change the verdict.
func UnforeseeableFinding(s *state.State, claim *v1.PersistentVolumeClaim, feasible nodeset.Rows) verdict.Finding {
	class := ClassOf(s, claim)
	if class == nil {
		return verdict.NotChecked(verdict.MissingKind, verdict.EffectUnknown, "new volumes: the input has no StorageClasses")
	}
	effect := verdict.EffectNone
	for _, key := range anyTopologyKeys(s, class) {
		column, covered := s.Core.Nodes.Column(key), map[int32]bool{}
		for row := range feasible.All() {
			covered[column.At(row)] = true
		}
		if slices.ContainsFunc(column.Values(), func(value string) bool { return !covered[column.Domain(value)] }) {
			effect = verdict.EffectUnknown
		}
	}
	what := fmt.Sprintf("where new volumes of the StorageClass %q will be, as it binds them before their pods have nodes", class.Name)
	return verdict.NotChecked(verdict.VolumePlace, effect, what)
}

// anyTopologyKeys returns the labels by which the class's volumes are tied to nodes.
func anyTopologyKeys(s *state.State, class *storagev1.StorageClass) []string {
	if !state.Has[*storagev1.CSINode](s) {
		return []string{v1.LabelTopologyZone}
	}
	for csiNode := range state.All[*storagev1.CSINode](s) {
		if driver := driverOn(csiNode, class.Provisioner); driver != nil {
			return driver.TopologyKeys
		}
	}
	return nil
}
