package admission

import (
	"cmp"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

func validateLimitRange(r *v1.LimitRange) *fault {
	seen := map[v1.LimitType]bool{}
	return each("spec.limits", r.Spec.Limits, func(item *v1.LimitRangeItem) *fault {
		repeated := seen[item.Type]
		seen[item.Type] = true
		return cmp.Or(faultIf(repeated, "type", "is also that of an earlier item"), validateLimitType(item), validateLimitAmounts(item))
	})
}

func validateLimitType(item *v1.LimitRangeItem) *fault {
	switch item.Type {
	case v1.LimitTypeContainer:
		return nil
	case v1.LimitTypePod:
		return faultIf(len(item.Default)+len(item.DefaultRequest) > 0, "", "may have no defaults, as its type is Pod")
	case v1.LimitTypePersistentVolumeClaim:
		_, hasMin := item.Min[v1.ResourceStorage]
		_, hasMax := item.Max[v1.ResourceStorage]
		return faultIf(!hasMin && !hasMax, "", "needs a min or max of storage")
	}
	return validateText("type", string(item.Type), hasDomain, "type")
}

// validateLimitAmounts wants, for each resource: min <= defaultRequest <= default <= max.
func validateLimitAmounts(item *v1.LimitRangeItem) *fault {
	fields := [...]string{"min", "defaultRequest", "default", "max"}
	lists := [...]v1.ResourceList{item.Min, item.DefaultRequest, item.Default, item.Max}
	for i, lower := range lists {
		f := firstByKey(lower, func(name v1.ResourceName, low resource.Quantity) *fault {
			for j := i + 1; j < len(lists); j++ {
				if high, set := lists[j][name]; set && compare(low, high) > 0 {
					return faultAt("", "has %s %s, over its %s of %s", name, text(low), fields[j], text(high))
				}
			}
			return validateLimitedName(item.Type, name)
		})
		if f != nil {
			return f.under(fields[i])
		}
	}
	return cmp.Or(
		firstByKey(item.DefaultRequest, func(name v1.ResourceName, request resource.Quantity) *fault {
			if limit, set := withOwnDefaults(*item).Default[name]; set && needsEqualLimit(name) && compare(request, limit) != 0 {
				return faultAt("defaultRequest", "has %s %s, which needs a default of the same amount", name, text(request))
			}
			return nil
		}),
		firstByKey(item.MaxLimitRequestRatio, func(name v1.ResourceName, ratio resource.Quantity) *fault {
			least, hasMin := item.Min[name]
			most, hasMax := item.Max[name]
			if compare(ratio, count(1)) < 0 || hasMin && hasMax && milli(ratio)/1000 > milli(most)/milli(least) {
				return faultAt("", "has %s %s, and must be from 1 to max divided by min", name, text(ratio))
			}
			return validateLimitedName(item.Type, name)
		}).under("maxLimitRequestRatio"))
}

func validateLimitedName(kind v1.LimitType, name v1.ResourceName) *fault {
	valid := isContainerResource(name)
	if kind != v1.LimitTypePod && kind != v1.LimitTypeContainer {
		valid = name == v1.ResourceStorage || isQuotaResource(name) || hasDomain(name)
	}
	if !valid {
		return faultAt("", "has %q, which is not a resource of the type %s", name, kind)
	}
	return nil
}
