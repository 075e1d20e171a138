package main

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
)

// A policy is one of the checks that -policy names.
type policy struct {
	name string
	// scoresOnly marks a policy that refuses no node that exists.
	scoresOnly bool
	// byDefault reports whether the policy runs without being named. If it is
	// left out although it has something to say, skipped says so.
	byDefault func(*cluster, *options) (run bool, skipped string)
	// prepare builds the policy's snapshot, once for all pods.
	prepare func(*cluster, *options) (evaluator, error)
}

// An evaluator's error is the policy's answer for that pod: no node at all. Only
// an inputError ends the command.
type evaluator func(pod *v1.Pod) (evaluation, error)

type inputError struct{ error }

type evaluation struct {
	// explain returns a row for each node, with scores relative to the list.
	explain func(nodes []string) []row
	// fitsWithout judges a node as if the victims were gone from it. It is nil
	// if that cannot change the verdict.
	fitsWithout func(node string, victims []*v1.Pod) bool
	// silent keeps a policy with nothing to say about this pod out of the table.
	silent bool
	// notChecked names what the input did not allow the policy to look at.
	notChecked []string
}

// A row is one policy's answer for one node.
type row struct {
	// refusals are fixed texts, and none means that the node fits.
	refusals []string
	// score points into explanation, so that the two cannot disagree.
	score       *int64
	explanation fmt.Stringer
	// details are further lines for the table.
	details []string
}

// newRow makes a row from the fields that every policy's explanation has.
func newRow[Reason ~string](reason Reason, score *int64, explanation fmt.Stringer) row {
	r := row{score: score, explanation: explanation}
	if reason != "" {
		r.refusals = []string{string(reason)}
	}
	return r
}

func rowsOf[Explanation any](explanations []Explanation, toRow func(*Explanation) row) []row {
	rows := make([]row, len(explanations))
	for i := range explanations {
		rows[i] = toRow(&explanations[i])
	}
	return rows
}

// allPolicies lists the policies in the order in which they filter.
func allPolicies() []policy {
	return []policy{
		{name: "node", byDefault: always, prepare: prepareNode},
		{name: "topologyspread", byDefault: always, prepare: prepareTopologySpread},
		{name: "selectorspread", byDefault: never, prepare: prepareSelectorSpread, scoresOnly: true},
		{name: "localstorage", byDefault: localStorageByDefault, prepare: prepareLocalStorage},
		{name: "priorities", byDefault: prioritiesByDefault, prepare: preparePriorities},
		{name: "arbiter", byDefault: arbiterByDefault, prepare: prepareArbiter, scoresOnly: true},
	}
}

func always(*cluster, *options) (bool, string) { return true, "" }
func never(*cluster, *options) (bool, string)  { return false, "" }

func policyNames() []string {
	var names []string
	for _, p := range allPolicies() {
		names = append(names, p.name)
	}
	return names
}

// choosePolicies returns the policies to run, and what that leaves unchecked.
func choosePolicies(c *cluster, o *options) (chosen []policy, notChecked []string) {
	for _, p := range allPolicies() {
		byDefault, skipped := p.byDefault(c, o)
		asked := slices.Contains(o.policies, p.name) || p.name == "arbiter" && o.script != ""
		switch {
		case asked || byDefault && o.policies == nil:
			chosen = append(chosen, p)
		case byDefault:
			notChecked = append(notChecked, "policy "+p.name)
		case skipped != "":
			notChecked = append(notChecked, skipped)
		}
	}
	return chosen, notChecked
}
