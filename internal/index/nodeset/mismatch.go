package nodeset

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/phrase"
)

const valuesShown = 6

// A Diagnosis says why nodes fail a selector. It is not safe for concurrent use.
type Diagnosis struct {
	table    *Table
	selector Selector
	// unmet holds, for each term, a text if no node at all meets one of its
	// requirements. That is the cause whatever else a node lacks.
	unmet []string
}

// Diagnose returns the diagnosis of a selector.
func (t *Table) Diagnose(s Selector) *Diagnosis {
	d := &Diagnosis{table: t, selector: s, unmet: make([]string, len(s))}
	for i, term := range s {
		if j := slices.IndexFunc(term, func(r Requirement) bool { return t.Match(Selector{{r}}).Len() == 0 }); j >= 0 {
			d.unmet[i] = t.unmetText(term[j])
		}
	}
	return d
}

// Causes says for each term why the node in a row fails it, without repeats.
func (d *Diagnosis) Causes(row int32) []string {
	if len(d.selector) == 0 {
		return []string{"every term is empty or malformed"}
	}
	var causes []string
	for i, term := range d.selector {
		cause, node := d.unmet[i], d.table.Node(row)
		if r := term.FirstUnmet(node); cause == "" && r != nil {
			cause = mismatchText(r, node)
		}
		if cause != "" && !slices.Contains(causes, cause) {
			causes = append(causes, cause)
		}
	}
	return causes
}

func (t *Table) unmetText(r Requirement) string {
	values := t.Column(r.Key).Values()
	switch {
	case r.Field:
		return "no node has " + r.String()
	case len(values) == 0:
		return fmt.Sprintf("%s is required, and no node has the label %s%s", r, r.Key, t.keyHint(r))
	case len(values) > valuesShown:
		values = append(values[:valuesShown:valuesShown], fmt.Sprint(len(values)-valuesShown, " more"))
	}
	return fmt.Sprintf("%s is required, and no node has that: the values of %s are %s", r, r.Key, phrase.List(values, "and"))
}

// keyHint names a label that has the value asked for, as when a key is misspelt.
func (t *Table) keyHint(r Requirement) string {
	for _, key := range slices.Sorted(t.columns.Keys()) {
		for _, value := range r.Values {
			if !slices.Contains([]string{"", "true", "false"}, value) && t.Column(key).Domain(value) != None {
				return fmt.Sprintf(", but some have %s=%s", key, value)
			}
		}
	}
	return ""
}

func mismatchText(r *Requirement, node *v1.Node) string {
	switch value, has := r.valueOn(node); {
	case !has:
		return fmt.Sprintf("%s is required, and the node has no such label", r)
	case r.Field || value == node.Name || r.Key == v1.LabelHostname:
		return fmt.Sprintf("%s is required", r) // The value would set each node's text apart.
	default:
		return fmt.Sprintf("%s is required, and the node has %s", r, value)
	}
}
