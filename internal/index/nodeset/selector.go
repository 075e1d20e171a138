package nodeset

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// A Selector matches the nodes that meet any of its terms.
type Selector []Term

// A Term matches the nodes that meet all its requirements, so an empty one
// matches every node.
type Term []Requirement

// A Requirement is a valid demand on one label, or if Field is set on one field.
type Requirement struct {
	v1.NodeSelectorRequirement
	Field bool
}

// Everywhere returns a selector that matches every node.
func Everywhere() Selector { return Selector{{}} }

// In returns the requirement for a label with one of these values.
func In(key string, values ...string) Requirement {
	return Requirement{NodeSelectorRequirement: v1.NodeSelectorRequirement{Key: key, Operator: v1.NodeSelectorOpIn, Values: values}}
}

// FromLabels returns the term that asks for these pairs, which it does not
// validate.
func FromLabels(pairs map[string]string) Term {
	var term Term
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		term = append(term, In(key, pairs[key]))
	}
	return term
}

// Required returns the selector of the pod's nodeSelector together with its
// required node affinity, and whether it has either.
func Required(pod *v1.Pod) (Selector, bool) {
	pairs, affinity := FromLabels(pod.Spec.NodeSelector), RequiredAffinity(pod)
	// As in kube-scheduler, a malformed term matches no node and is no error.
	s, _ := ParseSelector(affinity)
	for i := range s {
		s[i] = slices.Concat(pairs, s[i])
	}
	return s, len(pairs) > 0 || affinity != nil
}

// RequiredAffinity returns the pod's required node affinity, or nil.
func RequiredAffinity(pod *v1.Pod) *v1.NodeSelector {
	if a := pod.Spec.Affinity; a != nil && a.NodeAffinity != nil {
		return a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	return nil
}

// ParseSelector converts an API selector; a nil one matches every node. Terms
// that are empty or malformed match no node, and are left out. The error is that
// of the malformed ones.
func ParseSelector(api *v1.NodeSelector) (Selector, error) {
	if api == nil {
		return Everywhere(), nil
	}
	var s Selector
	var faults []error
	for _, apiTerm := range api.NodeSelectorTerms {
		term, err := ParseTerm(apiTerm)
		if err != nil {
			faults = append(faults, err)
		} else if len(term) > 0 {
			s = append(s, term)
		}
	}
	return s, errors.Join(faults...)
}

// ParseTerm validates and converts an API term.
func ParseTerm(api v1.NodeSelectorTerm) (Term, error) {
	var term Term
	for _, r := range api.MatchExpressions {
		term = append(term, Requirement{r, false})
	}
	for _, r := range api.MatchFields {
		term = append(term, Requirement{r, true})
	}
	for _, r := range term {
		if err := r.validate(); err != nil {
			return nil, err
		}
	}
	return term, nil
}

func (r Requirement) validate() error {
	operator := r.selectionOperator()
	inOrNotIn := operator == selection.In || operator == selection.NotIn
	switch {
	case operator == "":
		return fmt.Errorf("operator %q is not In, NotIn, Exists, DoesNotExist, Gt or Lt", r.Operator)
	case !r.Field:
		_, err := labels.NewRequirement(r.Key, operator, r.Values)
		return err
	case len(r.Values) != 1 || !inOrNotIn:
		return fmt.Errorf("the field %s needs In or NotIn, with one value", r.Key)
	default:
		return nil
	}
}

func (r Requirement) selectionOperator() selection.Operator {
	switch r.Operator {
	case v1.NodeSelectorOpIn:
		return selection.In
	case v1.NodeSelectorOpNotIn:
		return selection.NotIn
	case v1.NodeSelectorOpExists:
		return selection.Exists
	case v1.NodeSelectorOpDoesNotExist:
		return selection.DoesNotExist
	case v1.NodeSelectorOpGt:
		return selection.GreaterThan
	case v1.NodeSelectorOpLt:
		return selection.LessThan
	default:
		return ""
	}
}

// valueOn returns what the requirement looks at on a node, and whether the node
// has it. The only field that a node shows is its name.
func (r *Requirement) valueOn(node *v1.Node) (value string, has bool) {
	switch {
	case !r.Field:
		value, has = node.Labels[r.Key]
		return value, has
	case r.Key == metav1.ObjectNameField:
		return node.Name, true
	default:
		return "", true
	}
}

// accepts reports whether a node with this value, or without any, meets the
// requirement.
func (r *Requirement) accepts(value string, has bool) bool {
	switch r.Operator {
	case v1.NodeSelectorOpIn:
		return has && slices.Contains(r.Values, value)
	case v1.NodeSelectorOpNotIn:
		return !has || !slices.Contains(r.Values, value)
	case v1.NodeSelectorOpExists:
		return has
	case v1.NodeSelectorOpDoesNotExist:
		return !has
	}
	number, err := strconv.ParseInt(value, 10, 64)
	bound, _ := strconv.ParseInt(r.Values[0], 10, 64) // validated
	if r.Operator == v1.NodeSelectorOpGt {
		return err == nil && number > bound
	}
	return err == nil && number < bound
}

// FirstUnmet returns the first requirement that the node does not meet, or nil.
func (t Term) FirstUnmet(node *v1.Node) *Requirement {
	for i := range t {
		if r := &t[i]; !r.accepts(r.valueOn(node)) {
			return r
		}
	}
	return nil
}

// String returns the requirement much as kubectl's -l flag takes it.
func (r Requirement) String() string {
	values := strings.Join(r.Values, ",")
	switch r.Operator {
	case v1.NodeSelectorOpExists:
		return r.Key
	case v1.NodeSelectorOpDoesNotExist:
		return "!" + r.Key
	case v1.NodeSelectorOpGt:
		return r.Key + ">" + values
	case v1.NodeSelectorOpLt:
		return r.Key + "<" + values
	case v1.NodeSelectorOpNotIn:
		return r.Key + " notin (" + values + ")"
	}
	if len(r.Values) == 1 {
		return r.Key + "=" + values
	}
	return r.Key + " in (" + values + ")"
}

func (t Term) String() string { return join(t, ",") }

func (s Selector) String() string { return join(s, " or ") }

func join[T fmt.Stringer](items []T, separator string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = item.String()
	}
	return strings.Join(texts, separator)
}
