package inventory

import (
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"
)

// A View is a pool as one node sees it. It never changes, except for the outcomes that it remembers.
type View struct {
	// Offers are in the order in which they are tried. A pool that is incomplete or invalid has none.
	Offers []Offer
	// Counters are those of the whole pool.
	Counters []Counter
	// Overdrawn is a counter of which claims hold more than there is, or nil. It
	// rules out every device of the pool that draws on any counter.
	Overdrawn *Counter
	Pool      PoolID
	// Incomplete and Invalid say what is wrong with the pool, if anything.
	Incomplete, Invalid string
	// Common is set if other nodes may have this very view.
	Common bool

	// outdated is set if a newer generation of the pool does not reach the node.
	outdated bool
	// waits is set if some device has binding conditions.
	waits    bool
	outcomes [keptOutcomes]atomic.Pointer[outcome]
}

// A Counter is a shared counter, less what allocated devices draw from it.
type Counter struct {
	CounterID
	Left Amount
}

// An Offer is a device, with what claims and rules have made of it.
type Offer struct {
	*Device
	// Elsewhere is set if the device selects its own nodes, and not this one.
	Elsewhere bool
	// Held is set if a claim has the device to itself, and HasShares if one has a share of it.
	Held, HasShares bool
	// Taints are those that keep requests away, the rules' included.
	Taints []resourcev1.DeviceTaint
	// Left is what the shares leave of each capacity. It is nil if a request that
	// names no capacity needs no check.
	Left []Amount

	counters []int32 // from an index into Slice.counters to one into View.Counters
	pool     *pool
}

// Counter returns the index in View.Counters of the counter that one of the device's draws is on.
func (o *Offer) Counter(draw Draw) int32 { return o.counters[draw.counter] }

// Holds returns the claims' uses of the device, in no particular order.
func (o *Offer) Holds() []Hold { return slices.Collect(o.pool.holds.Members(o.Name)) }

// newView follows kube-scheduler: it looks beyond the slices that reach the node
// only if their number is not the one that they announce.
func (p *pool) newView(node *v1.Node) *View {
	v := &View{Pool: p.id}
	seen := newestOf(p.reaching(node))
	announced := seen[0].Spec.Pool.ResourceSliceCount
	var l *ledger
	switch {
	case int64(len(seen)) == announced:
		l = p.newLedger(seen)
	case generation(seen[0]) < generation(p.newest[0]):
		v.outdated = true
		return v
	case int64(len(p.newest)) != announced:
		v.Incomplete = fmt.Sprintf("it has %d of %d slices", len(p.newest), announced)
		return v
	default:
		if p.whole == nil {
			p.whole = p.newLedger(p.newest)
		}
		l = p.whole
	}
	if v.Invalid = l.fault; v.Invalid == "" {
		v.Invalid = repeatedDevice(seen)
	}
	if v.Invalid != "" {
		return v
	}
	v.Counters, v.Overdrawn = l.counters, l.overdrawn
	for _, s := range seen {
		devices := s.listed()
		v.Offers = slices.Grow(v.Offers, len(devices))
		for i := range devices {
			o := p.offer(&devices[i])
			o.Elsewhere, o.counters = s.perDevice && !s.reaches[i].includes(node), l.indexes[s]
			v.Offers = append(v.Offers, o)
			v.waits = v.waits || len(o.BindingConditions) > 0
		}
	}
	return v
}

func repeatedDevice(list []*Slice) string {
	names := map[string]bool{}
	for _, s := range list {
		for _, d := range s.listed() {
			if names[d.Name] {
				return "it has two devices named " + d.Name
			}
			names[d.Name] = true
		}
	}
	return ""
}

func (p *pool) offer(d *Device) Offer {
	o := Offer{Device: d, pool: p}
	for _, taint := range d.Taints {
		o.taint(taint)
	}
	for _, rule := range p.rules {
		if ptr.Deref(rule.Device, d.Name) == d.Name {
			o.taint(rule.Taint)
		}
	}
	for hold := range p.holds.Members(d.Name) {
		if hold.Result.ShareID == nil {
			o.Held = true
		} else {
			o.HasShares = true
		}
	}
	if d.Shared || o.HasShares || slices.ContainsFunc(d.Capacities, func(c Capacity) bool { return c.hasPolicy || c.Value.Negative() }) {
		o.Left = p.capacityLeft(d)
	}
	return o
}

func (o *Offer) taint(taint resourcev1.DeviceTaint) {
	if taint.Effect == resourcev1.DeviceTaintEffectNoSchedule || taint.Effect == resourcev1.DeviceTaintEffectNoExecute {
		o.Taints = append(o.Taints, taint)
	}
}

func (p *pool) capacityLeft(d *Device) []Amount {
	left := make([]Amount, len(d.Capacities))
	for i, c := range d.Capacities {
		left[i] = c.Value
		for hold := range p.holds.Members(d.Name) {
			if hold.Result.ShareID != nil {
				left[i] = left[i].Minus(usageOf(hold.Result.ConsumedCapacity[c.Name]))
			}
		}
	}
	return left
}

// A ledger is the counters of a complete set of slices.
type ledger struct {
	counters  []Counter
	overdrawn *Counter
	// indexes has, for each slice, the index in counters of each of Slice.counters.
	indexes map[*Slice][]int32
	// fault is set if the slices contradict each other.
	fault string
}

func (p *pool) newLedger(list []*Slice) *ledger {
	l, sets, indexOf := &ledger{}, map[string]bool{}, map[CounterID]int32{}
	for _, s := range list {
		for _, set := range s.Spec.SharedCounters {
			if sets[set.Name] {
				return &ledger{fault: "it has two counter sets named " + set.Name}
			}
			sets[set.Name] = true
			for _, name := range slices.Sorted(maps.Keys(set.Counters)) {
				id := CounterID{set.Name, name}
				indexOf[id] = int32(len(l.counters))
				l.counters = append(l.counters, Counter{id, AmountOf(set.Counters[name].Value)})
			}
		}
	}
	for _, s := range list {
		if l.fault = l.index(s, sets, indexOf); l.fault != "" {
			return l
		}
		for _, d := range s.listed() {
			if len(d.Draws) > 0 && p.holds.Count(d.Name) > 0 {
				l.charge(s, d.Draws)
			}
		}
	}
	if i := slices.IndexFunc(l.counters, func(c Counter) bool { return c.Left.Negative() }); i >= 0 {
		l.overdrawn = &l.counters[i]
	}
	return l
}

// index finds the counters that a slice's devices draw on, or says which is missing.
func (l *ledger) index(s *Slice, sets map[string]bool, indexOf map[CounterID]int32) (fault string) {
	for _, d := range s.listed() {
		for _, consumed := range d.ConsumesCounters {
			if !sets[consumed.CounterSet] {
				return fmt.Sprintf("it has no counter set %s, which %s draws on", consumed.CounterSet, d.Name)
			}
		}
	}
	for _, id := range s.counters {
		index, known := indexOf[id]
		if !known {
			return fmt.Sprintf("its counter set %s has no counter %s", id.Set, id.Name)
		}
		if l.indexes == nil {
			l.indexes = map[*Slice][]int32{}
		}
		l.indexes[s] = append(l.indexes[s], index)
	}
	return ""
}

func (l *ledger) charge(s *Slice, draws []Draw) {
	indexes := l.indexes[s]
	for _, draw := range draws {
		c := &l.counters[indexes[draw.counter]]
		c.Left = c.Left.Minus(draw.Amount)
	}
}
