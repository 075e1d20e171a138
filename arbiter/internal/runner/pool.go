package runner

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/schedpolicy/schedpolicy/arbiter/internal/engine"
)

// A pool runs numbered tasks on worker goroutines, while the caller's goroutine
// watches the clock. That lets the caller return when a run is stuck, and it takes
// one timer in all rather than one for each run.
type pool struct {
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

// startPool runs the tasks from 0 to tasks-1, each with a new runtime.
func startPool(size, tasks int, run func(worker, task int, runtime *engine.Runtime)) *pool {
	p := &pool{workers: make([]worker, size), done: make(chan struct{})}
	p.working.Store(int64(size))
	for i := range p.workers {
		w := &p.workers[i]
		w.done = make(chan struct{})
		go func() {
			p.work(i, tasks, run)
			w.current.Store(nil)
			close(w.done)
			if p.working.Add(-1) == 0 {
				close(p.done)
			}
		}()
	}
	return p
}

func (p *pool) work(number, tasks int, run func(int, int, *engine.Runtime)) {
	w := &p.workers[number]
	for {
		task := int(p.next.Add(1) - 1)
		if task >= tasks {
			return
		}
		a := &attempt{w, task, engine.NewRuntime(), time.Now()}
		// The attempt is published before the flag is checked, and stop does the
		// reverse. So either stop interrupts this attempt, or it never starts.
		w.current.Store(a)
		if p.stopped.Load() {
			return
		}
		run(number, task, a.runtime)
	}
}

// wait returns when all tasks are done, or the context ends, or an attempt has
// taken longer than timeout. In the last case it returns that attempt.
func (p *pool) wait(ctx context.Context, timeout time.Duration) (finished bool, late *attempt) {
	timer := time.NewTimer(timeout)
	defer timer.Stop()
	for {
		select {
		case <-p.done:
			return true, nil
		case <-ctx.Done():
			return closed(p.done), nil
		case <-timer.C:
		}
		left := timeout
		for i := range p.workers {
			a := p.workers[i].current.Load()
			if a == nil {
				continue
			}
			left = min(left, timeout-time.Since(a.since))
			if left <= 0 {
				return false, a
			}
		}
		timer.Reset(left)
	}
}

// stop interrupts the workers, and returns those that do not end within grace.
func (p *pool) stop(cause error, grace time.Duration) (stuck []*worker) {
	p.stopped.Store(true)
	for i := range p.workers {
		if a := p.workers[i].current.Load(); a != nil {
			a.runtime.Interrupt(cause)
		}
	}
	select {
	case <-p.done:
	case <-time.After(grace):
	}
	for i := range p.workers {
		if w := &p.workers[i]; !closed(w.done) {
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
