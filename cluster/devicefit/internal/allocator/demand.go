// Package allocator chooses devices for a pod's claims on one node.
//
// kube-scheduler tries every combination in a fixed order, and takes the first
// that works. This search goes in the same order, so it finds the same devices,
// and meets the same error if there is one. But once that proves hard, it skips
// the branches that cannot end in either:
//
//   - bound.go counts and matches the devices that the remaining requests need;
//   - symmetry.go notices a state that differs from an earlier one only by swapping
//     devices that are alike.
package allocator

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"

	"github.com/schedpolicy/schedpolicy/cluster/devicefit/internal/expression"
	"github.com/schedpolicy/schedpolicy/cluster/devicefit/internal/inventory"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/taints"
)

// maxDevices is how many devices one claim can be allocated.
const maxDevices = resourcev1.AllocationResultsMaxSize

// A Demand is a list of claims to allocate together. It is safe for concurrent use.
type Demand struct {
	claims []*resourcev1.ResourceClaim
	// These three run through all the claims, in order.
	requests    []request
	options     []*option
	constraints []constraint
	// varies is set if the demand may be invalid, or has a request for all devices.
	// Each node then needs a check before the search.
	varies bool
	// badConstraints has the error of each claim that has a constraint of no known kind.
	badConstraints map[int]error
	signature      inventory.Signature

	// What one node shows is kept for the next.
	mutex    sync.Mutex
	concerns map[*inventory.View]bool
	solved   map[string]solution
}

// A request is served by the first of its options that works.
type request struct {
	name    string
	claim   int
	options []*option
}

// An option is an exact request, or one alternative of a prioritized list.
type option struct {
	index, request, claim int
	// name is REQUEST or REQUEST/ALTERNATIVE, and ownName the last part of that.
	name, ownName string
	// score is 0 for an exact request.
	score int64
	class string
	// selectors are the class's, which number classSelectors, and then the request's.
	selectors      []expression.Expression
	classSelectors int
	all, admin     bool
	count          int
	tolerations    []resourcev1.DeviceToleration
	capacity       []inventory.Wanted
	// constraints are indexes into those of the demand.
	constraints []int
	// invalid is the error of a request that the API server would have refused.
	invalid error
}

type constraint struct {
	claim     int
	attribute string
	distinct  bool
}

// NewDemand reads the claims. classOf must know every class that they name.
func NewDemand(claims []*resourcev1.ResourceClaim, classOf func(name string) *resourcev1.DeviceClass) *Demand {
	d := &Demand{claims: claims}
	for c, claim := range claims {
		first := len(d.options)
		for i := range claim.Spec.Devices.Requests {
			d.addRequest(c, &claim.Spec.Devices.Requests[i], classOf)
		}
		devices := 0
		for _, o := range d.options[first:] {
			devices += min(o.count, maxDevices+1)
			d.varies = d.varies || o.all || o.invalid != nil || devices > maxDevices
		}
		d.addConstraints(c, d.options[first:])
	}
	d.signature = inventory.SignatureOf(d.describe())
	return d
}

// describe writes out all that decides a search, and so no name of a claim or a request.
func (d *Demand) describe() string {
	text := fmt.Appendf(nil, "%#v %v", d.constraints, slices.Sorted(maps.Keys(d.badConstraints)))
	for _, o := range d.options {
		text = fmt.Appendln(text, o.claim, o.request, o.score, o.all, o.admin, o.count, o.constraints, o.invalid != nil)
		text = fmt.Appendf(text, "%q %#v %#v", o.selectors, o.tolerations, o.capacity)
	}
	return string(text)
}

func (d *Demand) addRequest(claim int, api *resourcev1.DeviceRequest, classOf func(string) *resourcev1.DeviceClass) {
	r := request{name: api.Name, claim: claim}
	add := func(name string, sub *resourcev1.DeviceSubRequest) *option {
		o := &option{index: len(d.options), request: len(d.requests), claim: claim, name: name, ownName: sub.Name}
		if fault := o.read(sub, classOf(sub.DeviceClassName)); fault != "" {
			o.invalid = d.errorOf(o, "%s", fault)
		}
		r.options, d.options = append(r.options, o), append(d.options, o)
		return o
	}
	for i := range api.FirstAvailable {
		sub := &api.FirstAvailable[i]
		add(api.Name+"/"+sub.Name, sub).score = ScoreOf(i)
	}
	if x := api.Exactly; x != nil && len(api.FirstAvailable) == 0 {
		add(api.Name, &resourcev1.DeviceSubRequest{
			Name: api.Name, DeviceClassName: x.DeviceClassName, Selectors: x.Selectors,
			AllocationMode: x.AllocationMode, Count: x.Count, Tolerations: x.Tolerations, Capacity: x.Capacity,
		}).admin = ptr.Deref(x.AdminAccess, false)
	}
	d.requests = append(d.requests, r)
}

// ScoreOf returns what a prioritized list adds to a node's score if it gets the alternative at this index.
func ScoreOf(alternative int) int64 {
	return int64(max(resourcev1.FirstAvailableDeviceRequestMaxSize-alternative, 0))
}

func (o *option) read(api *resourcev1.DeviceSubRequest, class *resourcev1.DeviceClass) (fault string) {
	o.class, o.classSelectors, o.tolerations = class.Name, len(class.Spec.Selectors), api.Tolerations
	var known bool
	if o.selectors, known = Expressions(class.Spec.Selectors, api.Selectors); !known {
		return "a selector has no CEL expression"
	}
	if api.Capacity != nil {
		for _, name := range slices.Sorted(maps.Keys(api.Capacity.Requests)) {
			o.capacity = append(o.capacity, inventory.Wanted{Name: name, Amount: inventory.AmountOf(api.Capacity.Requests[name])})
		}
	}
	switch mode := api.AllocationMode; {
	case mode == resourcev1.DeviceAllocationModeAll:
		o.all = true
	case mode != "" && mode != resourcev1.DeviceAllocationModeExactCount:
		return fmt.Sprint("unsupported count mode ", mode)
	case api.Count < 0:
		return fmt.Sprintf("the count %d is negative", api.Count)
	default:
		o.count = int(min(max(api.Count, 1), 1<<31-1))
	}
	return ""
}

// Expressions returns those of the selectors, and whether each selector has one.
func Expressions(lists ...[]resourcev1.DeviceSelector) (expressions []expression.Expression, known bool) {
	known = true
	for _, selectors := range lists {
		for _, s := range selectors {
			if s.CEL == nil {
				known = false
				continue
			}
			expressions = append(expressions, expression.Of(s.CEL.Expression))
		}
	}
	return expressions, known
}

func (d *Demand) addConstraints(claim int, options []*option) {
	for i, api := range d.claims[claim].Spec.Devices.Constraints {
		c := constraint{claim: claim}
		switch {
		case api.MatchAttribute != nil:
			c.attribute = string(*api.MatchAttribute)
		case api.DistinctAttribute != nil:
			c.attribute, c.distinct = string(*api.DistinctAttribute), true
		default:
			if d.badConstraints == nil {
				d.badConstraints = map[int]error{}
			}
			d.varies = true
			d.badConstraints[claim] = fmt.Errorf("claim %s, constraint #%d: empty constraint (unsupported constraint type?)", object.Key(d.claims[claim]), i)
			return
		}
		for _, o := range options {
			if len(api.Requests) == 0 || slices.Contains(api.Requests, o.name) || slices.Contains(api.Requests, d.requests[o.request].name) {
				o.constraints = append(o.constraints, len(d.constraints))
			}
		}
		d.constraints = append(d.constraints, c)
	}
}

// HasSelectors reports whether the claims or their classes have any.
func (d *Demand) HasSelectors() bool {
	return slices.ContainsFunc(d.options, func(o *option) bool { return len(o.selectors) > 0 })
}

func (d *Demand) errorOf(o *option, format string, args ...any) error {
	return fmt.Errorf("claim %s, request %s: %s", object.Key(d.claims[o.claim]), o.ownName, fmt.Sprintf(format, args...))
}

// isConcerned reports whether a view that many nodes have matters to the search. A
// large pool of other devices then costs each node one look-up.
func (d *Demand) isConcerned(v *inventory.View) bool {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	concerned, known := d.concerns[v]
	if known {
		return concerned
	}
	concerned = slices.ContainsFunc(v.Offers, func(offer inventory.Offer) bool {
		return slices.ContainsFunc(d.options, func(o *option) bool {
			verdict, _ := offer.Judge(o.selectors)
			return verdict != expression.False
		})
	})
	if d.concerns == nil {
		d.concerns = map[*inventory.View]bool{}
	}
	d.concerns[v] = concerned
	return concerned
}

// untolerated returns the first taint that the option does not tolerate, or nil.
func (o *option) untolerated(list []resourcev1.DeviceTaint) *resourcev1.DeviceTaint {
	for i := range list {
		if !slices.ContainsFunc(o.tolerations, func(t resourcev1.DeviceToleration) bool { return Tolerates(t, &list[i]) }) {
			return &list[i]
		}
	}
	return nil
}

// Tolerates matches a toleration to a taint by the rule for nodes.
func Tolerates(t resourcev1.DeviceToleration, taint *resourcev1.DeviceTaint) bool {
	asForNodes := v1.Toleration{Key: t.Key, Operator: v1.TolerationOperator(t.Operator), Value: t.Value, Effect: v1.TaintEffect(t.Effect)}
	return taints.Tolerated(asNodeTaint(taint), []v1.Toleration{asForNodes})
}

func asNodeTaint(t *resourcev1.DeviceTaint) *v1.Taint {
	return &v1.Taint{Key: t.Key, Value: t.Value, Effect: v1.TaintEffect(t.Effect)}
}
