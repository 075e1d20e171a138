package sandbox

import (
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/schedpolicy/schedpolicy/arbiter/internal/runner"
)

const (
	firstDelay = 10 * time.Second
	maxDelay   = 10 * time.Minute
	// A script that has ended no worker for forgetAfter starts again from firstDelay.
	forgetAfter = time.Hour
)

// A backoff holds back the scripts that have ended a worker. It knows a script by its
// text, so an edit lifts the hold and a new name does not.
type backoff struct {
	mu    sync.Mutex
	holds map[runner.ScriptID]hold
}

type hold struct {
	cause string
	since time.Time
	delay time.Duration
}

func (b *backoff) add(script runner.ScriptID, cause string, now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.holds == nil {
		b.holds = map[runner.ScriptID]hold{}
	}
	maps.DeleteFunc(b.holds, func(_ runner.ScriptID, h hold) bool { return now.Sub(h.since) > forgetAfter })
	b.holds[script] = hold{cause, now, min(max(2*b.holds[script].delay, firstDelay), maxDelay)}
}

// refusal says why the script may not run now, and is empty if it may.
func (b *backoff) refusal(script runner.ScriptID, now time.Time) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	h, held := b.holds[script]
	if !held || now.Sub(h.since) >= h.delay {
		return ""
	}
	return fmt.Sprintf("not run: held back for %v, or until it is edited, because it ended the sandbox's worker: %s", h.delay, h.cause)
}
