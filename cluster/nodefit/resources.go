package nodefit

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/usage"
	"github.com/schedpolicy/schedpolicy/internal/shape"
)

// resourceNeeds are the pod's requests, as each of three plugins counts them.
type resourceNeeds struct {
	resources []v1.ResourceName
	// requests are what the filter checks, sorted by name.
	requests []request
	// scored are for NodeResourcesFit's score, and balanced for BalancedAllocation.
	scored, balanced []request
	shape            *shape.Line // for RequestedToCapacityRatio
}

type request struct {
	resource        int // index into resources
	amount          int64
	weight          int64
	backedByDevices bool
}

func (n *needs) listResources(s *Snapshot) {
	names := append(usage.Requested(n.pod), v1.ResourcePods)
	slices.Sort(names)
	for _, name := range names {
		amount := int64(1)
		if name != v1.ResourcePods {
			amount = usage.BreakdownOf(n.pod, name).Total(name)
		}
		if amount > 0 && !n.options.ignores(name) {
			n.requests = append(n.requests, request{resource: n.resource(name), amount: amount, backedByDevices: s.backedByDevices(name)})
		}
	}
	for _, r := range n.options.scoredResources() {
		if amount := usage.ContainersOrAssumed(n.pod, r.Name); isScored(r.Name, amount) {
			n.scored = append(n.scored, request{resource: n.resource(r.Name), amount: amount, weight: max(r.Weight, 1)})
		}
	}
	for _, name := range n.options.balancedResources() {
		if amount := usage.Held(n.pod, name); isScored(name, amount) {
			n.balanced = append(n.balanced, request{resource: n.resource(name), amount: amount})
		}
	}
	if strategy := n.options.ScoringStrategy; strategy.Type == RequestedToCapacityRatio {
		n.shape = shape.Through(strategy.Shape)
	}
}

// isScored leaves out a resource such as GPUs if the pod requests none, so that a
// node's idle GPUs do not change its score for that pod.
func isScored(name v1.ResourceName, amount int64) bool {
	requested := usage.Tracked(name) && amount > 0
	return usage.Basic(name) || requested
}

// resource returns the name's place in resources, adding it if it is new.
func (n *needs) resource(name v1.ResourceName) int {
	if i := slices.Index(n.resources, name); i >= 0 {
		return i
	}
	n.resources = append(n.resources, name)
	return len(n.resources) - 1
}
