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
	// countDevices is set for a scored resource whose devices can be counted.
	countDevices func(node string) (total, allocated int64)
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
			n.requests = append(n.requests, request{resource: n.resource(name), amount: amount, backedByDevices: s.classes.Backing(name) != nil})
		}
	}
	for _, r := range n.options.scoredResources() {
		if amount := usage.ContainersOrAssumed(n.pod, r.Name); isScored(r.Name, amount) {
			n.scored = append(n.scored, request{resource: n.resource(r.Name), amount: amount, weight: max(r.Weight, 1), countDevices: n.deviceCounter(r.Name)})
		}
	}
	for _, name := range n.options.balancedResources() {
		if amount := usage.Held(n.pod, name); isScored(name, amount) {
			n.balanced = append(n.balanced, request{resource: n.resource(name), amount: amount, countDevices: n.deviceCounter(name)})
		}
	}
	if strategy := n.options.ScoringStrategy; strategy.Type == RequestedToCapacityRatio {
		n.shape = shape.Through(strategy.Shape)
	}
}

func (n *needs) deviceCounter(name v1.ResourceName) func(node string) (total, allocated int64) {
	if n.options.Counter == nil || usage.Basic(name) {
		return nil
	}
	return n.options.Counter(name)
}

func countsDevices(requests []request) bool {
	return slices.ContainsFunc(requests, func(r request) bool { return r.countDevices != nil })
}

// scoredUsage uses the devices of a node that has none of the resource itself.
func (e *Evaluation) scoredUsage(r *request, row int32) usage.Usage {
	u := e.usages[r.resource].At(row)
	if r.countDevices != nil && u.Allocatable == 0 {
		u.Allocatable, u.Requested = r.countDevices(e.nodes.Name(row))
		u.NonZero = u.Requested
	}
	return u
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
