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
	// A script that has done no harm for forgetAfter starts again from firstDelay.
	forgetAfter = time.Hour
)

// A backoff holds back the scripts that end workers or time out. It knows a script by its
// text, so an edit ends the hold and a new name does not.
type backoff struct {
	mu    sync.Mutex
	holds map[runner.ScriptID]hold
}

type hold struct {
	cause string
	since time.Time
	delay time.Duration
}

// add holds a script back at once.
func (b *backoff) add(script runner.ScriptID, cause string, now time.Time) {
	b.record(script, cause, now, firstDelay)
}

// suspect holds a script back only if it has a record already. It is for what may happen
// once to a healthy script, as when the machine stalls or the caller stops waiting.
func (b *backoff) suspect(script runner.ScriptID, cause string, now time.Time) {
	b.record(script, cause, now, 0)
}

func (b *backoff) record(script runner.ScriptID, cause string, now time.Time, delay time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.holds == nil {
		b.holds = map[runner.ScriptID]hold{}
	}
	maps.DeleteFunc(b.holds, func(_ runner.ScriptID, h hold) bool { return now.Sub(h.since) > forgetAfter })
	if earlier, known := b.holds[script]; known {
		delay = min(max(2*earlier.delay, firstDelay), maxDelay)
	}
	b.holds[script] = hold{cause, now, delay}
}

// refusal says why the script may not run now, and is empty if it may.
func (b *backoff) refusal(script runner.ScriptID, now time.Time) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	h, held := b.holds[script]
	if !held || now.Sub(h.since) >= h.delay {
		return ""
	}
	return fmt.Sprintf("not run: held back for %v, or until it is edited, because %s", h.delay, h.cause)
}
