package object

import (
	"regexp"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// IsControlPlane reports whether a node has the label of that role, under its present or its older name.
func IsControlPlane(node *v1.Node) bool {
	return metav1.HasLabel(node.ObjectMeta, "node-role.kubernetes.io/control-plane") || metav1.HasLabel(node.ObjectMeta, "node-role.kubernetes.io/master")
}

var nodeNameKey = regexp.MustCompile(`(?i)(node|host)[-_.]?(name|id)?$`)

// IsNodeNameKey reports whether a label with this key seems to tell one node from all others, as
// kubernetes.io/hostname and openebs.io/nodename do.
func IsNodeNameKey(key string) bool { return nodeNameKey.MatchString(key) }
