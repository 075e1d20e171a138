package cluster_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/volumefit"
)

func decide(t *testing.T, snap *cluster.Snapshot, name string, options cluster.Options) *cluster.Decision {
	t.Helper()
	return must(snap.Decide(t.Context(), snap.Pod("default", name), options))
}

func TestADecision(t *testing.T) {
	snap := snapshot(t, node("a2", 4, ""), node("a1", 4, ""), node("b1", 1, ""), node("c1", 4, "unschedulable: true"), pending("p", 2, ""))
	d := decide(t, snap, "p", cluster.Options{})
	best, _ := d.Best()
	same(t, best, "a1")
	same(t, d.Feasible(), []string{"a1", "a2"})
	same(t, d.Summary(), "2/4 nodes are available: 1 Insufficient cpu, 1 node(s) were unschedulable.")
	same(t, d.Refusal("b1"), &cluster.Refusal{Policy: "nodefit", Plugin: "NodeResourcesFit", Messages: []string{"Insufficient cpu"}})
	same(t, d.NotChecked(), nil)
	// 3 × 100 for taints, (50 + 99) / 2 for free room, and 62 for balance.
	same(t, d.Totals(), map[string]int64{"a1": 436, "a2": 436})

	d = decide(t, snap, "p", cluster.Options{Nodes: []string{"typo", "a2", "typo", "a2"}})
	same(t, d.Summary(), "1/2 nodes are available: 1 node(s) were not in the snapshot.")
	same(t, d.Refusal("a1").Messages, []string{"node(s) were not among the candidates"})
}

func TestARejectionCarriesThePolicysError(t *testing.T) {
	s := snapshot(t, node("a1", 1, ""))
	for _, test := range []struct {
		pod, policy string
		want        error
	}{
		{pending("big", 2, ""), "", nil},
		{pending("db", 1, "volumes: [{name: v, persistentVolumeClaim: {claimName: gone}}]"), cluster.PolicyVolumeFit, volumefit.ErrMissingObject},
	} {
		d, err := s.Decide(t.Context(), parse(t, test.pod).Pods[0], cluster.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if policy, cause := d.Rejection(); policy != test.policy || !errors.Is(cause, test.want) {
			t.Errorf("got %q and %v, want %q and %v", policy, cause, test.policy, test.want)
		}
	}
}

func TestRoomIsHeldForNomineesThatAreNoLessImportant(t *testing.T) {
	nominee := pod("nominee", "", 3, "priority: 5", "nominatedNodeName: a1")
	snap := snapshot(t, node("a1", 4, ""), node("b1", 64, "taints: [{key: k, effect: PreferNoSchedule}]"), nominee, pending("peer", 2, "priority: 5"), pending("boss", 2, "priority: 6"))
	same(t, decide(t, snap, "boss", cluster.Options{}).Feasible(), []string{"a1", "b1"})
	contains(t, decide(t, snap, "peer", cluster.Options{}).Explain([]string{"a1"})[0].String(), "counting the nominated default/nominee")
}

func TestReportedCapacityIsScoredOnce(t *testing.T) {
	snap := snapshot(t, node("a1", 4, ""), lvm, claim("c", "lvm", "2Gi"), pending("p", 1, uses("c")))
	scores := func(o cluster.Options) [2]int64 {
		x := decide(t, snap, "p", o).Explain([]string{"a1"})[0]
		return [2]int64{x.Scores["VolumeBinding"], x.Scores["local-storage"]}
	}
	same(t, scores(cluster.Options{}), [2]int64{80, 0})
	same(t, scores(cluster.Options{Profile: cluster.Profile{Weights: map[string]int64{"local-storage": 1}}}), [2]int64{80, 20})
}

func TestANamedPolicyRunsAsTheProfileSaysUnlessThatIsNotAtAll(t *testing.T) {
	snap := snapshot(t, node("a1", 4, ""), lvm, claim("small", "lvm", "2Gi"), claim("large", "lvm", "20Gi"),
		pending("small", 1, uses("small")), pending("large", 1, uses("large")))
	noFilter, noScore := []string{}, map[string]int64{"local-storage": 0}
	for name, test := range map[string]struct {
		profile cluster.Profile
		filters bool
		total   int64
	}{
		"both":    {cluster.Profile{}, true, 20},
		"filter":  {cluster.Profile{Weights: noScore}, true, 0},
		"score":   {cluster.Profile{Filters: noFilter}, false, 20},
		"neither": {cluster.Profile{Filters: noFilter, Weights: noScore}, true, 20},
	} {
		t.Run(name, func(t *testing.T) {
			options := cluster.Options{Profile: test.profile, Policies: []string{cluster.PolicyLocalStorage}}
			same(t, decide(t, snap, "large", options).Refusal("a1") != nil, test.filters)
			same(t, decide(t, snap, "small", options).Totals()["a1"], test.total)
			same(t, noScore["local-storage"], 0)
		})
	}
}

func TestWhatWasNotChecked(t *testing.T) {
	for spec, want := range map[string]string{
		"schedulingGates: [{name: g}]":    "scheduling gates",
		"resourceClaims: [{name: gpu}]":   "the pod's devices",
		"schedulerName: volcano":          `the profile of the scheduler "volcano"`,
		"runtimeClassName: kata":          "the input has no RuntimeClasses",
		"hostNetwork: true, hostUsers: n": "the features that the pod needs a node to declare",
	} {
		gaps := decide(t, snapshot(t, node("a1", 4, ""), "{kind: Node, metadata: {name: bare}}", pending("p", 1, spec)), "p", cluster.Options{}).NotChecked()
		contains(t, strings.Join(gaps, "; "), want)
	}
}

func TestFaultyQuestions(t *testing.T) {
	snap := snapshot(t, node("a1", 4, ""), pending("p", 1, ""))
	p, drained := snap.Pod("default", "p"), []string{"a1"}
	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	for name, ask := range map[string]func(context.Context, cluster.Options) error{
		"Decide":  func(ctx context.Context, o cluster.Options) error { return errorOf(snap.Decide(ctx, p, o)) },
		"Preempt": func(ctx context.Context, o cluster.Options) error { return errorOf(snap.Preempt(ctx, p, o)) },
		"Place":   func(ctx context.Context, o cluster.Options) error { return errorOf(snap.Place(ctx, []*v1.Pod{p}, o)) },
		"Evict":   func(ctx context.Context, o cluster.Options) error { return errorOf(snap.Evict(ctx, nil, o)) },
		"Grow": func(ctx context.Context, o cluster.Options) error {
			return errorOf(snap.Grow(ctx, nil, cluster.GrowOptions{Options: o}))
		},
		"Drain": func(ctx context.Context, o cluster.Options) error {
			return errorOf(snap.Drain(ctx, drained, cluster.DrainOptions{Options: o}))
		},
	} {
		if err := ask(canceled, cluster.Options{}); !errors.Is(err, context.Canceled) {
			t.Errorf("%s with a canceled context: %v", name, err)
		}
		if err := ask(t.Context(), cluster.Options{Profile: cluster.Profile{Weights: map[string]int64{"NodeAffinity": -1}}}); !errors.Is(err, cluster.ErrInvalidOptions) {
			t.Errorf("%s with a negative weight: %v", name, err)
		}
	}
	for i, c := range []struct{ got, want error }{
		{errorOf(snap.Decide(t.Context(), nil, cluster.Options{})), cluster.ErrInvalidPod},
		{errorOf(snap.Decide(t.Context(), p, cluster.Options{Policies: []string{"typo"}})), cluster.ErrInvalidOptions},
		{errorOf(snap.Place(t.Context(), []*v1.Pod{p, p}, cluster.Options{})), cluster.ErrInvalidPod},
		{errorOf(snap.Grow(t.Context(), nil, cluster.GrowOptions{MaxNodes: -1})), cluster.ErrInvalidOptions},
		{errorOf(snap.Drain(t.Context(), []string{"typo"}, cluster.DrainOptions{})), cluster.ErrMissingObject},
		{errorOf(snap.Drain(t.Context(), []string{""}, cluster.DrainOptions{})), cluster.ErrMissingObject},
		{errorOf(snap.Evict(t.Context(), []cluster.Key{{Name: "typo"}}, cluster.Options{})), cluster.ErrMissingObject},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("question %d: got %v, want %v", i, c.got, c.want)
		}
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestALateDeletionSparesTheSuccessor(t *testing.T) {
	old, successor := parse(t, "{kind: Pod, metadata: {name: p, uid: old}}"), parse(t, "{kind: Pod, metadata: {name: p, uid: new}}")
	snap := cluster.NewSnapshot(successor)
	same(t, names(waiting(snap.Without(old))), []string{"p"})
	same(t, names(waiting(snap.Without(successor))), nil)
}

// recorder counts the pods that it is told of.
type recorder struct {
	cluster.PolicyFunc
	pods *int
}

func (r recorder) Update(added, _ cluster.Objects) cluster.Policy {
	*r.pods += len(added.Pods) + len(added.Services)
	return r
}

func TestAJoinedPolicyIsToldOfNoNilEntry(t *testing.T) {
	r := recorder{pods: new(0)}
	new(cluster.Snapshot).WithPolicy("r", r).With(cluster.Objects{Pods: []*v1.Pod{nil, {}}, Services: []*v1.Service{nil}})
	same(t, *r.pods, 1)
}

func TestAnswersSurviveJSON(t *testing.T) {
	snap := snapshot(t, node("a1", 4, ""), node("b1", 4, ""), running("web-0", "ReplicaSet", "a1", 1, ""), budget("web", "minAvailable: 0", ""))
	want, got := must(snap.Drain(t.Context(), []string{"a1"}, cluster.DrainOptions{})), new(cluster.Drain)
	text := must(json.Marshal(want))
	contains(t, string(text), `"pod":"default/web-0"`)
	if err := json.Unmarshal(text, got); err != nil {
		t.Fatal(err)
	}
	want.Snapshot = nil
	same(t, got, want)
}

func TestAlike(t *testing.T) {
	token := func(name string) string { return "volumes: [{name: " + name + ", projected: {}}]" }
	snap := snapshot(t, node("a1", 4, ""), pending("web-0", 1, token("x")), pending("web-1", 1, token("w")), pending("web-2", 2, token("x")),
		pending("api-0", 1, token("x")), pod("web-3", "", 1, token("x"), "nominatedNodeName: a1"), pending("db-0", 1, uses("x")), pending("db-1", 1, uses("w")))
	for pair, want := range map[[2]string]bool{
		{"web-0", "web-1"}: true, {"web-0", "web-2"}: false, {"web-0", "api-0"}: false, {"web-0", "web-3"}: false, {"db-0", "db-1"}: false,
	} {
		if got := snap.Alike(snap.Pod("default", pair[0]), snap.Pod("default", pair[1])); got != want {
			t.Errorf("%v: got %t", pair, got)
		}
	}
}
