// Package draw holds the small random choices that the test kits' generators
// share. Each shrinks towards its plainest outcome.
package draw

import (
	"maps"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"
)

// Pick draws one of the values. It shrinks towards the first.
func Pick[T any](t *rapid.T, label string, values ...T) T {
	return rapid.SampledFrom(values).Draw(t, label)
}

// OneIn is true about one time in n. It shrinks towards false.
func OneIn(t *rapid.T, label string, n int) bool {
	// Rapid favours the ends of a range, so a fair choice is made of fair coins.
	const coins = 5
	outcome := 0
	for range coins {
		outcome *= 2
		if rapid.Bool().Draw(t, label) {
			outcome++
		}
	}
	return outcome >= 1<<coins-max(1, (1<<coins+n/2)/n)
}

// Labels draws a value for each key of choices, leaving a key out about one
// time in skipOneIn.
func Labels(t *rapid.T, choices map[string][]string, skipOneIn int) map[string]string {
	var labels map[string]string
	for _, key := range slices.Sorted(maps.Keys(choices)) {
		if OneIn(t, "no "+key, skipOneIn) {
			continue
		}
		if labels == nil {
			labels = map[string]string{}
		}
		labels[key] = Pick(t, key, choices[key]...)
	}
	return labels
}

// Selector draws a valid selector over the keys and values of choices: mostly
// one pair, otherwise expressions of every operator, and now and then an empty
// or a nil one.
func Selector(t *rapid.T, choices map[string][]string) *metav1.LabelSelector {
	if OneIn(t, "degenerate selector", 8) {
		return Pick(t, "selector", &metav1.LabelSelector{}, nil)
	}
	keys := slices.Sorted(maps.Keys(choices))
	selector := &metav1.LabelSelector{}
	expressions := Pick(t, "expressions", 0, 0, 1, 1, 2)
	if expressions == 0 || OneIn(t, "pair too", 3) {
		key := Pick(t, "key", keys...)
		selector.MatchLabels = map[string]string{key: Pick(t, "value", choices[key]...)}
	}
	for range expressions {
		e := metav1.LabelSelectorRequirement{
			Key: Pick(t, "key", keys...),
			Operator: Pick(t, "operator", metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn,
				metav1.LabelSelectorOpExists, metav1.LabelSelectorOpDoesNotExist),
		}
		if e.Operator == metav1.LabelSelectorOpIn || e.Operator == metav1.LabelSelectorOpNotIn {
			e.Values = rapid.SliceOfN(rapid.SampledFrom(choices[e.Key]), 1, 2).Draw(t, "values")
		}
		selector.MatchExpressions = append(selector.MatchExpressions, e)
	}
	return selector
}

// Named draws from atLeast to atMost objects and names them prefix0, prefix1
// and so on. Shrinking can drop any one of them.
func Named[T metav1.Object](t *rapid.T, prefix string, atLeast, atMost int, one func(*rapid.T) T) []T {
	objects := rapid.SliceOfN(rapid.Custom(one), atLeast, atMost).Draw(t, prefix)
	for i, o := range objects {
		o.SetName(prefix + strconv.Itoa(i))
	}
	return objects
}
