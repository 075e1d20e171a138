package nodefit

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/newer"
)

// neededFeatures returns, sorted, the features that a node must declare to run the pod.
func neededFeatures(pod *v1.Pod) (features []string) {
	var restartsAll, hasMountOptions bool
	for _, containers := range [][]v1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			for _, rule := range containers[i].RestartPolicyRules {
				restartsAll = restartsAll || rule.Action == "RestartAllContainers"
			}
			hasMountOptions = hasMountOptions || hasBindMountOptions(containers[i].VolumeMounts)
		}
	}
	for i := range pod.Spec.EphemeralContainers {
		hasMountOptions = hasMountOptions || hasBindMountOptions(pod.Spec.EphemeralContainers[i].VolumeMounts)
	}
	if restartsAll {
		features = append(features, "RestartAllContainersOnContainerExits")
	}
	if pod.Spec.HostNetwork && pod.Spec.HostUsers != nil && !*pod.Spec.HostUsers {
		features = append(features, "UserNamespacesHostNetworkSupport")
	}
	if hasMountOptions || pod.Annotations[newer.BindMountOptionsAnnotation] != "" {
		features = append(features, "VolumeBindMountOptions")
	}
	return features
}

func hasBindMountOptions(mounts []v1.VolumeMount) bool {
	for i := range mounts {
		if len(newer.BindMountOptions.Of(&mounts[i])) > 0 {
			return true
		}
	}
	return false
}

// listFeatures leaves the features unchecked if what the nodes declare may have been lost:
// the program's k8s.io/api lacks the field, and no node has the annotation in its place.
func (n *needs) listFeatures() {
	if n.features = neededFeatures(n.pod); n.features == nil || newer.NodeDeclaredFeatures.Linked() {
		return
	}
	for row := range n.nodes.ByName() {
		if _, has := n.nodes.Node(row).Annotations[newer.DeclaredFeaturesAnnotation]; has {
			return
		}
	}
	n.features, n.featuresUnknown = nil, true
}

func (e *Evaluation) filterFeatures(row int32) Reason {
	for _, feature := range e.features {
		if e.lacksFeature(row, feature) {
			return ReasonFeatures
		}
	}
	return ReasonFits
}

func (n *needs) lacksFeature(row int32, feature string) bool {
	return !n.index.Usage.Unsized(row) && !newer.Declares(n.nodes.Node(row), feature)
}

func (n *needs) missingFeatures(row int32) []string {
	return slices.DeleteFunc(slices.Clone(n.features), func(feature string) bool { return !n.lacksFeature(row, feature) })
}
