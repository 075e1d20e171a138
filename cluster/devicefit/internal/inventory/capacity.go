package inventory

import (
	"errors"
	"fmt"
	"math"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// A Capacity is one of a device's capacities, with its request policy.
type Capacity struct {
	Name   resourcev1.QualifiedName
	Value  Amount
	Format resource.Format

	// unrequested is what a request takes that does not name the capacity.
	unrequested Amount
	hasPolicy   bool
	// A policy has either a range, whose step may be 0, or values in ascending order.
	low, high Amount
	step      int64
	values    []Amount
}

func capacityOf(name resourcev1.QualifiedName, api resourcev1.DeviceCapacity) Capacity {
	value := AmountOf(api.Value)
	c := Capacity{Name: name, Value: value, Format: api.Value.Format, unrequested: value, low: negative, high: Amount{Units: math.MaxInt64}}
	policy := api.RequestPolicy
	if policy == nil {
		return c
	}
	read := func(q *resource.Quantity, otherwise Amount) Amount {
		if q == nil {
			return otherwise
		}
		return AmountOf(*q)
	}
	c.hasPolicy, c.unrequested = true, read(policy.Default, value)
	if r := policy.ValidRange; r != nil {
		c.low, c.high, c.step = read(r.Min, c.low), read(r.Max, c.high), max(read(r.Step, Amount{}).roundedUp(), 0)
		return c
	}
	for _, q := range policy.ValidValues {
		c.values = append(c.values, AmountOf(q))
	}
	return c
}

// A Wanted is how much of a capacity a request asks for.
type Wanted struct {
	Name   resourcev1.QualifiedName
	Amount Amount
}

var (
	errNegative = errors.New("capacity value is negative")
	errTooLarge = errors.New("capacity request cannot be represented in the device's range arithmetic")
)

// Needs appends how much of each of the device's capacities a request takes. lacking
// names a capacity that rules the device out even when it is unused. An error
// fails the scheduling attempt.
func (d *Device) Needs(needs []Amount, wanted []Wanted) (_ []Amount, lacking resourcev1.QualifiedName, _ error) {
	for _, w := range wanted {
		if _, has := d.Capacity[w.Name]; !has {
			return needs, w.Name, nil
		}
	}
	for i := range d.Capacities {
		c := &d.Capacities[i]
		need, err := c.need(wanted)
		if err == nil && need.Negative() {
			err = errNegative
		}
		if err != nil {
			return needs, "", fmt.Errorf("capacity %q: %w", c.Name, err)
		}
		if lacking == "" && !c.allows(need) {
			lacking = c.Name
		}
		needs = append(needs, need)
	}
	return needs, lacking, nil
}

// need raises a request to the next amount that the policy knows.
func (c *Capacity) need(wanted []Wanted) (Amount, error) {
	i := slices.IndexFunc(wanted, func(w Wanted) bool { return w.Name == c.Name })
	if i < 0 {
		return c.unrequested, nil
	}
	need := wanted[i].Amount
	switch {
	case !c.hasPolicy:
	case c.values != nil:
		if j := slices.IndexFunc(c.values, func(v Amount) bool { return v.Compare(need) >= 0 }); j >= 0 {
			return c.values[j], nil
		}
	case need.Compare(c.low) < 0:
		return c.low, nil
	case c.step > 0 && !need.Negative():
		toNextStep := (c.step - c.pastStep(need)) % c.step
		if need.roundedUp() >= math.MaxInt64-toNextStep {
			return need, errTooLarge
		}
		return Amount{Units: need.roundedUp() + toNextStep}, nil
	}
	return need, nil
}

// pastStep uses whole units, as kube-scheduler does while fractional ranges are off.
func (c *Capacity) pastStep(a Amount) int64 {
	return (a.roundedUp() - max(c.low.roundedUp(), 0)) % c.step
}

func (c *Capacity) allows(need Amount) bool {
	switch {
	case need.Compare(c.Value) > 0 || need.Compare(c.high) > 0:
		return false
	case c.values != nil:
		return slices.Contains(c.values, need)
	default:
		return c.step == 0 || c.pastStep(need) == 0
	}
}
