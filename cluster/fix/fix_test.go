package fix_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/fix"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

var web = cluster.Workload{Kind: "Deployment", Namespace: "default", Name: "web"}

const (
	apart    = "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]}}"
	spread   = "topologySpreadConstraints: [{topologyKey: zone, maxSkew: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]"
	gpuTaint = "taints: [{key: gpu, value: 'yes', effect: NoSchedule}]"
)

func upgraded(manifest string) *cluster.Objects {
	return new(parse(strings.Replace(manifest, "image: one", "image: two", 1)))
}

func waiting(documents ...string) fix.Question {
	snap := applied(documents)
	return fix.Question{Snapshot: snap, Pods: snap.PodsOn("")}
}

// Each case has every fix that is to be found, in order.
func cases() map[string]struct {
	q    fix.Question
	want []string
} {
	quota := func(cpus int) string {
		return fmt.Sprintf("{kind: ResourceQuota, metadata: {name: team}, spec: {hard: {requests.cpu: %d, pods: 100}}}", cpus)
	}
	budget := func(spec string) string {
		return "{kind: PodDisruptionBudget, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}}, " + spec + "}}"
	}
	drainA1 := func(documents ...string) fix.Question {
		return fix.Question{Snapshot: applied(append(documents, node("a1", 4, "")), []string{node("b1", 4, "")}), Changes: []cluster.Change{cluster.DrainNodes("a1")}}
	}
	fragmented := []string{node("a1", 4, ""), node("b1", 4, ""), deployment("small", 2, "1500m", "")}
	return map[string]struct {
		q    fix.Question
		want []string
	}{
		"a taint":             {waiting(node("a1", 4, gpuTaint), deployment("web", 2, "1", "")), []string{"tolerate the taint gpu=yes:NoSchedule"}},
		"the control plane":   {waiting(node("a1", 4, "taints: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]"), deployment("web", 1, "1", "")), nil},
		"a slip in a value":   {waiting(node("a1", 4, ""), deployment("web", 1, "1", "nodeSelector: {pool: genreal}")), []string{"select pool=general in place of pool=genreal"}},
		"a slip in a key":     {waiting(node("a1", 4, ""), deployment("web", 1, "1", "nodeSelector: {kubernetes.io/so: linux}")), []string{"select kubernetes.io/os=linux in place of kubernetes.io/so=linux"}},
		"Windows is no slip":  {waiting(node("a1", 4, ""), deployment("web", 1, "1", "nodeSelector: {kubernetes.io/os: windows}")), nil},
		"nor is arm64":        {waiting(node("a1", 4, ""), deployment("web", 1, "1", "nodeSelector: {kubernetes.io/arch: arm64}")), nil},
		"nor is another team": {waiting(node("a1", 4, ""), deployment("web", 1, "1", "nodeSelector: {zone: zone-b}")), nil},
		"a dying node":        {waiting(node("a1", 4, "taints: [{key: aws-node-termination-handler/spot-itn, effect: NoSchedule}]"), deployment("web", 1, "1", "")), nil},
		"anti-affinity to another app": {
			waiting(node("a1", 4, ""), deployment("db", 1, "1", ""), deployment("web", 1, "1", strings.Replace(apart, "app: web", "app: db", 1))), []string{"add 1 node like a1"},
		},
		"a percentage": {drainA1(deployment("web", 2, "1", ""), budget("minAvailable: 100%")), []string{"set maxUnavailable: 1 in the budget default/web"}},
		"only replicas do not move": {
			fix.Question{Snapshot: applied([]string{node("a1", 4, ""), node("b1", 4, ""), deployment("one", 1, "1500m", ""), deployment("two", 1, "1500m", "")}), Manifests: new(parse(deployment("web", 1, "3", "")))},
			[]string{"lower the cpu request of its container c from 3 to 2500m", "add 1 node like a1"},
		},
		"a slip and a taint":  {waiting(node("a1", 4, gpuTaint), deployment("web", 1, "1", "nodeSelector: {pool: General}")), []string{"select pool=general in place of pool=General, and tolerate the taint gpu=yes:NoSchedule"}},
		"an ordered set":      {waiting(node("a1", 4, gpuTaint), workload("StatefulSet", "db", 2, "1", "")), []string{"tolerate the taint gpu=yes:NoSchedule, and delete its Pending pods"}},
		"too large for any":   {waiting(node("a1", 4, ""), deployment("web", 1, "4500m", "")), []string{"lower the cpu request of its container c from 4500m to 4"}},
		"a cordon":            {waiting(node("a1", 4, "unschedulable: true"), deployment("web", 1, "1", "")), []string{"uncordon a1", "add 1 node like a1"}},
		"a budget's minimum":  {drainA1(deployment("web", 2, "1", ""), budget("minAvailable: 2")), []string{"set minAvailable: 1 in the budget default/web"}},
		"a budget's maximum":  {drainA1(deployment("web", 2, "1", ""), budget("maxUnavailable: 0")), []string{"set maxUnavailable: 1 in the budget default/web"}},
		"a quota for scaling": {fix.Question{Snapshot: applied([]string{node("a1", 64, ""), quota(4), deployment("web", 2, "1", "")}), Changes: []cluster.Change{cluster.Scale(web, 30)}}, []string{"raise requests.cpu from 4 to 30 in the quota default/team"}},
		"a quota for surging": {
			fix.Question{Snapshot: applied([]string{node("a1", 64, ""), quota(2), deployment("web", 2, "1", "")}), Manifests: upgraded(deployment("web", 2, "1", ""))},
			[]string{"raise requests.cpu from 2 to 3 in the quota default/team", "set maxUnavailable: 1 in its rollingUpdate"},
		},
		"anti-affinity to its old pods": {
			fix.Question{Snapshot: applied([]string{node("a1", 4, ""), node("b1", 4, ""), deployment("web", 2, "1", apart)}), Manifests: upgraded(deployment("web", 2, "1", apart))},
			[]string{"set maxUnavailable: 1 in its rollingUpdate", "add 1 node like a1"},
		},
		"spread that counts old pods": {
			fix.Question{Snapshot: applied([]string{node("a1", 4, ""), node("b1", 4, "taints: [{key: node.kubernetes.io/not-ready, effect: NoSchedule}]"), deployment("web", 1, "1", spread)}), Manifests: upgraded(deployment("web", 1, "1", spread))},
			[]string{"set maxUnavailable: 1 in its rollingUpdate", "add matchLabelKeys: [pod-template-hash] to its spread constraints", "add 1 node like b1"},
		},
		"room in pieces": {
			fix.Question{Snapshot: applied(fragmented), Manifests: new(parse(deployment("web", 1, "3", "")))},
			[]string{"move default/small-new-1 off a1", "lower the cpu request of its container c from 3 to 2500m", "add 1 node like a1"},
		},
		"a budget forbids the move": {
			fix.Question{Snapshot: applied(append(fragmented, strings.ReplaceAll(budget("maxUnavailable: 0"), "web", "small"))), Manifests: new(parse(deployment("web", 1, "3", "")))},
			[]string{"lower the cpu request of its container c from 3 to 2500m", "add 1 node like a1"},
		},
	}
}

func TestEachKindOfFixGivesYesOnceItIsMade(t *testing.T) {
	found := map[fix.Kind]bool{}
	for name, c := range cases() {
		var summaries []string
		for _, f := range must(fix.Suggest(t.Context(), c.q)) {
			summaries = append(summaries, f.Summary)
			for _, kind := range f.Kinds {
				found[kind] = true
			}
			if result := askWith(t, c.q, f); result.Verdict != verdict.Yes || f.Verdict != verdict.Yes {
				t.Errorf("%s: %q promises %s, and gives %v", name, f.Summary, f.Verdict, result.Findings)
			}
		}
		if !slices.Equal(summaries, c.want) {
			t.Errorf("%s:\n got %q\nwant %q", name, summaries, c.want)
		}
	}
	if len(found) != 10 {
		t.Errorf("only these kinds were tried: %v", found)
	}
}

// askWith makes a fix as a user would, from its patches, and then asks the question again.
func askWith(t *testing.T, q fix.Question, f fix.Fix) *cluster.Result {
	change := func(c cluster.Change) { q.Snapshot = must(q.Snapshot.Simulate(t.Context(), q.Options, c)).Snapshot }
	for _, patch := range f.Patches {
		if patch.InManifest {
			q.Manifests = new(patched(*q.Manifests, patch))
		} else {
			change(cluster.Apply(patched(q.Snapshot.Objects(), patch)))
		}
	}
	setCordon := func(on bool) {
		if node := q.Snapshot.Node(f.MovedOff).DeepCopy(); node != nil {
			node.Spec.Unschedulable = on
			q.Snapshot = q.Snapshot.With(cluster.Objects{Nodes: []*v1.Node{node}})
		}
	}
	setCordon(true)
	for _, pod := range f.Deleted {
		change(cluster.Delete(cluster.Workload{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name}))
	}
	setCordon(false)
	for like, n := range f.NewNodes {
		for i := range n {
			q.Snapshot = must(q.Snapshot.WithNewNodes(cluster.NewNode{Name: fmt.Sprint("more-", i), Template: q.Snapshot.Node(like)}))
		}
	}
	if q.Pods != nil {
		q.Pods, q.Changes = nil, []cluster.Change{cluster.Check(f.For)}
	}
	return must(q.Snapshot.Simulate(t.Context(), q.Options, q.AllChanges()...))
}

func TestAFixSaysIfOtherTroubleRemains(t *testing.T) {
	q := waiting(node("a1", 4, gpuTaint), deployment("web", 1, "1", ""), deployment("win", 1, "1", "nodeSelector: {kubernetes.io/os: windows}"))
	fixes := must(fix.Suggest(t.Context(), q))
	if len(fixes) != 1 || fixes[0].For != web || fixes[0].Verdict != verdict.No {
		t.Errorf("got %+v", fixes)
	}
}

func TestANameStaysOneWordInACommand(t *testing.T) {
	const name = "a'; echo $HOME"
	snap := cluster.NewSnapshot(parse(strings.Replace(node("a1", 4, "unschedulable: true"), "name: a1", `name: "`+name+`"`, 1), "{kind: Pod, metadata: {name: p}, spec: {containers: [{name: c}]}}"))
	got := must(fix.Suggest(t.Context(), fix.Question{Snapshot: snap, Pods: snap.PodsOn("")}))[0].Commands
	if want := `kubectl uncordon 'a'\''; echo $HOME'`; got[0] != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
