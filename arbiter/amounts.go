package arbiter

import (
	"cmp"
	"math"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/internal/index/usage"
)

// amounts are CPU in millicores and memory in bytes. Neither is negative and
// sums saturate, so the order of a sum never matters.
type amounts struct{ cpu, memory int64 }

// What stands in for a value that is not given.
const (
	defaultContainerCPU = 100
	defaultMemoryLimit  = 100 << 20
	defaultNodeCPU      = 2000
	defaultNodeMemory   = 4 << 30
)

func (a amounts) plus(other amounts) amounts {
	return amounts{amount.Add(a.cpu, other.cpu), amount.Add(a.memory, other.memory)}
}

// amountsIn reads a resource list. What it leaves out is 0.
func amountsIn(list v1.ResourceList) amounts {
	return amounts{millicores(list[v1.ResourceCPU]), max(0, amount.Of(list[v1.ResourceMemory]))}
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

// requestsOf is what kube-scheduler adds to a node's NonZeroRequested, which is
// where Arbiter reads it.
func requestsOf(pod *v1.Pod) amounts {
	return amounts{usage.Of(pod, v1.ResourceCPU).NonZero, usage.Of(pod, v1.ResourceMemory).NonZero}
}

// limitsOf sums the containers' limits. To the kubelet a limit of 0 is none.
func limitsOf(pod *v1.Pod) amounts {
	var total amounts
	for i := range pod.Spec.Containers {
		limits := amountsIn(pod.Spec.Containers[i].Resources.Limits)
		total = total.plus(limits.or(amounts{defaultContainerCPU, defaultMemoryLimit}))
	}
	return total
}

func capacityOf(node *v1.Node) amounts {
	return amountsIn(node.Status.Capacity).or(amounts{defaultNodeCPU, defaultNodeMemory})
}

func (a amounts) or(fallback amounts) amounts {
	return amounts{cmp.Or(a.cpu, fallback.cpu), cmp.Or(a.memory, fallback.memory)}
}
