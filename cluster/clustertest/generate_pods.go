package clustertest

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/internal/testkit/draw"
)

const (
	appKey      = "app"
	revisionKey = "rev"
)

func podLabels() map[string][]string {
	return map[string][]string{appKey: {"web", "db"}, revisionKey: {"1", "2"}}
}

// drawPod draws what all pods have. Every pod is unscheduled at first.
func (g *generator) drawPod(t *rapid.T, namespace string) *v1.Pod {
	pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Labels: draw.Labels(t, podLabels(), 8)}}
	pod.Spec.SchedulerName, pod.Status.Phase = v1.DefaultSchedulerName, v1.PodPending
	pod.Spec.PriorityClassName = draw.Pick(t, "priority", "", "high", "low")
	pod.Spec.Priority = new(map[string]int32{"high": 100, "low": -5}[pod.Spec.PriorityClassName])
	for _, set := range g.ReplicaSets {
		if set.Namespace == namespace && set.Name == pod.Labels[appKey] {
			pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("ReplicaSet"))}
		}
	}
	g.drawContainers(t, &pod.Spec)
	return pod
}

func (g *generator) drawOtherPod(t *rapid.T) *v1.Pod {
	pod := g.drawPod(t, draw.Pick(t, "namespace", homeNamespace, homeNamespace, homeNamespace, otherNamespace))
	if g.affinity && draw.OneIn(t, "has pod affinity", 3) {
		pod.Spec.Affinity = drawPodAffinity(t, pod)
	}
	if g.storage && pod.Namespace == homeNamespace && draw.OneIn(t, "has volumes", 2) {
		pod.Spec.Volumes = g.drawVolumes(t)
	}
	node := g.drawNodeName(t)
	if draw.OneIn(t, "nominated", 8) {
		pod.Status.NominatedNodeName = node
		return pod
	}
	pod.Spec.NodeName, pod.Status.Phase = node, v1.PodRunning
	pod.Status.Conditions = []v1.PodCondition{{Type: v1.PodReady, Status: v1.ConditionTrue}}
	if draw.OneIn(t, "resizing", 8) {
		drawResize(t, pod)
	}
	if draw.OneIn(t, "not just running", 6) {
		draw.Pick(t, "state",
			func() { pod.DeletionTimestamp = new(metav1.Unix(1, 0)) },
			func() { pod.Status = v1.PodStatus{Phase: v1.PodSucceeded} },
			func() { pod.Status = v1.PodStatus{Phase: v1.PodFailed} },
			func() { pod.Spec.NodeName, pod.Status = "", v1.PodStatus{Phase: v1.PodPending} },
			func() { pod.Spec.NodeName = "gone" },
		)()
	}
	return pod
}

func (g *generator) drawIncomingPod(t *rapid.T) *v1.Pod {
	pod := g.drawPod(t, homeNamespace)
	pod.Name = "incoming"
	if g.affinity && !draw.OneIn(t, "no pod affinity", 4) {
		pod.Spec.Affinity = drawPodAffinity(t, pod)
	}
	if g.selection {
		g.drawSelection(t, &pod.Spec)
	}
	if draw.OneIn(t, "spread constraints", 4) {
		byKey := func(c v1.TopologySpreadConstraint) string { return c.TopologyKey }
		pod.Spec.TopologySpreadConstraints = slices.Clip(rapid.SliceOfNDistinct(rapid.Custom(drawConstraint), 1, 2, byKey).Draw(t, "constraints"))
	}
	if g.storage {
		pod.Spec.Volumes = g.drawVolumes(t)
		if draw.OneIn(t, "missing claim", 32) {
			pod.Spec.Volumes = append(pod.Spec.Volumes, v1.Volume{Name: "missing", VolumeSource: claimSource("missing")})
		}
	}
	if draw.OneIn(t, "image volume", 10) {
		source := v1.VolumeSource{Image: &v1.ImageVolumeSource{Reference: drawImage(t), PullPolicy: v1.PullIfNotPresent}}
		pod.Spec.Volumes = append(pod.Spec.Volumes, v1.Volume{Name: "image", VolumeSource: source})
	}
	if pod.Spec.NodeName == "" && draw.OneIn(t, "nominated", 16) {
		pod.Status.NominatedNodeName = g.drawNodeName(t)
	}
	return pod
}

func (g *generator) drawSelection(t *rapid.T, spec *v1.PodSpec) {
	spec.Tolerations = upTo(t, "tolerations", 2, drawToleration)
	if draw.OneIn(t, "node selector", 8) {
		spec.NodeSelector = draw.Labels(t, nodeLabels(), 2)
	}
	if !draw.OneIn(t, "no node affinity", 5) {
		if spec.Affinity == nil {
			spec.Affinity = &v1.Affinity{}
		}
		spec.Affinity.NodeAffinity = g.drawNodeAffinity(t)
	}
	if draw.OneIn(t, "names its node", 16) {
		spec.NodeName = g.drawNodeName(t)
	}
}

func drawTopologyKey(t *rapid.T) string {
	return draw.Pick(t, "topologyKey", v1.LabelHostname, v1.LabelTopologyZone, rackKey)
}

func drawConstraint(t *rapid.T) v1.TopologySpreadConstraint {
	return v1.TopologySpreadConstraint{
		TopologyKey:       drawTopologyKey(t),
		WhenUnsatisfiable: draw.Pick(t, "whenUnsatisfiable", v1.DoNotSchedule, v1.ScheduleAnyway),
		MaxSkew:           rapid.Int32Range(1, 2).Draw(t, "maxSkew"),
		LabelSelector:     &metav1.LabelSelector{MatchLabels: map[string]string{appKey: draw.Pick(t, "app", podLabels()[appKey]...)}},
		NodeTaintsPolicy:  draw.Pick(t, "nodeTaintsPolicy", nil, new(v1.NodeInclusionPolicyHonor)),
	}
}

func drawPodAffinity(t *rapid.T, pod *v1.Pod) *v1.Affinity {
	term := func(t *rapid.T) v1.PodAffinityTerm { return drawPodAffinityTerm(t, pod) }
	required := func() []v1.PodAffinityTerm {
		if rapid.Bool().Draw(t, "may require") {
			return upTo(t, "required", 2, term)
		}
		return nil
	}
	preferred := func() []v1.WeightedPodAffinityTerm {
		return upTo(t, "preferred", 2, func(t *rapid.T) v1.WeightedPodAffinityTerm {
			return v1.WeightedPodAffinityTerm{Weight: drawWeight(t), PodAffinityTerm: term(t)}
		})
	}
	return &v1.Affinity{
		PodAffinity:     &v1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required(), PreferredDuringSchedulingIgnoredDuringExecution: preferred()},
		PodAntiAffinity: &v1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required(), PreferredDuringSchedulingIgnoredDuringExecution: preferred()},
	}
}

func drawPodAffinityTerm(t *rapid.T, pod *v1.Pod) v1.PodAffinityTerm {
	term := v1.PodAffinityTerm{TopologyKey: drawTopologyKey(t)}
	if draw.OneIn(t, "label keys", 6) {
		drawLabelKeys(t, pod, &term)
	} else {
		term.LabelSelector = draw.Selector(t, podLabels())
	}
	if draw.OneIn(t, "namespaces", 5) {
		term.Namespaces = draw.Pick(t, "names", []string{otherNamespace}, []string{homeNamespace, otherNamespace}, []string{homeNamespace})
	}
	if draw.OneIn(t, "namespace selector", 5) {
		term.NamespaceSelector = draw.Selector(t, namespaceLabels())
	}
	return term
}

// drawLabelKeys also merges the key into the selector, as the API server does.
func drawLabelKeys(t *rapid.T, pod *v1.Pod, term *v1.PodAffinityTerm) {
	term.LabelSelector = &metav1.LabelSelector{MatchLabels: map[string]string{appKey: draw.Pick(t, "app", podLabels()[appKey]...)}}
	operator := draw.Pick(t, "operator", metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn)
	if operator == metav1.LabelSelectorOpIn {
		term.MatchLabelKeys = []string{revisionKey}
	} else {
		term.MismatchLabelKeys = []string{revisionKey}
	}
	if value, ok := pod.Labels[revisionKey]; ok {
		term.LabelSelector.MatchExpressions = []metav1.LabelSelectorRequirement{{Key: revisionKey, Operator: operator, Values: []string{value}}}
	}
}
