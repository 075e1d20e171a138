package fix

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/schedpolicy/schedpolicy/cluster/nodefit"
	"github.com/schedpolicy/schedpolicy/internal/merge"
)

// leastShare is the smallest share of a request that a fix may leave. With less, the pod would hardly work.
const leastShare = 0.25

// lowerRequests returns edits that ask for less and less. One of them asks for just what the node has free.
func lowerRequests(pod *v1.Pod, shortages []nodefit.Shortage) (edits []edit) {
	shares, fits := []float64{0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3}, 1.0
	for _, s := range shortages {
		if !slices.Contains([]v1.ResourceName{v1.ResourceCPU, v1.ResourceMemory, v1.ResourceEphemeralStorage}, s.Resource) {
			return nil
		}
		fits = min(fits, s.Free.AsApproximateFloat64()/s.Requested.AsApproximateFloat64())
	}
	if fits >= leastShare {
		shares = append(shares, fits)
	}
	slices.Sort(shares)
	for _, share := range slices.Backward(shares) {
		if e := lowerTo(pod, shortages, share); e != nil {
			edits = append(edits, *e)
		}
	}
	return edits
}

// lowerTo takes the whole reduction from the container that asks for most. It may return nil.
func lowerTo(pod *v1.Pod, shortages []nodefit.Shortage, share float64) *edit {
	var summaries []string
	lowered := map[string]v1.ResourceList{}
	for _, s := range shortages {
		requestOf := func(c v1.Container) int64 { return new(c.Resources.Requests[s.Resource]).MilliValue() }
		containers := slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers)
		if len(containers) == 0 {
			return nil
		}
		largest := slices.MaxFunc(containers, func(a, b v1.Container) int { return cmp.Compare(requestOf(a), requestOf(b)) })
		total := s.Requested.MilliValue()
		amount := roundedDown(s.Resource, requestOf(largest)-total+int64(share*float64(total)+0.5))
		if amount.Sign() <= 0 {
			return nil
		}
		lowered[largest.Name] = merge.Maps(lowered[largest.Name], v1.ResourceList{s.Resource: amount})
		summaries = append(summaries, fmt.Sprintf("lower the %s request of its container %s from %s to %s", s.Resource, largest.Name, new(largest.Resources.Requests[s.Resource]), &amount))
	}
	return &edit{kind: LowerRequest, summary: strings.Join(summaries, ", and "), editPods: func(spec *v1.PodSpec) {
		for _, containers := range [][]v1.Container{spec.Containers, spec.InitContainers} {
			for i, c := range containers {
				containers[i].Resources.Requests = merge.Maps(c.Resources.Requests, lowered[c.Name])
			}
		}
	}}
}

// roundedDown gives an amount that a person would write: tens of millicores, or mebibytes.
func roundedDown(name v1.ResourceName, milli int64) resource.Quantity {
	if name == v1.ResourceCPU {
		return *resource.NewMilliQuantity(milli/10*10, resource.DecimalSI)
	}
	return *resource.NewQuantity(milli/1000>>20<<20, resource.BinarySI)
}
