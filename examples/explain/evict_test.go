package main

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
	"github.com/schedpolicy/schedpolicy/pdb/pdbtest"
)

// evictionsJSON is the contract of -evict and -drain, spelled out apart from
// the types that write it.
type evictionsJSON struct {
	Evictions []evictionJSON
	Skipped   []struct{ Pod string }
	Budgets   []budgetJSON
}

type evictionJSON struct {
	Pod     string
	Allowed bool
	Reason  string
	Budgets []string
}

type budgetJSON struct {
	Budget               string
	Allowance, Remaining int64
	Computed             bool
}

func TestEvictAgreesWithARealCluster(t *testing.T) {
	content, err := os.ReadFile("testdata/cluster-verdicts.json")
	var want struct{ Evictable map[string]bool }
	if err != nil || json.Unmarshal(content, &want) != nil || len(want.Evictable) == 0 {
		t.Fatalf("no recorded verdicts (%v)", err)
	}
	for pod, allowed := range want.Evictable {
		if got := explainJSON[evictionsJSON](t, "", "-f", "testdata/cluster.yaml", "-evict", pod).Evictions[0]; got.Allowed != allowed {
			t.Errorf("got %+v, want allowed to be %t", got, allowed)
		}
	}
}

func TestDrain(t *testing.T) {
	const exhausted = "the disruption budget allows no more disruptions"
	want := evictionsJSON{
		Evictions: []evictionJSON{
			{"ops/agent-done", true, "", []string{}},
			{"shop/db-0", false, "the pod has more than one disruption budget", []string{"shop/db", "shop/stateful"}},
			{"shop/report-0", false, exhausted, []string{"shop/report"}},
			{"shop/web-0", true, "", []string{"shop/web"}},
			{"shop/web-1", false, exhausted, []string{"shop/web"}},
		},
		Skipped: []struct{ Pod string }{{"ops/agent"}, {"ops/proxy-n0"}},
		Budgets: []budgetJSON{{"shop/db", 1, 1, false}, {"shop/report", 0, 0, true}, {"shop/stateful", 1, 1, false}, {"shop/web", 1, 0, true}},
	}
	if diff := cmp.Diff(want, explainJSON[evictionsJSON](t, "", "-f", "testdata/drain.yaml", "-drain", "n0")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	wantText(t, strings.Join(strings.Fields(explain("", "-f", "testdata/drain.yaml", "-drain", "n0").stdout), " "),
		"Drain of n0: blocked by 3 pods, and strands 1 pod. 2/5 pods can go now, under eviction rules.",
		"never shop/db-0 stays: the pod has more than one disruption budget (shop/db, shop/stateful)",
		"waits shop/web-1 stays until the replacement of shop/web-0 finds a node (shop/web)",
		"skipped ops/agent a DaemonSet controls it",
		"skipped ops/proxy-n0 it is a mirror pod",
		"shop/web 3 2 1 0 computed, as it has no status",
		`shop/report 1 0 0 0 none in the input, and it cannot be computed: missing object: no scale is known for "Job" "report"`)
}

func TestEvictFollowsTheOrderAndTheRules(t *testing.T) {
	for rules, want := range map[string][]bool{"eviction": {true, false, true, false}, "preemption": {true, false, true, true}} {
		var got []bool
		for _, e := range explainJSON[evictionsJSON](t, "", "-f", "testdata/drain.yaml", "-rules", rules, "-evict", "shop/web-1,shop/web-0,shop/web-1,shop/db-0").Evictions {
			got = append(got, e.Allowed)
		}
		if !slices.Equal(got, want) {
			t.Errorf("under %s rules: got %v, want %v", rules, got, want)
		}
	}
}

func TestEvictNamesWhatTheInputLacks(t *testing.T) {
	const pod = "kind: Pod\nmetadata: {name: \"a\\e[2J\"}\nspec: {nodeName: n0}\n"
	for _, c := range []struct {
		stdin  string
		args   []string
		status int
		want   string
	}{
		{pod, []string{"-evict", "default/b"}, 1, "no pod default/b"},
		{pod, []string{"-drain", "n1"}, 1, "no node n1"},
		{"kind: Node\nmetadata: {name: n0}\n", []string{"-drain", "n0"}, 1, "no pods"},
		{pod, []string{"-drain", "n0"}, 0, "The input has no PodDisruptionBudgets."},
		{pod, []string{"-drain", "n0"}, 0, `default/a\x1b[2J`},
		{pod + "---\nkind: Node\nmetadata: {name: n1}\n", []string{"-drain", "n1", "-o", "json"}, 0, `"evictions":[]`},
		{pod + "---\nkind: PodDisruptionBudget\nmetadata: {name: b}\nspec: {selector: all}\n", []string{"-drain", "n0"}, 1, "PodDisruptionBudget default/b"},
	} {
		r := explain(c.stdin, append([]string{"-f", "-"}, c.args...)...)
		if wantText(t, r.stdout+r.stderr, c.want); r.status != c.status {
			t.Errorf("%v: status %d, want %d", c.args, r.status, c.status)
		}
	}
}

func TestEvictionsExplainThemselves(t *testing.T) {
	const ready = "phase: Running, conditions: [{type: Ready, status: 'True'}]"
	pod := func(meta, status string) string {
		return "---\nkind: Pod\nmetadata: {name: a, namespace: shop, labels: {app: web}, " + meta + "}\nspec: {nodeName: n0}\nstatus: {" + status + "}\n"
	}
	budget := func(version, meta, spec, status string) string {
		return "---\napiVersion: policy/" + version + "\nkind: PodDisruptionBudget\nmetadata: {name: b, " + meta + "}\nspec: {" + spec + "}\nstatus: {" + status + "}\n"
	}
	inShop := func(spec, status string) string {
		return budget("v1", "namespace: shop", "selector: {}, "+spec, status)
	}
	ownedBy := func(apiVersion, kind string) string {
		return "ownerReferences: [{apiVersion: " + apiVersion + ", kind: " + kind + ", name: web, uid: u1, controller: true}]"
	}
	plain, exhausted := pod("", ready), inShop("", "currentHealthy: 2, desiredHealthy: 2, expectedPods: 3")
	for name, c := range map[string]struct{ input, rules, want string }{
		"uncovered":                  {plain, "eviction", "shop/a goes - no budget covers it"},
		"pending":                    {pod("", "phase: Pending") + exhausted, "eviction", "shop/a goes shop/b its phase is Pending"},
		"terminating":                {pod("deletionTimestamp: '2026-01-01T00:00:00Z'", ready) + exhausted, "eviction", "goes shop/b it is terminating"},
		"unready":                    {pod("", "phase: Running") + exhausted, "eviction", "goes shop/b it is not ready"},
		"listed":                     {plain + inShop("", "disruptedPods: {a: '2026-01-01T00:00:00Z'}"), "preemption", "goes shop/b it is already counted"},
		"a status of zeros":          {plain + inShop("minAvailable: 0", "currentHealthy: 0, conditions: [], disruptedPods: {}"), "eviction", "shop/b 1 0 1 0 computed"},
		"a manifest's namespace":     {plain + budget("v1", "", "selector: {}, minAvailable: 1", ""), "eviction", "it selects no pod in namespace default"},
		"an invalid selector":        {plain + budget("v1", "", "selector: {matchLabels: {a b: c}}", ""), "eviction", "cannot be computed: invalid budget: spec.selector"},
		"v1beta1's empty selector":   {plain + budget("v1beta1", "namespace: shop", "selector: {}, minAvailable: 1", ""), "eviction", "no budget covers it"},
		"pods without a controller":  {plain + inShop("maxUnavailable: 1", ""), "eviction", "it expects no pods"},
		"a controller's manifest":    {pod(ownedBy("apps/v1", "StatefulSet"), ready) + inShop("maxUnavailable: 1", "") + "---\nkind: StatefulSet\nmetadata: {name: web, namespace: shop}\n", "eviction", "shop/b 1 0 1 0 computed"},
		"a controller that gives up": {plain + inShop("", "conditions: [{type: DisruptionAllowed, reason: SyncFailed, message: no scale}]"), "eviction", "as reported; the disruption controller failed: no scale"},
	} {
		t.Run(name, func(t *testing.T) {
			r := explain(c.input, "-f", "-", "-rules", c.rules, "-evict", "shop/a")
			wantText(t, strings.Join(strings.Fields(r.stdout+r.stderr), " "), c.want)
		})
	}
	otherGroup := pod(ownedBy("apps.kruise.io/v1alpha1", "DaemonSet"), ready) + exhausted
	wantText(t, explain(otherGroup, "-f", "-", "-drain", "n0").stdout, "waits shop/a stays until unhealthy pods recover")
	wantText(t, explain(plain, "-f", "-", "-evict", "shop/a,shop/a").stdout, "it has gone already")
}

func TestSampleDrainWaitsForABudget(t *testing.T) {
	answer := explainJSON[evictionsJSON](t, "", "-drain", "a-0")
	if !slices.ContainsFunc(answer.Evictions, func(e evictionJSON) bool { return e.Pod == "shop/web-0" && !e.Allowed }) ||
		!slices.Contains(answer.Budgets, budgetJSON{"shop/api", 1, 0, true}) {
		t.Errorf("got %+v", answer)
	}
}

// The commands at the head of a kit's dump give the library's answers.
func TestBudgetKitDumpsReplay(t *testing.T) {
	for seed := range fixture.Cases(25) {
		s := pdbtest.Scenarios().Example(seed)
		s.Options.Recount = false
		dump := s.Dump()
		command := func(line int) []string {
			return strings.Fields(strings.Replace(strings.Split(dump, "\n")[line], "# explain -f FILE", "-f -", 1))
		}
		ledger := pdbtest.NewLedger(s)
		for i, e := range explainJSON[evictionsJSON](t, dump, command(0)...).Evictions {
			if e.Allowed != ledger.Allows(s.Evictions[i]) {
				t.Fatalf("seed %d: the library disagrees with %+v", seed, e)
			}
			if e.Allowed {
				ledger = ledger.Charge(s.Evictions[i])
			}
		}
		safe := slices.ContainsFunc(s.NodeNames(), func(node string) bool {
			_, found := pdbtest.Victims(s, node)
			return found
		})
		if p := explainJSON[preemptionJSON](t, dump, command(1)...).Preemption; p == nil || (p.Node != "") != safe {
			t.Fatalf("seed %d: got %+v, but the library finds victims: %t", seed, p, safe)
		}
	}
}
