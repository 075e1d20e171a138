package arbiter_test

import (
	"encoding/json"
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/schedpolicy/schedpolicy/arbiter"
)

func naming(key, score string) arbiter.Objects {
	return arbiter.Objects{Schedulers: []*arbiter.Scheduler{{ObjectMeta: meta(key), Spec: arbiter.SchedulerSpec{Score: score}}}}
}

// chosen lists the scripts that a pod of the namespace gets, then the diagnostics.
func chosen(t *testing.T, snap *arbiter.Snapshot, namespace string, options arbiter.Options) (lines []string) {
	t.Helper()
	eval := evaluate(t, snap, newPod(namespace+"/p", ""), options)
	for _, result := range eval.Explain(t.Context(), []string{"a"})[0].Scripts {
		lines = append(lines, result.Script)
	}
	same(t, eval.HasScore(), len(lines) > 0)
	return append(lines, texts(eval.Diagnostics(nil))...)
}

func TestChoiceByNamespace(t *testing.T) {
	snap := measured().With(arbiter.Objects{Scores: []*arbiter.Score{
		newScore("shop/b", 1, "1"), newScore("shop/a", 1, "1"), newScore("ops/home", 1, "1"), newScore("kube-system/last", 1, "1"),
		newScore("off/weightless", 0, "1"), newScore("off/blank", 1, " \n"),
	}})
	ops := arbiter.Options{HomeNamespace: "ops"}
	same(t, chosen(t, snap, "shop", ops), []string{"shop/a", "shop/b"})
	same(t, chosen(t, snap, "other", ops), []string{"ops/home"})
	same(t, chosen(t, snap, "", ops), []string{"ops/home"})
	same(t, chosen(t, snap, "other", arbiter.Options{HomeNamespace: "empty"}), []string{"kube-system/last"})
	same(t, chosen(t, snap, "off", ops), []string{"Score off/blank is ignored: its logic is blank", "Score off/weightless is ignored: it has no positive weight"})
	same(t, chosen(t, snap, "shop", arbiter.Options{Scripts: compile(t, "1")}), []string{"test"})

	ops.ScriptNamespaces = []string{"ops"}
	same(t, chosen(t, snap, "shop", ops), []string{"ops/home", "the Scores of namespace shop are ignored: it may not supply scripts"})

	last := arbiter.Objects{Scores: []*arbiter.Score{newScore("kube-system/last", 0, "")}}
	same(t, chosen(t, snap.Without(last), "kube-system", ops), nil)
}

func TestChoiceByScheduler(t *testing.T) {
	scores := measured().With(arbiter.Objects{Scores: []*arbiter.Score{newScore("kube-system/old", 0, "1"), newScore("kube-system/new", 0, "1"), newScore("shop/own", 1, "1")}})
	snap, none := scores.With(naming("kube-system/default", "old")), arbiter.Options{}
	ignored := func(name string) string {
		return "Score kube-system/" + name + " is ignored: it has no positive weight"
	}
	same(t, chosen(t, snap, "other", none), []string{"kube-system/old", ignored("new")})
	same(t, chosen(t, snap, "shop", none), []string{"shop/own"})
	same(t, chosen(t, snap.With(naming("kube-system/default", "new")), "other", none), []string{"kube-system/new", ignored("old")})
	same(t, chosen(t, snap.With(naming("kube-system/default", "gone")), "other", none)[0], `Scheduler kube-system/default names Score "gone", which is missing or blank`)
	same(t, chosen(t, snap, "other", arbiter.Options{ScriptNamespaces: []string{"shop"}}), []string{"the Scores of namespace kube-system are ignored: it may not supply scripts"})
	for _, without := range []*arbiter.Snapshot{
		snap.Without(naming("kube-system/default", "")), scores.With(naming("kube-system/second", "old")), scores.With(naming("other/default", "old")),
	} {
		same(t, chosen(t, without, "other", none), []string{ignored("new"), ignored("old")})
	}
}

func TestEditedScoreTakesEffect(t *testing.T) {
	snap := measured().With(arbiter.Objects{Scores: []*arbiter.Score{newScore("shop/zero", 1, returning("0"))}})
	for _, edit := range []struct {
		weight int64
		result string
		want   int64
	}{{1, "100", 50}, {3, "100", 75}, {3, "40", 30}} {
		snap = snap.With(arbiter.Objects{Scores: []*arbiter.Score{newScore("shop/s", edit.weight, returning(edit.result))}})
		scores, _ := evaluate(t, snap, subject(), arbiter.Options{}).Score(t.Context(), []string{"a"})
		same(t, scores, []int64{edit.want})
	}
}

func TestHugeWeights(t *testing.T) {
	for _, weight := range []int64{1e17, 1 << 62, math.MaxInt64} {
		full := newScore("shop/full", weight, returning("100"))
		scores, _ := scoreWith(t, []string{"a"}, full)
		same(t, scores, []int64{100})
		scores, _ = scoreWith(t, []string{"a"}, full, newScore("shop/also", weight, returning("100")), newScore("shop/speck", 1, returning("0")))
		same(t, scores, []int64{99})
	}
}

func TestNormalizeScore(t *testing.T) {
	scores := []int64{10, 20, 30, 0}
	same(t, arbiter.NormalizeScore(scores), []int64{33, 66, 100, 0})
	same(t, scores, []int64{10, 20, 30, 0})
	same(t, arbiter.NormalizeScore([]int64{0, 0}), []int64{0, 0})
	same(t, arbiter.NormalizeScore([]int64{math.MaxInt64, math.MaxInt64 / 2, -5}), []int64{100, 49, 0})
	same(t, arbiter.NormalizeScore(nil), nil)
}

func TestInvalidArguments(t *testing.T) {
	if _, err := new(arbiter.Snapshot).Evaluate(nil, arbiter.Options{}); !errors.Is(err, arbiter.ErrInvalidPod) {
		t.Errorf("a nil pod: %v", err)
	}
	for want, options := range map[string]arbiter.Options{
		"now: Required":     {MaxMetricAge: 1},
		"maxMetricAge":      {MaxMetricAge: -1},
		"runTimeout":        {RunTimeout: -1},
		"callTimeout":       {CallTimeout: -1},
		"parallelism":       {Parallelism: -1},
		"scripts[1]":        {Scripts: []*arbiter.Script{nil, {}}},
		"scripts[0].weight": {Scripts: []*arbiter.Script{compile(t, "")[0].WithWeight(0)}},
	} {
		if _, err := new(arbiter.Snapshot).Evaluate(subject(), options); !errors.Is(err, arbiter.ErrInvalidOptions) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestExplanation(t *testing.T) {
	snap := measured().With(arbiter.Objects{Scores: []*arbiter.Score{
		newScore("shop/loud", 3, `console.log('one\x1b'); console.log('two'); `+returning("80")), newScore("shop/rash", 1, "\nthrow 'no'"),
	}})
	explanations := evaluate(t, snap, subject(), arbiter.Options{}).Explain(t.Context(), []string{"unknown", "a"})
	same(t, texts(explanations), []string{
		"the node is not in the snapshot",
		`shop/loud (weight 3) gave 80 [log: one\x1b | two]; shop/rash (weight 1) failed at 2:1: no; no metrics`,
	})
	encoded, err := json.Marshal(explanations)
	if err != nil {
		t.Fatal(err)
	}
	same(t, string(encoded), `[{"node":"unknown","fits":false,"reason":"node(s) were not in the snapshot","score":0},`+
		`{"node":"a","fits":true,"reason":"","score":60,"scripts":[{"script":"shop/loud","weight":3,"result":80,"log":["one\u001b","two"]},`+
		`{"script":"shop/rash","weight":1,"result":0,"failure":{"script":"shop/rash","node":"a","line":2,"column":1,"message":"no"}}],`+
		`"diagnostics":[{"node":"a","message":"no metrics"}]}]`)
	for _, x := range explanations {
		same(t, []bool{x.Reason.Fits(), x.Reason.Resolvable(), x.Reason.String() == ""}, []bool{x.Fits, false, x.Fits})
	}
	same(t, texts(evaluate(t, measured(), subject(), arbiter.Options{}).Explain(t.Context(), []string{"a"})), []string{"no script applies"})
}

func TestAScoreRunsOnlyInASandboxOrOnTrust(t *testing.T) {
	scoreOf := func(source string, options arbiter.Options) ([]int64, []*arbiter.Failure) {
		snap := measured().With(arbiter.Objects{Scores: []*arbiter.Score{newScore("shop/s", 1, source)}})
		eval, err := snap.Evaluate(subject(), options)
		if err != nil {
			t.Fatal(err)
		}
		if options.Sandbox == nil && !options.TrustScores {
			failsWith(t, eval.Explain(t.Context(), []string{"a"})[0].Scripts[0].Failure, arbiter.ErrUntrusted)
		}
		return eval.Score(t.Context(), []string{"a"})
	}
	// The first would overflow this process's stack. The last shows that none is compiled.
	for _, source := range []string{"function score() { const a = []; a.push(a); return a.flat(Infinity) }", returning("7"), "}"} {
		scores, failures := scoreOf(source, arbiter.Options{})
		same(t, scores, []int64{0})
		same(t, len(failures), 1)
		failsWith(t, failures[0], arbiter.ErrUntrusted)
	}
	for _, options := range []arbiter.Options{{TrustScores: true}, {Sandbox: newSandbox(t)}} {
		options.RunTimeout, options.CallTimeout = time.Hour, time.Hour
		scores, _ := scoreOf(returning("7"), options)
		same(t, scores, []int64{7})
	}
}
