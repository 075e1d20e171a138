package parity

import (
	"flag"
	"io"
	"runtime"
	"syscall"
	"testing"
	"time"

	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/scheduler/metrics"
	_ "pgregory.net/rapid" // registers the flags that TestMain sets
)

// TestMain seeds rapid. The flags -rapid.seed and -rapid.checks still override.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "2000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	klog.LogToStderr(false)
	klog.SetOutput(io.Discard)
	metrics.Register()
	m.Run()
}

// loopWithCPU runs the benchmark, and also reports the CPU time of all threads,
// which at -cpu 2 is not the time on the clock.
func loopWithCPU(b *testing.B, op func(i int)) {
	b.ReportAllocs()
	runtime.GC()
	start, i := cpuTime(b), 0
	for ; b.Loop(); i++ {
		op(i)
	}
	b.ReportMetric(float64(cpuTime(b)-start)/float64(i), "cpu-ns/op")
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
