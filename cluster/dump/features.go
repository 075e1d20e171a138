package dump

import (
	"bytes"
	"maps"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/internal/newer"
)

// keepDeclaredFeatures moves a node's status.declaredFeatures to an annotation, in a
// program whose k8s.io/api would drop the field.
func keepDeclaredFeatures(node *v1.Node, text []byte) error {
	if newer.NodeDeclaredFeatures.Linked() || !bytes.Contains(text, []byte(`"declaredFeatures"`)) {
		return nil
	}
	var rest struct {
		metav1.ObjectMeta `json:"-"`
		Status            struct {
			DeclaredFeatures []string `json:"declaredFeatures"`
		} `json:"status"`
	}
	if err := unmarshal(text, &rest, plainOptions); err != nil || rest.Status.DeclaredFeatures == nil {
		return err
	}
	node.Annotations = maps.Clone(node.Annotations) // Nodes share their equal parts.
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, newer.DeclaredFeaturesAnnotation, strings.Join(rest.Status.DeclaredFeatures, ","))
	return nil
}
