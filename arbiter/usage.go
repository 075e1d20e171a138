package arbiter

import (
	"cmp"
	"math"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/schedpolicy/schedpolicy/internal/amount"
)

// A usage is CPU in millicores and memory in bytes. Neither is negative and
// sums saturate, so the order of a sum never matters.
type usage struct{ cpu, memory int64 }

// What stands in for a value that is not given.
const (
	defaultContainerCPU  = 100
	defaultMemoryRequest = 200 << 20
	defaultMemoryLimit   = 100 << 20
	defaultNodeCPU       = 2000
	defaultNodeMemory    = 4 << 30
)

func (u usage) plus(other usage) usage {
	return usage{amount.Add(u.cpu, other.cpu), amount.Add(u.memory, other.memory)}
}

// usageOf reads a resource list, taking from missing what the list leaves out.
func usageOf(list v1.ResourceList, missing usage) usage {
	u := missing
	if cpu, ok := list[v1.ResourceCPU]; ok {
		u.cpu = millicores(cpu)
	}
	if memory, ok := list[v1.ResourceMemory]; ok {
		u.memory = max(0, amount.Of(memory))
	}
	return u
}

// millicores saturates where MilliValue would wrap around.
func millicores(q resource.Quantity) int64 {
	switch cores := amount.Of(q); {
	case cores <= 0:
		return 0
	case cores > math.MaxInt64/1000:
		return math.MaxInt64
	default:
		return q.MilliValue()
	}
}

// requestsOf is max(sum of containers, largest init container) + overhead.
func requestsOf(pod *v1.Pod) usage {
	missing := usage{defaultContainerCPU, defaultMemoryRequest}
	var total usage
	for i := range pod.Spec.Containers {
		total = total.plus(usageOf(pod.Spec.Containers[i].Resources.Requests, missing))
	}
	for i := range pod.Spec.InitContainers {
		init := usageOf(pod.Spec.InitContainers[i].Resources.Requests, missing)
		total = usage{max(total.cpu, init.cpu), max(total.memory, init.memory)}
	}
	return total.plus(usageOf(pod.Spec.Overhead, usage{}))
}

// limitsOf sums the containers' limits. To the kubelet a limit of 0 is none.
func limitsOf(pod *v1.Pod) usage {
	var total usage
	for i := range pod.Spec.Containers {
		limits := usageOf(pod.Spec.Containers[i].Resources.Limits, usage{})
		total = total.plus(limits.or(usage{defaultContainerCPU, defaultMemoryLimit}))
	}
	return total
}

func capacityOf(node *v1.Node) usage {
	return usageOf(node.Status.Capacity, usage{}).or(usage{defaultNodeCPU, defaultNodeMemory})
}

func (u usage) or(fallback usage) usage {
	return usage{cmp.Or(u.cpu, fallback.cpu), cmp.Or(u.memory, fallback.memory)}
}
