package allocator_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/cluster/devicefit"
	_ "github.com/schedpolicy/schedpolicy/cluster/devicefit/cel"
	"github.com/schedpolicy/schedpolicy/cluster/devicefit/internal/allocator"
	"github.com/schedpolicy/schedpolicy/internal/testkit/devicedraw"
	"github.com/schedpolicy/schedpolicy/internal/testkit/draw"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
)

func TestMain(m *testing.M) { fixture.RunSeeded(m, 300) }

// onlyPending returns a pod with nothing but those of the scenario's claims that are still to be allocated.
func onlyPending(s devicedraw.Scenario) (*v1.Pod, []*resourcev1.ResourceClaim) {
	pod := &v1.Pod{ObjectMeta: s.Pod.ObjectMeta}
	claims := where(s.ResourceClaims, func(c *resourcev1.ResourceClaim) bool { return c.Status.Allocation == nil })
	for _, c := range claims {
		pod.Spec.ResourceClaims = append(pod.Spec.ResourceClaims, v1.PodResourceClaim{Name: c.Name, ResourceClaimName: &c.Name})
	}
	return pod, claims
}

// makeAlike gives most devices the same attributes, so that many can be swapped, and nodes pose the same problem.
func makeAlike(t *rapid.T, s devicedraw.Scenario) {
	for _, slice := range s.ResourceSlices {
		for _, d := range slice.Spec.Devices {
			if !draw.OneIn(t, "stays", 8) {
				d.Attributes["example.com/numa"] = resourcev1.DeviceAttribute{IntValue: new(int64(0))}
				d.Attributes["model"] = resourcev1.DeviceAttribute{StringValue: new("a")}
			}
		}
	}
}

func agreesWithNaive(t *testing.T) {
	seen := map[devicefit.Reason]int{}
	rapid.Check(t, func(t *rapid.T) {
		s := devicedraw.Scenarios().Draw(t, "scenario")
		if draw.OneIn(t, "alike", 2) {
			makeAlike(t, s)
		}
		pod, claims := onlyPending(s)
		eval, err := devicefit.NewSnapshot(s.Objects).Evaluate(pod, devicefit.Options{})
		if err != nil {
			return
		}
		for i, x := range eval.Explain(devicedraw.NodeNames()) {
			seen[x.Reason]++
			picks, err := allocate(s.Objects, s.Nodes[i], claims)
			if errors.Is(err, errTooLong) {
				continue
			}
			var want []devicefit.Allocation
			for _, p := range picks {
				want = append(want, devicefit.Allocation{Claim: p.claim.Name, Request: p.name, Device: p.device.id})
			}
			reason := devicefit.ReasonNoDevices
			switch {
			case err != nil:
				reason = devicefit.ReasonError
			case picks != nil:
				reason = devicefit.ReasonFits
			case slices.ContainsFunc(naivePools(s.Objects, s.Nodes[i]), func(p *naivePool) bool { return p.invalid }):
				reason = devicefit.ReasonInvalidPool
			}
			if x.Reason != reason || !slices.Equal(x.Devices, want) || err != nil && !strings.Contains(x.Message, fmt.Sprint(err)) {
				t.Fatalf("%s: got %q %v (%s), want %q %v (%v)", x.Node, x.Reason, x.Devices, x.Message, reason, want, err)
			}
			accountsForEveryDevice(t, x, naivePools(s.Objects, s.Nodes[i]))
		}
	})
	for _, reason := range []devicefit.Reason{devicefit.ReasonFits, devicefit.ReasonNoDevices, devicefit.ReasonInvalidPool, devicefit.ReasonError} {
		if seen[reason] == 0 && !t.Failed() && fixture.Thorough() {
			t.Errorf("no node had the verdict %q", reason)
		}
	}
	t.Log(seen)
}

func accountsForEveryDevice(t *rapid.T, x devicefit.Explanation, pools []*naivePool) {
	if x.Reason == devicefit.ReasonNoDevices && len(x.Shortfalls) == 0 {
		t.Fatalf("%s: no request is named", x.Node)
	}
	for _, f := range x.Shortfalls {
		left := -f.Found
		for _, p := range pools {
			left += len(p.devices)
		}
		for _, d := range f.Dropped {
			left -= d.Devices
			if d.Cause == devicefit.CauseLimit && f.Wanted <= 32 {
				t.Fatalf("%s: a device is dropped for no cause: %v", x.Node, x)
			}
		}
		if left != 0 || f.Found >= max(f.Wanted, 1) {
			t.Fatalf("%s: %d devices are not accounted for: %v", x.Node, left, x)
		}
	}
}

func TestAgreesWithNaive(t *testing.T) { agreesWithNaive(t) }

func TestAgreesWithNaiveWhenPruning(t *testing.T) {
	allocator.WithPlainWork(-1, func() { agreesWithNaive(t) })
}
