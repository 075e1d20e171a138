package arbiter

import (
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/schedpolicy/schedpolicy/arbiter/internal/engine"
	"github.com/schedpolicy/schedpolicy/arbiter/internal/runner"
)

// A Limiter caps abandoned runs across calls.
//
// A deadline stops JavaScript at once, but not a built-in, such as a regular
// expression that backtracks. The call then returns without the run, which
// keeps a core busy until the built-in ends. While it does, the limiter does not
// let the same source start again, and once the cap is reached it lets no script
// start. Calls already under way may still add to the count.
//
// A Limiter is safe for concurrent use. The zero Limiter has a cap of 1.
type Limiter struct {
	limit int

	mu       sync.Mutex
	total    int
	bySource map[string]int
}

// NewLimiter returns a limiter with this cap, which is at least 1. Any run may
// get stuck, so the room under the cap also bounds [Options.Parallelism].
func NewLimiter(maxAbandoned int) *Limiter {
	return &Limiter{limit: maxAbandoned}
}

// Abandoned returns the number of abandoned runs that have not yet ended.
func (l *Limiter) Abandoned() int {
	if l == nil {
		return 0
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.total
}

// admit returns how many runs of the script may start at once, or why none may.
func (l *Limiter) admit(script *runner.Script) (room int, refusal string) {
	if l == nil {
		return math.MaxInt, ""
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	room = max(l.limit, 1) - l.total
	switch {
	case l.bySource[script.Source] > 0:
		return 0, "not run: an earlier run of this script is still stuck"
	case room <= 0:
		return 0, fmt.Sprintf("not run: the limit of %d stuck run(s) is reached", max(l.limit, 1))
	default:
		return room, ""
	}
}

// abandon counts a run of the script until ended is closed.
func (l *Limiter) abandon(script *runner.Script, ended <-chan struct{}) {
	if l == nil {
		return
	}
	l.count(script.Source, +1)
	go func() {
		<-ended
		l.count(script.Source, -1)
	}()
}

func (l *Limiter) count(source string, delta int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.bySource == nil {
		l.bySource = map[string]int{}
	}
	l.total += delta
	l.bySource[source] += delta
	if l.bySource[source] == 0 {
		delete(l.bySource, source)
	}
}

// stopGrace is how long interrupted runs get to end before they are abandoned.
const stopGrace = 10 * time.Millisecond

// inProcess runs scripts in this process, under a limiter that may be nil.
type inProcess struct{ limiter *Limiter }

func (p inProcess) Admit(script *runner.Script) *engine.Fault {
	if room, refusal := p.limiter.admit(script); room == 0 {
		return &engine.Fault{Cause: ErrLimited, Message: refusal}
	}
	return nil
}

func (p inProcess) Run(ctx context.Context, batch runner.Batch) ([]runner.Outcome, *runner.Abort) {
	// A script that was admitted may finish, even if other calls have since used up the room.
	room, _ := p.limiter.admit(batch.Script)
	batch.Parallelism = min(batch.Parallelism, max(room, 1))
	return runner.Run(ctx, batch, stopGrace, func(ended <-chan struct{}) { p.limiter.abandon(batch.Script, ended) })
}
