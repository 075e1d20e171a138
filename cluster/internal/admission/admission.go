// Package admission does what the API server of Kubernetes v1.37 does when an object
// is created or updated: it fills in defaults, validates, and charges quotas.
//
// No function changes its arguments. A result shares with them whatever it does not
// change, so nobody may write to it through a map, a slice or a pointer.
package admission

import (
	"fmt"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/podgroup"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// A Refusal says why the API server would not accept an object. Every error of this
// package is a *Refusal.
type Refusal struct {
	Code verdict.Code
	// Message is one clause. It does not name the object.
	Message string
}

func (r *Refusal) Error() string { return r.Message }

func refuse(code verdict.Code, format string, args ...any) error {
	return &Refusal{code, fmt.Sprintf(format, args...)}
}

// Create returns the object as the API server would store it, but gives it no UID or
// creation time. It treats every object as new, even one that has a UID.
//
// The quotas are copies of those that change, with the object's charge in status.used.
// With an error the object is nil, and the quotas are only those that had no status
// and now have one, so that it need not be computed again.
func Create(s *state.State, o state.Object) (created state.Object, quotas []*v1.ResourceQuota, err error) {
	if ns := state.Get[*v1.Namespace](s, "", o.GetNamespace()); ns != nil && (ns.DeletionTimestamp != nil || ns.Status.Phase == v1.NamespaceTerminating) {
		return nil, nil, refuse(verdict.Forbidden, "the namespace %q is being deleted", ns.Name)
	}
	switch typed := o.(type) {
	case *v1.Pod:
		o, err = createPod(s, typed)
	case *v1.PersistentVolumeClaim:
		o, err = withDefaultClass(s, typed), checkClaim(s, typed)
	case *v1.ResourceQuota:
		o, err = createQuota(s, typed), validateQuota(typed).refusal()
	default:
		err = check(s, o)
	}
	if err != nil {
		return nil, nil, err
	}
	if quotas, err = charge(s, nil, o); err != nil {
		return nil, quotas, err
	}
	return o, quotas, nil
}

// check has the rules for the kinds that get no defaults here.
func check(s *state.State, o state.Object) error {
	switch o := o.(type) {
	case *policyv1.PodDisruptionBudget:
		return validateBudget(&o.Spec).under("spec").refusal()
	case *schedulingv1.PriorityClass:
		return checkPriorityClass(s, o)
	case *v1.LimitRange:
		return validateLimitRange(o).refusal()
	case *resourcev1.ResourceClaim:
		return validateDeviceClaim(s, o.Namespace, &o.Spec).under("spec").refusal()
	case *resourcev1.ResourceClaimTemplate:
		return validateDeviceClaim(s, o.Namespace, &o.Spec.Spec).under("spec.spec").refusal()
	case *resourcev1.DeviceClass:
		return validateDeviceSelectors(o.Spec.Selectors).under("spec").refusal()
	case *podgroup.PodGroup:
		return checkPodGroup(s, o)
	default:
		return validateWorkload(o).refusal()
	}
}

// objectsOf is [state.In], but allocates nothing in a cluster without such objects.
func objectsOf[O state.Object](s *state.State, namespace string) []O {
	if !state.Has[O](s) {
		return nil
	}
	return state.In[O](s, namespace)
}

func hasKeysOf[M ~map[K]V, K comparable, V any](own, other M) bool {
	for key := range other {
		if _, set := own[key]; !set {
			return false
		}
	}
	return true
}

// firstByKey returns what judge finds for the lowest key for which it finds anything.
// A message must not depend on the order of a map, and sorting the keys would cost
// every object that has no fault.
func firstByKey[K ~string, V any, R comparable](m map[K]V, judge func(K, V) R) (first R) {
	var none R
	var lowest K
	for key, value := range m {
		if found := judge(key, value); found != none && (first == none || key < lowest) {
			first, lowest = found, key
		}
	}
	return first
}
