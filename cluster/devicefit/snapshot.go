package devicefit

import (
	"iter"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/cluster/devicefit/internal/inventory"
	"github.com/schedpolicy/schedpolicy/internal/index/core"
	"github.com/schedpolicy/schedpolicy/internal/index/deviceclass"
	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

// Objects is what a snapshot is made of. The objects are neither copied nor
// changed, and the caller must not change them afterwards. Nil entries are
// skipped, and of two with one namespace and name the last wins.
type Objects struct {
	Nodes []*v1.Node
	// Pods matter only when one that is already on a node is evaluated.
	Pods             []*v1.Pod
	DeviceClasses    []*resourcev1.DeviceClass
	ResourceSlices   []*resourcev1.ResourceSlice
	ResourceClaims   []*resourcev1.ResourceClaim
	DeviceTaintRules []*DeviceTaintRule
	// ResourceClaimTemplates matter only to [Snapshot.CreateClaims].
	ResourceClaimTemplates []*resourcev1.ResourceClaimTemplate
}

// A Snapshot is an immutable index of a cluster. The zero Snapshot is empty.
type Snapshot struct {
	coreRef
	classes   deviceclass.Index
	devices   inventory.Index
	templates immutable.Map[types.NamespacedName, *resourcev1.ResourceClaimTemplate]
	claims    immutable.Map[types.NamespacedName, *resourcev1.ResourceClaim]
	// claimsByPod files each claim under the pods that own it or have reserved it.
	claimsByPod immutable.Groups[types.NamespacedName, *resourcev1.ResourceClaim]
}

type coreRef = core.Ref

// noParts asks the index of nodes and pods for nothing beyond their names.
const noParts core.Parts = 0

// NewSnapshot indexes the objects.
func NewSnapshot(objects Objects) *Snapshot {
	return new(Snapshot).With(objects)
}

// With returns a snapshot in which the objects are added, or replace those of the same
// namespace and name. It shares the rest with s, so its cost depends on the size of the
// change.
func (s *Snapshot) With(objects Objects) *Snapshot {
	next, b := core.Over(s, core.Of(s).With(noParts, objects.Nodes, objects.Pods)), new(immutable.Batch)
	devices := next.devices.Update(b)
	defer devices.Finish()
	for class := range object.NonNil(objects.DeviceClasses) {
		next.classes.Put(b, class)
	}
	for slice := range object.NonNil(objects.ResourceSlices) {
		devices.PutSlice(slice)
	}
	for rule := range object.NonNil(objects.DeviceTaintRules) {
		if selector := rule.Spec.DeviceSelector; selector == nil {
			devices.DeleteRule(rule.Name)
		} else {
			devices.PutRule(&inventory.Rule{Name: rule.Name, Driver: selector.Driver, Pool: selector.Pool, Device: selector.Device, Taint: rule.Spec.Taint})
		}
	}
	for template := range object.NonNil(objects.ResourceClaimTemplates) {
		next.templates.Set(b, object.Key(template), template)
	}
	for claim := range object.NonNil(objects.ResourceClaims) {
		next.deleteClaim(b, devices, object.Key(claim))
		next.claims.Set(b, object.Key(claim), claim)
		for pod := range podsOf(claim) {
			next.claimsByPod.Add(b, pod, claim)
		}
		devices.Hold(claim)
	}
	return next
}

// Without returns a snapshot without the objects of these namespaces and names.
// What refers to a removed object stays, and counts again if that returns. A claim
// keeps its devices when its pod goes: see [Snapshot.Release].
func (s *Snapshot) Without(objects Objects) *Snapshot {
	next, b := core.Over(s, core.Of(s).Without(noParts, objects.Nodes, objects.Pods)), new(immutable.Batch)
	devices := next.devices.Update(b)
	defer devices.Finish()
	for class := range object.NonNil(objects.DeviceClasses) {
		next.classes.Delete(b, class.Name)
	}
	for slice := range object.NonNil(objects.ResourceSlices) {
		devices.DeleteSlice(slice.Name)
	}
	for rule := range object.NonNil(objects.DeviceTaintRules) {
		devices.DeleteRule(rule.Name)
	}
	for template := range object.NonNil(objects.ResourceClaimTemplates) {
		next.templates.Delete(b, object.Key(template))
	}
	for claim := range object.NonNil(objects.ResourceClaims) {
		next.deleteClaim(b, devices, object.Key(claim))
	}
	return next
}

// WithNode returns a snapshot in which the node is added or replaced and holds
// exactly these pods, whatever their spec.nodeName says.
func (s *Snapshot) WithNode(node *v1.Node, pods []*v1.Pod) *Snapshot {
	return core.Over(s, core.Of(s).WithNode(noParts, node, pods))
}

func (s *Snapshot) deleteClaim(b *immutable.Batch, devices inventory.Update, key types.NamespacedName) {
	old := s.claims.At(key)
	if old == nil {
		return
	}
	s.claims.Delete(b, key)
	for pod := range podsOf(old) {
		s.claimsByPod.Remove(b, pod, old)
	}
	devices.Release(old)
}

// podsOf yields the pod that owns the claim, and those that have reserved it.
func podsOf(claim *resourcev1.ResourceClaim) iter.Seq[types.NamespacedName] {
	return func(yield func(types.NamespacedName) bool) {
		if owner := metav1.GetControllerOfNoCopy(claim); owner != nil && !yield(types.NamespacedName{Namespace: claim.Namespace, Name: owner.Name}) {
			return
		}
		for _, consumer := range claim.Status.ReservedFor {
			if !yield(types.NamespacedName{Namespace: claim.Namespace, Name: consumer.Name}) {
				return
			}
		}
	}
}

// lacksDrivers is true for a dump that leaves these kinds out, and of a cluster without any driver.
func (s *Snapshot) lacksDrivers() bool { return s.classes.Len()+s.devices.Slices() == 0 }

func (s *Snapshot) claim(namespace, name string) *resourcev1.ResourceClaim {
	return s.claims.At(types.NamespacedName{Namespace: namespace, Name: name})
}
