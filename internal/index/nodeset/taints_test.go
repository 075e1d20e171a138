package nodeset

import (
	"testing"

	v1 "k8s.io/api/core/v1"
)

func TestNodesThatDifferInAnyPartOfATaintAreJudgedApart(t *testing.T) {
	seen := map[string]v1.NodeSpec{}
	for _, spec := range []v1.NodeSpec{
		{},
		{Unschedulable: true},
		{Taints: []v1.Taint{{Key: "a", Value: "b", Effect: v1.TaintEffectNoSchedule}}},
		{Taints: []v1.Taint{{Key: "c", Value: "b", Effect: v1.TaintEffectNoSchedule}}},
		{Taints: []v1.Taint{{Key: "a", Value: "c", Effect: v1.TaintEffectNoSchedule}}},
		{Taints: []v1.Taint{{Key: "a", Value: "b", Effect: v1.TaintEffectNoExecute}}},
		{Taints: []v1.Taint{{Key: "ab", Effect: v1.TaintEffectNoSchedule}}},
	} {
		key := taintsKey(&v1.Node{Spec: spec})
		if other, taken := seen[key]; taken {
			t.Errorf("%+v and %+v have the same key", spec.Taints, other.Taints)
		}
		seen[key] = spec
	}
}
