package allocator_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/cluster/devicefit"
	"github.com/schedpolicy/schedpolicy/cluster/devicefit/internal/allocator"
	"github.com/schedpolicy/schedpolicy/internal/testkit/devicedraw"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
)

var crowdedSeeds = flag.Uint64("crowded", uint64(fixture.Cases(3000)), "how many crowded problems to try")

// A crowd makes problems in which many requests compete for few devices that are nearly
// alike. A search must then go back often, which the general scenarios seldom ask for.
type crowd struct {
	*rand.Rand
	// variety is how many values an attribute has.
	variety          int
	shared, counters bool
}

func (c crowd) oneIn(n int) bool { return c.IntN(n) == 0 }

func units(n int) resource.Quantity { return *resource.NewQuantity(int64(n), resource.DecimalSI) }

func (c crowd) devices() (devices []resourcev1.Device) {
	shape := c.IntN(2)
	for i := range 4 + c.IntN(5) {
		d := resourcev1.Device{Name: fmt.Sprint("g", i), Attributes: map[resourcev1.QualifiedName]resourcev1.DeviceAttribute{
			"a": {IntValue: new(int64(c.IntN(c.variety)))}, "b": {IntValue: new(int64(i / 3))}, "c": {IntValue: new(int64(0))},
		}}
		if c.oneIn(40) {
			delete(d.Attributes, "c")
		}
		if c.shared {
			d.AllowMultipleAllocations = new(!c.oneIn(3))
			d.Capacity = map[resourcev1.QualifiedName]resourcev1.DeviceCapacity{"room": {Value: units(4 + c.IntN(c.variety))}}
		}
		if c.counters {
			d.ConsumesCounters = []resourcev1.DeviceCounterConsumption{{
				CounterSet: fmt.Sprint("set", i/3), Counters: map[string]resourcev1.Counter{"n": {Value: units(1 + (i%3+shape)%2)}},
			}}
		}
		devices = append(devices, d)
	}
	return devices
}

func (c crowd) request(name string) resourcev1.DeviceSubRequest {
	r := resourcev1.DeviceSubRequest{Name: name, DeviceClassName: "any", Count: int64(1 + c.IntN(5)/3)}
	if c.oneIn(2) {
		expression := "device.attributes['d']." + []string{"a == 0", "a != 0", "b == 0", "b != 1", "b != 2", "c == 0"}[c.IntN(6)]
		r.Selectors = []resourcev1.DeviceSelector{{CEL: &resourcev1.CELDeviceSelector{Expression: expression}}}
	}
	if c.shared {
		r.Capacity = &resourcev1.CapacityRequirements{Requests: map[resourcev1.QualifiedName]resource.Quantity{"room": units(1 + c.IntN(4))}}
	}
	if c.oneIn(12) {
		r.AllocationMode = resourcev1.DeviceAllocationModeAll
	}
	return r
}

func (c crowd) claim(name string) *resourcev1.ResourceClaim {
	claim := &resourcev1.ResourceClaim{ObjectMeta: metav1.ObjectMeta{Name: name}}
	spec := &claim.Spec.Devices
	for i := range 1 + c.IntN(3) {
		r, x := resourcev1.DeviceRequest{Name: fmt.Sprint("r", i)}, c.request("x")
		if c.oneIn(4) {
			r.FirstAvailable = []resourcev1.DeviceSubRequest{x, c.request("y")}
		} else {
			r.Exactly = &resourcev1.ExactDeviceRequest{
				DeviceClassName: "any", Count: x.Count, Selectors: x.Selectors, Capacity: x.Capacity, AllocationMode: x.AllocationMode, AdminAccess: new(c.oneIn(6)),
			}
		}
		spec.Requests = append(spec.Requests, r)
	}
	for c.oneIn(3) {
		attribute := new(resourcev1.FullyQualifiedName([]string{"d/a", "d/b"}[c.IntN(2)]))
		constraint := []resourcev1.DeviceConstraint{{MatchAttribute: attribute}, {DistinctAttribute: attribute}}[c.IntN(2)]
		constraint.Requests = [][]string{nil, {"r0", "r2"}, {"r0/x", "r1"}}[c.IntN(3)]
		spec.Constraints = append(spec.Constraints, constraint)
	}
	return claim
}

func crowded(seed uint64) (s devicedraw.Scenario) {
	random := rand.New(rand.NewPCG(seed, 1))
	c := crowd{random, 1 + random.IntN(3), random.IntN(3) == 0, random.IntN(2) == 0}
	s.Pod, s.DeviceClasses = new(v1.Pod), []*resourcev1.DeviceClass{{ObjectMeta: metav1.ObjectMeta{Name: "any"}}}
	for _, node := range devicedraw.NodeNames() {
		var sets []resourcev1.CounterSet
		for i := range 3 {
			sets = append(sets, resourcev1.CounterSet{Name: fmt.Sprint("set", i), Counters: map[string]resourcev1.Counter{"n": {Value: units(3 + c.IntN(6)/5)}}})
		}
		for i, spec := range []resourcev1.ResourceSliceSpec{{Devices: c.devices()}, {SharedCounters: sets}} {
			spec.Driver, spec.NodeName, spec.Pool = "d", &node, resourcev1.ResourcePool{Name: node, ResourceSliceCount: 2}
			s.ResourceSlices = append(s.ResourceSlices, &resourcev1.ResourceSlice{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(node, i)}, Spec: spec})
		}
		s.Nodes = append(s.Nodes, &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: node}})
	}
	for i := range 1 + c.IntN(2) {
		s.ResourceClaims = append(s.ResourceClaims, c.claim(fmt.Sprint("c", i)))
	}
	s.Pod, _ = onlyPending(s)
	return s
}

func TestPruningChangesNoAnswerOnCrowdedNodes(t *testing.T) {
	for seed := range *crowdedSeeds {
		s := crowded(seed)
		explain := func(plainWork int) (explanations []devicefit.Explanation) {
			eval, err := devicefit.NewSnapshot(s.Objects).Evaluate(s.Pod, devicefit.Options{}) // An old one remembers.
			if err != nil {
				t.Fatal(err)
			}
			allocator.WithPlainWork(plainWork, func() { explanations = eval.Explain(devicedraw.NodeNames()) })
			return explanations
		}
		if pruned, plain := explain(-1), explain(allocator.MaxWork); !reflect.DeepEqual(pruned, plain) {
			t.Fatalf("seed %d:\npruned %v\nplain  %v%#v", seed, pruned, plain, s)
		}
	}
}

// The nodes remember the outcomes of earlier pods, most of which differ only a little.
func TestEarlierPodsChangeNoAnswer(t *testing.T) {
	for seed := range *crowdedSeeds / 100 {
		s := crowded(seed)
		used := devicefit.NewSnapshot(s.Objects)
		for round := range uint64(300) {
			c := crowd{rand.New(rand.NewPCG(seed, round/2)), 1, round%8 < 4, false}
			s.ResourceClaims[0] = c.claim("c0")
			if x := s.ResourceClaims[0].Spec.Devices.Requests[0].Exactly; x != nil && round%2 == 1 {
				vary(x, c.request("other"), c.IntN(5))
			}
			used = used.With(devicefit.Objects{ResourceClaims: s.ResourceClaims[:1]})
			var answers [2][]devicefit.Explanation
			for i, snap := range []*devicefit.Snapshot{used, devicefit.NewSnapshot(s.Objects)} {
				eval, err := snap.Evaluate(s.Pod, devicefit.Options{})
				if err != nil {
					t.Fatal(err)
				}
				answers[i] = eval.Explain(devicedraw.NodeNames())
			}
			if !reflect.DeepEqual(answers[0], answers[1]) {
				t.Fatalf("seed %d, round %d:\nused %v\nnew  %v", seed, round, answers[0], answers[1])
			}
		}
	}
}

// vary changes one field of a request.
func vary(x *resourcev1.ExactDeviceRequest, other resourcev1.DeviceSubRequest, field int) {
	switch field {
	case 0:
		x.Count++
	case 1:
		x.Selectors = other.Selectors
	case 2:
		x.Capacity = other.Capacity
	case 3:
		x.AdminAccess = new(!*x.AdminAccess)
	default:
		x.AllocationMode = resourcev1.DeviceAllocationModeAll
	}
}
