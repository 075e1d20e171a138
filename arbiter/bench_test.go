package arbiter_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/dop251/goja"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/arbiter"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
)

// realisticCluster has nodes that a script sees as about 7 KB of JSON, each with
// two indicants of 20 records, and 20 pods.
func realisticCluster(size int) (objects arbiter.Objects) {
	for n := range size {
		name := fmt.Sprintf("node-%04d", n)
		objects.Nodes = append(objects.Nodes, realisticNode(name, n))
		objects.Indicants = append(objects.Indicants, realisticIndicant(name, "cpu", n), realisticIndicant(name, "memory", n))
		for i := range 20 {
			requests := resources(fmt.Sprint(100+(n*7+i*i)%300, "m"), fmt.Sprint(256+(n*11+i)%512, "Mi"))
			objects.Pods = append(objects.Pods, newPod(fmt.Sprintf("shop/%s-%d", name, i), name, requests))
		}
	}
	return objects
}

// realisticIndicant has 20 records, whose values follow from the seed.
func realisticIndicant(node, metric string, seed int) *arbiter.ObservabilityIndicant {
	unit, scale := "m", 1
	if metric == "memory" {
		unit, scale = "byte", 1<<22
	}
	var values []string
	for i := range 20 {
		values = append(values, strconv.Itoa((1000+(seed*37+i*11)%9000)*scale))
	}
	return newIndicant("metrics/"+metric+"-"+node, node, metrics{metric: newSeries(unit, time.Minute, values...)})
}

func realisticNode(name string, n int) *v1.Node {
	node := &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.NewTime(now), Labels: map[string]string{"zone": strconv.Itoa(n % 3)}}}
	for i := range 11 {
		node.Labels[fmt.Sprintf("example.com/label-%d", i)] = "value-" + strconv.Itoa(n%(i+1))
	}
	node.Status.Capacity, node.Status.Allocatable = resources("16", "64Gi"), resources("15890m", "63900172Ki")
	for _, condition := range []v1.NodeConditionType{v1.NodeReady, v1.NodeMemoryPressure, v1.NodeDiskPressure, v1.NodePIDPressure} {
		node.Status.Conditions = append(node.Status.Conditions, v1.NodeCondition{
			Type: condition, Status: v1.ConditionTrue, Reason: "KubeletSaysSo", LastHeartbeatTime: metav1.NewTime(now), LastTransitionTime: metav1.NewTime(now),
		})
	}
	for i := range 15 {
		image := fmt.Sprintf("registry.example.com/team/image-%d", i)
		node.Status.Images = append(node.Status.Images, v1.ContainerImage{Names: []string{image + "@sha256:" + strings.Repeat("0f", 32), image + ":v1.2.3"}, SizeBytes: 123456789})
	}
	return node
}

func realisticPod() *v1.Pod {
	pod := newPod("shop/web", "", resources("500m", "1Gi"), resources("50m", "64Mi"))
	pod.Labels = map[string]string{"app": "web", "zone": "1"}
	return pod
}

func realisticScripts(t fixture.Fataler) [][2]string {
	long, err := os.ReadFile("testdata/least-allocated.js")
	if err != nil {
		t.Fatal(err)
	}
	return [][2]string{
		{"typical", returning(`node.raw.metadata.labels.zone === pod.raw.metadata.labels.zone ? 100 : 10`)},
		{"metric", returning(`100 - node.obi['metrics-cpu-' + node.raw.metadata.name].metric.cpu.avg / 160`)},
		{"long", string(long)},
		// Each family of built-ins that a script touches is set up anew for every run.
		{"builtins", string(long) + `for (const [name, size] of new Map([['Ki', 1024]])) binarySuffixes[name] = size;`},
		{"images", returning(`node.raw.status.images.some(image => image.names.some(name => name.endsWith('/' + pod.raw.metadata.labels.app + ':v1.2.3'))) ? 100 : 10`)},
		{"records", returning(`100 - node.obi['metrics-cpu-' + node.raw.metadata.name].metric.cpu.records.reduce((sum, r) => sum + Number(r.value), 0) / 3200`)},
	}
}

// baseline is Arbiter's own method. For each node: a JSON round trip of pod and
// node, a new runtime, parse, run. As in Arbiter, metrics are summarized and
// requests summed beforehand, and the globals have one generation's fields.
type baseline struct {
	pod   plainGlobal
	nodes []plainGlobal
}

func newBaseline(objects arbiter.Objects, pod *v1.Pod) baseline {
	b := baseline{pod: plainGlobal{"raw": pod, "obi": nil}}
	pods, indicants := map[string][]*v1.Pod{}, map[string][]*arbiter.ObservabilityIndicant{}
	for _, p := range objects.Pods {
		pods[p.Spec.NodeName] = append(pods[p.Spec.NodeName], p)
	}
	for _, o := range objects.Indicants {
		indicants[o.Spec.TargetRef.Name] = append(indicants[o.Spec.TargetRef.Name], o)
	}
	for _, node := range objects.Nodes {
		global := naiveNode(arbiter.Objects{Pods: pods[node.Name], Indicants: indicants[node.Name]}, node, arbiter.Options{})
		delete(global, "metric")
		b.nodes = append(b.nodes, global)
	}
	return b
}

func (b baseline) score(t fixture.Fataler, source string) (scores []int64) {
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, node := range b.nodes {
		vm := goja.New()
		for name, global := range map[string]plainGlobal{"pod": b.pod, "node": node} {
			encoded, err := json.Marshal(global)
			check(err)
			var decoded map[string]any
			check(json.Unmarshal(encoded, &decoded))
			check(vm.Set(name, decoded))
		}
		check(vm.Set("console", map[string]any{"log": func(goja.FunctionCall) goja.Value { return goja.Undefined() }}))
		_, err := vm.RunString(source)
		check(err)
		score, _ := goja.AssertFunction(vm.Get("score"))
		result, err := score(goja.Undefined())
		check(err)
		scores = append(scores, result.ToInteger())
	}
	return scores
}

func TestBaselineAgrees(t *testing.T) {
	objects, pod := realisticCluster(12), realisticPod()
	plain := newBaseline(objects, pod)
	if encoded, _ := json.Marshal(plain.nodes[0]); len(encoded) < 6000 || len(encoded) > 7500 {
		t.Errorf("a node has %d bytes of JSON, want about 7 KB", len(encoded))
	}
	for _, script := range realisticScripts(t) {
		scores, failures := evaluate(t, arbiter.NewSnapshot(objects), pod, arbiter.Options{Scripts: compile(t, script[1])}).Score(t.Context(), object.SortedNames(objects.Nodes))
		same(t, len(failures), 0)
		same(t, scores, plain.score(t, script[1]))
	}
}

// One operation scores every node for one pod. Ours includes the snapshot's
// upkeep: a pod is bound and an indicant updated before each. In "first", it
// includes building the snapshot and compiling the script.
func BenchmarkScriptScore(b *testing.B) {
	for _, size := range []int{1000, 5000} {
		objects, pod, suffix := realisticCluster(size), realisticPod(), map[int]string{5000: "-5000"}[size]
		nodes, plain := object.SortedNames(objects.Nodes), newBaseline(objects, pod)
		score := func(b *testing.B, snap *arbiter.Snapshot, parallelism int) {
			if _, failures := evaluate(b, snap, pod, arbiter.Options{Parallelism: parallelism}).Score(b.Context(), nodes); len(failures) > 0 {
				b.Fatal(failures[0])
			}
		}
		run := func(name string, prepare func() func(*testing.B)) {
			b.Run(name, func(b *testing.B) {
				operation := prepare()
				b.ReportAllocs()
				for b.Loop() {
					operation(b)
				}
				b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*size), "µs/node")
			})
		}
		cycles := func(parallelism int) func() func(*testing.B) {
			return func() func(*testing.B) {
				snap, i := arbiter.NewSnapshot(objects), 0
				return func(b *testing.B) {
					i = (i + 1) % size
					snap = snap.With(arbiter.Objects{Pods: []*v1.Pod{newPod("shop/bound", nodes[i], nil)}, Indicants: objects.Indicants[i : i+1]})
					score(b, snap, parallelism)
				}
			}
		}
		for i, script := range realisticScripts(b) {
			objects.Scores = []*arbiter.Score{newScore("kube-system/s", 1, script[1])}
			original := func() func(*testing.B) { return func(b *testing.B) { plain.score(b, script[1]) } }
			run(script[0]+suffix+"/ours", cycles(1))
			run(script[0]+suffix+"/baseline", original)
			if i == 0 {
				run("first"+suffix+"/ours", func() func(*testing.B) { return func(b *testing.B) { score(b, arbiter.NewSnapshot(objects), 1) } })
				run("first"+suffix+"/baseline", original)
			}
			if script[0] == "long" {
				run("long"+suffix+"/parallel", cycles(4))
			}
		}
	}
}
