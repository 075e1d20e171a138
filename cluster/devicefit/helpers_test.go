package devicefit_test

import (
	"fmt"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/cluster/devicefit"
	_ "github.com/schedpolicy/schedpolicy/cluster/devicefit/cel"
	cf "github.com/schedpolicy/schedpolicy/internal/testkit/clusterfixture"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
)

func TestMain(m *testing.M) { fixture.RunSeeded(m, 200) }

// A world is written object by object. It starts with the nodes n0 and n1, and the class
// gpu, which has the devices of the driver d and backs example.com/gpu.
type world struct{ devicefit.Objects }

func newWorld() *world {
	class := cf.Named[resourcev1.DeviceClass]("gpu", `spec: {extendedResourceName: example.com/gpu, selectors: [{cel: {expression: "device.driver == 'd'"}}]}`)
	return &world{devicefit.Objects{Nodes: []*v1.Node{cf.Node("n0", ""), cf.Node("n1", "")}, DeviceClasses: []*resourcev1.DeviceClass{class}}}
}

// slice adds a pool of one slice, named after the node. The texts fill in its spec.
func (w *world) slice(node string, devices []resourcev1.Device, texts ...string) *world {
	s := cf.Named[resourcev1.ResourceSlice](fmt.Sprint(node, "-", len(w.ResourceSlices)))
	s.Spec = resourcev1.ResourceSliceSpec{Driver: "d", NodeName: &node, Pool: resourcev1.ResourcePool{Name: node, ResourceSliceCount: 1}, Devices: devices}
	cf.Fill(&s.Spec, texts...)
	w.ResourceSlices = append(w.ResourceSlices, s)
	return w
}

// gpus returns the devices g0, g1 and so on, each filled with the text that describe gives for its number.
func gpus(n int, describe func(i int) string) (devices []resourcev1.Device) {
	for i := range n {
		devices = append(devices, *cf.Fill(&resourcev1.Device{Name: fmt.Sprint("g", i)}, describe(i)))
	}
	return devices
}

func plain(int) string { return "" }

// claim adds a claim. devices is the inside of its spec.devices.
func (w *world) claim(name, devices string, texts ...string) *world {
	claim := cf.Named[resourcev1.ResourceClaim](name, append(texts, "spec: {devices: {"+devices+"}}")...)
	claim.Namespace = cf.Namespace
	w.ResourceClaims = append(w.ResourceClaims, claim)
	return w
}

// holder adds a claim that has a device of n0.
func (w *world) holder(name, device string, more ...string) *world {
	result := fmt.Sprintf("driver: d, pool: n0, device: %s, %s", device, strings.Join(more, ", "))
	return w.claim(name, "", "status: {allocation: {devices: {results: [{"+result+"}]}}}")
}

// asks returns a request for devices of the class gpu.
func asks(name string, count int, more ...string) string {
	return fmt.Sprintf("{name: %s, exactly: {deviceClassName: gpu, count: %d, %s}}", name, count, strings.Join(more, ", "))
}

func requests(list ...string) string { return "requests: [" + strings.Join(list, ", ") + "]" }

func selecting(expression string) string {
	return fmt.Sprintf("selectors: [{cel: {expression: %q}}]", expression)
}

func podWith(name string, claims ...string) *v1.Pod {
	pod := cf.Pod(name, "", "containers: [{name: main}]")
	pod.UID = types.UID(name)
	for _, claim := range claims {
		pod.Spec.ResourceClaims = append(pod.Spec.ResourceClaims, v1.PodResourceClaim{Name: claim, ResourceClaimName: &claim})
	}
	return pod
}

func evaluate(t fixture.Fataler, snap *devicefit.Snapshot, pod *v1.Pod) *devicefit.Evaluation {
	t.Helper()
	eval, err := snap.Evaluate(pod, devicefit.Options{})
	cf.Must(t, err)
	return eval
}

// explain returns what n0 makes of a pod with the claim "want".
func (w *world) explain(t fixture.Fataler) devicefit.Explanation {
	t.Helper()
	return evaluate(t, devicefit.NewSnapshot(w.Objects), podWith("new", "want")).Explain([]string{"n0"})[0]
}
