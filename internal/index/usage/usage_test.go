package usage_test

import (
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/cluster/clustertest"
	"github.com/schedpolicy/schedpolicy/internal/index/usage"
	cf "github.com/schedpolicy/schedpolicy/internal/testkit/clusterfixture"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
)

func TestMain(m *testing.M) { fixture.RunSeeded(m, 200) }

// The releases of component-helpers agree on all but resizes, which a table covers.
func TestASpecsRequestsEqualKubernetes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for _, pod := range cf.Input(clustertest.Scenarios().Draw(t, "scenario")).Pods {
			got, want := map[v1.ResourceName]int64{}, map[v1.ResourceName]int64{v1.ResourceCPU: 0, v1.ResourceMemory: 0}
			for _, name := range usage.Requested(pod) {
				got[name] = usage.BreakdownOf(pod, name).Total(name)
			}
			for name, quantity := range resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}) {
				want[name] = quantity.Value()
				if name == v1.ResourceCPU {
					want[name] = quantity.MilliValue()
				}
			}
			cf.Same(t, "requests of "+pod.Name, got, want)
		}
	})
}

func TestWhatAPlacedPodTakes(t *testing.T) {
	const (
		asksOne    = "containers: [{name: c, resources: {requests: {cpu: 1}}}]"
		infeasible = "conditions: [{type: PodResizePending, reason: Infeasible}], "
		grantedTwo = "containerStatuses: [{name: c, allocatedResources: {cpu: 2}}]"
		podMemory  = ", resources: {requests: {memory: 1Gi}}"
	)
	for name, c := range map[string]struct {
		spec, status       string
		requested, nonZero int64 // of CPU
	}{
		"no request":                           {"containers: [{}, {}]", "", 0, 200},
		"an explicit zero":                     {"containers: [{resources: {requests: {cpu: 0}}}]", "", 0, 0},
		"a limit alone":                        {"containers: [{resources: {limits: {cpu: 2}}}]", "", 2000, 2000},
		"a pod-level limit alone":              {"containers: [{}], resources: {limits: {cpu: 2}}", "", 2000, 2000},
		"that beside a request":                {asksOne + ", resources: {limits: {cpu: 2}}", "", 1000, 1000},
		"a fraction rounds up":                 {"containers: [{resources: {requests: {cpu: 100u}}}]", "", 1, 1},
		"a negative request":                   {"containers: [{resources: {requests: {cpu: -1}}}]", "", 0, 0},
		"a request beyond the cap":             {"containers: [{resources: {requests: {cpu: 9E}}}, {resources: {requests: {cpu: 9E}}}]", "", 1 << 53, 1 << 53},
		"more granted than asked":              {asksOne, grantedTwo, 2000, 2000},
		"more running than granted":            {asksOne, "containerStatuses: [{name: c, allocatedResources: {cpu: 2}, resources: {requests: {cpu: 3}}}]", 3000, 3000},
		"a deferred resize":                    {"containers: [{name: c, resources: {requests: {cpu: 9}}}]", "conditions: [{type: PodResizePending, reason: Deferred}], " + grantedTwo, 9000, 9000},
		"an infeasible resize":                 {"containers: [{name: c, resources: {requests: {cpu: 9}}}]", infeasible + grantedTwo, 2000, 2000},
		"a sidecar's resize":                   {"initContainers: [{name: s, restartPolicy: Always}], " + asksOne, "initContainerStatuses: [{name: s, allocatedResources: {cpu: 2}}]", 3000, 3000},
		"an init container that is no sidecar": {"initContainers: [{restartPolicy: Never, resources: {requests: {cpu: 2}}}], " + asksOne, "", 2000, 2000},
		"statuses of both sorts":               {"initContainers: [{name: i}], " + asksOne, "initContainerStatuses: [{name: i}], " + grantedTwo, 2000, 2000},
		"stages are summed, not mixed": {
			"containers: [{name: c, resources: {requests: {cpu: 1}}}, {name: d, resources: {requests: {cpu: 2}}}]",
			"containerStatuses: [{name: c, allocatedResources: {cpu: 2}}, {name: d, allocatedResources: {cpu: 1}}]", 3000, 3000},

		"pod-level, with CPU named nowhere":       {"containers: [{}, {}]" + podMemory, "", 0, 200},
		"pod-level, with CPU in one container":    {"containers: [{resources: {requests: {cpu: 1}}}, {}]" + podMemory, "", 1000, 1000},
		"pod-level, with CPU in the overhead":     {"containers: [{}], overhead: {cpu: 1}" + podMemory, "", 1000, 1000},
		"pod-level, with CPU in a status":         {"containers: [{name: c}, {}]" + podMemory, grantedTwo, 2000, 2000},
		"pod-level, with CPU in a spec not taken": {asksOne + podMemory, infeasible, 0, 100},
	} {
		got := usage.Of(cf.Pod("p", "n", c.spec, "status: {"+c.status+"}"), v1.ResourceCPU)
		cf.Same(t, name, got, usage.Usage{Requested: c.requested, NonZero: c.nonZero})
	}
}

func TestBytesAreSummedBeforeTheyAreRounded(t *testing.T) {
	pod := cf.Pod("p", "n", "containers: [{resources: {requests: {memory: 400m}}}, {resources: {requests: {memory: 400m}}}]")
	cf.Same(t, "bytes", usage.Held(pod, v1.ResourceMemory), 1)
}

func TestRequestedLeavesOutWhatIsNotTracked(t *testing.T) {
	pod := cf.Pod("p", "n", "overhead: {hugepages-2Mi: 1}, containers: [{resources: {requests: {storage: 1, pods: 1}, limits: {example.com/gpu: 1}}}]")
	cf.Same(t, "resources", usage.Requested(pod), []v1.ResourceName{"cpu", "example.com/gpu", "hugepages-2Mi", "memory"})
}

func TestHostPortsHaveTheirDefaults(t *testing.T) {
	pod := cf.Pod("p", "n", "hostNetwork: true, initContainers: [{ports: [{hostPort: 1}]}, {restartPolicy: Always, ports: [{containerPort: 2}]}], "+
		"containers: [{ports: [{hostPort: 3, protocol: UDP, hostIP: 192.0.2.1}, {}]}]")
	cf.Same(t, "ports", slices.Collect(usage.HostPorts(pod)), []usage.HostPort{
		{Port: usage.Port{Protocol: v1.ProtocolTCP, Number: 2}, IP: usage.AnyIP}, {Port: usage.Port{Protocol: v1.ProtocolUDP, Number: 3}, IP: "192.0.2.1"},
	})
}
