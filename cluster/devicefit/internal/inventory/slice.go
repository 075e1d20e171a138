package inventory

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"

	"github.com/schedpolicy/schedpolicy/cluster/devicefit/internal/expression"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
)

// A PoolID names a pool.
type PoolID struct{ Driver, Name string }

func (id PoolID) String() string { return id.Driver + "/" + id.Name }

func (id PoolID) compare(other PoolID) int {
	return cmp.Or(cmp.Compare(id.Driver, other.Driver), cmp.Compare(id.Name, other.Name))
}

// A CounterID names a counter within a pool.
type CounterID struct{ Set, Name string }

// A Slice is a ResourceSlice, with what has been worked out about it.
type Slice struct {
	*resourcev1.ResourceSlice
	verdicts expression.Memo
	// reaches has one entry, or one for each device if they select their own nodes.
	reaches   []reach
	perDevice bool

	// The rest is filled in when a pod first needs it.
	once    sync.Once
	devices []Device
	// counters are those that the devices draw on.
	counters []CounterID
}

// A reach says which nodes can use a device: the one that it names, or else those
// that the selector matches.
type reach struct {
	node       string
	everywhere bool
	selector   nodeset.Selector
}

func reachOf(node *string, everywhere *bool, selector *v1.NodeSelector) reach {
	r := reach{node: ptr.Deref(node, "")}
	switch {
	case r.node != "":
	case ptr.Deref(everywhere, false):
		r.everywhere = true
	case selector != nil:
		r.selector, _ = nodeset.ParseSelector(selector) // A malformed term matches no node.
	}
	return r
}

func (r *reach) includes(node *v1.Node) bool {
	if r.node != "" {
		return r.node == node.Name
	}
	return r.everywhere || slices.ContainsFunc(r.selector, func(t nodeset.Term) bool { return t.FirstUnmet(node) == nil })
}

func newSlice(api *resourcev1.ResourceSlice) *Slice {
	spec := &api.Spec
	s := &Slice{ResourceSlice: api}
	whole := reachOf(spec.NodeName, spec.AllNodes, spec.NodeSelector)
	s.perDevice = whole.node == "" && !whole.everywhere && spec.NodeSelector == nil && ptr.Deref(spec.PerDeviceNodeSelection, false)
	if !s.perDevice {
		s.reaches = []reach{whole}
		return s
	}
	for i := range spec.Devices {
		d := &spec.Devices[i]
		s.reaches = append(s.reaches, reachOf(d.NodeName, d.AllNodes, d.NodeSelector))
	}
	return s
}

func (s *Slice) pool() PoolID { return PoolID{s.Spec.Driver, s.Spec.Pool.Name} }

func (s *Slice) reachesNode(node *v1.Node) bool {
	for i := range s.reaches {
		if s.reaches[i].includes(node) {
			return true
		}
	}
	return false
}

// A Device is one entry of a slice.
type Device struct {
	*resourcev1.Device
	Slice *Slice
	index int
	// Shared is set if the device can serve many requests.
	Shared bool
	// Capacities are sorted by name.
	Capacities []Capacity
	// Draws go set by set, and are sorted by name within a set.
	Draws []Draw
}

// A Draw is what a device takes from one counter. [Offer.Counter] finds the counter.
type Draw struct {
	counter int32 // an index into Slice.counters
	Amount  Amount
}

// listed returns the devices. A slice with counter sets supplies none.
func (s *Slice) listed() []Device {
	s.once.Do(func() {
		if len(s.Spec.SharedCounters) > 0 {
			return
		}
		s.devices = make([]Device, len(s.Spec.Devices))
		counters := map[CounterID]int32{}
		for i := range s.devices {
			api := &s.Spec.Devices[i]
			d := Device{Device: api, Slice: s, index: i, Shared: ptr.Deref(api.AllowMultipleAllocations, false), Draws: s.drawsOf(api, counters)}
			for name, capacity := range api.Capacity {
				d.Capacities = append(d.Capacities, capacityOf(name, capacity))
			}
			slices.SortFunc(d.Capacities, func(a, b Capacity) int { return cmp.Compare(a.Name, b.Name) })
			s.devices[i] = d
		}
	})
	return s.devices
}

func (s *Slice) drawsOf(device *resourcev1.Device, counters map[CounterID]int32) (draws []Draw) {
	for _, consumed := range device.ConsumesCounters {
		for _, name := range slices.Sorted(maps.Keys(consumed.Counters)) {
			id := CounterID{consumed.CounterSet, name}
			index, known := counters[id]
			if !known {
				index = int32(len(s.counters))
				counters[id], s.counters = index, append(s.counters, id)
			}
			draws = append(draws, Draw{index, usageOf(consumed.Counters[name].Value)})
		}
	}
	return draws
}

// String returns DRIVER/POOL/DEVICE.
func (d *Device) String() string { return d.Slice.pool().String() + "/" + d.Name }

// Judge returns the verdict and index of the first selector that the device does not
// pass, or else True. A selector runs only once for each device.
func (d *Device) Judge(selectors []expression.Expression) (expression.Verdict, int) {
	for i, e := range selectors {
		if verdict := d.Slice.verdicts.Judge(e, d.Slice.ResourceSlice, d.index); verdict != expression.True {
			return verdict, i
		}
	}
	return expression.True, len(selectors)
}

// A Value is an attribute's type and value. Versions are equal if their text is.
type Value struct {
	kind   byte
	number int64
	text   string
}

// Attribute looks up DOMAIN/NAME. A device may leave out the domain of its own driver.
func (d *Device) Attribute(name string) (Value, bool) {
	a, found := d.Attributes[resourcev1.QualifiedName(name)]
	if domain, bare, qualified := strings.Cut(name, "/"); !found && qualified && domain == d.Slice.Spec.Driver {
		a = d.Attributes[resourcev1.QualifiedName(bare)]
	}
	switch {
	case a.StringValue != nil:
		return Value{kind: 's', text: *a.StringValue}, true
	case a.IntValue != nil:
		return Value{kind: 'i', number: *a.IntValue}, true
	case a.BoolValue != nil && *a.BoolValue:
		return Value{kind: 't'}, true
	case a.BoolValue != nil:
		return Value{kind: 'f'}, true
	case a.VersionValue != nil:
		return Value{kind: 'v', text: *a.VersionValue}, true
	default:
		return Value{}, false
	}
}

// Placement returns whether the device is tied to the node that it is allocated
// for, and otherwise its node selector, which is nil if every node can use it.
func (d *Device) Placement() (tied bool, selector *v1.NodeSelector) {
	node, selector := d.Slice.Spec.NodeName, d.Slice.Spec.NodeSelector
	if d.Slice.perDevice {
		node, selector = d.NodeName, d.NodeSelector
	}
	return ptr.Deref(node, "") != "" || ptr.Deref(d.BindsToNode, false), selector
}
