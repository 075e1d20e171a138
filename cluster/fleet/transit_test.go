package fleet_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/fleet"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

func TestAStartingNodeIsNeitherBoughtAgainNorRemoved(t *testing.T) {
	created := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	node := strings.Replace(nodeOf("n1", "uid: n1, creationTimestamp: '2026-01-01T12:00:00Z'"), "status:", "spec: {taints: [{key: node.kubernetes.io/not-ready, effect: NoSchedule}]}, status:", 1)
	// The node does not report its GPU yet.
	snap := running(workload("Deployment", "web", "", "cpu: 1}, limits: {a.io/gpu: 1", "")).With(parse(node))
	for age, outcome := range map[time.Duration]string{time.Minute: "0 bought, 0 removed", time.Hour: "1 bought, 1 removed"} {
		options := fleet.Options{Options: cluster.Options{Now: created.Add(age)}, Machines: catalogue("name,cpu,memory,pods,price,resource:a.io/gpu\nlarge,12,48Gi,110,1,1\n")}
		order, plan := must(fleet.Buy(t.Context(), snap, options)), must(fleet.Consolidate(t.Context(), snap, fleet.ConsolidateOptions{Options: options}))
		want(t, fmt.Sprint("after ", age), fmt.Sprint(len(order.Bought), " bought, ", len(plan.Steps), " removed"), outcome)
		want(t, "the verdict", order.Verdict, verdict.Yes)
	}
}

func TestANodeThatIsBeingDeletedHasNoRoom(t *testing.T) {
	going := parse(nodeOf("n2", "deletionTimestamp: '2026-01-01T12:00:00Z'"))
	plan := must(fleet.Consolidate(t.Context(), running(nodeOf("n1", ""), deployment("web", 1, "1", "")).With(going), fleet.ConsolidateOptions{}))
	want(t, "the steps", len(plan.Steps), 0)
	want(t, "why it stays", plan.Stays["n2"], "it is being deleted already")

	order := must(fleet.Buy(t.Context(), running(deployment("web", 1, "1", "")).With(going), fleet.Options{Machines: catalogue(twoTypes)}))
	want(t, "the pod's node", order.Pods[0].Node, "small-1")
}

func TestAPlanLeavesRoomForThePodsOfANodeThatGoes(t *testing.T) {
	const budget = "{kind: PodDisruptionBudget, metadata: {name: web}, spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}}"
	going := strings.Replace(nodeOf("n1", ""), "status:", "spec: {taints: [{key: karpenter.sh/disrupted, effect: NoSchedule}]}, status:", 1)
	snap := running(nodeOf("n1", ""), deployment("web", 1, "1", ""), budget).With(parse(going, nodeOf("n2", "")))
	want(t, "the steps", len(must(fleet.Consolidate(t.Context(), snap, fleet.ConsolidateOptions{})).Steps), 0)
}

func TestACallerKeepsNodes(t *testing.T) {
	keep := func(node *v1.Node) string { return map[string]string{"n1": "it is not ours"}[node.Name] }
	plan := must(fleet.Consolidate(t.Context(), running(nodeOf("n1", ""), nodeOf("n2", "")), fleet.ConsolidateOptions{Keep: keep}))
	want(t, "the nodes that stay", fmt.Sprint(plan.Stays), "map[n1:it is not ours]")
}
