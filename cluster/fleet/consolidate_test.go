package fleet_test

import (
	"context"
	"fmt"
	"math"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/fleet"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
)

// loose returns a cluster of overpriced nodes that are about half full.
func loose(t testing.TB, seed uint64, size int, machines []fleet.Machine) *cluster.Snapshot {
	var nodes []cluster.NewNode
	for i := range size {
		nodes = append(nodes, templateOf(machines, fleet.Purchase{Node: fmt.Sprint("old-", i), Type: "m5.2xlarge", Zone: string(rune('a' + i%3))}))
	}
	result := must(must(new(cluster.Snapshot).WithNewNodes(nodes...)).Simulate(t.Context(), cluster.SimulateOptions{}, cluster.Apply(parse(mixed(seed, size)...))))
	return result.Snapshot
}

func TestAPlanHoldsStepByStepAndIsFinal(t *testing.T) {
	options := fleet.ConsolidateOptions{Options: fleet.Options{Machines: ec2()}}
	for seed := range uint64(fixture.Cases(2)) {
		snap := loose(t, seed, max(9, fixture.Cases(18)), options.Machines)
		plan := must(fleet.Consolidate(t.Context(), snap, options))
		if p := plan.Price; p.After < p.LowerBound || p.After > 0.8*p.Before {
			t.Errorf("seed %d: %+v", seed, p)
		}
		procs := runtime.GOMAXPROCS(5)
		want(t, "the same on more cores", reflect.DeepEqual(must(fleet.Consolidate(t.Context(), snap, options)).Steps, plan.Steps), true)
		runtime.GOMAXPROCS(procs)

		for i, step := range plan.Steps {
			var added []cluster.NewNode
			for _, p := range plan.Bought {
				if slices.Contains(step.Add, p.Node) {
					added = append(added, templateOf(options.Machines, p))
				}
			}
			result := must(must(snap.WithNewNodes(added...)).Simulate(t.Context(), cluster.SimulateOptions{}, cluster.RemoveNodes(step.Remove...)))
			want(t, fmt.Sprint("step ", i+1), fmt.Sprint(result.Verdict, len(result.Moves)), fmt.Sprint(verdict.Yes, step.Evicted))
			snap = result.Snapshot
		}
		again := must(fleet.Consolidate(t.Context(), snap, options))
		want(t, "steps on the result", len(again.Steps), 0)
		want(t, "the price of the result", again.Price.Before, plan.Price.After)
		want(t, "nodes with a reason", len(again.Stays), len(snap.Nodes()))
	}
}

func TestStepsComeInOrderAndFewPodsMoveTwice(t *testing.T) {
	for _, seed := range []uint64{2, 1}[:fixture.Cases(2)] {
		wantOrderAndFewMoves(t, seed)
	}
}

func wantOrderAndFewMoves(t *testing.T, seed uint64) {
	options := fleet.ConsolidateOptions{Options: fleet.Options{Machines: ec2()}}
	snap := loose(t, seed, 24, options.Machines)
	plan := must(fleet.Consolidate(t.Context(), snap, options))
	price, last := plan.Price.Before, math.Inf(1)
	for i, step := range plan.Steps {
		perEviction := (price - step.Price) / float64(step.Evicted)
		needsAnEarlierStep := slices.ContainsFunc(step.Remove, func(node string) bool { return snap.Node(node) == nil })
		if perEviction > last+1e-6 && !needsAnEarlierStep && !step.AskAgain {
			t.Errorf("step %d saves %g for each eviction, and the one before it %g", i+1, perEviction, last)
		}
		price, last = step.Price, perEviction
	}
	if pods := len(snap.Objects().Pods) - 24; len(plan.Steps) < 2 || 10*plan.Evicted > 15*pods {
		t.Errorf("%d evictions of %d pods, in %d steps", plan.Evicted, pods, len(plan.Steps))
	}
}

func TestPodsThatMustShareANodeMoveTogether(t *testing.T) {
	machines := catalogue("name,cpu,memory,pods,price\ntiny,1,8Gi,110,0.04\nsmall,2,8Gi,110,0.1\nlarge,12,48Gi,110,0.5\n")
	snap := running(nodeOf("n1", ""), deployment("db", 1, "1", ""), deployment("cache", 1, "1", beside("db")))
	plan := must(fleet.Consolidate(t.Context(), snap, fleet.ConsolidateOptions{Options: fleet.Options{Machines: machines}}))
	want(t, "the price", plan.Price.After, 0.1)
}

func TestACapThatAllowsOneLargeStepIsSpentOnIt(t *testing.T) {
	snap := running(nodeOf("n1", ""), nodeOf("n2", ""), deployment("web", 2, "1", ""))
	plan := must(fleet.Consolidate(t.Context(), snap, fleet.ConsolidateOptions{Options: fleet.Options{Machines: catalogue(twoTypes + "dense,12,48Gi,110,0.4\n")}, MaxEvictions: new(2)}))
	want(t, "the price", plan.Price.After, 0.1)
}

func TestASpreadKeepsItsZones(t *testing.T) {
	inZone := func(name, zone string) string {
		return strings.Replace(nodeOf(name, ""), "labels: {", "labels: {topology.kubernetes.io/zone: "+zone+", ", 1)
	}
	snap := running(inZone("n1", "a"), inZone("n2", "b"), deployment("web", 2, "1", spread("web")))
	plan := must(fleet.Consolidate(t.Context(), snap, fleet.ConsolidateOptions{}))
	want(t, "why n1 stays", plan.Stays["n1"], "its pods must spread, and no node would be left with topology.kubernetes.io/zone=a")
}

func TestAPurchaseSaysWhichRowItIs(t *testing.T) {
	machines := catalogue("name,cpu,memory,pods,price,kind\nlarge,12,48Gi,110,0.2,spot\nlarge,12,48Gi,110,0.5,on-demand\n")
	order := must(fleet.Buy(t.Context(), new(cluster.Snapshot), fleet.Options{Machines: machines}, cluster.Apply(parse(deployment("web", 1, "1", "")))))
	want(t, "the variant", order.Bought[0].Variant, "kind=spot")
}

func TestWhyANodeStays(t *testing.T) {
	onN1 := func(metadata string) string {
		return "{kind: Pod, metadata: {name: p, labels: {app: p}, " + metadata + "}, spec: {nodeName: n1, containers: [{name: c}]}}"
	}
	const owned = "ownerReferences: [{apiVersion: example.com/v1, kind: Queue, name: q, uid: q, controller: true}], "
	n1 := nodeOf("n1", "")
	for why, documents := range map[string][]string{
		"":                               {n1, onN1(owned)},
		"annotation karpenter.sh/do-not": {nodeOf("n1", "annotations: {karpenter.sh/do-not-disrupt: 'true'}")},
		"scale-down-disabled":            {nodeOf("n1", "annotations: {cluster-autoscaler.kubernetes.io/scale-down-disabled: 'true'}")},
		"its pod default/p has":          {n1, onN1(owned + "annotations: {karpenter.sh/do-not-disrupt: 'true'}")},
		"safe-to-evict=false":            {n1, onN1(owned + "annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: 'false'}")},
		"it holds the local volume v": {n1, `{kind: PersistentVolume, metadata: {name: v}, spec: {local: {path: /v}, claimRef: {namespace: default, name: c}, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi},
			nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [n1]}]}]}}}}`},
		"keeps data in the hostPath volume d": {n1, strings.Replace(onN1(owned), "containers: [{name: c}]",
			"containers: [{name: c, volumeMounts: [{name: d, mountPath: /d}]}], volumes: [{name: d, hostPath: {path: /srv/db}}]", 1)},
		"bound claims but no PersistentVolumes": {n1, "{kind: PersistentVolumeClaim, metadata: {name: c, uid: c}, spec: {volumeName: v}, status: {phase: Bound}}"},
		"it has no controller":                  {n1, onN1("")},
		"it is never evicted":                   {n1, onN1(owned), "{kind: PodDisruptionBudget, metadata: {name: p}, spec: {minAvailable: 1, selector: {matchLabels: {app: p}}}}"},
	} {
		snap := running(append(documents, nodeOf("n2", "annotations: {karpenter.sh/do-not-disrupt: 'true'}"))...).With(cluster.Objects{PersistentVolumeClaims: parse(documents...).PersistentVolumeClaims})
		plan := must(fleet.Consolidate(t.Context(), snap, fleet.ConsolidateOptions{}))
		want(t, why+": the plan is in doubt", plan.Verdict == verdict.Unknown, strings.Contains(why, "no PersistentVolumes"))
		got := plan.Stays["n1"]
		if !strings.Contains(got, why) || (got == "") != (why == "") {
			t.Errorf("got %q, want %q", got, why)
		}
	}
}

func TestNoPodLosesItsRoom(t *testing.T) {
	pod := func(name, spec string) string {
		return fmt.Sprintf(`{kind: Pod, metadata: {name: %s, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: %[1]s, uid: %[1]s, controller: true}]},
			spec: {%s containers: [{name: c, resources: {requests: {cpu: 8}}}]}}`, name, spec)
	}
	// The third node has room by requests, so the drain is tried.
	nodes := []string{nodeOf("n1", ""), nodeOf("n2", ""), strings.Replace(nodeOf("n3", "annotations: {karpenter.sh/do-not-disrupt: 'true'}"), "status:", "spec: {taints: [{key: k, effect: NoSchedule}]}, status:", 1)}
	for name, pods := range map[string][]string{
		"by preemption":           {pod("high", "nodeName: n1, priority: 9,"), pod("low", "nodeName: n2, tolerations: [{operator: Exists}], nodeSelector: {node.kubernetes.io/instance-type: large},")},
		"while it is Pending":     {pod("web", "nodeName: n1,"), pod("waiting", "")},
		"if its priority is tiny": {pod("web", "nodeName: n1,"), pod("spare", "nodeName: n2, priority: -1,")},
	} {
		plan := must(fleet.Consolidate(t.Context(), cluster.NewSnapshot(parse(append(pods, nodes...)...)), fleet.ConsolidateOptions{}))
		for _, f := range plan.Findings {
			want(t, name+": a pod is preempted", f.Code == verdict.Preempted, false)
		}
		running := 0
		for _, node := range plan.Snapshot.Nodes() {
			running += len(plan.Snapshot.PodsOn(node.Name))
		}
		want(t, name+": pods that run", running, 2)
	}
}

func TestANodeThatTwoRowsFitHasNoPrice(t *testing.T) {
	machines := catalogue("name,cpu,memory,pods,price,kind\nlarge,12,48Gi,110,0.2,spot\nlarge,12,48Gi,110,0.5,on-demand\n")
	plan := must(fleet.Consolidate(t.Context(), running(nodeOf("n1", "")), fleet.ConsolidateOptions{Options: fleet.Options{Machines: machines}}))
	want(t, "the reason", strings.Contains(plan.Stays["n1"], "several rows"), true)
	want(t, "the verdict if no node has a price", plan.Verdict, verdict.Unknown)
}

func TestLimitsOnAPlan(t *testing.T) {
	base := fleet.Options{Machines: ec2()}
	snap := loose(t, 0, 18, base.Machines)
	capped := must(fleet.Consolidate(t.Context(), snap, fleet.ConsolidateOptions{Options: base, MaxEvictions: new(10)}))
	want(t, "within the cap", capped.Evicted > 0 && capped.Evicted <= 10, true)
	want(t, "steps that save more than there is", len(must(fleet.Consolidate(t.Context(), snap, fleet.ConsolidateOptions{Options: base, MinSaving: 99})).Steps), 0)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	base.Progress = func(done, _ int) {
		if done == 2 {
			cancel()
		}
	}
	cut := must(fleet.Consolidate(ctx, snap, fleet.ConsolidateOptions{Options: base}))
	want(t, "the plan so far", fmt.Sprint(cut.Interrupted, len(cut.Steps), len(cut.Snapshot.Nodes())), "true 2 16")
}
