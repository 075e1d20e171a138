package sandbox

import (
	"fmt"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"time"
)

const (
	checkInterval = 5 * time.Millisecond
	// outOfMemory is what a worker prints last, in the Go runtime's own words.
	outOfMemory = "out of memory"

	// In a program that uses cgo, the kernel counts 8 MiB for the stack of each thread.
	// Beside one thread for each of GOMAXPROCS, a worker has a few that wait.
	threadBytes  = 8 << 20
	spareThreads = 6
	// maxStackSize is the Go runtime's own limit on 32-bit systems.
	maxStackSize = 250_000_000
)

// A memoryGuard bounds the worker's memory at three levels. At the lowest, the garbage
// collector works harder, so that garbage alone ends no script. At the limit itself, the
// worker notices and exits. A little above that, the kernel refuses more, where it can.
//
// The kernel's limit is not enough alone, even on Linux: it lets through one mapping of
// any size into address space that is already reserved, which is how Go's heap grows.
type memoryGuard struct {
	forScripts int64
	// goAtStart and dataAtStart are what the runtime and the kernel counted at first.
	goAtStart, dataAtStart int64
	// These only grow, because the runtime never gives address space back.
	nodeBytes int64
	procs     int

	collectAt, exitAt atomic.Int64
}

func newMemoryGuard(forScripts int64) (*memoryGuard, error) {
	data, err := prepareLimits()
	if err != nil {
		return nil, fmt.Errorf("limiting memory: %w", err)
	}
	// A stack grows by doubling and copying, so one of a quarter needs half.
	debug.SetMaxStack(int(min(forScripts/4, maxStackSize)))
	// Runs make much garbage beside a small heap, so collecting less often pays.
	debug.SetGCPercent(200)
	g := &memoryGuard{forScripts: forScripts, goAtStart: inUse(), dataAtStart: data}
	return g, g.makeRoom(0, minProcs)
}

// makeRoom raises the limits, if need be, for this many bytes of nodes and threads.
func (g *memoryGuard) makeRoom(nodeBytes int64, procs int) error {
	if nodeBytes <= g.nodeBytes && procs <= g.procs {
		return nil
	}
	g.nodeBytes, g.procs = max(g.nodeBytes, nodeBytes), max(g.procs, procs)
	// A node that is replaced lingers as garbage, so nodes get twice their size.
	forNodes := 2 * g.nodeBytes
	g.collectAt.Store(g.goAtStart + forNodes + g.forScripts/4*3)
	g.exitAt.Store(g.goAtStart + forNodes + g.forScripts)
	debug.SetMemoryLimit(g.collectAt.Load())
	forThreads := int64(g.procs+spareThreads) * threadBytes
	return limitData(g.dataAtStart + (forNodes+g.forScripts+forThreads)*mappedPerByte)
}

// watch ends the process if it passes the limit, until the function returned is called.
// That function checks once more and frees what it can, so that the next script is not
// blamed for this one's memory.
func (g *memoryGuard) watch() (finish func()) {
	ticker, finished := time.NewTicker(checkInterval), make(chan struct{})
	go func() {
		for {
			select {
			case <-ticker.C:
				g.check()
			case <-finished:
				return
			}
		}
	}()
	return func() {
		ticker.Stop()
		close(finished)
		if g.check() > g.collectAt.Load() {
			debug.FreeOSMemory()
		}
	}
}

// check returns the bytes in use, if they are within the limit.
func (g *memoryGuard) check() int64 {
	used := inUse()
	if used > g.exitAt.Load() {
		fmt.Fprintln(os.Stderr, outOfMemory)
		os.Exit(1)
	}
	return used
}

// exhausted reports whether the runtime has mapped as much as the limit allows. The
// kernel counts released memory too, so it might refuse the next script its first byte.
func (g *memoryGuard) exhausted() bool {
	mapped, _ := readMemory()
	return mapped > g.exitAt.Load()
}

func inUse() int64 {
	mapped, released := readMemory()
	return mapped - released
}

// readMemory returns the bytes that the Go runtime has mapped, and how many of them it
// has since released to the system.
func readMemory() (mapped, released int64) {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64()), int64(samples[1].Value.Uint64())
}
