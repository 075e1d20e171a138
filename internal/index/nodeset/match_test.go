package nodeset_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
	cf "github.com/schedpolicy/schedpolicy/internal/testkit/clusterfixture"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
)

// randomSelector has some terms that are empty or malformed.
func randomSelector(random *rand.Rand) *v1.NodeSelector {
	operators := []v1.NodeSelectorOperator{"In", "In", "In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt", "Near"}
	var selector v1.NodeSelector
	for range random.IntN(4) {
		var term v1.NodeSelectorTerm
		for range random.IntN(3) {
			r := v1.NodeSelectorRequirement{Key: labelKeys()[random.IntN(2)], Operator: operators[random.IntN(len(operators))]}
			for range []int{0, 1, 1, 2}[random.IntN(4)] {
				r.Values = append(r.Values, []string{"", "1", "2", "x"}[random.IntN(4)])
			}
			term.MatchExpressions = append(term.MatchExpressions, r)
		}
		if random.IntN(6) == 0 {
			term.MatchFields = []v1.NodeSelectorRequirement{{Key: "metadata.name", Operator: operators[2+random.IntN(3)], Values: []string{nameOf(random.IntN(names))}}}
		}
		selector.NodeSelectorTerms = append(selector.NodeSelectorTerms, term)
	}
	return &selector
}

func TestMatchingByColumnEqualsKubernetes(t *testing.T) {
	random, some := rand.New(rand.NewPCG(2, 2)), 0
	for _, v := range history()[:fixture.Cases(300)] {
		finder := v.table.NewFinder()
		for range 4 {
			api := randomSelector(random)
			selector, _ := nodeset.ParseSelector(api)
			diagnosis := v.table.Diagnose(selector)
			var want []string
			for name, node := range v.nodes {
				matches, _ := corev1helpers.MatchNodeSelectorTerms(node, api)
				if matches {
					want = append(want, name)
				} else if len(diagnosis.Causes(v.rows[name])) == 0 {
					t.Fatalf("%v fails %s for no cause", node.Labels, selector)
				}
			}
			slices.Sort(want)
			cf.Same(t, "nodes matched by "+selector.String(), v.table.Names(v.table.Match(selector)), want)
			cf.Same(t, "nodes found by "+selector.String(), v.table.Names(v.table.SetOf(slices.Collect(finder.Rows(selector)))), want)
			if len(want) > 0 && len(want) < len(v.nodes) {
				some++
			}
		}
	}
	if some < 200 && fixture.Thorough() || some == 0 {
		t.Errorf("only %d selectors told nodes apart", some)
	}
}
