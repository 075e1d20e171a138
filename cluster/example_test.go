package cluster_test

import (
	"context"
	"fmt"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/dump"
)

// shop has two nodes, each with one replica of a Deployment that wants one a node.
func shop() *cluster.Snapshot {
	const manifests = `
{kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}, status: {allocatable: {cpu: 4, memory: 8Gi, pods: 110}}}
---
{kind: Node, metadata: {name: n2, labels: {kubernetes.io/hostname: n2, licensed: "yes"}}, status: {allocatable: {cpu: 2, memory: 8Gi, pods: 110}}}
---
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: web, resources: {requests: {cpu: 1}}}]
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}
`
	var r dump.Reader
	if err := r.Read(context.Background(), "shop", strings.NewReader(manifests)); err != nil {
		panic(err)
	}
	return must(new(cluster.Snapshot).Simulate(context.Background(), cluster.SimulateOptions{}, cluster.Apply(r.Objects()))).Snapshot
}

func ExampleSnapshot_Decide() {
	ctx, snap := context.Background(), shop()
	snap = snap.With(cluster.Objects{Pods: must(snap.Scale(cluster.Workload{Kind: "Deployment", Namespace: "shop", Name: "web"}, 3)).Pods})

	for _, pod := range snap.PodsOn("") {
		if pod.Status.Phase == v1.PodFailed {
			continue
		}
		decision, err := snap.Decide(ctx, pod, cluster.Options{})
		if err != nil {
			panic(err)
		}
		fmt.Println(pod.Name, decision.Summary())
		fmt.Println(decision.Explain([]string{snap.Nodes()[0].Name})[0])
	}
	// Output:
	// web-new-3 0/2 nodes are available: 2 node(s) didn't match pod anti-affinity rules.
	// the node holds shop/web-new-1, which this pod's anti-affinity to app=web selects
}

func ExampleSnapshot_Simulate() {
	ctx, snap := context.Background(), shop()
	web := cluster.Workload{Kind: "Deployment", Namespace: "shop", Name: "web"}
	result, err := snap.Simulate(ctx, cluster.SimulateOptions{}, cluster.Scale(web, 3))
	if err != nil {
		panic(err)
	}
	fmt.Println(result.Verdict, result.Findings[0].Code) // no Unschedulable
	fmt.Println(result.Workloads[web].Ready)             // 2
	// Output:
	// no Unschedulable
	// 2
}

func ExampleFailNodes() {
	ctx, snap := context.Background(), shop()
	outage, err := snap.Simulate(ctx, cluster.SimulateOptions{}, cluster.FailNodes("n1"))
	if err != nil {
		panic(err)
	}
	for name, w := range outage.Workloads {
		fmt.Println(name, w.Ready, "of", w.Desired) // Deployment/shop/web 1 of 2
	}
	// Output: Deployment/shop/web 1 of 2
}

func ExampleSnapshot_PlaceGang() {
	ctx, snap := context.Background(), shop()
	var r dump.Reader
	const worker = "{kind: Pod, metadata: {generateName: worker-}, spec: {priority: 9, containers: [{resources: {requests: {cpu: 2}}}]}}"
	if err := r.Read(ctx, "workers", strings.NewReader("---\n"+worker+"\n---\n"+worker)); err != nil {
		panic(err)
	}
	workers := r.Objects().Pods

	placed, err := snap.PlaceGang(ctx, workers, cluster.GangOptions{TopologyKey: "kubernetes.io/hostname"})
	if err != nil {
		panic(err)
	}
	fmt.Println(placed.Verdict, placed.Domain, placed.Victims) // yes n1 [shop/web-new-1]
	// Output: yes n1 [shop/web-new-1]
}

func ExampleApply() {
	ctx, snap := context.Background(), shop()
	rendered := strings.NewReader(`
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 2
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: db, resources: {requests: {cpu: 2}}}]}
`)

	chart := dump.Reader{Namespace: "shop"}
	if err := chart.Read(ctx, "chart", rendered); err != nil {
		panic(err)
	}
	result, err := snap.Simulate(ctx, cluster.SimulateOptions{}, cluster.Apply(chart.Objects()))
	if err != nil {
		panic(err)
	}
	fmt.Println(result.Verdict)
	for _, finding := range result.Findings {
		fmt.Println(finding)
	}
	// Output:
	// no
	// StatefulSet/shop/db: the pod db-1 finds no node: 0/2 nodes are available: 2 Insufficient cpu.
}

func ExampleSnapshot_Drain() {
	ctx, snap := context.Background(), shop()
	drain, err := snap.Drain(ctx, []string{"n1"}, cluster.DrainOptions{})
	if err != nil {
		panic(err)
	}
	fmt.Println(drain.Verdict, drain.Outcome)
	for _, move := range drain.Moves {
		fmt.Printf("%s: wave %d, to %q. %s\n", move.Pod, move.Wave, move.To, move.WhyPending)
	}
	// Output:
	// no strands
	// shop/web-new-1: wave 1, to "". 0/2 nodes are available: 1 node(s) didn't match pod anti-affinity rules, 1 node(s) were unschedulable.
}

func ExampleSimulateOptions() {
	ctx, snap := context.Background(), shop()
	web := cluster.Workload{Kind: "Deployment", Namespace: "shop", Name: "web"}
	grown, err := snap.Simulate(ctx, cluster.SimulateOptions{Templates: []*v1.Node{snap.Node("n2")}}, cluster.Scale(web, 5))
	if err != nil {
		panic(err)
	}
	fmt.Println(grown.Verdict, grown.Added) // yes map[n2:3]
	// Output: yes map[n2:3]
}

func ExampleSnapshot_WithPolicy() {
	snap := shop()
	licensed := func(_ context.Context, snap *cluster.Snapshot, _ *v1.Pod) (cluster.Evaluation, error) {
		return cluster.Evaluation{Filter: func(node string) (reason string, resolvable bool) {
			if snap.Node(node).Labels["licensed"] != "yes" {
				return "node(s) had no licence", false
			}
			return "", false
		}}, nil
	}
	snap = snap.WithPolicy("licence", cluster.PolicyFunc(licensed))

	decision, err := snap.Decide(context.Background(), new(v1.Pod), cluster.Options{})
	if err != nil {
		panic(err)
	}
	fmt.Println(decision.Summary())
	// Output: 1/2 nodes are available: 1 node(s) had no licence.
}
