package devicefit_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	resourcev1 "k8s.io/api/resource/v1"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/cluster/devicefit"
	"github.com/schedpolicy/schedpolicy/cluster/devicefit/internal/expression"
	cf "github.com/schedpolicy/schedpolicy/internal/testkit/clusterfixture"
	"github.com/schedpolicy/schedpolicy/internal/testkit/devicedraw"
	"github.com/schedpolicy/schedpolicy/internal/testkit/draw"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
)

// answers is all that a snapshot says about the scenario's pod, as JSON.
func answers(t *rapid.T, snap *devicefit.Snapshot, s devicedraw.Scenario) string {
	text := cf.JSON(t, snap.Release(s.Pod)) + cf.JSON(t, snap.SlicesLike("n0", "new"))
	eval, err := snap.Evaluate(s.Pod, devicefit.Options{})
	if err != nil {
		return text + err.Error()
	}
	return text + cf.JSON(t, eval.Explain(devicedraw.NodeNames())) + cf.JSON(t, eval.NotChecked())
}

func TestUpdatesEqualRebuild(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, other := devicedraw.Scenarios().Draw(t, "scenario"), devicedraw.Scenarios().Draw(t, "other")
		held, snap := s.Objects, devicefit.NewSnapshot(s.Objects)
		first, before := snap, answers(t, snap, s)
		for range 4 {
			change := fixture.Some(t, draw.Pick(t, "from", other, s).Objects)
			if draw.OneIn(t, "remove", 3) {
				held, snap = fixture.Without(held, change), snap.Without(change)
			} else {
				held, snap = fixture.With(held, change), snap.With(change)
			}
			slices.Reverse(held.ResourceSlices)
			cf.Same(t, "answers", answers(t, snap, s), answers(t, devicefit.NewSnapshot(held), s))
		}
		cf.Same(t, "answers of the first snapshot", answers(t, first, s), before)
	})
}

// What Reserve returns is what Explain promised, and lets the pod stay where it is.
func TestReserveMatchesExplain(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := devicedraw.Scenarios().Draw(t, "scenario")
		snap := devicefit.NewSnapshot(s.Objects)
		eval, err := snap.Evaluate(s.Pod, devicefit.Options{})
		if err != nil {
			return
		}
		for _, x := range eval.Explain(eval.Feasible()) {
			claims, err := eval.Reserve(x.Node)
			cf.Must(t, err)
			var got, want []string
			for _, claim := range claims {
				for _, r := range claim.Status.Allocation.Devices.Results {
					if r.Pool != "retired" { // These were allocated before.
						got = append(got, r.Driver+"/"+r.Pool+"/"+r.Device)
					}
				}
			}
			for _, d := range x.Devices {
				want = append(want, d.Device)
			}
			cf.Same(t, "devices", got, want)
			if reason := evaluate(t, snap.With(claimsOnly(claims)), s.Pod).Filter(x.Node); reason != devicefit.ReasonLeftoverClaim {
				cf.Same(t, "verdict with the claims allocated", reason, devicefit.ReasonFits)
			}
		}
	})
}

func TestConcurrentUse(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := devicedraw.Scenarios().Draw(t, "scenario")
		eval, err := devicefit.NewSnapshot(s.Objects).Evaluate(s.Pod, devicefit.Options{})
		if err != nil {
			return
		}
		var group sync.WaitGroup
		var got [3][]devicefit.Explanation
		for i := range got {
			group.Go(func() { got[i] = eval.Explain(devicedraw.NodeNames()) })
		}
		group.Wait()
		want := evaluate(t, devicefit.NewSnapshot(s.Objects), s.Pod).Explain(devicedraw.NodeNames())
		cf.Same(t, "explanations", got, [3][]devicefit.Explanation{want, want, want})
	})
}

func replaceCompiler(t *testing.T, compile func(string) (expression.Program, error)) {
	linked := expression.Compile
	expression.Compile = compile
	t.Cleanup(func() { expression.Compile = linked })
}

func TestASelectorRunsOnceForEachDevice(t *testing.T) {
	runs, compile := map[string]int{}, expression.Compile
	replaceCompiler(t, func(source string) (expression.Program, error) {
		program, err := compile(source)
		return func(driver string, device *resourcev1.Device) (bool, error) {
			runs[source+" on "+device.Name]++
			return program(driver, device)
		}, err
	})
	// Programs are kept, so the source must be new to this process.
	source := fmt.Sprintf("device.driver != '%p'", t)
	w := newWorld().slice("n0", gpus(3, plain))
	w.DeviceClasses[0].Spec.Selectors = nil
	snap := devicefit.NewSnapshot(w.Objects)
	for _, name := range []string{"a", "b", "c"} {
		snap = snap.With(claimsOnly(w.claim(name, requests(asks("r", 1, selecting(source)))).ResourceClaims[len(w.ResourceClaims)-1:]))
		evaluate(t, snap, podWith(name, name)).Explain([]string{"n0"})
		snap = place(t, snap, podWith(name, name), "n0")
	}
	cf.Same(t, "runs", runs, map[string]int{source + " on g0": 1, source + " on g1": 1, source + " on g2": 1})
}

func TestWithoutPackageCEL(t *testing.T) {
	replaceCompiler(t, nil)
	w := newWorld().slice("n0", gpus(1, plain)).claim("want", requests(asks("a", 1)))
	cf.Same(t, "open points", evaluate(t, devicefit.NewSnapshot(w.Objects), podWith("new", "want")).NotChecked(),
		[]string{`the pod's devices, as their selectors need the import _ "github.com/schedpolicy/schedpolicy/cluster/devicefit/cel"`})

	w.DeviceClasses[0].Spec.Selectors = nil
	eval := evaluate(t, devicefit.NewSnapshot(w.Objects), podWith("new", "want"))
	cf.Same(t, "open points without selectors", eval.NotChecked(), nil)
	cf.Same(t, "nodes without selectors", eval.Feasible(), []string{"n0"})
}
