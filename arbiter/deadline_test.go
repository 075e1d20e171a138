package arbiter_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/schedpolicy/schedpolicy/arbiter"
	"github.com/schedpolicy/schedpolicy/arbiter/internal/jsonview"
)

// Most tests here run on a fake clock, which moves only while every goroutine
// waits. A healthy script thus takes no time at all, however busy the machine,
// and a slow or stuck one burns no CPU.

// A rig stands in for the pod. Reading pod.nap takes a millisecond, and reading
// pod.stick blocks in Go, as a built-in that ignores interrupts does.
type rig struct {
	t       *testing.T
	release chan struct{}
	stuck   atomic.Int64
}

func (*rig) Keys() []string { return nil }

func (r *rig) Field(key string) (jsonview.Value, bool) {
	if key == "stick" {
		r.stuck.Add(1)
		<-r.release
	} else {
		time.Sleep(time.Millisecond)
	}
	return nil, false
}

func onFakeClock(t *testing.T, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, release: make(chan struct{})}
		defer func() { close(r.release) }()
		test(t, r)
	})
}

type timedAnswer struct {
	scores   []int64
	failures []*arbiter.Failure
	took     time.Duration
}

// score runs the sources, named s0, s1 and so on, over the nodes a to d.
func (r *rig) score(ctx context.Context, options arbiter.Options, sources ...string) timedAnswer {
	nodes := []string{"a", "b", "c", "d"}
	objects := arbiter.Objects{Nodes: newNodes(nodes...)}
	for i, source := range sources {
		objects.Scores = append(objects.Scores, newScore(fmt.Sprint("shop/s", i), 1, source))
	}
	options.TrustScores = true
	eval, err := arbiter.NewSnapshot(objects).Evaluate(subject(), options)
	if err != nil {
		r.t.Fatal(err)
	}
	eval.SetPodGlobal(r)
	start := time.Now()
	scores, failures := eval.Score(ctx, nodes)
	return timedAnswer{scores, failures, time.Since(start)}
}

func (a timedAnswer) is(t *testing.T, score int64, deadline time.Duration, causes ...error) {
	t.Helper()
	same(t, a.scores, []int64{score, score, score, score})
	if a.took < deadline || a.took > deadline+10*time.Millisecond {
		t.Errorf("the call took %v, want %v", a.took, deadline)
	}
	if len(a.failures) != len(causes) {
		t.Fatalf("got the failures %v, want %v", a.failures, causes)
	}
	for i, cause := range causes {
		failsWith(t, a.failures[i], cause)
	}
}

const (
	healthy = "function score() { return 80 }"
	endless = "for (;;) pod.nap"
	stuck   = "pod.stick"
	// slow takes 100 ms on each node.
	slow = "for (let i = 0; i < 100; i++) pod.nap; " + healthy
)

func onlyOn(node, source string) string {
	return "if (node.raw.metadata.name === '" + node + "') { " + source + " } " + healthy
}

func TestTimeoutCostsOneDeadlineAndAllResults(t *testing.T) {
	for name, source := range map[string]string{
		"everywhere":        endless,
		"on the third node": onlyOn("c", endless),
		"in a finally":      "try { " + endless + " } catch (e) { " + endless + " } finally { " + endless + " }",
		"in its result":     returning("{valueOf() { " + endless + " }}"),
		"in what it throws": "throw {toString() { " + endless + " }}",
		"in its log":        "console.log('%j', {toJSON() { " + endless + " }})",
		"in a promise":      "(function again() { pod.nap; Promise.resolve().then(again) })(); " + healthy,
		"in a getter":       "Object.defineProperty(globalThis, 'score', {get() { " + endless + " }})",
	} {
		for _, parallelism := range []int{1, 3} {
			t.Run(name, func(t *testing.T) {
				onFakeClock(t, func(t *testing.T, r *rig) {
					options := arbiter.Options{RunTimeout: 50 * time.Millisecond, Parallelism: parallelism, Limiter: new(arbiter.Limiter)}
					if parallelism > 1 {
						options.Limiter = arbiter.NewLimiter(parallelism)
					}
					r.score(t.Context(), options, source, healthy).is(t, 40, options.RunTimeout, arbiter.ErrTimeout)
					same(t, options.Limiter.Abandoned(), 0)
				})
			})
		}
	}
}

func TestTimeoutSaysWhere(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		var lines []string
		options := arbiter.Options{Log: func(_, node, line string) { lines = append(lines, node+" "+line) }}
		answer := r.score(t.Context(), options, onlyOn("c", "console.log('looping');\n"+endless))
		answer.is(t, 0, time.Second, arbiter.ErrTimeout)
		f := answer.failures[0]
		same(t, []any{f.Script, f.Node, f.Line, f.Message}, []any{"shop/s0", "c", 2, "a run took more than 1s"})
		same(t, lines, []string{"c looping"})
	})
}

func TestRunTimeoutIsForEachRun(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		r.score(t.Context(), arbiter.Options{RunTimeout: 101 * time.Millisecond}, slow).is(t, 80, 400*time.Millisecond)
		r.score(t.Context(), arbiter.Options{RunTimeout: 101 * time.Millisecond, Parallelism: 8}, slow).is(t, 80, 200*time.Millisecond)
	})
}

func TestCallTimeoutCostsOnlyTheSlowScript(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		answer := r.score(t.Context(), arbiter.Options{CallTimeout: 250 * time.Millisecond}, healthy, slow, healthy)
		answer.is(t, 53, 250*time.Millisecond, arbiter.ErrTimeout)
		same(t, answer.failures[0].Error(), "shop/s1: the call took more than 250ms")
		r.score(t.Context(), arbiter.Options{RunTimeout: time.Hour}, stuck).is(t, 0, 10*time.Second, arbiter.ErrTimeout)
	})
}

func TestContextEndsTheCall(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(30*time.Millisecond, cancel)
		r.score(ctx, arbiter.Options{}, healthy, endless).is(t, 40, 30*time.Millisecond, context.Canceled)
		r.score(ctx, arbiter.Options{}, healthy).is(t, 0, 0, context.Canceled)

		ctx, cancel = context.WithTimeout(t.Context(), 30*time.Millisecond)
		defer cancel()
		limiter := arbiter.NewLimiter(4)
		r.score(ctx, arbiter.Options{Limiter: limiter}, stuck).is(t, 0, 30*time.Millisecond, context.DeadlineExceeded)
		same(t, limiter.Abandoned(), 1)
	})
}

func TestLimiterCapsAbandonedRuns(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		options := arbiter.Options{Limiter: arbiter.NewLimiter(3), Parallelism: 8}
		r.score(t.Context(), options, stuck, healthy).is(t, 40, time.Second, arbiter.ErrTimeout)
		same(t, options.Limiter.Abandoned(), 1)

		// The stuck script is held back, and the healthy one is not.
		r.score(t.Context(), options, stuck, healthy).is(t, 40, 0, arbiter.ErrLimited)

		// This one would stick on three nodes at once, but there is room for two.
		later := "if (node.raw.metadata.name !== 'a') pod.stick; " + healthy
		r.score(t.Context(), options, later, healthy).is(t, 0, time.Second, arbiter.ErrTimeout, arbiter.ErrLimited)
		same(t, []int64{int64(options.Limiter.Abandoned()), r.stuck.Load()}, []int64{3, 3})

		for range 3 {
			r.release <- struct{}{}
		}
		synctest.Wait()
		same(t, options.Limiter.Abandoned(), 0)
		r.score(t.Context(), options, healthy).is(t, 80, 0)
		r.score(t.Context(), options, stuck).is(t, 0, time.Second, arbiter.ErrTimeout)
	})
}

func TestEndlessLoopOnTheRealClock(t *testing.T) {
	options := arbiter.Options{RunTimeout: 20 * time.Millisecond, Limiter: arbiter.NewLimiter(1), Scripts: compile(t, "for (;;) {}")}
	_, failures := evaluate(t, measured(), subject(), options).Score(t.Context(), []string{"a"})
	failsWith(t, failures[0], arbiter.ErrTimeout)
	waitUntilIdle(options.Limiter)
}

// Neither expression can be interrupted, and each takes two or three times as
// long with each step. Growing it finds one that outlasts the call, but not by much.
func TestStuckOnTheRealClock(t *testing.T) {
	for name, expression := range map[string]string{
		"in a built-in":   "/^(a+)+$/.test('a'.repeat(%d) + 'b')",
		"in the compiler": "(() => 7n ** 2n ** %dn).length",
	} {
		t.Run(name, func(t *testing.T) {
			options := arbiter.Options{RunTimeout: 20 * time.Millisecond, Limiter: arbiter.NewLimiter(1)}
			for step := 12; step <= 27; step++ {
				snap := measured().With(arbiter.Objects{Scores: []*arbiter.Score{newScore("shop/s", 1, returning(fmt.Sprintf(expression, step)))}})
				_, failures := evaluate(t, snap, subject(), options).Score(t.Context(), []string{"a"})
				abandoned := options.Limiter.Abandoned()
				waitUntilIdle(options.Limiter)
				if abandoned == 1 && errors.Is(failures[0], arbiter.ErrTimeout) {
					return
				}
			}
			t.Error("no run was abandoned")
		})
	}
}

// waitUntilIdle hangs, and so fails the test, if a run never ends.
func waitUntilIdle(limiter *arbiter.Limiter) {
	for limiter.Abandoned() > 0 {
		time.Sleep(time.Millisecond)
	}
}
