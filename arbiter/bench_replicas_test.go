package arbiter_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/arbiter"
	"github.com/schedpolicy/schedpolicy/arbiter/internal/procstat"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

const workloads = 20

// A rollout scores replicas of some workloads in turn, on a cluster that keeps changing.
type rollout struct {
	snap    *arbiter.Snapshot
	nodes   []string
	options arbiter.Options
	placed  int
}

// nextReplica has a name of its own, and the labels and requests of its workload.
func (r *rollout) nextReplica() *v1.Pod {
	workload := r.placed % workloads
	pod := newPod(fmt.Sprintf("shop/app-%d-%d", workload, r.placed), "", resources(fmt.Sprint(100+25*workload, "m"), "1Gi"), resources("50m", "64Mi"))
	pod.Labels = map[string]string{"app": fmt.Sprint("app-", workload), "zone": strconv.Itoa(workload % 3)}
	return pod
}

// step scores every node for the next replica and binds it. Another node gets a new metric.
func (r *rollout) step(b *testing.B) {
	pod := r.nextReplica()
	r.options.Now = now.Add(time.Duration(r.placed) * time.Second)
	if _, failures := evaluate(b, r.snap, pod, r.options).Score(b.Context(), r.nodes); len(failures) > 0 {
		b.Fatal(failures[0])
	}
	r.placed++
	pod.Spec.NodeName = r.nodes[r.placed*7%len(r.nodes)]
	sampled := r.nodes[r.placed*13%len(r.nodes)]
	r.snap = r.snap.With(arbiter.Objects{
		Pods: []*v1.Pod{pod}, Indicants: []*arbiter.ObservabilityIndicant{realisticIndicant(sampled, "cpu", len(r.nodes)+r.placed)},
	})
}

// measureCPU also reports the CPU time of this process and its workers together.
func measureCPU(b *testing.B, operation func(*testing.B)) {
	before := procstat.TotalCPU()
	for b.Loop() {
		operation(b)
	}
	if used := procstat.TotalCPU() - before; used > 0 {
		b.ReportMetric(float64(used)/float64(b.N), "cpu-ns/op")
	}
}

// One operation is a step of a rollout on 5,000 nodes. "ours" has a warm memo, "plain"
// has none, and the two "sandbox" rows are the same in a worker. The baseline is Arbiter's
// method. In "miss", the script logs the pod's name, so no result can be used again.
func BenchmarkScriptReplicas(b *testing.B) {
	objects, scripts := realisticCluster(5000), map[string]string{}
	for _, script := range realisticScripts(b) {
		scripts[script[0]] = script[1]
	}
	snap, nodes, original := arbiter.NewSnapshot(objects), object.SortedNames(objects.Nodes), newBaseline(objects, realisticPod())
	for _, scenario := range []struct {
		name, source string
		warmUpSteps  int
	}{
		{"typical", scripts["long"], workloads},
		{"miss", scripts["long"] + "console.log('scoring', pod.raw.metadata.name)", 1},
		{"label", scripts["typical"], workloads},
		{"images", scripts["images"], workloads},
		{"records", scripts["records"], workloads},
	} {
		for _, way := range []struct {
			name          string
			memo, sandbox bool
		}{{"ours", true, false}, {"sandbox", true, true}, {"plain", false, false}, {"plain-sandbox", false, true}} {
			b.Run(scenario.name+"/"+way.name, func(b *testing.B) {
				r, warmUpSteps := &rollout{snap: snap, nodes: nodes, options: arbiter.Options{Scripts: compile(b, scenario.source)}}, 1
				if way.memo {
					r.options.Memo, warmUpSteps = new(arbiter.Memo), scenario.warmUpSteps
				}
				if way.sandbox {
					r.options.Sandbox = newSandbox(b)
					// The worker gets every node now, and not at its first miss.
					evaluate(b, snap, subject(), arbiter.Options{Scripts: compile(b, returning("0")), Sandbox: r.options.Sandbox}).Score(b.Context(), nodes)
				}
				for range warmUpSteps {
					r.step(b)
				}
				measureCPU(b, r.step)
			})
		}
		b.Run(scenario.name+"/baseline", func(b *testing.B) {
			measureCPU(b, func(b *testing.B) { original.score(b, scenario.source) })
		})
	}
}
