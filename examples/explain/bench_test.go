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

	"github.com/schedpolicy/schedpolicy/internal/fixture"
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
