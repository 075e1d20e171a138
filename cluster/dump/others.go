package dump

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubejson "k8s.io/apimachinery/pkg/util/json"
)

// otherKinds stands for all the kinds of [cluster.Objects.Others].
var otherKinds Kind

// clusterScoped are the well-known kinds that are not read and have no namespace, apart
// from those whose name starts with Cluster.
var clusterScoped = []string{
	"APIService", "CertificateSigningRequest", "CustomResourceDefinition", "FlowSchema", "GatewayClass", "IngressClass", "IPAddress",
	"MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding", "MutatingWebhookConfiguration", "PodSecurityPolicy",
	"PriorityLevelConfiguration", "ServiceCIDR", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding",
	"ValidatingWebhookConfiguration", "VolumeAttributesClass", "VolumeSnapshotContent",
}

// addOther keeps what a simulation reads of a manifest whose kind is not read.
func (w *walker) addOther(t metav1.TypeMeta, text []byte) {
	var parts struct {
		Metadata jsontext.Value `json:"metadata,omitzero"`
		Spec     jsontext.Value `json:"spec,omitzero"`
	}
	var metadata metav1.ObjectMeta
	_ = json.Unmarshal(text, &parts, lenient)              // the walker has checked the syntax
	_ = json.Unmarshal(parts.Metadata, &metadata, lenient) // metadata that is absent or faulty is no server's
	if parts.Metadata == nil && parts.Spec == nil || !isManifest(&metadata) {
		return
	}
	other := new(unstructured.Unstructured)
	text, _ = json.Marshal(parts, lenient)
	if err := kubejson.Unmarshal(text, &other.Object); err != nil { // a number is out of range
		other.Object = nil
	}
	other.SetAPIVersion(t.APIVersion)
	other.SetKind(t.Kind)
	// A kind named Cluster, as CloudNativePG has, is in a namespace.
	isClusterKind := strings.HasPrefix(t.Kind, "Cluster") && t.Kind != "Cluster" || slices.Contains(clusterScoped, t.Kind)
	other.SetNamespace(namespaceOf(Kind{Namespaced: !isClusterKind}, other, w.reader.Namespace))
	other.SetManagedFields(nil)
	unstructured.RemoveNestedField(other.Object, "metadata", "annotations", v1.LastAppliedConfigAnnotation)
	if t.Kind == "Secret" || t.Kind == "ConfigMap" { // other tools than kubectl copy the data there, too
		other.SetAnnotations(nil)
	}
	w.entries = append(w.entries, entry{kind: otherKinds, source: w.source, object: other})
}
