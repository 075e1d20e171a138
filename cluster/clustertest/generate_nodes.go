package clustertest

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/internal/testkit/draw"
)

const (
	rackKey = "rack"

	gpu       v1.ResourceName = "example.com/gpu"
	hugePages v1.ResourceName = "hugepages-2Mi"
)

// The label sets are tiny so that selectors and domains collide.
func nodeLabels() map[string][]string {
	return map[string][]string{v1.LabelTopologyZone: {"a", "b", "c"}, rackKey: {"1", "2", "3"}}
}

func (g *generator) drawNodes(t *rapid.T) {
	g.Nodes = draw.Named(t, "n", draw.Pick(t, "at least", 1, 4, 3, 5), 6, g.drawNode)
	identify("node", g.Nodes)
	for _, node := range g.Nodes {
		if !draw.OneIn(t, "no hostname", 32) {
			metav1.SetMetaDataLabel(&node.ObjectMeta, v1.LabelHostname, node.Name)
		}
	}
}

func (g *generator) drawNode(t *rapid.T) *v1.Node {
	node := &v1.Node{ObjectMeta: metav1.ObjectMeta{Labels: draw.Labels(t, nodeLabels(), 8)}}
	node.Status.Allocatable = v1.ResourceList{
		v1.ResourceCPU:              drawQuantity(t, "cpu", "8", "4", "16", "1930m"),
		v1.ResourceMemory:           drawQuantity(t, "memory", "16Gi", "8Gi", "30G", "3Gi"),
		v1.ResourceEphemeralStorage: drawQuantity(t, "disk", "100Gi", "10Gi"),
		v1.ResourcePods:             drawQuantity(t, "pods", "110", "110", "110", "110", "110", "3", "110"),
	}
	if !draw.OneIn(t, "no special resources", 4) {
		node.Status.Allocatable[gpu] = drawQuantity(t, "gpus", "2", "4", "0")
		node.Status.Allocatable[hugePages] = drawQuantity(t, "huge pages", "1Gi", "0")
	}
	node.Status.Capacity = node.Status.Allocatable.DeepCopy()
	for _, image := range []v1.ContainerImage{
		{Names: []string{"web:latest", "web:1"}, SizeBytes: 900 << 20},
		{Names: []string{"example.com:5000/db:latest"}, SizeBytes: 2500 << 20},
		{Names: []string{"proxy:1"}, SizeBytes: 40 << 20},
	} {
		if rapid.Bool().Draw(t, "has image") {
			node.Status.Images = append(node.Status.Images, image)
		}
	}
	if g.selection {
		node.Spec.Unschedulable = draw.OneIn(t, "cordoned", 16)
		for _, key := range []string{"dedicated", "spot"} {
			if draw.OneIn(t, "tainted", 4) {
				node.Spec.Taints = append(node.Spec.Taints, v1.Taint{Key: key, Value: draw.Pick(t, "value", "yes", ""), Effect: drawEffect(t)})
			}
		}
	}
	return node
}

func drawQuantity(t *rapid.T, label string, choices ...string) resource.Quantity {
	return resource.MustParse(draw.Pick(t, label, choices...))
}

func drawEffect(t *rapid.T) v1.TaintEffect {
	return draw.Pick(t, "effect", v1.TaintEffectPreferNoSchedule, v1.TaintEffectNoSchedule, v1.TaintEffectPreferNoSchedule, v1.TaintEffectNoExecute)
}

func drawToleration(t *rapid.T) v1.Toleration {
	toleration := draw.Pick(t, "toleration",
		v1.Toleration{Key: "dedicated", Operator: v1.TolerationOpExists},
		v1.Toleration{Key: "dedicated", Operator: v1.TolerationOpEqual, Value: "yes"},
		v1.Toleration{Key: "spot"},
		v1.Toleration{Key: v1.TaintNodeUnschedulable, Operator: v1.TolerationOpExists},
		v1.Toleration{Operator: v1.TolerationOpExists})
	if rapid.Bool().Draw(t, "one effect") {
		toleration.Effect = drawEffect(t)
	}
	return toleration
}

func (g *generator) drawNodeAffinity(t *rapid.T) *v1.NodeAffinity {
	affinity := &v1.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: upTo(t, "preferred", 3, func(t *rapid.T) v1.PreferredSchedulingTerm {
		return v1.PreferredSchedulingTerm{Weight: drawWeight(t), Preference: g.drawNodeSelectorTerm(t)}
	})}
	if draw.OneIn(t, "required", 3) {
		terms := slices.Clip(rapid.SliceOfN(rapid.Custom(g.drawNodeSelectorTerm), 1, 2).Draw(t, "terms"))
		affinity.RequiredDuringSchedulingIgnoredDuringExecution = &v1.NodeSelector{NodeSelectorTerms: terms}
	}
	return affinity
}

func drawWeight(t *rapid.T) int32 { return draw.Pick[int32](t, "weight", 1, 100, 29, 50) }

func (g *generator) drawNodeSelectorTerm(t *rapid.T) (term v1.NodeSelectorTerm) {
	for range draw.Pick(t, "requirements", 1, 1, 1, 1, 2, 2, 0) {
		if draw.OneIn(t, "by name", 5) {
			operator := draw.Pick(t, "operator", v1.NodeSelectorOpIn, v1.NodeSelectorOpNotIn)
			term.MatchFields = append(term.MatchFields, v1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: operator, Values: []string{g.drawNodeName(t)}})
		} else {
			term.MatchExpressions = append(term.MatchExpressions, drawNodeRequirement(t))
		}
	}
	return term
}

func drawNodeRequirement(t *rapid.T) v1.NodeSelectorRequirement {
	r := v1.NodeSelectorRequirement{
		Key: draw.Pick(t, "key", v1.LabelTopologyZone, rackKey),
		Operator: draw.Pick(t, "operator", v1.NodeSelectorOpIn, v1.NodeSelectorOpNotIn, v1.NodeSelectorOpExists,
			v1.NodeSelectorOpDoesNotExist, v1.NodeSelectorOpGt, v1.NodeSelectorOpLt),
	}
	switch r.Operator {
	case v1.NodeSelectorOpIn, v1.NodeSelectorOpNotIn:
		r.Values = rapid.SliceOfN(rapid.SampledFrom(nodeLabels()[r.Key]), 1, 2).Draw(t, "values")
	case v1.NodeSelectorOpGt, v1.NodeSelectorOpLt:
		r.Values = []string{draw.Pick(t, "bound", "2", "1", "3")}
	}
	return r
}
