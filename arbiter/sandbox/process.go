package sandbox

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/schedpolicy/schedpolicy/arbiter/internal/runner"
)

// startTimeout is far more than a large executable needs on a busy machine.
const startTimeout = 30 * time.Second

// A worker can end before it has a batch, or while it runs one. Only the second is the
// script's doing.
var (
	errNotDelivered = errors.New("the sandbox's worker ended before it had the script")
	errNoReply      = errors.New("the sandbox's worker ended without a reply")
)

// A process is one worker, as its host sees it.
type process struct {
	memoryLimit int64
	kill        context.CancelFunc
	sender      *sender
	replies     chan *reply

	// stderr and exit may be read once ended is closed.
	ended  chan struct{}
	stderr headWriter
	exit   error
}

// startProcess returns once the worker is ready. The end of ctx kills it.
func startProcess(ctx context.Context, memoryLimit int64) (*process, error) {
	ctx, kill := context.WithCancel(ctx)
	p := &process{memoryLimit: memoryLimit, kill: kill, replies: make(chan *reply, 1), ended: make(chan struct{})}
	ready := make(chan struct{})
	go func() {
		// Linux kills the worker when the thread that started it ends, so this
		// goroutine keeps that thread for as long as the worker lives.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		p.exit = p.run(ctx, ready)
		kill()
		close(p.ended)
	}()
	select {
	case <-ready:
		return p, nil
	case <-p.ended:
		return nil, errors.New("the sandbox's worker did not start: " + p.causeOfEnd())
	case <-time.After(startTimeout):
		p.stop()
		return nil, fmt.Errorf("the sandbox's worker did not start within %v", startTimeout)
	}
}

// run starts the worker, and returns when it has ended.
func (p *process) run(ctx context.Context, ready chan<- struct{}) error {
	path, err := executable()
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, path)
	cmd.Args, cmd.Env, cmd.Stderr = []string{workerName}, environment(p.memoryLimit), &p.stderr
	cmd.WaitDelay = time.Second
	tieToHost(cmd)
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	p.sender = newSender(stdin)
	// Reading on this goroutine would wake its locked thread for every reply.
	allRead := make(chan struct{})
	go func() {
		p.readReplies(stdout, ready)
		close(allRead)
	}()
	<-allRead
	// A worker that is somehow still alive exits when its input ends.
	_ = stdin.Close()
	return cmd.Wait()
}

// environment leaves out all that the worker can do without, and so any credentials.
func environment(memoryLimit int64) []string {
	env := []string{fmt.Sprint(workerVariable, "=", memoryLimit), fmt.Sprint("GOMAXPROCS=", minProcs)}
	for _, name := range []string{"TZ", "ZONEINFO", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"} {
		if value, isSet := os.LookupEnv(name); isSet {
			env = append(env, name+"="+value)
		}
	}
	return env
}

func (p *process) readReplies(stdout io.Reader, ready chan<- struct{}) {
	// The init functions of other packages may print before the worker takes over.
	buffered := bufio.NewReaderSize(stdout, pipeBufferSize)
	for line := ""; !strings.HasSuffix(line, greeting); {
		var err error
		line, err = buffered.ReadString('\n')
		if err != nil {
			return
		}
	}
	close(ready)
	for decoder := gob.NewDecoder(buffered); ; {
		r := new(reply)
		if decoder.Decode(r) != nil {
			return
		}
		p.replies <- r
	}
}

// exchange sends the batch and waits for the reply. If the context ends, it tells the
// worker to stop, and kills one that does not.
func (p *process) exchange(ctx context.Context, batch runner.Batch) (*reply, error) {
	over := make(chan struct{})
	defer close(over)
	defer context.AfterFunc(ctx, func() {
		select {
		case <-over:
		case <-time.After(killGrace):
			p.kill()
		}
	})()

	err := p.sender.sendBatch(ctx, batch)
	if err != nil {
		if errors.Is(err, ctx.Err()) {
			return nil, err
		}
		p.stop()
		return nil, fmt.Errorf("%w: %s", errNotDelivered, p.causeOfEnd())
	}
	for cancelled := ctx.Done(); ; {
		select {
		case r := <-p.replies:
			return r, nil
		case <-p.ended:
			return nil, errNoReply
		case <-cancelled:
			cancelled = nil
			// If this fails, the worker has ended, and the next round sees that.
			_ = p.sender.send(&request{Cancel: true})
		}
	}
}

// stop kills the worker, and waits until it is gone.
func (p *process) stop() {
	p.kill()
	<-p.ended
}

func (p *process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}
