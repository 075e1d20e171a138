package admission

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
)

// ifInScope returns the object if it meets all of the quota's scopes, and else nil.
func ifInScope(q *v1.ResourceQuota, o state.Object) state.Object {
	for _, scope := range q.Spec.Scopes {
		if !meetsScope(o, v1.ScopedResourceSelectorRequirement{ScopeName: scope, Operator: v1.ScopeSelectorOpExists}) {
			return nil
		}
	}
	if q.Spec.ScopeSelector != nil {
		for _, term := range q.Spec.ScopeSelector.MatchExpressions {
			if !meetsScope(o, term) {
				return nil
			}
		}
	}
	return o
}

func meetsScope(o state.Object, term v1.ScopedResourceSelectorRequirement) bool {
	switch o := o.(type) {
	case *v1.Pod:
		return podMeetsScope(&o.Spec, term)
	case *v1.PersistentVolumeClaim:
		return term.ScopeName == v1.ResourceQuotaScopeVolumeAttributesClass && claimMeetsScope(o, term)
	}
	return false
}

func podMeetsScope(spec *v1.PodSpec, term v1.ScopedResourceSelectorRequirement) bool {
	switch term.ScopeName {
	case v1.ResourceQuotaScopeTerminating:
		return spec.ActiveDeadlineSeconds != nil
	case v1.ResourceQuotaScopeNotTerminating:
		return spec.ActiveDeadlineSeconds == nil
	case v1.ResourceQuotaScopeBestEffort:
		return isBestEffort(spec)
	case v1.ResourceQuotaScopeNotBestEffort:
		return !isBestEffort(spec)
	case v1.ResourceQuotaScopePriorityClass:
		return selectsClass(term, spec.PriorityClassName)
	case v1.ResourceQuotaScopeCrossNamespacePodAffinity:
		return anyOf(affinityTerms(spec.Affinity), func(t *v1.PodAffinityTerm) bool { return len(t.Namespaces) > 0 || t.NamespaceSelector != nil })
	default:
		return false
	}
}

// isBestEffort reports whether the pod asks for neither CPU nor memory.
func isBestEffort(spec *v1.PodSpec) bool {
	asks := func(r *v1.ResourceRequirements) bool {
		return slices.ContainsFunc([]v1.ResourceName{v1.ResourceCPU, v1.ResourceMemory}, func(name v1.ResourceName) bool {
			a := askOf(r, name)
			return a.request.Sign() > 0 || a.limit.Sign() > 0
		})
	}
	if hasPodResources(spec) {
		return !asks(spec.Resources)
	}
	return !anyOf(containers(spec), func(c *v1.Container) bool { return asks(&c.Resources) })
}

// claimMeetsScope tries each class of a claim that is changing from one to another.
func claimMeetsScope(claim *v1.PersistentVolumeClaim, term v1.ScopedResourceSelectorRequirement) bool {
	classes := slices.DeleteFunc([]string{
		ptr.Deref(claim.Spec.VolumeAttributesClassName, ""),
		ptr.Deref(claim.Status.CurrentVolumeAttributesClassName, ""),
		ptr.Deref(claim.Status.ModifyVolumeStatus, v1.ModifyVolumeStatus{}).TargetVolumeAttributesClassName,
	}, func(class string) bool { return class == "" })
	if len(classes) == 0 {
		return selectsClass(term, "")
	}
	return slices.ContainsFunc(classes, func(class string) bool { return selectsClass(term, class) })
}

// selectsClass takes "" for no class.
func selectsClass(term v1.ScopedResourceSelectorRequirement, class string) bool {
	listed := class != "" && slices.Contains(term.Values, class)
	switch term.Operator {
	case v1.ScopeSelectorOpExists:
		return class != ""
	case v1.ScopeSelectorOpDoesNotExist:
		return class == ""
	case v1.ScopeSelectorOpIn:
		return listed
	case v1.ScopeSelectorOpNotIn:
		return !listed
	}
	return false
}
