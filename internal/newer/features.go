package newer

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
)

// NodeDeclaredFeatures is a node's status.declaredFeatures.
var NodeDeclaredFeatures = fieldOf[v1.NodeStatus, []string]("DeclaredFeatures")

// DeclaredFeaturesAnnotation stands in for that field where k8s.io/api lacks it. It lists
// the features with commas between.
const DeclaredFeaturesAnnotation = "schedpolicy/declared-features"

// BindMountOptionsAnnotation, set to "true", stands in for a pod's bindMountOptions in the same way.
const BindMountOptionsAnnotation = "schedpolicy/bind-mount-options"

// Declares reports whether a node declares a feature, in the field or the annotation.
func Declares(node *v1.Node, feature string) bool {
	for listed := range strings.SplitSeq(node.Annotations[DeclaredFeaturesAnnotation], ",") {
		if listed == feature {
			return true
		}
	}
	return slices.Contains(NodeDeclaredFeatures.Of(&node.Status), feature)
}
