package admission

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/schedpolicy/schedpolicy/internal/index/usage"
)

func validateQuota(q *v1.ResourceQuota) *fault {
	spec := &q.Spec
	f := cmp.Or(
		firstByKey(spec.Hard, validateHardLimit).under("hard"),
		validateScopes(spec.Scopes, spec.Hard).under("scopes"))
	if f != nil || spec.ScopeSelector == nil {
		return f.under("spec")
	}
	var scopes []v1.ResourceQuotaScope
	for _, term := range spec.ScopeSelector.MatchExpressions {
		scopes = append(scopes, term.ScopeName)
	}
	return cmp.Or(
		validateScopes(scopes, spec.Hard),
		each("", spec.ScopeSelector.MatchExpressions, validateScopeTerm),
	).under("spec.scopeSelector.matchExpressions")
}

func validateHardLimit(name v1.ResourceName, hard resource.Quantity) *fault {
	_, isRequest := cutPrefix(name, v1.DefaultResourceRequestsPrefix)
	switch {
	case !isQuotaResource(name) && !hasDomain(name):
		return faultAt("", "has %q, which is not the name of a resource", name)
	case hard.Sign() < 0:
		return faultAt("", "has a negative amount of %s", name)
	case (isObjectCount(name) || usage.Extended(name) && !isRequest) && !isWhole(hard):
		return faultAt("", "has %s %s, which is not a whole number", name, text(hard))
	}
	return nil
}

// isQuotaResource reports whether a quota knows this name, which has no domain.
func isQuotaResource(name v1.ResourceName) bool {
	requested, _ := cutPrefix(name, v1.DefaultResourceRequestsPrefix)
	limited, _ := cutPrefix(name, "limits.")
	return usage.Basic(requested) || usage.Basic(limited) || isHugePages(requested) || name == v1.ResourceRequestsStorage || isObjectCount(name)
}

func isObjectCount(name v1.ResourceName) bool {
	return name == v1.ResourcePods || name == v1.ResourceServicesNodePorts || name == v1.ResourceServicesLoadBalancers || slices.Contains(countedWithoutPrefix, name)
}

var podScopeResources = []v1.ResourceName{
	v1.ResourcePods, v1.ResourceCPU, v1.ResourceMemory, v1.ResourceRequestsCPU, v1.ResourceRequestsMemory, v1.ResourceLimitsCPU, v1.ResourceLimitsMemory,
}

// scopeResources has what a quota with each scope may limit, beside any name with a domain.
var scopeResources = map[v1.ResourceQuotaScope][]v1.ResourceName{
	v1.ResourceQuotaScopeTerminating:               podScopeResources,
	v1.ResourceQuotaScopeNotTerminating:            podScopeResources,
	v1.ResourceQuotaScopeNotBestEffort:             podScopeResources,
	v1.ResourceQuotaScopePriorityClass:             podScopeResources,
	v1.ResourceQuotaScopeCrossNamespacePodAffinity: podScopeResources,
	v1.ResourceQuotaScopeBestEffort:                {v1.ResourcePods},
	v1.ResourceQuotaScopeVolumeAttributesClass:     {v1.ResourcePersistentVolumeClaims, v1.ResourceRequestsStorage},
}

func validateScopes(scopes []v1.ResourceQuotaScope, hard v1.ResourceList) *fault {
	return each("", scopes, func(scope *v1.ResourceQuotaScope) *fault {
		allowed, known := scopeResources[*scope]
		switch {
		case !known:
			return faultAt("", "is %q, which is not a scope", *scope)
		case slices.Contains(scopes, "Not"+*scope):
			return faultAt("", "is %s, and no pod is also Not%[1]s", *scope)
		}
		return firstByKey(hard, func(name v1.ResourceName, _ resource.Quantity) *fault {
			if isQuotaResource(name) && !slices.Contains(allowed, name) {
				return faultAt("", "is %s, with which a quota cannot limit %s", *scope, name)
			}
			return nil
		})
	})
}

func validateScopeTerm(term *v1.ScopedResourceSelectorRequirement) *fault {
	hasValues := term.ScopeName == v1.ResourceQuotaScopePriorityClass || term.ScopeName == v1.ResourceQuotaScopeVolumeAttributesClass
	if !hasValues && term.Operator != v1.ScopeSelectorOpExists {
		return faultAt("operator", "must be Exists for the scope %s", term.ScopeName)
	}
	return validateRequirement(string(term.ScopeName), string(term.Operator), term.Values)
}
