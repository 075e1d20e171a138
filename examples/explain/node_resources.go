package main

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/schedpolicy/schedpolicy/internal/amount"
)

// amounts are resources, in which each pod is one of the resource "pods".
type amounts v1.ResourceList

func (a amounts) add(other amounts, sign int) {
	for name, quantity := range other {
		sum := a[name].DeepCopy()
		if sign > 0 {
			sum.Add(quantity)
		} else {
			sum.Sub(quantity)
		}
		a[name] = sum
	}
}

// requestsOf returns what a placed pod takes, which during a resize may be more
// than its spec asks for.
func requestsOf(pod *v1.Pod) amounts {
	return requests(pod, resourcehelper.PodResourcesOptions{UseStatusResources: true})
}

func requestsToPlace(pod *v1.Pod) amounts {
	return requests(pod, resourcehelper.PodResourcesOptions{})
}

func requests(pod *v1.Pod, options resourcehelper.PodResourcesOptions) amounts {
	defaulted := *pod
	defaulted.Spec.Containers = withDefaultRequests(pod.Spec.Containers)
	defaulted.Spec.InitContainers = withDefaultRequests(pod.Spec.InitContainers)
	total := amounts(resourcehelper.PodRequests(&defaulted, options))
	if pod.Spec.Resources != nil {
		// The same default for the pod's own limits, where nothing else asks.
		for name, limit := range pod.Spec.Resources.Limits {
			if _, requested := total[name]; !requested {
				total[name] = limit
			}
		}
	}
	total[v1.ResourcePods] = *resource.NewQuantity(1, resource.DecimalSI)
	return total
}

// withDefaultRequests does for a manifest what the API server would: a limit
// without a request is also the request.
func withDefaultRequests(containers []v1.Container) []v1.Container {
	containers = slices.Clone(containers)
	for i := range containers {
		if r := &containers[i].Resources; len(r.Limits) > 0 {
			requests := maps.Clone(r.Limits)
			maps.Copy(requests, r.Requests)
			r.Requests = requests
		}
	}
	return containers
}

type shortage struct {
	Resource    v1.ResourceName   `json:"resource"`
	Requested   resource.Quantity `json:"requested"`
	Free        resource.Quantity `json:"free"`
	Allocatable resource.Quantity `json:"allocatable"`
}

// allocatableOf is nil for a node that was written by hand without a status.
func allocatableOf(node *v1.Node) v1.ResourceList {
	if node.Status.Allocatable == nil {
		return node.Status.Capacity // the API server's default
	}
	return node.Status.Allocatable
}

func shortagesOn(node *v1.Node, used, requested amounts) []shortage {
	allocatable := allocatableOf(node)
	if allocatable == nil {
		return nil
	}
	var shortages []shortage
	for _, name := range slices.Sorted(maps.Keys(requested)) {
		s := shortage{Resource: name, Requested: requested[name], Free: allocatable[name].DeepCopy(), Allocatable: allocatable[name]}
		s.Free.Sub(used[name])
		if s.Requested.Sign() > 0 && s.Requested.Cmp(s.Free) > 0 {
			shortages = append(shortages, s)
		}
	}
	return shortages
}

func (s shortage) reason() string {
	if s.Resource == v1.ResourcePods {
		return "Too many pods"
	}
	return "Insufficient " + string(s.Resource)
}

func (s shortage) String() string {
	if s.Resource == v1.ResourcePods {
		return fmt.Sprintf("too many pods: the node takes %s", &s.Allocatable)
	}
	return fmt.Sprintf("insufficient %s: %s requested, %s free of %s", s.Resource, s.text(s.Requested), s.text(s.Free), s.text(s.Allocatable))
}

// text keeps to one kind of unit, which a quantity's own String does not.
func (s shortage) text(q resource.Quantity) string {
	if s.Resource == v1.ResourceMemory || s.Resource == v1.ResourceEphemeralStorage {
		return amount.Format(int64(min(q.AsApproximateFloat64(), 1<<62)))
	}
	return strconv.FormatFloat(math.Round(q.AsApproximateFloat64()*1000)/1000, 'f', -1, 64)
}
