package parity

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/clustertest"
)

const (
	benchGPUDriver = "gpu.example.com"
	benchGPUs      = 8
	// benchGPUPods are placed before the cluster is put back as it was.
	benchGPUPods = 50
)

// A gpuCluster has eight GPUs on each node, in two NUMA nodes. Half of all GPUs, chosen
// at random, are held by a running pod each.
type gpuCluster struct {
	name  string
	nodes int
	// A pending pod asks for count GPUs. With constrained, they must have enough memory and be in one NUMA node.
	count       int64
	constrained bool
	// With varied, no two pending pods have the same request, so nothing is remembered from one to the next.
	varied bool
}

func benchSelector(expression string) []resourcev1.DeviceSelector {
	return []resourcev1.DeviceSelector{{CEL: &resourcev1.CELDeviceSelector{Expression: expression}}}
}

// build returns the cluster, which has the pending pods' claims but not those pods.
func (c gpuCluster) build() (o cluster.Objects, pending []*v1.Pod) {
	o.DeviceClasses = []*resourcev1.DeviceClass{{ObjectMeta: metav1.ObjectMeta{Name: "gpu"}, Spec: resourcev1.DeviceClassSpec{
		Selectors: benchSelector("device.driver == 'gpu.example.com' && device.attributes['gpu.example.com'].type == 'gpu'"),
	}}}
	for i := range c.nodes {
		node := benchCluster{}.node(i)
		o.Nodes, o.ResourceSlices = append(o.Nodes, node), append(o.ResourceSlices, gpusOf(node.Name))
	}
	for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(c.nodes * benchGPUs)[:c.nodes*benchGPUs/2] {
		pod, claim := gpuCluster{count: 1}.pod(fmt.Sprint("running-", i))
		node := o.Nodes[i/benchGPUs].Name
		claim.Status.ReservedFor = []resourcev1.ResourceClaimConsumerReference{{Resource: "pods", Name: pod.Name, UID: pod.UID}}
		claim.Status.Allocation = &resourcev1.AllocationResult{Devices: resourcev1.DeviceAllocationResult{
			Results: []resourcev1.DeviceRequestAllocationResult{{Request: "gpu", Driver: benchGPUDriver, Pool: node, Device: fmt.Sprint("gpu-", i%benchGPUs)}},
		}}
		o.Pods, o.ResourceClaims = append(o.Pods, assigned(pod, node)), append(o.ResourceClaims, claim)
	}
	for i := range benchGPUPods {
		pod, claim := c.pod(fmt.Sprint("pending-", i))
		pending, o.ResourceClaims = append(pending, pod), append(o.ResourceClaims, claim)
	}
	return o, pending
}

func gpusOf(node string) *resourcev1.ResourceSlice {
	slice := &resourcev1.ResourceSlice{ObjectMeta: metav1.ObjectMeta{Name: node + "-gpus"}, Spec: resourcev1.ResourceSliceSpec{
		Driver: benchGPUDriver, NodeName: &node, Pool: resourcev1.ResourcePool{Name: node, Generation: 1, ResourceSliceCount: 1},
	}}
	for i := range benchGPUs {
		slice.Spec.Devices = append(slice.Spec.Devices, resourcev1.Device{
			Name: fmt.Sprint("gpu-", i),
			Attributes: map[resourcev1.QualifiedName]resourcev1.DeviceAttribute{
				"type": {StringValue: new("gpu")}, "model": {StringValue: new("big")}, "uuid": {StringValue: new(fmt.Sprint(node, "-", i))},
				"index": {IntValue: new(int64(i))}, "numa": {IntValue: new(int64(i / 4))}, "driverVersion": {VersionValue: new("580.1.0")},
			},
			Capacity: map[resourcev1.QualifiedName]resourcev1.DeviceCapacity{"memory": {Value: resource.MustParse("80Gi")}},
		})
	}
	return slice
}

func (c gpuCluster) pod(name string) (*v1.Pod, *resourcev1.ResourceClaim) {
	meta := func(kind string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: "ml", Name: name, UID: types.UID(kind + "-" + name)}
	}
	request := &resourcev1.ExactDeviceRequest{DeviceClassName: "gpu", AllocationMode: resourcev1.DeviceAllocationModeExactCount, Count: c.count}
	claim := &resourcev1.ResourceClaim{ObjectMeta: meta("claim")}
	claim.Spec.Devices.Requests = []resourcev1.DeviceRequest{{Name: "gpu", Exactly: request}}
	if c.varied {
		request.Tolerations = []resourcev1.DeviceToleration{{Key: name, Operator: resourcev1.DeviceTolerationOpExists}}
	}
	if c.constrained {
		request.Selectors = benchSelector("device.capacity['gpu.example.com'].memory.isGreaterThan(quantity('40Gi'))")
		claim.Spec.Devices.Constraints = []resourcev1.DeviceConstraint{{MatchAttribute: new(resourcev1.FullyQualifiedName(benchGPUDriver + "/numa"))}}
	}
	requests := v1.ResourceList{v1.ResourceCPU: resource.MustParse("4"), v1.ResourceMemory: resource.MustParse("16Gi")}
	return &v1.Pod{ObjectMeta: meta("pod"), Spec: v1.PodSpec{
		SchedulerName:  v1.DefaultSchedulerName,
		Containers:     []v1.Container{{Name: "main", Image: "train:1", Resources: v1.ResourceRequirements{Requests: requests}}},
		ResourceClaims: []v1.PodResourceClaim{{Name: "gpu", ResourceClaimName: &claim.Name}},
	}}, claim
}

func gpuClusters(nodes int) []gpuCluster {
	return []gpuCluster{
		{name: "typical", nodes: nodes, count: 1},
		{name: "no-two-alike", nodes: nodes, count: 1, varied: true},
		{name: "three-in-one-numa-node", nodes: nodes, count: 3, constrained: true},
	}
}

func TestDevicesAgreeOnTheBenchmarks(t *testing.T) {
	ctx := quietContext(t)
	upstream, seen := newDefaultScheduler(ctx, t), deviceReach{}
	for _, c := range gpuClusters(90) {
		objects, pending := c.build()
		seen.compare(ctx, t, upstream, clustertest.Scenario{Objects: objects, Pod: pending[0], Options: cluster.Options{Policies: upstreamPolicies()}})
	}
	seen.want(t, "a device is allocated")
}

// BenchmarkDeviceCycle decides a pod, and gives it its node and its devices. Ours judges
// every node. The baseline is kube-scheduler's SchedulePod and Reserve with its caches,
// which by default stops at 420 feasible nodes. It leaves out the writes to the API server.
func BenchmarkDeviceCycle(b *testing.B) {
	for _, c := range gpuClusters(1000) {
		build := sync.OnceValues(c.build)
		b.Run(c.name+"/ours", func(b *testing.B) { benchmarkOurDeviceCycle(b, build) })
		b.Run(c.name+"/baseline", func(b *testing.B) { benchmarkUpstreamDeviceCycle(b, build) })
	}
}

func benchmarkOurDeviceCycle(b *testing.B, build func() (cluster.Objects, []*v1.Pod)) {
	objects, pending := build()
	start := cluster.NewSnapshot(objects)
	bestNode(b, start, pending[0]) // the first decision runs the selectors
	snap := start
	loopWithCPU(b, func(i int) {
		if i%len(pending) == 0 {
			snap = start
		}
		decision, err := snap.Decide(b.Context(), pending[i%len(pending)], cluster.Options{})
		if err != nil {
			b.Fatal(err)
		}
		node, _ := decision.Best()
		if snap, err = snap.Assume(b.Context(), pending[i%len(pending)], node, cluster.Options{}); err != nil {
			b.Fatal(err)
		}
	})
	allocated := slices.DeleteFunc(snap.Objects().ResourceClaims, func(c *resourcev1.ResourceClaim) bool { return c.Status.Allocation == nil })
	if want := len(objects.Pods) + (b.N-1)%len(pending) + 1; len(allocated) != want {
		b.Fatalf("the snapshot ends with %d allocated claims, want %d", len(allocated), want)
	}
}

func benchmarkUpstreamDeviceCycle(b *testing.B, build func() (cluster.Objects, []*v1.Pod)) {
	objects, pending := build()
	ctx, logger, must := b.Context(), klog.Background(), func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	s, err := newIdleScheduler(ctx)
	must(err)
	s.setListed(b, objects)
	for _, node := range objects.Nodes {
		s.Cache.AddNode(logger, node)
	}
	for _, pod := range objects.Pods {
		must(s.Cache.AddPod(logger, pod))
	}
	profile := s.Profiles[v1.DefaultSchedulerName]
	var assumed []*v1.Pod
	cycle := func(i int) {
		if i%len(pending) == 0 {
			for _, pod := range assumed {
				must(s.Cache.ForgetPod(logger, pod))
				profile.SharedDRAManager().ResourceClaims().MaybeRemoveClaimPendingAllocation(types.UID("claim-"+pod.Name), true)
			}
			assumed = assumed[:0]
		}
		must(s.Cache.UpdateSnapshot(logger, s.snapshot))
		info, err := framework.NewPodInfo(pending[i%len(pending)])
		must(err)
		state := framework.NewCycleState()
		result, err := s.SchedulePod(ctx, profile, state, &framework.QueuedPodInfo{PodInfo: info, PodSignature: profile.SignPod(ctx, info.Pod)})
		must(err)
		pod := assigned(info.Pod, result.SuggestedHost)
		must(s.Cache.AssumePod(logger, pod))
		must(profile.RunReservePluginsReserve(ctx, state, pod, result.SuggestedHost).AsError())
		assumed = append(assumed, pod)
	}
	cycle(0) // the first cycle copies the whole cache
	loopWithCPU(b, cycle)
}
