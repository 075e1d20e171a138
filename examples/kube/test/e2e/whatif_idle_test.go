package e2e

import (
	"net/http"
	"runtime/metrics"
	"sync/atomic"
	"time"
)

// idleSamples is how often in a row the process must be seen idle. The sleep between
// two samples lets the runtime read its sockets and fire its timers.
const idleSamples = 3

// An idleWatch tells when etcd, the API server, the informers and the controllers have
// all run out of work. They share this process, so that is when no other goroutine can
// run. Unlike a fixed wait, this holds on a slow or busy machine too.
type idleWatch struct {
	// parked is the number of goroutines that stay in a system call, such as the one that waits for signals.
	parked uint64
	// requests counts those without an answer yet. The API server may be waiting on a timer
	// for one, as for its cache when it admits a namespace's first pod.
	requests atomic.Int64
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func (w *idleWatch) countRequests(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		w.requests.Add(1)
		defer w.requests.Add(-1)
		return next.RoundTrip(request)
	})
}

func goroutines() (active, inSystemCalls uint64) {
	samples := []metrics.Sample{
		{Name: "/sched/goroutines/running:goroutines"}, {Name: "/sched/goroutines/runnable:goroutines"}, {Name: "/sched/goroutines/not-in-go:goroutines"},
	}
	metrics.Read(samples)
	return samples[0].Value.Uint64() + samples[1].Value.Uint64(), samples[2].Value.Uint64()
}

func newIdleWatch() *idleWatch {
	_, parked := goroutines()
	return &idleWatch{parked: parked}
}

// wait returns true once the process is idle, or false at the deadline.
func (w *idleWatch) wait(deadline time.Time) bool {
	for idle := 0; idle < idleSamples; {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(time.Millisecond)
		active, inSystemCalls := goroutines()
		w.parked = min(w.parked, inSystemCalls)
		if idle++; active > 1 || inSystemCalls > w.parked || w.requests.Load() > 0 {
			idle = 0
		}
	}
	return true
}
