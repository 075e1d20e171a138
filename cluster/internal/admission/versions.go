package admission

import (
	"slices"

	apiruntime "k8s.io/apimachinery/pkg/runtime"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// removedVersions are API versions that charts still have, and that v1.37 does not serve. Where a
// version lives on for other kinds, the kind is named too.
var removedVersions = []string{
	"extensions/v1beta1", "apps/v1beta1", "apps/v1beta2", "batch/v1beta1", "policy/v1beta1", "autoscaling/v2beta1", "autoscaling/v2beta2",
	"rbac.authorization.k8s.io/v1beta1", "apiextensions.k8s.io/v1beta1", "apiregistration.k8s.io/v1beta1", "node.k8s.io/v1beta1", "discovery.k8s.io/v1beta1",
	"networking.k8s.io/v1beta1 Ingress", "networking.k8s.io/v1beta1 IngressClass", "scheduling.k8s.io/v1beta1 PriorityClass",
	"storage.k8s.io/v1beta1 StorageClass", "storage.k8s.io/v1beta1 CSIDriver",
	"admissionregistration.k8s.io/v1beta1 MutatingWebhookConfiguration", "admissionregistration.k8s.io/v1beta1 ValidatingWebhookConfiguration",
}

// CheckVersion refuses a manifest whose API version has been removed.
func CheckVersion(manifest state.Object) error {
	typed, ok := manifest.(apiruntime.Object)
	if !ok {
		return nil
	}
	version, kind := typed.GetObjectKind().GroupVersionKind().ToAPIVersionAndKind()
	if slices.Contains(removedVersions, version) || slices.Contains(removedVersions, version+" "+kind) {
		return refuse(verdict.Invalid, "the kind %s is no longer served in %s", kind, version)
	}
	return nil
}
