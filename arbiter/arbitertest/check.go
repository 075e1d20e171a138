package arbitertest

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/arbiter"
	"github.com/schedpolicy/schedpolicy/arbiter/sandbox"
)

// trials is the number of inputs that CheckScript tries.
const trials = 300

// A Counterexample is an input on which a script fails.
type Counterexample struct {
	// Scenario has the script in its options.
	Scenario Scenario
	Failure  *arbiter.Failure
}

// Error returns the failure, and then the scenario's dump.
func (c *Counterexample) Error() string { return c.Failure.Error() + "\n" + c.Scenario.Dump() }

// Unwrap returns the failure, for [errors.Is].
func (c *Counterexample) Unwrap() error { return c.Failure }

// CheckScript runs a script on 300 generated pods and nodes, the same each time,
// with and without metrics, labels and requests, and with quantities in every
// notation. Many have what a cluster adds, such as an instance type, GPUs, images,
// conditions or an owner. A node always has CPU and memory, and a pod has a container.
//
// If the script throws, gives NaN or leaves 0 to 100, the error is a
// [*Counterexample], shrunk until nothing more can be taken from it. A run that
// takes 30 seconds, or exhausts the memory or stack of the [sandbox] that it runs in,
// is one too, but is not shrunk. A script that does not compile gives the error of
// [arbiter.Compile].
func CheckScript(source string) error { return checkScript(source, patience) }

func checkScript(source string, timeout time.Duration) error {
	box, err := sandbox.New(sandbox.Options{})
	if err != nil {
		return err
	}
	defer box.Close()
	script, err := box.Compile(context.Background(), "script", source)
	if err != nil {
		return err
	}
	inputs := rapid.Custom(func(t *rapid.T) Scenario { return drawCluster(t, 1) })
	for seed := range trials {
		s := inputs.Example(seed)
		s.Options.Scripts, s.Options.RunTimeout = []*arbiter.Script{script}, timeout
		if found := firstFailure(box, s); found != nil {
			c := &Counterexample{s, found}
			c.shrink(box)
			return c
		}
	}
	return nil
}

func firstFailure(box *arbiter.Sandbox, s Scenario) *arbiter.Failure {
	s.Options.Sandbox = box
	eval, err := arbiter.NewSnapshot(s.Objects).Evaluate(s.Pod, s.Options)
	if err != nil {
		return &arbiter.Failure{Message: err.Error(), Cause: err}
	}
	if _, failures := eval.Score(context.Background(), s.NodeNames()); len(failures) > 0 {
		return failures[0]
	}
	return nil
}

// shrink keeps to the failure that was found, so that it cannot change to another. It
// stops at a run that gets out of hand, since the sandbox then holds the script back.
func (c *Counterexample) shrink(box *arbiter.Sandbox) {
	ranAway := isRunaway(c.Failure)
	c.Scenario = smallest(c.Scenario, func(s Scenario) bool {
		if ranAway || !plausible(s) {
			return false
		}
		f := firstFailure(box, s)
		if f == nil {
			return false
		}
		ranAway = isRunaway(f)
		if !alike(f, c.Failure) {
			return false
		}
		c.Failure = f
		return true
	})
}

func isRunaway(f *arbiter.Failure) bool {
	return errors.Is(f, arbiter.ErrTimeout) || errors.Is(f, arbiter.ErrCrashed)
}

var magnitude = regexp.MustCompile(`[0-9][0-9.e+-]*`)

// alike compares causes and places. An invalid result has no place, so its text
// tells NaN from too high and from too low.
func alike(a, b *arbiter.Failure) bool {
	if errors.Is(a, arbiter.ErrInvalidResult) {
		return errors.Is(b, a.Cause) && magnitude.ReplaceAllString(a.Message, "") == magnitude.ReplaceAllString(b.Message, "")
	}
	return errors.Is(b, a.Cause) && a.Line == b.Line && a.Column == b.Column
}

// plausible holds on to what every real cluster has, and a script may count on.
func plausible(s Scenario) bool {
	if s.Pod == nil || slices.Contains(s.Objects.Nodes, nil) || slices.Contains(s.Objects.Pods, nil) || slices.Contains(s.Objects.Indicants, nil) {
		return false
	}
	for _, node := range s.Objects.Nodes {
		if !hasCPUAndMemory(node.Status.Capacity) || !hasCPUAndMemory(node.Status.Allocatable) {
			return false
		}
	}
	empty := func(pod *v1.Pod) bool { return len(pod.Spec.Containers) == 0 }
	return !empty(s.Pod) && !slices.ContainsFunc(s.Objects.Pods, empty)
}

func hasCPUAndMemory(list v1.ResourceList) bool {
	return !list.Cpu().IsZero() && !list.Memory().IsZero()
}
