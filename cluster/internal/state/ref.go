package state

import (
	"cmp"
	"reflect"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
)

// The kinds that this module treats in a way of their own.
const (
	KindPod                   = "Pod"
	KindDeployment            = "Deployment"
	KindReplicaSet            = "ReplicaSet"
	KindReplicationController = "ReplicationController"
	KindStatefulSet           = "StatefulSet"
	KindDaemonSet             = "DaemonSet"
	KindJob                   = "Job"
	KindCronJob               = "CronJob"
)

// workloadGroups holds the API group of each built-in controller.
var workloadGroups = map[string]string{
	KindDeployment: "apps", KindReplicaSet: "apps", KindStatefulSet: "apps", KindDaemonSet: "apps",
	KindReplicationController: "", KindJob: "batch", KindCronJob: "batch",
}

// A Ref names an object of any kind.
type Ref struct{ Kind, Namespace, Name string }

// RefOf returns the object's name.
func RefOf(o Object) Ref {
	return Ref{KindOf(o), o.GetNamespace(), o.GetName()}
}

// KindOf returns the object's kind, such as "Pod". Objects from listers do not say
// their kind, so it is the name of their Go type unless that type is a generic one.
func KindOf(o Object) string {
	if typed, ok := o.(apiruntime.Object); ok {
		if gvk := typed.GetObjectKind().GroupVersionKind(); gvk.Kind != "" {
			return qualified(gvk.Kind, gvk.GroupVersion().String())
		}
	}
	return reflect.TypeOf(o).Elem().Name()
}

// ControllerOf returns the object's controller. Without one, the kind and name are empty.
func ControllerOf(o Object) Ref {
	owner := metav1.GetControllerOfNoCopy(o)
	if owner == nil {
		return Ref{Namespace: o.GetNamespace()}
	}
	return Ref{qualified(owner.Kind, owner.APIVersion), o.GetNamespace(), owner.Name}
}

// qualified adds the group to a custom kind that has the name of a built-in one, as
// in "StatefulSet.apps.kruise.io". Its controller follows other rules.
func qualified(kind, apiVersion string) string {
	group, _, hasGroup := strings.Cut(apiVersion, "/")
	if builtIn, taken := workloadGroups[kind]; taken && hasGroup && group != builtIn {
		return kind + "." + group
	}
	return kind
}

// IsBuiltIn reports whether the kind is one of Kubernetes' own controllers.
func (r Ref) IsBuiltIn() bool {
	_, builtIn := workloadGroups[r.Kind]
	return builtIn
}

// String returns "Kind/namespace/name", or "Kind/name" without a namespace.
func (r Ref) String() string {
	if r.Namespace == "" {
		return r.Kind + "/" + r.Name
	}
	return r.Kind + "/" + r.Namespace + "/" + r.Name
}

// Compare orders by namespace, name and kind.
func (r Ref) Compare(other Ref) int {
	return cmp.Or(cmp.Compare(r.Namespace, other.Namespace), cmp.Compare(r.Name, other.Name), cmp.Compare(r.Kind, other.Kind))
}
