package simulation

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// podlessKinds are those of a usual chart that neither make pods nor affect them.
var podlessKinds = []string{
	"ConfigMap", "Secret", "ServiceAccount", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding", "CustomResourceDefinition", "APIService",
	"Ingress", "IngressClass", "NetworkPolicy", "Endpoints", "EndpointSlice", "HTTPRoute", "Lease", "ValidatingWebhookConfiguration",
	"ServiceMonitor", "PodMonitor", "PrometheusRule", "Certificate", "Issuer", "ClusterIssuer",
}

// considerUnknown says what a manifest of a kind that is not read could mean for the verdict.
func (sim *Simulation) considerUnknown(u *unstructured.Unstructured) error {
	kind := u.GetKind()
	if slices.Contains(podlessKinds, kind) {
		return nil
	}
	if kind == "HorizontalPodAutoscaler" {
		return sim.scaleToMinimum(u)
	}
	f := verdict.NotChecked(verdict.UnknownKind, verdict.EffectNone, "what a manifest of the kind "+kind+" may change")
	if spec, _ := u.Object["spec"].(map[string]any); describesPods(spec) {
		f = verdict.NotChecked(verdict.UnknownKind, verdict.EffectUnknown, fmt.Sprintf("the pods of the %s %s, as its controller is not known", kind, u.GetName()))
	}
	f.Object = state.RefOf(u).String()
	sim.report(f)
	return nil
}

// describesPods reports whether a part of a manifest has, at any depth, a pod template, a
// number of replicas, or requests or limits.
func describesPods(value any) bool {
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, describesPods)
	case map[string]any:
		for key, field := range value {
			amounts, _ := field.(map[string]any)
			isResources := strings.HasSuffix(strings.ToLower(key), "resources") && (amounts["requests"] != nil || amounts["limits"] != nil)
			if isResources || podKey.MatchString(key) || describesPods(field) {
				return true
			}
		}
	}
	return false
}

var podKey = regexp.MustCompile(`(?i)^(containers?|instances|podTemplate(Spec)?|podSpec|.*replicas|.*replicaCount)$`)
