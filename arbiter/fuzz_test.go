package arbiter_test

import (
	"encoding/json"
	"errors"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/randfill"

	"github.com/schedpolicy/schedpolicy/arbiter"
	"github.com/schedpolicy/schedpolicy/internal/testkit/law"
)

func oneOf[T any](values ...T) func(*T, randfill.Continue) {
	return func(value *T, c randfill.Continue) { *value = values[c.Intn(len(values))] }
}

func fill(c randfill.Continue, targets ...any) {
	for _, target := range targets {
		c.Fill(target)
	}
}

var hostileNames = []string{"a", "b", "", "default", "kube-system", "cpu", "memory", "__proto__", "\xff\x1b\n"}

// hostile fills any object from small sets, so that names collide, with nil
// pointers, extreme numbers, and scripts that read and change all they can.
func hostile(data []byte) *randfill.Filler {
	quantities := []resource.Quantity{{}, *resource.NewScaledQuantity(math.MinInt64, 30), *resource.NewScaledQuantity(math.MaxInt64, -30)}
	for _, text := range []string{"1", "-1", "1n", "8Ei", "9223372036854775807", "9223372036854775807m", "9.3e15", "1e400", "0e400", "123456789012345678901234567890"} {
		quantities = append(quantities, resource.MustParse(text))
	}
	return randfill.NewFromGoFuzz(data).NilChance(0.15).NumElements(0, 3).
		Funcs(
			// Only the fields that scoring computes with: the views have a fuzzer of their own.
			func(m *metav1.ObjectMeta, c randfill.Continue) {
				fill(c, &m.Namespace, &m.Name, &m.Labels, &m.DeletionTimestamp)
			},
			func(p *v1.Pod, c randfill.Continue) {
				fill(c, &p.ObjectMeta, &p.Spec.NodeName, &p.Spec.Containers, &p.Spec.InitContainers, &p.Spec.Overhead, &p.Status.Phase, &p.Status.StartTime)
			},
			func(container *v1.Container, c randfill.Continue) {
				fill(c, &container.Resources.Requests, &container.Resources.Limits)
			},
			func(n *v1.Node, c randfill.Continue) { fill(c, &n.ObjectMeta, &n.Status.Capacity) },
			func(t *metav1.Time, c randfill.Continue) { c.Fill(&t.Time) },
			oneOf(hostileNames...),
			oneOf(quantities...),
			oneOf[v1.ResourceName]("cpu", "memory", ""),
			oneOf(v1.PodRunning, v1.PodFailed, ""),
			oneOf[int64](1, 0, -1, math.MaxInt64, math.MinInt64, now.UnixMilli()),
			oneOf(0.5, -1, math.MaxFloat64, math.NaN(), math.Inf(1)),
			oneOf(time.Time{}, now, time.Unix(math.MaxInt64, 0), time.Unix(-1e15, 0)),
			func(r *arbiter.Record, c randfill.Continue) {
				c.Fill(&r.Timestamp)
				oneOf("1", "-1.7e308", "1.7e308", "5e-324", "NaN", "-Inf", "")(&r.Value, c)
			},
			func(target *arbiter.TargetRef, c randfill.Continue) {
				*target = arbiter.TargetRef{Version: "v1", Kind: "Node"}
				c.Fill(&target.Name)
			},
			func(spec *arbiter.ScoreSpec, c randfill.Continue) {
				c.Fill(&spec.Weight)
				oneOf(sane, "", "(", "throw node.raw.metadata.name", returning("node.cpuReq"), returning("node.metric.cpu.avg"),
					"(function wipe(o) { for (const k in o) { if (typeof o[k] === 'object') wipe(o[k]); delete o[k] } })([pod, node])")(&spec.Logic, c)
			},
		)
}

// sane throws on what no input may bring about.
const sane = `function score() {
	if (!(node.cpuReq >= 0 && node.memReq >= 0)) throw 'requests: ' + [node.cpuReq, node.memReq];
	for (const metrics of [pod.metric, node.metric, ...Object.values(node.obi ?? {}).map(o => o.metric)])
		for (const m of Object.values(metrics))
			if ('avg' in m && ![m.avg, m.max, m.min].every(Number.isFinite)) throw 'metric: ' + [m.avg, m.max, m.min];
	return JSON.stringify([pod, node]).length % 101;
}`

func addSeeds(f *testing.F) {
	for seed := range 40 {
		f.Add([]byte{byte(seed), 1, 2, 3, 4, 5, 6, 7})
	}
}

func FuzzSnapshot(f *testing.F) {
	addSeeds(f)
	script := compile(f, sane)
	f.Fuzz(func(t *testing.T, data []byte) {
		var in struct {
			First, Added, Removed arbiter.Objects
			Node                  *v1.Node
			OnNode                []*v1.Pod
			Pod                   *v1.Pod
			Home                  string
			Allowed               []string
			Now                   time.Time
			MaxAge                int64
			Estimate              bool
		}
		hostile(data).Fill(&in)
		options := patient(arbiter.Options{
			HomeNamespace: in.Home, ScriptNamespaces: in.Allowed, Now: in.Now, MaxMetricAge: time.Duration(max(in.MaxAge, 0)), EstimateNewPods: in.Estimate, Parallelism: 2,
		})
		arbiter.DefaultNodeMetric(in.Node, nil, in.Now)
		arbiter.DefaultPodMetric(in.Pod, nil)
		snap := arbiter.NewSnapshot(in.First).Without(in.Removed).With(in.Added).WithNode(in.Node, in.OnNode)
		eval, err := snap.Evaluate(in.Pod, options)
		if valid := in.Pod != nil && options.Validate() == nil; valid != (err == nil) {
			t.Fatalf("Evaluate gives %v", err)
		} else if !valid {
			return
		}
		checkAnswers(t, eval)
		options.Scripts = script
		if failures := checkAnswers(t, evaluate(t, snap, in.Pod, options)); len(failures) > 0 {
			t.Fatal(failures[0])
		}
	})
}

func checkAnswers(t *testing.T, eval *arbiter.Evaluation) []*arbiter.Failure {
	scores, failures := eval.Score(t.Context(), hostileNames)
	explanations := eval.Explain(t.Context(), hostileNames)
	_, err := json.Marshal(explanations)
	if err := errors.Join(err, law.InRange(hostileNames, scores), law.InRange(hostileNames, arbiter.NormalizeScore(scores))); err != nil {
		t.Fatal(err)
	}
	for i, x := range explanations {
		same(t, x.Score, scores[i])
	}
	for _, text := range slices.Concat(texts(explanations), texts(failures), texts(eval.Diagnostics(hostileNames))) {
		if strings.ContainsFunc(text, unicode.IsControl) || strings.Contains(text, "the engine failed") {
			t.Fatalf("%q", text)
		}
	}
	return failures
}

// The fuzzer's sources are compiled but never run: some would end the process.
func FuzzCompile(f *testing.F) {
	for _, source := range []string{sane, "", "é\r\n\u2028(", "let a; let a", "/(/", "`${", "'\\u{110000}'", "\xff"} {
		f.Add(source)
	}
	bigInteger := regexp.MustCompile(`[0-9a-fA-F]n+`)
	f.Fuzz(func(t *testing.T, source string) {
		// The compiler works out constant powers, however large.
		script, err := arbiter.Compile("s", bigInteger.ReplaceAllString(source, "1"))
		if err == nil {
			same(t, arbiter.Options{Scripts: []*arbiter.Script{script}}.Validate(), nil)
			return
		}
		failure, _ := errors.AsType[*arbiter.Failure](err)
		failsWith(t, failure, arbiter.ErrInvalidScript)
		if failure.Line < 0 || failure.Line > len(source)+1 || failure.Column > len(source)+1 {
			t.Fatalf("%v is outside the source", failure)
		}
	})
}
