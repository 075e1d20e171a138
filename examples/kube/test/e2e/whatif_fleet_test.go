package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	whatif "github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/fleet"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

const fleetCatalogue = `name,cpu,memory,pods,price,topology.kubernetes.io/zone
small,3,16Gi,110,0.1,a b
large,9,64Gi,110,0.26,a b
old,8,64Gi,110,0.4,a b
`

// fleetWorkloads has a DaemonSet, and 5 pods of 1 CPU besides web's. They share one priority, so their
// order in the queue is a race that a plan must allow for.
func fleetWorkloads(replicas int) string {
	return documents(
		"{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: agent}, value: 1, preemptionPolicy: Never}",
		workloadYAML("DaemonSet", "agent", "", "priorityClassName: agent"),
		workloadYAML("Deployment", "cache", "replicas: 3", required("podAntiAffinity", "cache")),
		workloadYAML("StatefulSet", "db", "replicas: 2, "+parallel, "nodeSelector: {"+byZone+": b}"),
		workloadYAML("Deployment", "web", fmt.Sprint("replicas: ", replicas), hardSpread(byZone, "web", "")), budgetYAML("web", "maxUnavailable: 1"),
	)
}

func TestPlansHoldOnARealCluster(t *testing.T) {
	plane := newLiveCluster(t)
	options := fleet.Options{Machines: must(fleet.ReadCatalogue(strings.NewReader(fleetCatalogue)))}
	for _, replicas := range []int{4, 13} {
		plane.run(fmt.Sprint("buying for ", replicas), func(c *liveCluster) {
			c.apply(nodeYAML("a0", 1, "taints: [{key: system, effect: NoSchedule}]"))
			c.apply(fleetWorkloads(replicas))
			c.settle()
			snap := c.snapshot()
			order := must(fleet.Buy(c.ctx, snap, options, whatif.Schedule(snap.PodsOn("")...)))
			wantPredicted(c.t, "the verdict", order.Verdict, verdict.Yes)
			for round := range order.Bought[len(order.Bought)-1].Step {
				c.launch(options.Machines, order.Bought, round+1)
			}
			if len(order.Reserve) > 0 && len(c.snapshot().PodsOn("")) > 0 {
				c.launch(options.Machines, order.Reserve, order.Reserve[0].Step)
			}
			c.wantAllReady(replicas + 5)
		})
		plane.run(fmt.Sprint("consolidating ", replicas), func(c *liveCluster) {
			var old []fleet.Purchase
			for i, zone := range []string{"a", "b", "a", "b", "a", "b"} {
				old = append(old, fleet.Purchase{Node: fmt.Sprint("old-", i), Type: "old", Zone: zone})
			}
			c.launch(options.Machines, old, 0)
			c.apply(fleetWorkloads(replicas))
			c.settle()
			plan := must(fleet.Consolidate(c.ctx, c.snapshot(), fleet.ConsolidateOptions{Options: options}))
			if plan.Verdict != verdict.Yes || len(plan.Bought) == 0 || plan.Price.After > plan.Price.Before/2 {
				c.t.Fatalf("a poor plan: %+v", plan)
			}
			for i, step := range plan.Steps {
				if step.AskAgain {
					return
				}
				c.launch(options.Machines, plan.Bought, i+1)
				c.cordon(step.Remove)
				c.drain(step.Remove, true)
				c.wantAllReady(replicas + 5)
			}
			wantPredicted(c.t, "the nodes", namesOf(plan.Snapshot.Nodes()), namesOf(c.snapshot().Nodes()))
		})
	}
}

// launch creates the nodes of one step, and lets the scheduler fill them.
func (c *liveCluster) launch(machines []fleet.Machine, bought []fleet.Purchase, step int) {
	for _, p := range bought {
		if p.Step != step {
			continue
		}
		i := slices.IndexFunc(machines, func(m fleet.Machine) bool { return m.Node.Name == p.Type && m.Node.Labels[byZone] == p.Zone })
		node := machines[i].Node.DeepCopy()
		node.Name, node.Labels[v1.LabelHostname] = p.Node, p.Node
		must(c.client.CoreV1().Nodes().Create(c.ctx, node, metav1.CreateOptions{}))
	}
	c.settle()
}

// wantAllReady counts the pods besides the DaemonSet's.
func (c *liveCluster) wantAllReady(want int) {
	c.t.Helper()
	pods := c.allPods()
	unready := slices.ContainsFunc(pods, func(pod *v1.Pod) bool { return !podutil.IsPodReady(pod) })
	if pods = slices.DeleteFunc(pods, func(pod *v1.Pod) bool { return pod.Labels["app"] == "agent" }); unready || len(pods) != want {
		c.t.Fatalf("want %d pods, all ready:\n%s", want, c.podStates())
	}
}
