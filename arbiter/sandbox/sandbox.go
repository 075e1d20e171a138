// Package sandbox runs package arbiter's scripts in a worker process, so that no script
// can crash the program that scores with it, or keep one of its cores.
//
//	box, err := sandbox.New(sandbox.Options{})
//	defer box.Close()
//	eval, err := snap.Evaluate(pod, arbiter.Options{Sandbox: box})
//
// Scores, logs and explanations are the same as without it.
//
// # The worker
//
// The worker is the program's own executable, started again. Importing this package
// is all that takes: its init function sees that the process is a worker, and serves
// scripts in place of main. So the program must be a Go executable, and not a Go
// library inside another program.
//
// The worker starts when the first script runs, and again after it has ended. It gets
// none of the program's arguments, and of its environment only the time zone and the
// path of shared libraries. It ends when the program does.
//
// Other packages' init functions may run in the worker first, so they must not fail
// because an environment variable is missing. If one does, scripts fail with
// [arbiter.ErrNoWorker]. To learn that at start-up, call [arbiter.Sandbox.Compile].
//
// # Limits
//
// A script that passes [Options.MemoryLimit] ends the worker, and fails with
// [arbiter.ErrCrashed]. One that a deadline cannot interrupt has the worker killed, and
// fails with [arbiter.ErrTimeout]. Either way, the other scripts keep their scores.
// That text is then held back with [arbiter.ErrLimited] for 10 seconds, and twice as
// long after each further time, up to 10 minutes. An edited script runs at once. A
// script that only times out is held back in the same way, from its second time.
//
// On every system the worker checks its own memory every 5 ms, so a script can pass
// the limit for that long. On Linux the kernel also enforces it, as RLIMIT_DATA.
//
// A process is needed because nothing inside one can stop an endless push, a call of
// flat on a cycle, or a regular expression that backtracks. The worker keeps its own
// copy of the nodes, so only changes are sent to it. If the program dies, Linux kills
// the worker; on other systems it exits when its input ends. Only Linux is tested.
package sandbox

import (
	"cmp"
	"fmt"

	"github.com/schedpolicy/schedpolicy/arbiter"
	"github.com/schedpolicy/schedpolicy/arbiter/internal/runner"
)

const (
	defaultMemoryLimit = 256 << 20
	minMemoryLimit     = 32 << 20
	maxMemoryLimit     = 1 << 40
)

// Options bound the worker. The zero value has the defaults.
type Options struct {
	// MemoryLimit is the bytes that scripts may use, beyond what the worker needs for
	// itself and for its copy of the nodes. It is from 32 MiB to 1 TiB; 256 MiB if
	// zero. Runs in parallel share it.
	MemoryLimit int64
}

// New returns a sandbox, which starts no process until it has a script to run. It runs
// one batch of nodes at a time, so concurrent calls take turns. An error wraps
// [arbiter.ErrInvalidOptions].
func New(options Options) (*arbiter.Sandbox, error) {
	limit := cmp.Or(options.MemoryLimit, defaultMemoryLimit)
	if limit < minMemoryLimit || limit > maxMemoryLimit {
		return nil, fmt.Errorf("%w: the sandbox's memory limit is %d bytes, want 32 MiB to 1 TiB", arbiter.ErrInvalidOptions, limit)
	}
	return (*arbiter.Sandbox)(runner.NewHandle(newHost(limit))), nil
}
