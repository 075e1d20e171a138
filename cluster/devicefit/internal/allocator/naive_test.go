package allocator_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"github.com/schedpolicy/schedpolicy/cluster/devicefit"
	"github.com/schedpolicy/schedpolicy/cluster/devicefit/internal/expression"
)

// naive is a simple version of the allocator. It tries every combination, keeps nothing
// but the list of picks, and works out all else from the objects each time.
type naive struct {
	devicefit.Objects
	node    *v1.Node
	pools   []*naivePool
	devices []naiveDevice
	// requests has the alternatives of each request, or just the one.
	requests [][]naiveRequest
	steps    int
}

// errTooLong ends a search that would make the tests slow.
var errTooLong = errors.New("too many steps")

type naiveRequest struct {
	resourcev1.DeviceSubRequest
	claim        *resourcev1.ResourceClaim
	parent, name string
	admin        bool
	all          []naiveDevice
}

type naivePick struct {
	*naiveRequest
	device naiveDevice
}

// allocate returns the picks of the first solution, or nil. An error has some words that the real one must have.
func allocate(objects devicefit.Objects, node *v1.Node, claims []*resourcev1.ResourceClaim) ([]naivePick, error) {
	n := &naive{Objects: objects, node: node, pools: naivePools(objects, node)}
	for _, p := range n.pools {
		n.devices = append(n.devices, p.devices...)
	}
	for _, claim := range claims {
		least := 0
		for _, r := range claim.Spec.Devices.Requests {
			var options []naiveRequest
			for _, sub := range r.FirstAvailable {
				options = append(options, naiveRequest{DeviceSubRequest: sub, claim: claim, parent: r.Name, name: r.Name + "/" + sub.Name})
			}
			if x := r.Exactly; x != nil {
				options = []naiveRequest{{claim: claim, parent: r.Name, name: r.Name, admin: ptr.Deref(x.AdminAccess, false), DeviceSubRequest: resourcev1.DeviceSubRequest{
					DeviceClassName: x.DeviceClassName, Selectors: x.Selectors, AllocationMode: x.AllocationMode, Count: x.Count, Tolerations: x.Tolerations, Capacity: x.Capacity,
				}}}
			}
			for i := range options {
				if err := n.listAll(&options[i]); err != nil {
					return nil, err
				}
			}
			if least += int(slices.MinFunc(options, func(a, b naiveRequest) int { return int(a.Count - b.Count) }).Count); least > 32 {
				return nil, errors.New("exceeds the claim limit")
			}
			n.requests = append(n.requests, options)
		}
	}
	return n.serve(0, []naivePick{})
}

func (n *naive) listAll(r *naiveRequest) error {
	if r.AllocationMode != resourcev1.DeviceAllocationModeAll {
		return nil
	}
	for _, p := range n.pools {
		if p.incomplete || p.invalid {
			return fmt.Errorf("resource pool %s is currently", p.id)
		}
		for _, d := range p.devices {
			selected, err := n.selected(r, d)
			if err != nil {
				return err
			}
			if selected && hasCapacity(r, d, nil) {
				r.all, r.Count = append(r.all, d), r.Count+1
			}
		}
	}
	return nil
}

func (n *naive) serve(request int, picks []naivePick) ([]naivePick, error) {
	if request == len(n.requests) {
		return picks, nil
	}
	for i := range n.requests[request] {
		r := &n.requests[request][i]
		if r.Count == 0 || r.Count > 32 {
			continue
		}
		if solution, err := n.pick(request, r, int(r.Count), 0, picks); solution != nil || err != nil {
			return solution, err
		}
	}
	return nil, nil
}

func (n *naive) pick(request int, r *naiveRequest, missing, from int, picks []naivePick) ([]naivePick, error) {
	if missing == 0 {
		return n.serve(request+1, picks)
	}
	if n.steps++; n.steps > 300 {
		return nil, errTooLong
	}
	devices := n.devices[from:]
	if r.all != nil {
		devices = r.all[from:][:1]
	}
	for i, d := range devices {
		if n.inUse(r, d, picks) {
			continue
		}
		selected, err := n.selected(r, d)
		if err != nil {
			return nil, err
		}
		with := append(slices.Clip(picks), naivePick{r, d})
		if !selected || !n.withinCounters(d, with) || !n.tolerates(r, d) {
			continue
		}
		if agreed := constraintsHold(r.claim, with); !agreed && r.all != nil {
			return nil, fmt.Errorf("cannot add device %s ", d.id)
		} else if !agreed || !hasCapacity(r, d, n.shares(d, picks)) {
			continue
		}
		if solution, err := n.pick(request, r, missing-1, from+i+1, with); solution != nil || err != nil {
			return solution, err
		}
	}
	return nil, nil
}

func (n *naive) holds(d naiveDevice) (results []resourcev1.DeviceRequestAllocationResult) {
	for _, claim := range n.ResourceClaims {
		for _, r := range ptr.Deref(claim.Status.Allocation, resourcev1.AllocationResult{}).Devices.Results {
			if r.Device == d.Name && r.Driver+"/"+r.Pool == d.pool.id && r.AdminAccess == nil {
				results = append(results, r)
			}
		}
	}
	return results
}

func (d naiveDevice) shared() bool { return ptr.Deref(d.AllowMultipleAllocations, false) }

func (n *naive) inUse(r *naiveRequest, d naiveDevice, picks []naivePick) bool {
	held := slices.ContainsFunc(n.holds(d), func(h resourcev1.DeviceRequestAllocationResult) bool { return h.ShareID == nil })
	picked := slices.ContainsFunc(picks, func(p naivePick) bool { return p.device.id == d.id && (!r.admin || p.claim == r.claim) })
	return held && !r.admin || picked && !d.shared()
}

func (n *naive) selected(r *naiveRequest, d naiveDevice) (bool, error) {
	class := where(n.DeviceClasses, func(c *resourcev1.DeviceClass) bool { return c.Name == r.DeviceClassName })[0]
	for _, s := range slices.Concat(class.Spec.Selectors, r.Selectors) {
		if matches, err := expression.Of(s.CEL.Expression).Run(d.slice.Spec.Driver, &d.Device); err != nil {
			return false, fmt.Errorf("on device %s: CEL runtime error", d.id)
		} else if !matches {
			return false, nil
		}
	}
	return d.slice.Spec.PerDeviceNodeSelection == nil || selects(n.node, d.NodeName, d.AllNodes, d.NodeSelector), nil
}

// withinCounters takes picks of which d is the last.
func (n *naive) withinCounters(d naiveDevice, picks []naivePick) bool {
	draws := func(i int) bool {
		d := picks[i].device
		again := len(n.shares(d, picks[:i])) > 0
		return len(d.ConsumesCounters) > 0 && (!d.shared() || !again)
	}
	if !draws(len(picks) - 1) {
		return true
	}
	users := where(d.pool.everyDevice, func(d naiveDevice) bool { return len(n.holds(d)) > 0 })
	for i, p := range picks {
		if p.device.pool == d.pool && draws(i) {
			users = append(users, p.device)
		}
	}
	for id, total := range d.pool.counters {
		left := total.DeepCopy()
		for _, user := range users {
			for _, consumed := range where(user.ConsumesCounters, func(c resourcev1.DeviceCounterConsumption) bool { return c.CounterSet == id[0] }) {
				left.Sub(consumed.Counters[id[1]].Value)
			}
		}
		if left.Sign() < 0 {
			return false
		}
	}
	return true
}

func (n *naive) tolerates(r *naiveRequest, d naiveDevice) bool {
	taints := slices.Clone(d.Taints)
	for _, rule := range n.DeviceTaintRules {
		is := func(wanted *string, name string) bool { return ptr.Deref(wanted, name) == name }
		if s := rule.Spec.DeviceSelector; s != nil && is(s.Driver, d.slice.Spec.Driver) && is(s.Pool, d.slice.Spec.Pool.Name) && is(s.Device, d.Name) {
			taints = append(taints, rule.Spec.Taint)
		}
	}
	return !slices.ContainsFunc(taints, func(taint resourcev1.DeviceTaint) bool {
		return taint.Effect != "None" && !slices.ContainsFunc(r.Tolerations, func(t resourcev1.DeviceToleration) bool {
			return (t.Effect == "" || t.Effect == taint.Effect) && (t.Key == "" || t.Key == taint.Key) && (t.Operator == "Exists" || t.Value == taint.Value)
		})
	})
}

func constraintsHold(claim *resourcev1.ResourceClaim, picks []naivePick) bool {
	for _, c := range claim.Spec.Devices.Constraints {
		name := string(ptr.Deref(c.MatchAttribute, ptr.Deref(c.DistinctAttribute, "")))
		var values []resourcev1.DeviceAttribute
		for _, p := range picks {
			if p.claim != claim || c.Requests != nil && !slices.Contains(c.Requests, p.name) && !slices.Contains(c.Requests, p.parent) {
				continue
			}
			value, has := p.device.Attributes[resourcev1.QualifiedName(name)]
			if !has {
				value, has = p.device.Attributes[resourcev1.QualifiedName(strings.TrimPrefix(name, p.device.slice.Spec.Driver+"/"))]
			}
			clashes := func(other resourcev1.DeviceAttribute) bool {
				return equality.Semantic.DeepEqual(value, other) == (c.MatchAttribute == nil)
			}
			if !has || slices.ContainsFunc(values, clashes) {
				return false
			}
			values = append(values, value)
		}
	}
	return true
}

type share = map[resourcev1.QualifiedName]resource.Quantity

func (n *naive) shares(d naiveDevice, picks []naivePick) (shares []share) {
	for _, hold := range n.holds(d) {
		if hold.ShareID != nil {
			shares = append(shares, hold.ConsumedCapacity)
		}
	}
	for _, p := range picks {
		if p.device.id == d.id && d.shared() {
			taken, _ := shareOf(p.naiveRequest, d)
			shares = append(shares, taken)
		}
	}
	return shares
}

func hasCapacity(r *naiveRequest, d naiveDevice, others []share) bool {
	taken, allowed := shareOf(r, d)
	for name, sum := range taken {
		sum = sum.DeepCopy()
		for _, other := range others {
			sum.Add(other[name])
		}
		allowed = allowed && sum.Cmp(d.Capacity[name].Value) <= 0
	}
	return allowed
}

func shareOf(r *naiveRequest, d naiveDevice) (taken share, allowed bool) {
	taken = share{}
	for name, c := range d.Capacity {
		taken[name] = ptr.Deref(ptr.Deref(c.RequestPolicy, resourcev1.CapacityRequestPolicy{}).Default, c.Value)
	}
	for name, asked := range ptr.Deref(r.Capacity, resourcev1.CapacityRequirements{}).Requests {
		c, has := d.Capacity[name]
		policy := ptr.Deref(c.RequestPolicy, resourcev1.CapacityRequestPolicy{})
		valid := policy.ValidValues
		switch span := policy.ValidRange; {
		case span != nil && span.Step != nil:
			for n := span.Min.Value(); n <= span.Max.Value(); n += span.Step.Value() {
				valid = append(valid, *resource.NewQuantity(n, resource.DecimalSI))
			}
		case span != nil && asked.Cmp(*span.Min) < 0:
			valid = []resource.Quantity{*span.Min}
		case valid == nil:
			valid = []resource.Quantity{asked}
		}
		enough := where(valid, func(q resource.Quantity) bool { return q.Cmp(asked) >= 0 })
		if !has || len(enough) == 0 {
			return nil, false
		}
		taken[name] = enough[0]
	}
	return taken, true
}
