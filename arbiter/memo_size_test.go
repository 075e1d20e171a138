//go:build !race

// Reaching these limits takes the race detector very long. .ci/run also tests without it.

package arbiter_test

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/schedpolicy/schedpolicy/arbiter"
)

func TestMemoStaysWithinItsSize(t *testing.T) {
	liveHeap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	const size = 1 << 20
	for name, statement := range map[string]string{
		"scores":     "text",
		"logs":       "console.log(text.repeat(100))",
		"failures":   "throw text.repeat(100)",
		"long reads": "node[text.repeat(100)]",
	} {
		r := newMemoRig(t, 200, arbiter.NewMemo(size), "const text = node.raw.metadata.name + pod.raw.metadata.labels.app;"+statement+";"+returning("1"))
		r.options.Log = func(_, _, _ string) {}
		for i := range 30 {
			r.runs(fmt.Sprint("app-", i))
		}
		with := liveHeap()
		r.options.Memo = nil
		if held := with - liveHeap(); held < size/2 || held > size*5/4 {
			t.Errorf("a memo of %d bytes holds %d in %s", size, held, name)
		}
		runtime.KeepAlive(r)
	}
}
