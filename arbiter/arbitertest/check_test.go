package arbitertest

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/schedpolicy/schedpolicy/arbiter"
)

// size counts what shrinking can take away.
func size(s Scenario) string {
	resources := 0
	for _, pod := range append(s.Objects.Pods, s.Pod) {
		for _, c := range append(pod.Spec.Containers, pod.Spec.InitContainers...) {
			resources += len(c.Resources.Requests) + len(c.Resources.Limits)
		}
	}
	node := s.Objects.Nodes[0]
	return fmt.Sprintf("%d pods, %d indicants, %d labels, %d resources, cpu %v",
		len(s.Objects.Pods), len(s.Objects.Indicants), len(s.Pod.Labels)+len(node.Labels), resources, node.Status.Capacity.Cpu())
}

func TestCheckScriptShrinks(t *testing.T) {
	const bare = "0 pods, 0 indicants, 0 labels, 0 resources, cpu 1"
	for name, c := range map[string]struct {
		body  string
		cause error
		size  string
	}{
		"no labels":       {`return node.raw.metadata.labels.zone ? 1 : 0`, arbiter.ErrThrown, bare},
		"no metrics":      {`return Object.keys(node.obi).length`, arbiter.ErrThrown, bare},
		"no requests":     {`return pod.raw.spec.containers[0].resources.requests.cpu ? 1 : 0`, arbiter.ErrThrown, bare},
		"an empty node":   {`return node.cpuReq / node.cpuReq`, arbiter.ErrInvalidResult, bare},
		"one label":       {`return pod.raw.metadata.labels?.app === 'db' ? 101 : 0`, arbiter.ErrInvalidResult, "0 pods, 0 indicants, 1 labels, 0 resources, cpu 1"},
		"millicores":      {`return node.raw.status.capacity.cpu.endsWith('k') ? 0 : node.raw.status.capacity.cpu % 100`, arbiter.ErrInvalidResult, "0 pods, 0 indicants, 0 labels, 0 resources, cpu 3500m"},
		"a large request": {`return node.cpuReq < 8000 ? 0 : -1`, arbiter.ErrInvalidResult, "1 pods, 0 indicants, 0 labels, 1 resources, cpu 1"},
	} {
		t.Run(name, func(t *testing.T) {
			err := CheckScript("function score() { " + c.body + " }")
			found, ok := errors.AsType[*Counterexample](err)
			if !ok || !errors.Is(err, c.cause) {
				t.Fatalf("got %v, want a counterexample of %v", err, c.cause)
			}
			if got := size(found.Scenario); got != c.size {
				t.Errorf("shrunk to %s, want %s\n%v", got, c.size, err)
			}
			if again := firstFailure(nil, found.Scenario); again == nil || again.Error() != found.Failure.Error() {
				t.Errorf("the scenario gives %v, not %v", again, found.Failure)
			}
			if !strings.Contains(err.Error(), "-script SCRIPT\n---\n") {
				t.Errorf("no dump in %v", err)
			}
		})
	}
}

func TestShrinkingKeepsToTheFaultFound(t *testing.T) {
	for name, c := range map[string]struct{ body, result, memory string }{
		"a unit that the script forgot": {
			`const m = node.raw.status.capacity.memory;
			return m.endsWith('Ki') ? NaN : m === '1' ? NaN : 50`, "NaN", "16374584Ki",
		},
		"a fault that hides another": {`return node.raw.status.capacity.memory === '1Gi' ? 101 : -1`, "-1", ""},
		"any memory":                 {`return 101`, "101", "1Gi"},
	} {
		found, ok := errors.AsType[*Counterexample](CheckScript("function score() { " + c.body + " }"))
		if !ok {
			t.Fatalf("%s: no counterexample", name)
		}
		memory := found.Scenario.Objects.Nodes[0].Status.Capacity.Memory().String()
		if !strings.HasPrefix(found.Failure.Message, "score returned "+c.result+",") || c.memory != "" && memory != c.memory {
			t.Errorf("%s: got %v with %s of memory, want %s", name, found.Failure, memory, c.result)
		}
	}
}

func TestCheckScriptOtherAnswers(t *testing.T) {
	if err := CheckScript(`function score() { return Math.min(100, node.cpuReq) }`); err != nil {
		t.Errorf("a sound script: %v", err)
	}
	if err := CheckScript(`function score( {`); !errors.Is(err, arbiter.ErrInvalidScript) {
		t.Errorf("a syntax error: %v", err)
	}
	if err := checkScript(`for (;;) {}`, 20*time.Millisecond); !errors.Is(err, arbiter.ErrTimeout) {
		t.Errorf("an endless script: %v", err)
	}
}

func TestCheckScriptEntersTheBranchesThatRealObjectsDo(t *testing.T) {
	for _, condition := range []string{
		`node.raw.metadata.labels?.['node.kubernetes.io/instance-type']`, `node.raw.status.allocatable['nvidia.com/gpu'] === '0'`,
		`node.raw.status.images?.some(image => !image.names)`, `node.raw.status.conditions`, `node.raw.spec.unschedulable`,
		`pod.raw.metadata.ownerReferences`, `pod.raw.spec.containers[0].resources.limits?.['nvidia.com/gpu']`, `pod.raw.spec.priority < 0`,
		`pod.raw.spec.tolerations?.some(t => !t.key)`, `pod.raw.spec.volumes`, `pod.raw.spec.resources`,
	} {
		if err := CheckScript("function score() { if (" + condition + ") throw 'reached'; return 0 }"); !errors.Is(err, arbiter.ErrThrown) {
			t.Errorf("nothing meets %s: %v", condition, err)
		}
	}
}

func TestCheckScriptSurvivesAScriptThatOverflowsTheStack(t *testing.T) {
	var found *Counterexample
	if err := CheckScript("const a = []; a[0] = a; a.flat(Infinity)"); !errors.As(err, &found) || !errors.Is(err, arbiter.ErrCrashed) {
		t.Errorf("got %v, want a counterexample that crashed", err)
	}
}
