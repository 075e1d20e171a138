package topologyspread

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/index/selector"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

// A workloadIndex holds the Services and controllers, which say what pods
// belong together when a pod has no constraints of its own.
type workloadIndex struct {
	services    immutable.Map[string, selector.Index[string]] // by namespace
	controllers immutable.Map[controllerKey, controller]
}

type controllerKey struct {
	kind            schema.GroupVersionKind
	namespace, name string
}

// A controller has pairs if it is a ReplicationController, else a selector.
type controller struct {
	pairs    map[string]string
	selector *metav1.LabelSelector
}

func replicationControllerKey(o metav1.Object) controllerKey {
	return controllerKey{schema.GroupVersionKind{Version: "v1", Kind: "ReplicationController"}, o.GetNamespace(), o.GetName()}
}

func appsKey(kind string, o metav1.Object) controllerKey {
	return controllerKey{schema.GroupVersionKind{Group: "apps", Version: "v1", Kind: kind}, o.GetNamespace(), o.GetName()}
}

func (x *workloadIndex) put(b *immutable.Batch, objects Objects) {
	for service := range object.NonNil(objects.Services) {
		if len(service.Spec.Selector) == 0 {
			x.deleteService(b, service)
			continue
		}
		x.services.Slot(b, service.Namespace).Set(b, service.Name, selector.FromLabels(service.Spec.Selector))
	}
	for rc := range object.NonNil(objects.ReplicationControllers) {
		x.controllers.Set(b, replicationControllerKey(rc), controller{pairs: rc.Spec.Selector})
	}
	for rs := range object.NonNil(objects.ReplicaSets) {
		x.controllers.Set(b, appsKey("ReplicaSet", rs), controller{selector: rs.Spec.Selector})
	}
	for set := range object.NonNil(objects.StatefulSets) {
		x.controllers.Set(b, appsKey("StatefulSet", set), controller{selector: set.Spec.Selector})
	}
}

func (x *workloadIndex) delete(b *immutable.Batch, objects Objects) {
	for service := range object.NonNil(objects.Services) {
		x.deleteService(b, service)
	}
	for rc := range object.NonNil(objects.ReplicationControllers) {
		x.controllers.Delete(b, replicationControllerKey(rc))
	}
	for rs := range object.NonNil(objects.ReplicaSets) {
		x.controllers.Delete(b, appsKey("ReplicaSet", rs))
	}
	for set := range object.NonNil(objects.StatefulSets) {
		x.controllers.Delete(b, appsKey("StatefulSet", set))
	}
}

func (x *workloadIndex) deleteService(b *immutable.Batch, service *v1.Service) {
	services := x.services.Slot(b, service.Namespace)
	services.Delete(b, service.Name)
	if services.Len() == 0 {
		x.services.Delete(b, service.Namespace)
	}
}

// selectorFor returns what the pod's Services and its controller all ask for.
// It is empty if the pod has neither.
func (x workloadIndex) selectorFor(pod *v1.Pod) selector.Selector {
	pairs := map[string]string{}
	for _, service := range x.services.At(pod.Namespace).Matching(pod.Labels) {
		for _, r := range service {
			pairs[r.Key] = r.Values[0]
		}
	}
	owner := x.controllerOf(pod)
	maps.Copy(pairs, owner.pairs)
	sel := selector.FromLabels(pairs)
	if parsed, err := selector.Parse(owner.selector); owner.selector != nil && err == nil {
		return slices.Concat(sel, parsed)
	}
	return sel
}

func (x workloadIndex) controllerOf(pod *v1.Pod) controller {
	ref := metav1.GetControllerOfNoCopy(pod)
	if ref == nil {
		return controller{}
	}
	return x.controllers.At(controllerKey{schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind), pod.Namespace, ref.Name})
}
