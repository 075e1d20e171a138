package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
)

// BenchmarkLargeDump explains one pod in a JSON dump of 30 pods a node, made of
// copies of a real cluster's objects and indented as kubectl does.
func BenchmarkLargeDump(b *testing.B) {
	for _, nodes := range []int{500, 5000} {
		b.Run(fmt.Sprint(nodes, "-nodes"), func(b *testing.B) {
			file, size := writeLargeDump(b, nodes)
			b.SetBytes(size)
			debug.FreeOSMemory()
			peak := watchHeap()
			for b.Loop() {
				if r := explain("", "-f", file, "-pod", "shop/pod-0"); !strings.Contains(r.stdout, fmt.Sprintf("/%d nodes are available", nodes)) {
					b.Fatal(r)
				}
			}
			b.ReportMetric(float64(size)/1e6, "dump-MB")
			b.ReportMetric(float64(peak())/1e6, "peak-heap-MB")
		})
	}
}

func writeLargeDump(b *testing.B, nodes int) (name string, size int64) {
	content, err := os.ReadFile("testdata/cluster.yaml")
	if err != nil {
		b.Fatal(err)
	}
	cluster := fixture.Parse[struct {
		Nodes []*v1.Node
		Pods  []*v1.Pod
	}](b, string(content))
	file, err := os.Create(filepath.Join(b.TempDir(), "dump.json"))
	if err != nil {
		b.Fatal(err)
	}
	out := bufio.NewWriter(file)
	encoder := json.NewEncoder(out)
	encoder.SetIndent("        ", "    ")
	fmt.Fprint(out, `{"apiVersion": "v1", "items": [null`)
	node, pod := cluster.Nodes[0], cluster.Pods[len(cluster.Pods)-1]
	for i := range 30 * nodes {
		if i < nodes {
			node.Name = fmt.Sprint("node-", i)
			node.Labels = map[string]string{v1.LabelHostname: node.Name, v1.LabelTopologyZone: fmt.Sprint("zone-", i%3)}
			fmt.Fprint(out, ",")
			err = errors.Join(err, encoder.Encode(node))
		}
		pod.Name, pod.Spec.NodeName = fmt.Sprint("pod-", i), fmt.Sprint("node-", i%nodes)
		fmt.Fprint(out, ",")
		err = errors.Join(err, encoder.Encode(pod))
	}
	fmt.Fprint(out, `], "kind": "List"}`)
	err = errors.Join(err, out.Flush())
	size, seekErr := file.Seek(0, io.SeekCurrent)
	if err := errors.Join(err, seekErr, file.Close()); err != nil {
		b.Fatal(err)
	}
	return file.Name(), size
}

// watchHeap samples the heap's size until its result is called.
func watchHeap() (peak func() uint64) {
	stop, result := make(chan struct{}), make(chan uint64)
	go func() {
		var stats runtime.MemStats
		for highest := uint64(0); ; highest = max(highest, stats.HeapAlloc) {
			select {
			case <-stop:
				result <- highest
				return
			case <-time.After(50 * time.Millisecond):
				runtime.ReadMemStats(&stats)
			}
		}
	}()
	return func() uint64 { close(stop); return <-result }
}

// BenchmarkPreemption explains pending replicas that need victims, on 100 full nodes
// of 30 pods whose budgets allow nothing or little. "none" only reads the cluster.
func BenchmarkPreemption(b *testing.B) {
	for name, c := range map[string]struct{ workloads, replicas int }{"none": {0, 0}, "1-pod": {1, 1}, "20-workloads": {20, 1}, "1000-replicas": {1, 1000}} {
		b.Run(name, func(b *testing.B) {
			const pod = `{"kind":"Pod","metadata":{"name":"%s-%d","labels":{"app":"%[1]s"}},"status":{"conditions":[{"type":"Ready","status":"True"}]},
				"spec":{"nodeName":"%[3]s","priority":%[4]d,"containers":[{"resources":{"requests":{"cpu":"%[5]d"}}}]}}`
			var items []string
			for node := range 100 {
				items = append(items, fmt.Sprintf(`{"kind":"Node","metadata":{"name":"n%d"},"status":{"allocatable":{"cpu":"30","pods":"110"}}}`, node))
				for i := range 30 {
					items = append(items, fmt.Sprintf(pod, fmt.Sprint("app", i%5), node*30+i, fmt.Sprint("n", node), i%3, 1))
				}
			}
			for app := range 5 {
				items = append(items, fmt.Sprintf(`{"kind":"PodDisruptionBudget","metadata":{"name":"app%d"},"spec":{"selector":{"matchLabels":{"app":"app%[1]d"}}},
					"status":{"expectedPods":600,"disruptionsAllowed":1}}`, app))
			}
			for i := range c.workloads * c.replicas {
				items = append(items, fmt.Sprintf(pod, fmt.Sprint("new", i/c.replicas), i, "", 100, 8))
			}
			input := listJSON(items...)
			for b.Loop() {
				if r := explain(input, "-f", "-", "-fixes=false"); strings.Count(r.stdout, "insufficient cpu") < c.workloads {
					b.Fatal(r)
				}
			}
		})
	}
}
