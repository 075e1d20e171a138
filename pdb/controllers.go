package pdb

import (
	"fmt"
	"iter"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

const (
	kindDeployment            = "Deployment"
	kindReplicaSet            = "ReplicaSet"
	kindStatefulSet           = "StatefulSet"
	kindReplicationController = "ReplicationController"
)

// A controllerIndex holds whatever says how many pods there should be.
type controllerIndex struct {
	immutable.Map[controllerKey, controller]
}

// A controllerKey has a kind if the controller is built in, and else a UID.
type controllerKey struct {
	types.NamespacedName
	kind string
	uid  types.UID
}

type controller struct {
	metav1.Object
	replicas *int32
}

func controllersIn(objects Objects) iter.Seq2[controllerKey, controller] {
	return func(yield func(controllerKey, controller) bool) {
		more := true
		emit := func(kind string, uid types.UID, o metav1.Object, replicas *int32) {
			more = more && yield(controllerKey{object.Key(o), kind, uid}, controller{o, replicas})
		}
		for o := range object.NonNil(objects.Deployments) {
			emit(kindDeployment, "", o, o.Spec.Replicas)
		}
		for o := range object.NonNil(objects.ReplicaSets) {
			emit(kindReplicaSet, "", o, o.Spec.Replicas)
		}
		for o := range object.NonNil(objects.StatefulSets) {
			emit(kindStatefulSet, "", o, o.Spec.Replicas)
		}
		for o := range object.NonNil(objects.ReplicationControllers) {
			emit(kindReplicationController, "", o, o.Spec.Replicas)
		}
		for o := range object.NonNil(objects.Scales) {
			emit("", o.UID, o, &o.Spec.Replicas)
		}
	}
}

// scale sums the replicas of the pods' distinct controllers. A pod without one
// adds nothing.
func (x controllerIndex) scale(pods []*v1.Pod) (int64, error) {
	var sum int64
	counted := map[controllerKey]bool{}
	for _, pod := range pods {
		ref := metav1.GetControllerOfNoCopy(pod)
		if ref == nil {
			continue
		}
		key, found := x.find(pod.Namespace, ref)
		if !found {
			return 0, fmt.Errorf("%w: no scale is known for %q %q, the controller of pod %q", ErrMissingObject, ref.Kind, ref.Name, pod.Name)
		}
		key = x.deploymentOr(key)
		if !counted[key] {
			counted[key] = true
			sum += x.At(key).wanted()
		}
	}
	return sum, nil
}

// wanted returns spec.replicas, or the API server's default of 1, which a manifest may rely on.
func (c controller) wanted() int64 {
	if c.replicas == nil {
		return 1
	}
	return max(0, int64(*c.replicas))
}

// deploymentOr returns the Deployment that controls a ReplicaSet, and failing
// that the controller itself.
func (x controllerIndex) deploymentOr(key controllerKey) controllerKey {
	if ref := metav1.GetControllerOfNoCopy(x.At(key)); ref != nil && key.kind == kindReplicaSet {
		if owner, found := x.find(key.Namespace, ref); found && owner.kind == kindDeployment {
			return owner
		}
	}
	return key
}

func (x controllerIndex) find(namespace string, ref *metav1.OwnerReference) (controllerKey, bool) {
	key := controllerKey{NamespacedName: types.NamespacedName{Namespace: namespace, Name: ref.Name}}
	switch schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind() {
	case schema.GroupKind{Kind: kindReplicationController},
		schema.GroupKind{Group: "apps", Kind: kindStatefulSet},
		schema.GroupKind{Group: "apps", Kind: kindReplicaSet},
		schema.GroupKind{Group: "apps", Kind: kindDeployment},
		schema.GroupKind{Group: "extensions", Kind: kindReplicaSet},
		schema.GroupKind{Group: "extensions", Kind: kindDeployment}:
		key.kind = ref.Kind
	default:
		key.uid = ref.UID
	}
	c, found := x.Get(key)
	if !found {
		return key, false
	}
	// Only a manifest lacks a UID. Applying it would update the object of that name,
	// so it matches whatever UID that has.
	fromManifest := c.GetUID() == "" || ref.UID == ""
	return key, fromManifest || c.GetUID() == ref.UID
}
