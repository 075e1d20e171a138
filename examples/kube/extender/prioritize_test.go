package extender

import (
	"fmt"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"github.com/schedpolicy/schedpolicy/arbiter"
	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/examples/kube/internal/guard"
	"github.com/schedpolicy/schedpolicy/examples/kube/internal/mirror"
	"github.com/schedpolicy/schedpolicy/priorities"
	"github.com/schedpolicy/schedpolicy/topologyspread"
)

func wantScores(t *testing.T, policies *Policies, args form, pod *v1.Pod, nodes []string, scores ...int64) {
	t.Helper()
	want := extenderv1.HostPriorityList{}
	for i, node := range nodes {
		want = append(want, extenderv1.HostPriority{Host: node, Score: scores[i]})
	}
	wantEqual(t, "scores", call[extenderv1.HostPriorityList](t, policies, "/prioritize", args(pod, nodes...)), want)
}

// scoring is a script that gives the nodes c, a and b these scores.
func scoring(t *testing.T, c, a, b int) choice {
	logic := fmt.Sprintf("return {c: %d, a: %d, b: %d}[node.raw.metadata.name]", c, a, b)
	return scriptsOf(t, arbiter.Options{}, testNodes("a", "b", "c"), map[string]string{"kube-system": logic})
}

func TestPrioritizeTakesTheWeightedMeanOnAScaleOfTen(t *testing.T) {
	storage := carinaOf(map[string]int{"c": 10, "a": 71, "b": 200}) // scores 100, 14 and 5
	selectorSpread := choice{name: SelectorSpread, weight: 9}
	for name, test := range map[string]struct {
		claim  string
		chosen []choice
		want   []int64
	}{
		"rounds to the nearest":      {"data", []choice{scoring(t, 4, 5, 100)}, []int64{0, 1, 10}},
		"weighs":                     {"data", []choice{storage.weighing(4), scoring(t, 0, 100, 100)}, []int64{8, 3, 2}},
		"weighs a script":            {"data", []choice{storage, scoring(t, 0, 100, 100).weighing(4)}, []int64{2, 8, 8}},
		"rounds once":                {"data", []choice{storage, scoring(t, 0, 16, 4)}, []int64{5, 2, 0}},
		"leaves out silent policies": {"data", []choice{spreadOf(nil).weighing(9), selectorSpread, scoring(t, 100, 50, 0)}, []int64{10, 5, 0}},
		"leaves out a failed policy": {"missing", []choice{storage.weighing(9), scoring(t, 100, 50, 0)}, []int64{10, 5, 0}},
		"leaves out a weight of 0":   {"data", []choice{storage.weighing(0), scoring(t, 0, 50, 100)}, []int64{0, 5, 10}},
		"lists all without a score":  {"data", []choice{storage.weighing(0), scoring(t, 100, 100, 100).weighing(0)}, []int64{0, 0, 0}},
	} {
		t.Run(name, func(t *testing.T) {
			wantScores(t, policiesOf(test.chosen...), byName, claiming(testPod("p", "p", ""), test.claim), []string{"c", "a", "b"}, test.want...)
		})
	}
}

func TestPrioritizeGivesAnUnknownNodeZero(t *testing.T) {
	policies, db := policiesOf(carinaOf(map[string]int{"a1": 20})), claiming(testPod("db", "db", ""), "data")
	wantScores(t, policies, byName, db, []string{"new", "a1"}, 0, 5)
	wantScores(t, policies, byName, db, []string{"new"}, 0)
}

func TestPrioritizeByEachPolicy(t *testing.T) {
	nodes, sizes, db := []string{"a1", "b1"}, map[string]int{"a1": 20, "b1": 100}, claiming(testPod("db", "db", ""), "data")
	services := []*v1.Service{{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db"}, Spec: v1.ServiceSpec{Selector: db.Labels}}}
	spread := cluster.Objects{Nodes: testNodes(nodes...), Services: services, Pods: []*v1.Pod{testPod("db-0", "db", "a1")}}
	byZone := topologyspread.Options{DefaultingType: topologyspread.ListDefaulting, DefaultConstraints: []v1.TopologySpreadConstraint{
		{TopologyKey: v1.LabelTopologyZone, MaxSkew: 1, WhenUnsatisfiable: v1.ScheduleAnyway},
	}}
	for name, test := range map[string]struct {
		policy choice
		want   []int64
	}{
		"topologyspread":     {choice{name: TopologySpread, weight: 1, objects: spread, set: func(o *Options) { o.TopologySpread = byZone }}, []int64{0, 10}},
		"selectorspread":     {choice{name: SelectorSpread, weight: 1, objects: spread}, []int64{0, 10}},
		"localstorage":       {carinaOf(sizes), []int64{5, 1}},
		"priorities binpack": {openLocalOf(sizes), []int64{10, 2}},                                                                      // 5 and 1
		"priorities spread":  {openLocalOf(sizes).with(func(o *Options) { o.Priorities.Strategy = priorities.Spread }), []int64{6, 10}}, // 5 and 9
	} {
		t.Run(name, func(t *testing.T) {
			inBothForms(t, func(t *testing.T, args form) {
				wantScores(t, policiesOf(test.policy), args, db, nodes, test.want...)
			})
		})
	}
}

func scripted(t *testing.T, options arbiter.Options, logicByNamespace map[string]string) *Policies {
	return policiesOf(scriptsOf(t, options, testNodes("a1"), logicByNamespace))
}

func scriptsOf(t *testing.T, options arbiter.Options, nodes []*v1.Node, logicByNamespace map[string]string) choice {
	options.TrustScores = true
	options, err := guard.Scripts(options)
	if err != nil {
		t.Fatal(err)
	}
	objects := arbiter.Objects{Nodes: nodes}
	for namespace, logic := range logicByNamespace {
		objects.Scores = append(objects.Scores, &arbiter.Score{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "main"}, Spec: arbiter.ScoreSpec{Weight: 1, Logic: "function score() {" + logic + "}"},
		})
	}
	return choice{name: Arbiter, weight: 1, objects: cluster.Objects{Nodes: nodes}, scripts: &scripts{mirror.New(arbiter.NewSnapshot(objects)), options}}
}

func TestScriptsRunOnlyFromAllowedNamespaces(t *testing.T) {
	scripts := map[string]string{"shop": "return 90", "ops": "return 50", "kube-system": "return 20"}
	pod, nodes := testPod("p", "p", ""), []string{"a1"}
	wantScores(t, scripted(t, arbiter.Options{}, scripts), byName, pod, nodes, 2)
	wantScores(t, scripted(t, arbiter.Options{HomeNamespace: "ops"}, scripts), byName, pod, nodes, 5)
	wantScores(t, scripted(t, arbiter.Options{ScriptNamespaces: []string{"shop"}}, scripts), byName, pod, nodes, 9)
}

func TestAnEndlessScriptScoresZeroAndIsCounted(t *testing.T) {
	policies := scripted(t, arbiter.Options{CallTimeout: 50 * time.Millisecond}, map[string]string{"kube-system": "for (;;);"})
	wantScores(t, policies, byName, testPod("p", "p", ""), []string{"a1"}, 0)
	wantMetrics(t, NewMux(policies), `schedpolicy_extender_policy_errors_total{policy="arbiter"} 1`)
}
