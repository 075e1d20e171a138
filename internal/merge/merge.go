// Package merge combines the maps and lists of API objects without changing them,
// since objects share their parts.
package merge

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
)

// Maps returns the entries of base, with those of over added or in their place.
func Maps[M ~map[K]V, K comparable, V any](base, over M) M {
	if len(base) == 0 {
		return over
	}
	if len(over) == 0 {
		return base
	}
	merged := maps.Clone(base)
	maps.Copy(merged, over)
	return merged
}

// Tolerations returns own, with those of more that it lacks.
func Tolerations(own []v1.Toleration, more ...v1.Toleration) []v1.Toleration {
	own = slices.Clip(own)
	for i := range more {
		if !slices.ContainsFunc(own, func(t v1.Toleration) bool { return t.MatchToleration(&more[i]) }) {
			own = append(own, more[i])
		}
	}
	return own
}
