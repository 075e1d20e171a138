package topologyspread_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/internal/testkit/draw"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
	"github.com/schedpolicy/schedpolicy/internal/testkit/law"
	"github.com/schedpolicy/schedpolicy/topologyspread"
	"github.com/schedpolicy/schedpolicy/topologyspread/topologyspreadtest"
)

func TestMalformedObjects(t *testing.T) { rapid.Check(t, survivesMalformedObjects) }

func FuzzMalformedObjects(f *testing.F) { fixture.Fuzz(f, 4096, survivesMalformedObjects) }

func survivesMalformedObjects(t *rapid.T) {
	s := topologyspreadtest.Scenarios().Draw(t, "scenario")
	for range rapid.IntRange(1, 4).Draw(t, "faults") {
		spoil(t, &s)
	}
	names := append(everyNodeName(), "n0", "")
	snap := topologyspread.NewSnapshot(s.Objects).Without(topologyspread.Objects{Nodes: []*v1.Node{nil}, Pods: []*v1.Pod{nil, {}}})
	snap = snap.WithNode(draw.Pick(t, "node", s.Objects.Nodes...), s.Objects.Pods[:len(s.Objects.Pods)/2])

	spread, err := snap.EvaluateSelectorSpread(s.Pod)
	must(t, err)
	must(t, law.InRange(names, spread.Score(names)))
	for _, x := range spread.Explain(names) {
		same(t, "has a text", x.String() != "", true)
	}

	eval, err := snap.Evaluate(s.Pod, s.Options)
	if errors.Is(err, topologyspread.ErrInvalidPod) || errors.Is(err, topologyspread.ErrInvalidOptions) {
		return
	}
	must(t, err)
	for _, pod := range s.Objects.Pods {
		snap.Counts(s.Pod, pod, s.Options)
		eval = eval.WithoutPod(pod, draw.Pick(t, "from", names...)).WithPod(pod, draw.Pick(t, "to", names...))
	}
	must(t, law.InRange(names, eval.Score(names)))
	for _, x := range eval.Explain(names) {
		same(t, "fits", x.Fits, slices.Contains(eval.Feasible(), x.Node))
		same(t, "has a text", x.String() != "", true)
	}
	for _, c := range eval.Domains() {
		same(t, "a negative count", slices.ContainsFunc(c.Domains, func(d topologyspread.Domain) bool { return d.Pods < 0 }), false)
	}
}

// spoil does one thing that the API server would not allow.
func spoil(t *rapid.T, s *topologyspreadtest.Scenario) {
	o := &s.Objects
	text := draw.Pick(t, "text", "", "n0", "a b", "\x00", v1.LabelHostname, "In", "Exists")
	number := draw.Pick[int32](t, "number", math.MaxInt32, 0, -1, math.MinInt32)
	selector := &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "app", Operator: metav1.LabelSelectorOperator(text)}}}
	c := &v1.TopologySpreadConstraint{}
	if own := s.Pod.Spec.TopologySpreadConstraints; len(own) > 0 {
		c = &own[0]
	}
	draw.Pick(t, "fault",
		func() {
			o.Nodes, o.Pods, o.Services = append(o.Nodes, nil), append(o.Pods, nil), append(o.Services, nil)
		},
		func() {
			o.ReplicaSets, o.StatefulSets, o.ReplicationControllers = append(o.ReplicaSets, nil), append(o.StatefulSets, nil), append(o.ReplicationControllers, nil)
		},
		func() { o.Nodes, o.Pods = append(o.Nodes, o.Nodes...), append(o.Pods, o.Pods...) },
		func() {
			o.Nodes = append(o.Nodes, &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: text, Labels: map[string]string{text: text}}})
		},
		func() { o.Pods = append(o.Pods, &v1.Pod{Spec: v1.PodSpec{NodeName: text}}) },
		func() {
			if len(o.ReplicaSets) > 0 && o.ReplicaSets[0] != nil {
				o.ReplicaSets[0].Spec.Selector = selector
			}
		},
		func() { s.Pod.Labels = map[string]string{text: text, "app": text} },
		func() { s.Pod.Spec.NodeSelector = map[string]string{text: text} },
		func() {
			term := v1.NodeSelectorTerm{MatchExpressions: []v1.NodeSelectorRequirement{{Key: text, Operator: v1.NodeSelectorOperator(text)}}}
			s.Pod.Spec.Affinity = &v1.Affinity{NodeAffinity: &v1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{term, {}}}}}
		},
		func() { c.MaxSkew = number },
		func() { c.MinDomains = &number },
		func() { c.TopologyKey = text },
		func() { c.LabelSelector = selector },
		func() { c.MatchLabelKeys = []string{text, text} },
		func() { s.Options.DefaultingType = topologyspread.DefaultingType(text) },
	)()
}
