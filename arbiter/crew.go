package arbiter

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/schedpolicy/schedpolicy/arbiter/internal/engine"
)

// stopGrace is how long interrupted runs get to end before they are abandoned.
const stopGrace = 10 * time.Millisecond

// A crew runs numbered tasks on goroutines of its own, while the caller's
// goroutine watches the clock. That is what lets the caller return when a run
// is stuck, and it costs one timer in all rather than one for each run.
type crew struct {
	workers []worker
	next    atomic.Int64
	working atomic.Int64
	stopped atomic.Bool
	done    chan struct{}
}

type worker struct {
	current atomic.Pointer[attempt]
	done    chan struct{}
}

// An attempt is one task under way.
type attempt struct {
	worker  *worker
	task    int
	runtime *engine.Runtime
	since   time.Time
}

// startCrew runs the tasks from first to end-1, each with a new runtime.
func startCrew(size, first, end int, run func(task int, runtime *engine.Runtime)) *crew {
	c := &crew{workers: make([]worker, size), done: make(chan struct{})}
	c.next.Store(int64(first))
	c.working.Store(int64(size))
	for i := range c.workers {
		w := &c.workers[i]
		w.done = make(chan struct{})
		go func() {
			c.work(w, end, run)
			w.current.Store(nil)
			close(w.done)
			if c.working.Add(-1) == 0 {
				close(c.done)
			}
		}()
	}
	return c
}

func (c *crew) work(w *worker, end int, run func(int, *engine.Runtime)) {
	for runtime := engine.NewRuntime(); ; runtime = runtime.Next() {
		task := int(c.next.Add(1) - 1)
		if task >= end {
			return
		}
		a := &attempt{w, task, runtime, time.Now()}
		// In this order, either stop finds the attempt or the check finds stop's flag.
		w.current.Store(a)
		if c.stopped.Load() {
			return
		}
		run(task, runtime)
	}
}

// wait returns when all tasks are done, or the context ends, or an attempt has
// taken too long. That attempt is late.
func (c *crew) wait(ctx context.Context, timeout time.Duration) (finished bool, late *attempt) {
	timer := time.NewTimer(timeout)
	defer timer.Stop()
	for {
		select {
		case <-c.done:
			return true, nil
		case <-ctx.Done():
			return closed(c.done), nil
		case <-timer.C:
		}
		left := timeout
		for i := range c.workers {
			if a := c.workers[i].current.Load(); a != nil {
				if left = min(left, timeout-time.Since(a.since)); left <= 0 {
					return false, a
				}
			}
		}
		timer.Reset(left)
	}
}

// stop interrupts the crew, and returns the workers that do not end in time.
func (c *crew) stop(cause error) (stuck []*worker) {
	c.stopped.Store(true)
	for i := range c.workers {
		if a := c.workers[i].current.Load(); a != nil {
			a.runtime.Interrupt(cause)
		}
	}
	select {
	case <-c.done:
	case <-time.After(stopGrace):
	}
	for i := range c.workers {
		if w := &c.workers[i]; !closed(w.done) {
			stuck = append(stuck, w)
		}
	}
	return stuck
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
