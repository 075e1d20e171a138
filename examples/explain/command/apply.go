package command

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/cluster/dump"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// checkApplied reports any part of -apply's files that would otherwise be ignored.
func checkApplied(applied *dump.Reader, o *options) error {
	kinds := applied.SkippedKinds()
	switch {
	case len(o.apply) == 0:
		return nil
	case applied.Has("KubeSchedulerConfiguration"):
		return errors.New("-apply holds a KubeSchedulerConfiguration: give that with -f")
	case len(kinds) == 0 && reflect.ValueOf(applied.Objects()).IsZero():
		return errors.New("the files of -apply hold no objects that affect scheduling")
	}
	return nil
}

// doubtNamespaces finds manifests that would be installed anew, although another namespace has a
// workload of that kind and name. An upgrade with a forgotten or misspelled -n looks like that.
func (in *input) doubtNamespaces(o *options) (findings []verdict.Finding) {
	namespaces := namesOf(in.objects.Namespaces)
	for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet"} {
		applied := workloadNames(in.manifests, kind)
		if len(applied) == 0 {
			continue
		}
		namespacesOf := map[string][]string{}
		for _, key := range workloadNames(in.objects, kind) {
			namespace, name, _ := strings.Cut(key, "/")
			namespacesOf[name] = append(namespacesOf[name], namespace)
		}
		for _, key := range applied {
			namespace, name, _ := strings.Cut(key, "/")
			others := namespacesOf[name]
			if isFromFlag := namespace == cmp.Or(o.namespace, metav1.NamespaceDefault); !isFromFlag || len(others) == 0 || slices.Contains(others, namespace) {
				continue
			}
			f := verdict.Finding{Code: verdict.OtherNamespace, Object: kind + "/" + key, Effect: verdict.EffectNone}
			f.Message = "it is new in this namespace; to upgrade the one in " + others[0] + ", pass -n " + others[0]
			if len(namespaces) > 0 && !slices.Contains(namespaces, namespace) && !slices.Contains(namesOf(in.manifests.Namespaces), namespace) {
				f.Effect, f.Message = verdict.EffectUnknown, f.Message+", or to install another, add its Namespace to the manifests"
			}
			findings = append(findings, f)
		}
	}
	return findings
}
