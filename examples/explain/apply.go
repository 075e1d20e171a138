package main

import (
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/schedpolicy/schedpolicy/cluster/dump"
)

// podless are the kinds in a usual chart that neither make pods nor bear on them.
// Any other kind that is not read may do so, as a CronJob or an operator's resource does.
var podless = []string{
	"Secret", "ServiceAccount", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding", "CustomResourceDefinition", "APIService",
	"Ingress", "IngressClass", "NetworkPolicy", "Endpoints", "EndpointSlice", "HTTPRoute", "Lease", "ValidatingWebhookConfiguration",
	"ServiceMonitor", "PodMonitor", "PrometheusRule", "Certificate", "Issuer", "ClusterIssuer",
}

// checkApplied sees to it that no part of -apply's files goes unused in silence.
func (in *input) checkApplied(applied *dump.Reader, o *options) error {
	kinds := applied.SkippedKinds()
	switch {
	case len(o.apply) == 0:
		return nil
	case applied.Has("KubeSchedulerConfiguration"):
		return errors.New("-apply holds a KubeSchedulerConfiguration: give that with -f")
	case slices.Contains(kinds, "Kustomization"):
		return errors.New("-apply holds a Kustomization: give it the output of kubectl kustomize")
	case len(kinds) == 0 && reflect.ValueOf(applied.Objects()).IsZero():
		return errors.New("the files of -apply hold no objects that bear on scheduling")
	}
	kinds = slices.DeleteFunc(kinds, func(kind string) bool { return slices.Contains(podless, kind) })
	if len(kinds) > 0 {
		in.skipped = append(in.skipped, "the pods that these kinds in -apply may make or change: "+strings.Join(kinds, ", "))
	}
	return nil
}
