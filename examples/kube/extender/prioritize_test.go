package extender

import (
	"context"
	"errors"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"github.com/schedpolicy/schedpolicy/arbiter"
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

func scoring(weight int64, err error, scores ...int64) policy {
	return policy{name: "fixed", weight: weight, synced: func() bool { return true }, score: func(context.Context, request) ([]int64, error) { return scores, err }}
}

func TestPrioritizeTakesTheWeightedMeanOnAScaleOfTen(t *testing.T) {
	failure := errors.New("failure")
	for name, test := range map[string]struct {
		chosen []policy
		want   []int64
	}{
		"rounds to the nearest":         {[]policy{scoring(1, nil, 4, 5, 100)}, []int64{0, 1, 10}},
		"weighs":                        {[]policy{scoring(4, nil, 100, 0, 100), scoring(1, nil, 0, 100, 100)}, []int64{8, 2, 10}},
		"rounds once":                   {[]policy{scoring(1, nil, 14, 5, 0), scoring(1, nil, 16, 4, 0)}, []int64{2, 0, 0}},
		"leaves out a silent policy":    {[]policy{scoring(1, nil, 100, 50, 0), scoring(9, nil)}, []int64{10, 5, 0}},
		"leaves out a failed policy":    {[]policy{scoring(9, failure), scoring(1, nil, 100, 50, 0)}, []int64{10, 5, 0}},
		"keeps scores beside a failure": {[]policy{scoring(1, failure, 100, 50, 0)}, []int64{10, 5, 0}},
		"lists all without a score":     {[]policy{scoring(0, nil, 100, 100, 100)}, []int64{0, 0, 0}},
	} {
		t.Run(name, func(t *testing.T) {
			wantScores(t, policiesOf(test.chosen...), byName, testPod("p", "p", ""), []string{"c", "a", "b"}, test.want...)
		})
	}
}

func openLocalMirror(groupGiB map[string]int) *mirror.OpenLocal {
	var o priorities.Objects
	o.PersistentVolumeClaims, o.StorageClasses = dataClaim("local.csi.aliyun.com", map[string]string{"volumeType": "LVM"})
	for name, size := range groupGiB {
		report := &priorities.NodeLocalStorage{ObjectMeta: metav1.ObjectMeta{Name: name}}
		report.Status.FilteredStorageInfo.VolumeGroups = []string{"vg"}
		report.Status.NodeStorageInfo.VolumeGroups = []priorities.VolumeGroup{{Name: "vg", Allocatable: priorities.Amount(size) << 30}}
		o.Nodes, o.NodeLocalStorages = append(o.Nodes, testNode(name)), append(o.NodeLocalStorages, report)
	}
	return mirror.New(priorities.NewSnapshot(o))
}

func TestPrioritizeByEachPolicy(t *testing.T) {
	nodes, sizes, db := []string{"a1", "b1"}, map[string]int{"a1": 20, "b1": 100}, claiming(testPod("db", "db", ""), "data")
	services := []*v1.Service{{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db"}, Spec: v1.ServiceSpec{Selector: db.Labels}}}
	spread := mirror.New(topologyspread.NewSnapshot(topologyspread.Objects{Nodes: testNodes(nodes...), Services: services, Pods: []*v1.Pod{testPod("db-0", "db", "a1")}}))
	byZone := topologyspread.Options{DefaultingType: topologyspread.ListDefaulting, DefaultConstraints: []v1.TopologySpreadConstraint{
		{TopologyKey: v1.LabelTopologyZone, MaxSkew: 1, WhenUnsatisfiable: v1.ScheduleAnyway},
	}}
	for name, test := range map[string]struct {
		policy policy
		want   []int64
	}{
		"topologyspread":     {topologySpreadPolicy(spread, byZone), []int64{0, 10}},
		"selectorspread":     {selectorSpreadPolicy(spread), []int64{0, 10}},
		"localstorage":       {carinaOf(sizes), []int64{5, 1}},
		"priorities binpack": {prioritiesPolicy(openLocalMirror(sizes), priorities.Options{}), []int64{10, 2}},                            // 5 and 1
		"priorities spread":  {prioritiesPolicy(openLocalMirror(sizes), priorities.Options{Strategy: priorities.Spread}), []int64{6, 10}}, // 5 and 9
	} {
		t.Run(name, func(t *testing.T) {
			inBothForms(t, func(t *testing.T, args form) {
				wantScores(t, policiesOf(test.policy.as("tested")), args, db, nodes, test.want...)
			})
		})
	}
}

func scripted(t *testing.T, options arbiter.Options, logicByNamespace map[string]string) *Policies {
	options, err := guard.Scripts(options)
	if err != nil {
		t.Fatal(err)
	}
	objects := arbiter.Objects{Nodes: testNodes("a1")}
	for namespace, logic := range logicByNamespace {
		objects.Scores = append(objects.Scores, &arbiter.Score{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "main"}, Spec: arbiter.ScoreSpec{Weight: 1, Logic: "function score() {" + logic + "}"},
		})
	}
	return policiesOf(arbiterPolicy(mirror.New(arbiter.NewSnapshot(objects)), options).as(Arbiter))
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
