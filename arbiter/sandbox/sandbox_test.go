package sandbox

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/arbiter"
)

// That a sandbox changes no result is a property among package arbiter's tests.

func TestMemoryLimitIsValidated(t *testing.T) {
	for _, limit := range []int64{-1, 256, minMemoryLimit - 1, maxMemoryLimit + 1} {
		if _, err := New(Options{MemoryLimit: limit}); !errors.Is(err, arbiter.ErrInvalidOptions) {
			t.Errorf("a limit of %d gives %v", limit, err)
		}
	}
	if err := (arbiter.Options{Sandbox: new(arbiter.Sandbox)}).Validate(); !errors.Is(err, arbiter.ErrInvalidOptions) {
		t.Errorf("a zero Sandbox gives %v", err)
	}
}

func TestACrashNamesItsScriptAndCause(t *testing.T) {
	for source, cause := range map[string]string{
		hungry: "out of memory, at a limit of 64 MiB",
		"const a = []; a[0] = a; a.flat(Infinity)": "stack overflow, from endless or very deep recursion",
	} {
		options := arbiter.Options{Sandbox: open(t, Options{MemoryLimit: 64 << 20})}
		failures := wantScore(t, onTwoNodes(t, options, healthy, source, healthy), 60, arbiter.ErrCrashed)
		same(t, failures[0].Error(), "kube-system/s1: it ended the sandbox's worker: "+cause)
	}
}

func TestACollectorThatWasRefusedMemoryIsOutOfMemory(t *testing.T) {
	p := process{memoryLimit: 64 << 20, stderr: headWriter("SIGSEGV: segmentation violation\n\ngoroutine 0 [idle]:\nruntime.(*spanQueue).tryDrain(0x400?)\n")}
	same(t, p.causeOfEnd(), "out of memory, at a limit of 64 MiB")
}

func TestAScriptIsHeldBackUntilItIsEdited(t *testing.T) {
	options := arbiter.Options{Sandbox: open(t, Options{}), Memo: new(arbiter.Memo)}
	wantScore(t, onTwoNodes(t, options, hungry, healthy), 45, arbiter.ErrCrashed)

	// It has another name this time.
	failures := wantScore(t, onTwoNodes(t, options, healthy, hungry), 45, arbiter.ErrLimited)
	same(t, failures[0].Message, "not run: held back for 10s, or until it is edited, because it ended the sandbox's worker: out of memory, at a limit of 256 MiB")

	wantScore(t, onTwoNodes(t, options, hungry+";", healthy), 45, arbiter.ErrCrashed)
}

func TestAScriptThatKeepsTimingOutIsHeldBack(t *testing.T) {
	options := arbiter.Options{Sandbox: open(t, Options{}), RunTimeout: 50 * time.Millisecond}
	for _, cause := range []error{arbiter.ErrTimeout, arbiter.ErrTimeout, arbiter.ErrLimited} {
		wantScore(t, onTwoNodes(t, options, endless), 0, cause)
	}
}

func TestACallersDeadlineAloneHoldsNoScriptBack(t *testing.T) {
	options := arbiter.Options{Sandbox: open(t, Options{})}
	const source = "if (node.raw.metadata.name === 'a') " + stuck + ";" + healthy
	wantScore(t, onTwoNodes(t, options, healthy), 90)
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, failures := onTwoNodes(t, options, source).Score(ctx, bothNodes)
	wantCauses(t, failures, context.DeadlineExceeded)

	scores, failures := onTwoNodes(t, options, source).Score(t.Context(), []string{"b"})
	wantCauses(t, failures)
	same(t, scores, []int64{90})
}

func TestBackoffDoublesAndIsForgotten(t *testing.T) {
	var b backoff
	script, now := [32]byte{1}, time.Unix(0, 0)
	offend := func(want time.Duration) {
		t.Helper()
		b.add(script, "a cause", now)
		now = now.Add(want)
		if b.refusal(script, now.Add(-1)) == "" || b.refusal(script, now) != "" {
			t.Fatalf("the hold did not last %v", want)
		}
	}
	for _, seconds := range []time.Duration{10, 20, 40, 80, 160, 320, 600, 600} {
		offend(seconds * time.Second)
	}
	now = now.Add(time.Hour)
	offend(10 * time.Second)
}

func TestATimeoutSaysWhere(t *testing.T) {
	var lines []string
	options := arbiter.Options{Sandbox: open(t, Options{}), RunTimeout: time.Second, Log: func(_, node, line string) { lines = append(lines, node+" "+line) }}
	source := "if (node.raw.metadata.name === 'b') { console.log('looping');\nfor (let i = 0; ; i++) {} }" + healthy
	f := wantScore(t, onTwoNodes(t, options, source), 0, arbiter.ErrTimeout)[0]
	same(t, []any{f.Node, f.Line, f.Message}, []any{"b", 2, "a run took more than 1s"})
	same(t, lines, []string{"b looping"})
}

func TestTheEndOfACallFreesTheSandbox(t *testing.T) {
	for _, source := range []string{endless, stuck} {
		options := arbiter.Options{Sandbox: open(t, Options{})}
		wantScore(t, onTwoNodes(t, options, healthy), 90)

		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		_, failures := onTwoNodes(t, options, source).Score(ctx, bothNodes)
		wantCauses(t, failures, context.DeadlineExceeded)
		wantScore(t, onTwoNodes(t, options, healthy), 90)
	}
}

func TestCompileInTheWorker(t *testing.T) {
	box := open(t, Options{})
	for _, source := range []string{"function score() {\n  return 100 -;\n}", strings.Repeat(" ", arbiter.MaxSourceSize+1)} {
		_, want := arbiter.Compile("bad.js", source)
		_, got := box.Compile(t.Context(), "bad.js", source)
		if !errors.Is(got, arbiter.ErrInvalidScript) || got.Error() != want.Error() {
			t.Errorf("got %v, want %v", got, want)
		}
	}

	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := box.Compile(ctx, "slow.js", "7n ** 100000000n"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a constant that takes minutes gives %v", err)
	}

	script, err := box.Compile(t.Context(), "good.js", healthy)
	if err != nil {
		t.Fatal(err)
	}
	wantScore(t, onTwoNodes(t, arbiter.Options{Sandbox: box, Scripts: []*arbiter.Script{script}}), 90)
}

func TestCloseEndsRunningAndLaterScripts(t *testing.T) {
	options := arbiter.Options{Sandbox: open(t, Options{})}
	wantScore(t, onTwoNodes(t, options, healthy), 90)
	time.AfterFunc(50*time.Millisecond, options.Sandbox.Close)
	wantScore(t, onTwoNodes(t, options, stuck, healthy), 0, arbiter.ErrNoWorker, arbiter.ErrNoWorker)
}

func TestConcurrentCallsShareTheWorkerAndOutliveIt(t *testing.T) {
	options := arbiter.Options{Sandbox: open(t, Options{}), Parallelism: 2}
	var group sync.WaitGroup
	for i := range 8 {
		// The calls have nodes of the same names, with other contents.
		a, b := newNode("a"), newNode("b")
		a.Generation, b.Generation = int64(i+1), int64(i+11)
		snap := arbiter.NewSnapshot(arbiter.Objects{Nodes: []*v1.Node{a, b}})
		eval := evaluate(t, withScripts(snap, "function score() { return node.raw.metadata.generation }"), options)
		group.Go(func() {
			for range 20 {
				scores, failures := eval.Score(t.Context(), bothNodes)
				if len(failures) > 0 || scores[0] != a.Generation || scores[1] != b.Generation {
					t.Errorf("call %d got %v and %v", i, scores, failures)
				}
			}
		})
	}
	defer group.Wait()
	wantScore(t, onTwoNodes(t, options, hungry), 0, arbiter.ErrCrashed)
}

func TestMoreScriptsThanTheWorkerKeeps(t *testing.T) {
	options := arbiter.Options{Sandbox: open(t, Options{})}
	for range 2 {
		for i := range maxScripts + 10 {
			wantScore(t, onTwoNodes(t, options, fmt.Sprintf("function score() { return %d %% 101 }", i)), int64(i%101))
		}
	}
}
