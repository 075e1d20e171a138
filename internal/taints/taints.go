// Package taints matches tolerations against taints. The API's own method
// changed its signature in k8s.io/api v0.35, and this module builds on both
// sides of that release.
package taints

import (
	"slices"

	v1 "k8s.io/api/core/v1"
)

// Blocking returns the first taint that keeps a pod with these tolerations
// from being scheduled, or nil.
func Blocking(taints []v1.Taint, tolerations []v1.Toleration) *v1.Taint {
	for i := range taints {
		taint := &taints[i]
		if taint.Effect != v1.TaintEffectNoSchedule && taint.Effect != v1.TaintEffectNoExecute {
			continue
		}
		if !Tolerated(taint, tolerations) {
			return taint
		}
	}
	return nil
}

// AllBlocking returns every taint that keeps a pod with these tolerations from being scheduled.
func AllBlocking(taints []v1.Taint, tolerations []v1.Toleration) []v1.Taint {
	return slices.DeleteFunc(slices.Clone(taints), func(taint v1.Taint) bool { return Blocking([]v1.Taint{taint}, tolerations) == nil })
}

// Tolerated reports whether any of the tolerations matches the taint.
func Tolerated(taint *v1.Taint, tolerations []v1.Toleration) bool {
	return slices.ContainsFunc(tolerations, func(t v1.Toleration) bool { return tolerates(t, taint) })
}

// tolerates takes the operators Lt and Gt as matching nothing, as
// kube-scheduler does while their alpha gate is off.
func tolerates(t v1.Toleration, taint *v1.Taint) bool {
	effectMatches := t.Effect == "" || t.Effect == taint.Effect
	keyMatches := t.Key == "" || t.Key == taint.Key
	if !effectMatches || !keyMatches {
		return false
	}
	switch t.Operator {
	case v1.TolerationOpExists:
		return true
	case v1.TolerationOpEqual, "":
		return t.Value == taint.Value
	default:
		return false
	}
}
