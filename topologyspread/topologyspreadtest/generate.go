package topologyspreadtest

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/internal/testkit/draw"
	"github.com/schedpolicy/schedpolicy/topologyspread"
)

const (
	rackKey  = "rack"
	taintKey = "dedicated"
)

// The label sets are tiny so that selectors and domains collide.
func podLabels() map[string][]string {
	return map[string][]string{"app": {"web", "web", "db"}, "rev": {"1", "2"}}
}

func nodeLabels() map[string][]string {
	return map[string][]string{v1.LabelTopologyZone: {"a", "b", "c", "a", "b", "c", ""}, rackKey: {"r1", "r2"}}
}

// Scenarios generates valid scenarios of up to 8 nodes and 30 pods, over every
// feature of both policies. Some nodes lack labels or have taints; some pods
// are terminating, finished, unassigned or in another namespace.
func Scenarios() *rapid.Generator[Scenario] {
	return rapid.Custom(func(t *rapid.T) Scenario {
		var s Scenario
		s.Objects.Nodes = drawNodes(t)
		s.Objects.Pods = drawPods(t, s.NodeNames())
		drawWorkloads(t, &s.Objects)
		s.Pod = drawIncomingPod(t)
		if draw.OneIn(t, "listed defaults", 3) {
			s.Options = topologyspread.Options{DefaultingType: topologyspread.ListDefaulting, DefaultConstraints: drawConstraints(t, 0, drawDefaultConstraint)}
		}
		return s
	})
}

func drawNodes(t *rapid.T) []*v1.Node {
	nodes := draw.Named(t, "n", 1, 8, func(t *rapid.T) *v1.Node {
		node := &v1.Node{ObjectMeta: metav1.ObjectMeta{Labels: draw.Labels(t, nodeLabels(), 8)}}
		if draw.OneIn(t, "older labels", 8) {
			key := draw.Pick(t, "key", v1.LabelTopologyRegion, v1.LabelFailureDomainBetaZone, v1.LabelFailureDomainBetaRegion)
			metav1.SetMetaDataLabel(&node.ObjectMeta, key, draw.Pick(t, "value", "a", "b", ""))
		}
		if draw.OneIn(t, "tainted", 4) {
			node.Spec.Taints = []v1.Taint{{Key: taintKey, Value: draw.Pick(t, "value", "gpu", ""), Effect: drawEffect(t)}}
		}
		return node
	})
	for _, node := range nodes {
		if !draw.OneIn(t, "odd hostname", 8) {
			metav1.SetMetaDataLabel(&node.ObjectMeta, v1.LabelHostname, node.Name)
		} else if rapid.Bool().Draw(t, "shared hostname") {
			metav1.SetMetaDataLabel(&node.ObjectMeta, v1.LabelHostname, nodes[0].Name)
		}
	}
	return nodes
}

func drawEffect(t *rapid.T) v1.TaintEffect {
	return draw.Pick(t, "effect", v1.TaintEffectNoSchedule, v1.TaintEffectNoExecute, v1.TaintEffectPreferNoSchedule)
}

func drawNamespace(t *rapid.T) string {
	if draw.OneIn(t, "other namespace", 8) {
		return "dev"
	}
	return "prod"
}

func drawPods(t *rapid.T, nodes []string) []*v1.Pod {
	return draw.Named(t, "p", draw.Pick(t, "at least", 0, 6, 12), 30, func(t *rapid.T) *v1.Pod {
		pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: drawNamespace(t), Labels: draw.Labels(t, podLabels(), 8)}}
		pod.Spec.NodeName = draw.Pick(t, "node", nodes...)
		if draw.OneIn(t, "does not count", 6) {
			draw.Pick(t, "why", waysNotToCount()...)(pod)
		}
		return pod
	})
}

func waysNotToCount() []func(*v1.Pod) {
	return []func(*v1.Pod){
		func(pod *v1.Pod) { pod.DeletionTimestamp = new(metav1.Unix(1, 0)) },
		func(pod *v1.Pod) { pod.Status.Phase = v1.PodSucceeded },
		func(pod *v1.Pod) { pod.Status.Phase = v1.PodFailed },
		func(pod *v1.Pod) { pod.Spec.NodeName = "" },
		func(pod *v1.Pod) { pod.Spec.NodeName = "gone" },
	}
}

func drawWorkloads(t *rapid.T, objects *topologyspread.Objects) {
	meta := func(t *rapid.T) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: drawNamespace(t)} }
	objects.Services = draw.Named(t, "svc", 0, 3, func(t *rapid.T) *v1.Service {
		return &v1.Service{ObjectMeta: meta(t), Spec: v1.ServiceSpec{Selector: draw.Labels(t, podLabels(), 2)}}
	})
	objects.ReplicationControllers = draw.Named(t, "owner", 0, 1, func(t *rapid.T) *v1.ReplicationController {
		return &v1.ReplicationController{ObjectMeta: meta(t), Spec: v1.ReplicationControllerSpec{Selector: draw.Labels(t, podLabels(), 2)}}
	})
	objects.ReplicaSets = draw.Named(t, "owner", 0, 2, func(t *rapid.T) *appsv1.ReplicaSet {
		return &appsv1.ReplicaSet{ObjectMeta: meta(t), Spec: appsv1.ReplicaSetSpec{Selector: draw.Selector(t, podLabels())}}
	})
	objects.StatefulSets = draw.Named(t, "owner", 0, 1, func(t *rapid.T) *appsv1.StatefulSet {
		return &appsv1.StatefulSet{ObjectMeta: meta(t), Spec: appsv1.StatefulSetSpec{Selector: draw.Selector(t, podLabels())}}
	})
}

func drawIncomingPod(t *rapid.T) *v1.Pod {
	pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "incoming", Labels: draw.Labels(t, podLabels(), 8)}}
	if !draw.OneIn(t, "no owner", 4) {
		kind := draw.Pick(t, "owner", [2]string{"apps/v1", "ReplicaSet"}, [2]string{"apps/v1", "StatefulSet"},
			[2]string{"v1", "ReplicationController"}, [2]string{"example.com/v1", "ReplicaSet"})
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: kind[0], Kind: kind[1], Name: "owner0", Controller: new(!draw.OneIn(t, "not the controller", 10))}}
	}
	if !draw.OneIn(t, "no constraints", 3) {
		pod.Spec.TopologySpreadConstraints = drawConstraints(t, 1, drawOwnConstraint)
	}
	if draw.OneIn(t, "node selector", 5) {
		pod.Spec.NodeSelector = draw.Labels(t, nodeLabels(), 2)
	}
	if draw.OneIn(t, "node affinity", 5) {
		terms := rapid.SliceOfN(rapid.Custom(drawNodeSelectorTerm), 1, 2).Draw(t, "terms")
		pod.Spec.Affinity = &v1.Affinity{NodeAffinity: &v1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &v1.NodeSelector{NodeSelectorTerms: terms}}}
	}
	if draw.OneIn(t, "toleration", 3) {
		toleration := draw.Pick(t, "toleration", v1.Toleration{Operator: v1.TolerationOpExists},
			v1.Toleration{Key: taintKey, Operator: v1.TolerationOpExists}, v1.Toleration{Key: taintKey, Value: "gpu"},
			v1.Toleration{Key: taintKey, Operator: v1.TolerationOpEqual}, v1.Toleration{Key: "other", Operator: v1.TolerationOpExists})
		if rapid.Bool().Draw(t, "one effect") {
			toleration.Effect = drawEffect(t)
		}
		pod.Spec.Tolerations = []v1.Toleration{toleration}
	}
	return pod
}

func drawNodeSelectorTerm(t *rapid.T) v1.NodeSelectorTerm {
	operator := draw.Pick(t, "operator", v1.NodeSelectorOpIn, v1.NodeSelectorOpNotIn)
	if draw.OneIn(t, "by name", 4) {
		return v1.NodeSelectorTerm{MatchFields: []v1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: operator, Values: []string{"n0"}}}}
	}
	key := draw.Pick(t, "key", v1.LabelTopologyZone, rackKey)
	values := rapid.SliceOfN(rapid.SampledFrom(nodeLabels()[key]), 1, 2).Draw(t, "values")
	return v1.NodeSelectorTerm{MatchExpressions: []v1.NodeSelectorRequirement{{Key: key, Operator: operator, Values: values}}}
}

func drawConstraints(t *rapid.T, atLeast int, one func(*rapid.T) v1.TopologySpreadConstraint) []v1.TopologySpreadConstraint {
	identity := func(c v1.TopologySpreadConstraint) [2]string {
		return [2]string{c.TopologyKey, string(c.WhenUnsatisfiable)}
	}
	return slices.Clip(rapid.SliceOfNDistinct(rapid.Custom(one), atLeast, 4, identity).Draw(t, "constraints"))
}

func drawDefaultConstraint(t *rapid.T) v1.TopologySpreadConstraint {
	policy := func(label string) *v1.NodeInclusionPolicy {
		return draw.Pick(t, label, nil, new(v1.NodeInclusionPolicyHonor), new(v1.NodeInclusionPolicyIgnore))
	}
	c := v1.TopologySpreadConstraint{
		TopologyKey:        draw.Pick(t, "topologyKey", v1.LabelTopologyZone, v1.LabelHostname, rackKey),
		WhenUnsatisfiable:  draw.Pick(t, "whenUnsatisfiable", v1.DoNotSchedule, v1.ScheduleAnyway),
		MaxSkew:            rapid.Int32Range(1, 3).Draw(t, "maxSkew"),
		NodeAffinityPolicy: policy("nodeAffinityPolicy"),
		NodeTaintsPolicy:   policy("nodeTaintsPolicy"),
	}
	if c.WhenUnsatisfiable == v1.DoNotSchedule && draw.OneIn(t, "minDomains", 4) {
		c.MinDomains = new(rapid.Int32Range(1, 4).Draw(t, "minDomains"))
	}
	if draw.OneIn(t, "matchLabelKeys", 4) {
		c.MatchLabelKeys = draw.Pick(t, "keys", []string{"rev"}, []string{"absent", "rev"}, []string{"app", "rev"})
	}
	return c
}

func drawOwnConstraint(t *rapid.T) v1.TopologySpreadConstraint {
	c := drawDefaultConstraint(t)
	c.LabelSelector = draw.Selector(t, podLabels())
	if c.LabelSelector == nil {
		c.MatchLabelKeys = nil
	}
	return c
}
