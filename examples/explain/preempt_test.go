package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

type preemptionJSON struct {
	Preemption *struct {
		Summary, Node    string
		Victims, Avoided []string
		Nodes            map[string]string
		Exhaustive       bool
	}
}

// fullNode is a node with one pod of a CPU for each spec, and no CPU to spare.
func fullNode(name string, podSpecs ...string) string {
	text := fmt.Sprintf("---\nkind: Node\nmetadata: {name: %s, labels: {host: %[1]s}}\nstatus: {allocatable: {cpu: %d, pods: 110}}\n", name, len(podSpecs))
	for i, spec := range podSpecs {
		text += podOfCPUs(fmt.Sprint(name, "-", i), 1, "nodeName: "+name+", "+spec) + "status: {conditions: [{type: Ready, status: 'True'}]}\n"
	}
	return text
}

func podOfCPUs(name string, cpus int, spec string) string {
	return fmt.Sprintf("---\nkind: Pod\nmetadata: {name: %s, labels: {app: a}}\nspec: {containers: [{resources: {requests: {cpu: %d}}}], %s}\n", name, cpus, spec)
}

func budgetOfAll(allowed int) string {
	return fmt.Sprintf("---\nkind: PodDisruptionBudget\nmetadata: {name: all}\nspec: {selector: {}}\nstatus: {expectedPods: 9, disruptionsAllowed: %d}\n", allowed)
}

func TestSamplePreemptionSparesTheBudget(t *testing.T) {
	p := explainJSON[preemptionJSON](t, "", "-pod", "ml/infer-0").Preemption
	if p.Node != "c-0" || !slices.Equal(p.Victims, []string{"ml/train-large"}) || !slices.Equal(p.Avoided, []string{"ml/train"}) || !p.Exhaustive {
		t.Errorf("got %+v", p)
	}
	wantText(t, explain("", "-pod", "ml/infer-0").stdout,
		"Preemption: on c-0, evict ml/train-large, which breaks no budget.\nkube-scheduler's victims on that node would break ml/train.\n")
}

func TestPreemption(t *testing.T) {
	const (
		classes = "---\nkind: PriorityClass\nmetadata: {name: high}\nvalue: 10\n" +
			"---\nkind: PriorityClass\nmetadata: {name: polite}\nvalue: 10\npreemptionPolicy: Never\n"
		usual  = "---\nkind: PriorityClass\nmetadata: {name: usual}\nvalue: 5\nglobalDefault: true\n"
		spread = "priority: 10, topologySpreadConstraints: [{topologyKey: host, maxSkew: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: a}}}]"
	)
	two := fullNode("n0", "", "")
	leaving := strings.Replace(two, "name: n0-0,", "name: n0-0, deletionTimestamp: '2026-01-01T00:00:00Z',", 1)
	const nominated = "status: {nominatedNodeName: n0}\n"
	for name, c := range map[string]struct {
		input string
		want  []string
	}{
		"the node with the least important victim": {
			fullNode("n0", "priority: 2") + fullNode("n1", "priority: 1") + podOfCPUs("new", 1, "priority: 10"), []string{"on n1, evict default/n1-0,"},
		},
		"a budget stands in the way": {
			two + fullNode("n1", "") + fullNode("n2", "priority: 10") + budgetOfAll(1) + podOfCPUs("new", 2, "priority: 10"),
			[]string{
				"Preemption: none that breaks no budget.", "n0 every set of victims that makes room breaks a budget (default/all)",
				"n1 no set of victims makes room", "n2 no pod has a lower priority", "default/all 0 0 1 1 as reported",
			},
		},
		"too large":               {two + podOfCPUs("new", 3, "priority: 10"), []string{"none, as no set of victims makes room"}},
		"no lower priority":       {two + podOfCPUs("new", 1, ""), []string{"none, as no pod on these nodes has a lower priority"}},
		"never preempts":          {two + podOfCPUs("new", 1, "priority: 10, preemptionPolicy: Never"), []string{"preemptionPolicy is Never"}},
		"priority from a class":   {two + classes + podOfCPUs("new", 1, "priorityClassName: high"), []string{"on n0, evict default/n0-1,"}},
		"policy from a class":     {two + classes + podOfCPUs("new", 1, "priorityClassName: polite"), []string{"preemptionPolicy is Never"}},
		"a built-in class":        {two + podOfCPUs("new", 1, "priorityClassName: system-node-critical"), []string{"on n0"}},
		"the default class":       {fullNode("n0", "priority: 4", "") + usual + podOfCPUs("new", 1, ""), []string{"on n0, evict default/n0-0,"}},
		"a missing class":         {two + podOfCPUs("new", 1, "priorityClassName: high"), []string{`0/1 nodes are available: the PriorityClass "high" was not found`}},
		"victims with classes":    {fullNode("n0", "priorityClassName: high", "priorityClassName: gone") + classes + podOfCPUs("new", 1, "priority: 11"), []string{"evict default/n0-0,"}},
		"spread must be met too":  {two + fullNode("n1") + podOfCPUs("new", 1, spread), []string{"on n0, evict default/n0-0, default/n0-1,"}},
		"no budgets in the input": {two + podOfCPUs("new", 1, "priority: 10"), []string{"which breaks no budget. " + "The input has no PodDisruptionBudgets."}},
		"victims are on their way": {
			leaving + budgetOfAll(0) + podOfCPUs("new", 1, "priority: 10") + nominated,
			[]string{"under way on n0, which has room once these have terminated: default/n0-0."},
		},
		"those on their way are too few": {
			leaving + budgetOfAll(0) + podOfCPUs("new", 2, "priority: 10") + nominated, []string{"none that breaks no budget"},
		},
		"a dense node is proved hopeless": {
			fullNode("n0", make([]string, 100)...) + budgetOfAll(6) + podOfCPUs("new", 7, "priority: 10"),
			[]string{"none that breaks no budget. kube-scheduler would go ahead on n0, and evict "},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := explain(c.input, "-f", "-", "-pod", "new")
			wantText(t, strings.Join(strings.Fields(r.stdout+r.stderr), " "), c.want...)
		})
	}
}

func TestPreemptionStopsAtEnoughNodes(t *testing.T) {
	const enoughPlans = 100
	input := podOfCPUs("new", 1, "priority: 10")
	for i := range enoughPlans + 5 {
		input += fullNode(fmt.Sprint("n", i), "")
	}
	if p := explainJSON[preemptionJSON](t, input, "-f", "-").Preemption; p.Node == "" || p.Exhaustive || len(p.Nodes) != enoughPlans {
		t.Errorf("got a plan on %q from %d nodes, exhaustive: %t", p.Node, len(p.Nodes), p.Exhaustive)
	}
}

func TestPodThatFitsNeedsNoPreemption(t *testing.T) {
	if p := explainJSON[preemptionJSON](t, fullNode("n0", "")+podOfCPUs("new", 0, "priority: 10"), "-f", "-").Preemption; p != nil {
		t.Errorf("got %+v", p)
	}
}
