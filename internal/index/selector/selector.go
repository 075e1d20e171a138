// Package selector holds label selectors in a form that can be indexed, and an
// index that finds the selectors which match a set of labels.
package selector

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// A Selector matches the labels that meet all its requirements, so an empty
// one matches everything.
type Selector []Requirement

// A Requirement asks for the label Key with one of Values, or with AnyValue.
// If Negated, it asks for the opposite. The zero Requirement is never met.
type Requirement struct {
	Key      string
	Values   []string // sorted and distinct
	AnyValue bool
	Negated  bool
}

// Nothing returns a selector that matches no labels.
func Nothing() Selector { return Selector{{}} }

// FromLabels returns the selector that asks for exactly these pairs, which it
// does not validate.
func FromLabels(pairs map[string]string) Selector {
	s := make(Selector, 0, len(pairs))
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		s = append(s, Requirement{Key: key, Values: []string{pairs[key]}})
	}
	return s
}

// Parse validates and converts an API selector. A nil one gives [Nothing], and
// so does an invalid one, together with its first fault.
func Parse(api *metav1.LabelSelector) (Selector, error) {
	if api == nil {
		return Nothing(), nil
	}
	s := FromLabels(api.MatchLabels)
	for _, e := range api.MatchExpressions {
		r := Requirement{Key: e.Key, Values: slices.Compact(slices.Sorted(slices.Values(e.Values)))}
		switch e.Operator {
		case metav1.LabelSelectorOpIn:
		case metav1.LabelSelectorOpNotIn:
			r.Negated = true
		case metav1.LabelSelectorOpExists:
			r.AnyValue = true
		case metav1.LabelSelectorOpDoesNotExist:
			r.AnyValue, r.Negated = true, true
		default:
			return Nothing(), fmt.Errorf("operator %q is not In, NotIn, Exists or DoesNotExist", e.Operator)
		}
		s = append(s, r)
	}
	for _, r := range s {
		operator := selection.In
		if r.AnyValue {
			operator = selection.Exists
		}
		if _, err := labels.NewRequirement(r.Key, operator, r.Values); err != nil {
			return Nothing(), err
		}
	}
	return s, nil
}

// Matches reports whether the labels meet every requirement.
func (s Selector) Matches(labels map[string]string) bool {
	for i := range s {
		r := &s[i]
		value, has := labels[r.Key]
		found := has && (r.AnyValue || slices.Contains(r.Values, value))
		if found == r.Negated {
			return false
		}
	}
	return true
}

// Equal reports whether both have the same requirements in the same order.
func (s Selector) Equal(other Selector) bool {
	return slices.EqualFunc(s, other, func(a, b Requirement) bool {
		return a.Key == b.Key && a.AnyValue == b.AnyValue && a.Negated == b.Negated && slices.Equal(a.Values, b.Values)
	})
}

// String returns the selector as kubectl's -l flag takes it.
func (s Selector) String() string {
	var parts []string
	for _, r := range s {
		if part := r.String(); !slices.Contains(parts, part) {
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, ",")
}

func (r Requirement) String() string {
	switch values := strings.Join(r.Values, ","); {
	case r.AnyValue && r.Negated:
		return "!" + r.Key
	case r.AnyValue:
		return r.Key
	case r.Negated:
		return r.Key + " notin (" + values + ")"
	case len(r.Values) == 0:
		return "<nothing>"
	case len(r.Values) == 1:
		return r.Key + "=" + values
	default:
		return r.Key + " in (" + values + ")"
	}
}
