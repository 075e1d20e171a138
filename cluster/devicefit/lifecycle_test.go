package devicefit_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/schedpolicy/schedpolicy/cluster/devicefit"
	cf "github.com/schedpolicy/schedpolicy/internal/testkit/clusterfixture"
)

func claimsOnly(claims []*resourcev1.ResourceClaim) devicefit.Objects {
	return devicefit.Objects{ResourceClaims: claims}
}

func apply(snap *devicefit.Snapshot, c devicefit.Changes) *devicefit.Snapshot {
	return snap.With(claimsOnly(c.Put)).Without(claimsOnly(c.Deleted))
}

// place returns the snapshot with the pod bound to the node.
func place(t *testing.T, snap *devicefit.Snapshot, pod *v1.Pod, node string) *devicefit.Snapshot {
	t.Helper()
	claims, err := evaluate(t, snap, pod).Reserve(node)
	cf.Must(t, err)
	bound := new(*pod)
	bound.Spec.NodeName = node
	return snap.With(devicefit.Objects{Pods: []*v1.Pod{bound}, ResourceClaims: claims})
}

func twoNodesOfOne() *world {
	return newWorld().slice("n0", gpus(1, plain)).slice("n1", gpus(1, plain))
}

func TestAPodHoldsItsDevicesUntilItIsReleased(t *testing.T) {
	w := twoNodesOfOne()
	w.ResourceClaimTemplates = append(w.ResourceClaimTemplates,
		cf.Named[resourcev1.ResourceClaimTemplate]("one", "metadata: {namespace: shop}, spec: {spec: {devices: {"+requests(asks("a", 1))+"}}}"))
	for name, spec := range map[string]string{
		"template":          "resourceClaims: [{name: gpu, resourceClaimTemplateName: one}]",
		"extended resource": "containers: [{name: main, resources: {limits: {example.com/gpu: 1}}}]",
	} {
		t.Run(name, func(t *testing.T) {
			snap := devicefit.NewSnapshot(w.Objects)
			create := func(name string) *v1.Pod {
				pod, claims := snap.CreateClaims(cf.Pod(name, "", spec))
				snap = snap.With(claimsOnly(claims))
				if _, again := snap.CreateClaims(pod); again != nil {
					t.Fatal("claims are made twice")
				}
				return pod
			}
			first, second := create("first"), create("second")
			snap = place(t, snap, first, "n0")
			cf.Same(t, "nodes of another pod", evaluate(t, snap, second).Feasible(), []string{"n1"})
			cf.Same(t, "nodes of the placed pod itself", evaluate(t, snap, first).Feasible(), []string{"n0", "n1"})
			if _, err := evaluate(t, snap, second).Reserve("n0"); err == nil {
				t.Error("a device is reserved twice")
			}
			changes := snap.Release(first)
			cf.Same(t, "claims put and deleted", [2]int{len(changes.Put), len(changes.Deleted)}, [2]int{0, 1})
			cf.Same(t, "nodes after the release", evaluate(t, apply(snap, changes), second).Feasible(), []string{"n0", "n1"})
		})
	}
}

func TestASharedClaimKeepsItsDevicesForItsLastPod(t *testing.T) {
	a, b, c := podWith("a", "want"), podWith("b", "want"), podWith("c", "want")
	snap := devicefit.NewSnapshot(twoNodesOfOne().claim("want", requests(asks("a", 1))).Objects)
	snap = place(t, place(t, snap, a, "n1"), b, "n1")
	snap = apply(snap, snap.Release(a))
	eval := evaluate(t, snap, c)
	cf.Same(t, "nodes while one pod is left", eval.Feasible(), []string{"n1"})
	cf.Same(t, "what is taken from that pod", eval.PostFilter([]string{"n0"}), devicefit.Changes{})
	cf.Same(t, "nodes after both", evaluate(t, apply(snap, snap.Release(b)), c).Feasible(), []string{"n0", "n1"})
}

func TestAClaimHasAtMost256Consumers(t *testing.T) {
	snap := devicefit.NewSnapshot(twoNodesOfOne().claim("want", requests(asks("a", 1))).Objects)
	for i := range 256 {
		snap = place(t, snap, podWith(fmt.Sprint("p", i), "want"), "n0")
	}
	if _, err := evaluate(t, snap, podWith("last", "want")).Reserve("n0"); !errors.Is(err, devicefit.ErrClaimNotUsable) {
		t.Errorf("got %v", err)
	}
}

func TestBindingTimeout(t *testing.T) {
	const waiting = "status: {allocation: {allocationTimestamp: '2026-01-01T00:00:00Z', devices: {results: [{driver: d, pool: n0, device: g0, bindingConditions: [Attached]}]}}}"
	snap, pod := devicefit.NewSnapshot(twoNodesOfOne().claim("want", requests(asks("a", 1)), waiting).Objects), podWith("new", "want")
	at := func(minute int, timeout time.Duration) *devicefit.Evaluation {
		eval, err := snap.Evaluate(pod, devicefit.Options{Now: time.Date(2026, time.January, 1, 0, minute, 0, 0, time.UTC), BindingTimeout: timeout})
		cf.Must(t, err)
		return eval
	}
	cf.Same(t, "at ten minutes", at(10, 0).Filter("n0"), devicefit.ReasonFits)
	cf.Same(t, "with a longer timeout", at(11, time.Hour).Filter("n0"), devicefit.ReasonFits)
	cf.Same(t, "later", at(11, 0).Explain([]string{"n0"})[0].String(), "claim want cannot be used, as its device d/n0/g0 has not reported Attached within 10m0s")
	cf.Same(t, "without a time", evaluate(t, snap, pod).NotChecked(), []string{"whether the device claim want has waited too long for Attached, as no time was given"})

	snap = apply(snap, at(11, 0).PostFilter([]string{"n0"}))
	cf.Same(t, "on the next try", at(11, 0).Feasible(), []string{"n0", "n1"})
}

func TestANewNodeHasItsTemplatesDevicesUnallocated(t *testing.T) {
	for name, w := range map[string]*world{
		"local pool": partitioned(1).holder("old", "gpu0-7g-0"),
		"pool of several nodes": newWorld().holder("old", "g0").slice("n0", gpus(2, func(i int) string { return fmt.Sprint("nodeName: n", i) }),
			"nodeName: null, perDeviceNodeSelection: true"),
	} {
		snap := devicefit.NewSnapshot(w.claim("want", requests(asks("a", 1))).Objects)
		snap = snap.With(devicefit.Objects{Nodes: []*v1.Node{cf.Node("new", "")}, ResourceSlices: snap.SlicesLike("n0", "new")})
		eval := evaluate(t, snap, podWith("new", "want"))
		cf.Same(t, name+": the template", eval.Filter("n0"), devicefit.ReasonNoDevices)
		cf.Same(t, name+": the new node", eval.Filter("new"), devicefit.ReasonFits)
	}
}

func TestASnapshotWithoutDevicesLeavesClaimsOpen(t *testing.T) {
	eval := evaluate(t, devicefit.NewSnapshot(newWorld().Objects), podWith("new", "want"))
	cf.Same(t, "open points", eval.NotChecked(), []string{"the pod's devices, as there are no ResourceSlices, ResourceClaims or ResourceClaimTemplates"})
}
