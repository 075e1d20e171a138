// Package devices plays the controllers and kubelets that serve a pod's device claims,
// on the state's own snapshot of package devicefit.
package devices

import (
	"fmt"
	"reflect"
	"slices"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"

	"github.com/schedpolicy/schedpolicy/cluster/devicefit"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/index/core"
)

// An Index follows a state's devices and claims. The zero Index is empty.
type Index struct{ snapshot devicefit.Snapshot }

// Update implements [state.Index].
func (x *Index) Update(_ *state.State, added, removed state.Objects) state.Index {
	if objects, some := pick(added); some {
		return &Index{*x.snapshot.With(objects)}
	}
	if objects, some := pick(removed); some {
		return &Index{*x.snapshot.Without(objects)}
	}
	return x
}

func pick(objects state.Objects) (picked devicefit.Objects, some bool) {
	for _, o := range objects.Others {
		switch o := o.(type) {
		case *resourcev1.DeviceClass:
			picked.DeviceClasses = append(picked.DeviceClasses, o)
		case *resourcev1.ResourceSlice:
			picked.ResourceSlices = append(picked.ResourceSlices, o)
		case *resourcev1.ResourceClaim:
			picked.ResourceClaims = append(picked.ResourceClaims, o)
		case *resourcev1.ResourceClaimTemplate:
			picked.ResourceClaimTemplates = append(picked.ResourceClaimTemplates, o)
		case *devicefit.DeviceTaintRule:
			picked.DeviceTaintRules = append(picked.DeviceTaintRules, o)
		default:
			continue
		}
		some = true
	}
	return picked, some
}

// Snapshot returns the state's devices, with its nodes and pods. The state must have an [Index].
func Snapshot(s *state.State) *devicefit.Snapshot {
	return core.Over(&state.IndexOf[*Index](s).snapshot, &s.Core)
}

// MayNeed is false for a pod that surely needs no device: it has no claim, and no class
// could back its extended resources.
func MayNeed(s *state.State, pod *v1.Pod) bool {
	return len(pod.Spec.ResourceClaims) > 0 || state.Has[*resourcev1.DeviceClass](s)
}

// CreateClaims returns the claims that a pod gets from templates, and the pod that names them.
func CreateClaims(s *state.State, pod *v1.Pod) (*v1.Pod, []state.Object) {
	if len(pod.Spec.ResourceClaims) == 0 {
		return pod, nil
	}
	pod, claims := Snapshot(s).CreateClaims(pod)
	return pod, state.AsObjects(claims)
}

// SameNeeds reports whether the claims that two pods with one spec have from templates
// are all unallocated, and ask for the same.
func SameNeeds(s *state.State, a, b *v1.Pod) bool {
	waiting := func(pod *v1.Pod, status v1.PodResourceClaimStatus) *resourcev1.ResourceClaimSpec {
		claim := state.Get[*resourcev1.ResourceClaim](s, pod.Namespace, ptr.Deref(status.ResourceClaimName, ""))
		if claim == nil || claim.Status.Allocation != nil || claim.DeletionTimestamp != nil {
			return nil
		}
		return &claim.Spec
	}
	return slices.EqualFunc(a.Status.ResourceClaimStatuses, b.Status.ResourceClaimStatuses, func(x, y v1.PodResourceClaimStatus) bool {
		spec := waiting(a, x)
		return x.Name == y.Name && spec != nil && reflect.DeepEqual(spec, waiting(b, y))
	})
}

// Release returns what becomes of the claims of a pod that has gone or finished.
func Release(s *state.State, pod *v1.Pod) state.Change {
	if !state.Has[*resourcev1.ResourceClaim](s) {
		return state.Change{}
	}
	return ChangeOf(Snapshot(s).Release(pod))
}

// ChangeOf widens changes to claims.
func ChangeOf(c devicefit.Changes) state.Change {
	return state.Change{With: state.AsObjects(c.Put), Without: state.AsObjects(c.Deleted)}
}

// Allocate gives their devices to pods of the state that were put straight on a new node,
// as those of DaemonSets are. A pod for which the node lacks devices gets none.
func Allocate(s *state.State, pods []*v1.Pod) *state.State {
	for _, pod := range pods {
		if !MayNeed(s, pod) {
			continue
		}
		pod, created := CreateClaims(s, pod)
		s = s.Put(append(created, pod)...)
		if e, err := Snapshot(s).Evaluate(pod, devicefit.Options{}); err == nil {
			claims, _ := e.Reserve(pod.Spec.NodeName) // With an error there are none.
			s = s.Put(state.AsObjects(claims)...)
		}
	}
	return s
}

// WhyNotPrepared says why a pod that named its node itself cannot have its devices there.
// It returns nil if it can.
func WhyNotPrepared(s *state.State, pod *v1.Pod) *verdict.Finding {
	if len(pod.Spec.ResourceClaims) == 0 {
		return nil
	}
	blocked := func(code verdict.Code, message string) *verdict.Finding {
		return &verdict.Finding{Code: code, Effect: verdict.EffectNo, Message: message}
	}
	// Without its node the pod is judged by the devices that its claims have now.
	e, err := Snapshot(s.Put(state.BoundTo(pod, ""))).Evaluate(pod, devicefit.Options{})
	switch node := pod.Spec.NodeName; {
	case err != nil:
		return blocked(verdict.ClaimUnbound, err.Error())
	case len(e.Unallocated()) > 0:
		return blocked(verdict.ClaimUnbound, fmt.Sprintf("its device claim %s is never allocated, as only the scheduler does that and the pod names its node itself", e.Unallocated()[0]))
	case e.Filter(node) == devicefit.ReasonClaimUnavailable:
		return blocked(verdict.KubeletRejects, e.Explain([]string{node})[0].String())
	case len(e.NotChecked()) > 0 && !e.HasFilter():
		return new(verdict.NotChecked(verdict.MissingKind, verdict.EffectUnknown, e.NotChecked()[0]))
	default:
		return nil
	}
}
