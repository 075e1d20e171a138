package sandbox

import (
	"fmt"
	"regexp"
	"strings"
)

// stderrSize is how much of a worker's standard error is kept. The Go runtime says
// why it ends a process before it prints the stacks.
const stderrSize = 16 << 10

// What the worker, the Go runtime, the C library and the race detector print when
// memory is refused. The garbage collector of Go 1.26 does not check whether it got memory
// for its queue of spans, and so crashes in that queue.
var memoryRefused = regexp.MustCompile(outOfMemory + `|cannot allocate memory|pthread_create failed|failed to allocate|runtime\.\(\*spanQueue\)`)

// causeOfEnd says in a few words why the worker ended. It must have.
func (p *process) causeOfEnd() string {
	stderr := string(p.stderr)
	switch {
	case strings.Contains(stderr, "fatal error: stack overflow"):
		return "stack overflow, from endless or very deep recursion"
	case memoryRefused.MatchString(stderr):
		return fmt.Sprintf("out of memory, at a limit of %d MiB", p.memoryLimit>>20)
	case stderr == "":
		return fmt.Sprint(p.exit)
	default:
		firstLine, _, _ := strings.Cut(strings.TrimSpace(stderr), "\n")
		return fmt.Sprintf("%v, after printing %.200q", p.exit, firstLine)
	}
}

// A headWriter keeps the first stderrSize bytes, and drops the rest.
type headWriter []byte

func (w *headWriter) Write(data []byte) (int, error) {
	*w = append(*w, data[:min(len(data), stderrSize-len(*w))]...)
	return len(data), nil
}
