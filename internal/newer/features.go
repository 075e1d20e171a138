package newer

import (
	"bytes"
	"maps"
	"regexp"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// NodeDeclaredFeatures is a node's status.declaredFeatures.
var NodeDeclaredFeatures = fieldOf[v1.NodeStatus, []string]("DeclaredFeatures")

// DeclaredFeaturesAnnotation stands in for that field where k8s.io/api lacks it. It lists
// the features with commas between.
const DeclaredFeaturesAnnotation = "schedpolicy/declared-features"

// BindMountOptionsAnnotation stands in for a pod's bindMountOptions in the same way. Any value says that it has some.
const BindMountOptionsAnnotation = "schedpolicy/bind-mount-options"

// mountOptions matches the field if its list is not empty. Inside a string, its quotes would be escaped.
var mountOptions = regexp.MustCompile(`"bindMountOptions"\s*:\s*\[(\s*"[^\]]*)\]`)

// KeepMountOptions sets that annotation from the JSON of a pod or its workload, unless this
// program has the field. The value lists the options, so a change to them changes a template.
// The metadata may be nil.
func KeepMountOptions(pod *metav1.ObjectMeta, text []byte) {
	if pod == nil || BindMountOptions.Linked() || !bytes.Contains(text, []byte(`MountOptions"`)) {
		return
	}
	var lists []string
	for _, match := range mountOptions.FindAllSubmatch(text, -1) {
		lists = append(lists, strings.Join(strings.Fields(strings.ReplaceAll(string(match[1]), `"`, "")), ""))
	}
	if slices.Sort(lists); len(lists) > 0 {
		pod.Annotations = maps.Clone(pod.Annotations) // Objects may share their equal parts.
		metav1.SetMetaDataAnnotation(pod, BindMountOptionsAnnotation, strings.Join(lists, ";"))
	}
}

// Declares reports whether a node declares a feature, in the field or the annotation.
func Declares(node *v1.Node, feature string) bool {
	for listed := range strings.SplitSeq(node.Annotations[DeclaredFeaturesAnnotation], ",") {
		if listed == feature {
			return true
		}
	}
	return slices.Contains(NodeDeclaredFeatures.Of(&node.Status), feature)
}
