package topologyspread_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/topologyspread"
)

// These tests are situations that users of kube-scheduler reported.

// kubernetes/kubernetes#98215
func TestMatchLabelKeysCountOneRevision(t *testing.T) {
	objects := topologyspread.Objects{Nodes: nodes("a-0", "b-0"), Pods: webPods("a-0", "a-0", "b-0")}
	for i, hash := range []string{"old", "old", "new"} {
		objects.Pods[i].Labels["pod-template-hash"] = hash
	}
	pod := webPod(hardZone())
	pod.Labels["pod-template-hash"] = "new"
	same(t, "over all revisions", evaluate(t, objects, pod).Feasible(), []string{"b-0"})

	pod.Spec.TopologySpreadConstraints[0].MatchLabelKeys = []string{"pod-template-hash"}
	eval := evaluate(t, objects, pod)
	same(t, "over the new revision", eval.Feasible(), []string{"a-0"})
	same(t, "domains", eval.Domains()[0].Domains, []topologyspread.Domain{{Value: "a", Nodes: 1}, {Value: "b", Nodes: 1, Pods: 1}})
}

// kubernetes/kubernetes#107464
func TestATaintedZonePinsTheMinimumUnlessTaintsAreHonored(t *testing.T) {
	objects := topologyspread.Objects{Nodes: nodes("a-0", "b-0", "c-0"), Pods: webPods("a-0")}
	objects.Nodes[2].Spec.Taints = []v1.Taint{{Key: "gpu", Effect: v1.TaintEffectNoSchedule}}
	same(t, "refusal", evaluate(t, objects, webPod(hardZone())).Explain([]string{"a-0"})[0].String(),
		"zone a would hold 2, skew 2 > 1; the minimum is 0 in zone c, which counts although its only node is tainted, because nodeTaintsPolicy is Ignore")

	objects.Pods = webPods("a-0", "b-0")
	honor := hardZone()
	same(t, "with Ignore", evaluate(t, objects, webPod(honor)).Feasible(), []string{"c-0"})
	honor.NodeTaintsPolicy = new(v1.NodeInclusionPolicyHonor)
	same(t, "with Honor", evaluate(t, objects, webPod(honor)).Feasible(), []string{"a-0", "b-0", "c-0"})
}

// kubernetes/kubernetes#105291 and #115320
func TestMinDomainsWaitsForAZoneThatHasNoNode(t *testing.T) {
	snap := topologyspread.NewSnapshot(topologyspread.Objects{Nodes: nodes("a-0", "b-0"), Pods: webPods("a-0", "b-0")})
	three := hardZone()
	three.MinDomains = new(int32(3))
	eval, err := snap.Evaluate(webPod(three), topologyspread.Options{})
	must(t, err)
	same(t, "with two zones", eval.Feasible(), nil)
	same(t, "refusal", eval.Explain([]string{"a-0"})[0].String(),
		"zone a would hold 2, skew 2 > 1; the minimum is 0 because minDomains is 3 and the number of eligible domains is 2")

	eval, err = snap.With(topologyspread.Objects{Nodes: nodes("c-template")}).Evaluate(webPod(three), topologyspread.Options{})
	must(t, err)
	same(t, "with a hypothetical node", eval.Feasible(), []string{"c-template"})
}

// kubernetes/kubernetes#102136
func TestOnlySystemDefaultsScoreNodesWithoutAZone(t *testing.T) {
	objects := topologyspread.Objects{Nodes: nodes("x", "y"), Pods: webPods("x"), Services: webService()}
	same(t, "system defaults", evaluate(t, objects, webPod()).Score([]string{"x", "y"}), []int64{66, 100})
	explicit := webPod(spreadWeb(v1.LabelHostname, v1.ScheduleAnyway), spreadWeb(v1.LabelTopologyZone, v1.ScheduleAnyway))
	same(t, "explicit constraints", evaluate(t, objects, explicit).Score([]string{"x", "y"}), []int64{0, 0})
}

// kubernetes/kubernetes#87621
func TestTerminatingPodsNeverCount(t *testing.T) {
	objects := topologyspread.Objects{Nodes: nodes("a-0", "b-0"), Pods: webPods("a-0", "a-0")}
	terminating := objects.Pods[1]
	terminating.DeletionTimestamp = new(metav1.Unix(1, 0))
	eval := evaluate(t, objects, webPod(hardZone()))
	same(t, "pods in zone a", eval.Domains()[0].Domains[0].Pods, 1)
	same(t, "after removing it", eval.WithoutPod(terminating, "a-0").Filter("a-0"), topologyspread.ReasonSkew)
	same(t, "after adding it", eval.WithPod(terminating, "b-0").Filter("a-0"), topologyspread.ReasonSkew)
}

// kubernetes/kubernetes#71327
func TestSelectorSpreadTotalsZonesOverAllNodesAndJoinsSelectors(t *testing.T) {
	objects := topologyspread.Objects{Nodes: nodes("a-1", "a-2", "b-1"), Pods: webPods("a-1", "a-1", "b-1"), Services: webService()}
	objects.Pods[0].Labels["rev"], objects.Pods[1].Labels["rev"] = "2", "2"
	objects.ReplicaSets = []*appsv1.ReplicaSet{{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web-2"},
		Spec:       appsv1.ReplicaSetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"rev": "2"}}},
	}}
	pod := webPod()
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "web-2", Controller: new(true)}}
	spread, err := topologyspread.NewSnapshot(objects).EvaluateSelectorSpread(pod)
	must(t, err)
	same(t, "count of a pod that only the Service selects", spread.Count("b-1"), 0)
	same(t, "scores without a-1", spread.Score([]string{"a-2", "b-1"}), []int64{33, 100})
}
