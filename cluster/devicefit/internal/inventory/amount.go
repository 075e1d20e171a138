package inventory

import (
	"cmp"
	"math"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/schedpolicy/schedpolicy/internal/amount"
)

const nanosPerUnit = 1e9

// An Amount is an exact quantity. Equal amounts are equal values. Those beyond
// int64 saturate, and all negative ones are alike.
type Amount struct {
	Units int64
	// Nanos are the billionths on top, from 0 to 999,999,999.
	Nanos int32
}

var negative = Amount{Units: -1}

// AmountOf converts a quantity.
func AmountOf(q resource.Quantity) Amount {
	units := amount.Of(q)
	switch _, whole := q.AsInt64(); {
	case units == amount.Invalid:
		return negative
	case whole || units == 0 || units == math.MaxInt64:
		return Amount{Units: units}
	case q.AsApproximateFloat64() < 1.0/nanosPerUnit:
		return Amount{Nanos: 1}
	}
	excess := resource.NewQuantity(units, resource.DecimalSI)
	excess.Sub(q)
	return Amount{Units: units}.Minus(Amount{Nanos: int32(excess.ScaledValue(resource.Nano))})
}

// usageOf is AmountOf for what a device or a claim uses up, which frees nothing
// by being negative.
func usageOf(q resource.Quantity) Amount {
	if a := AmountOf(q); !a.Negative() {
		return a
	}
	return Amount{}
}

// Negative reports whether a is below zero.
func (a Amount) Negative() bool { return a.Units < 0 }

// Compare orders amounts.
func (a Amount) Compare(b Amount) int {
	if a.Units != b.Units {
		return cmp.Compare(a.Units, b.Units)
	}
	return cmp.Compare(a.Nanos, b.Nanos)
}

// Minus returns a − b, for a b that is not negative.
func (a Amount) Minus(b Amount) Amount {
	switch {
	case a.Compare(b) < 0:
		return negative
	case a.Nanos < b.Nanos:
		return Amount{a.Units - b.Units - 1, a.Nanos + nanosPerUnit - b.Nanos}
	default:
		return Amount{a.Units - b.Units, a.Nanos - b.Nanos}
	}
}

// Plus returns a + b, for amounts that are not negative and whose sum is in range.
func (a Amount) Plus(b Amount) Amount {
	nanos := a.Nanos + b.Nanos
	return Amount{a.Units + b.Units + int64(nanos/nanosPerUnit), nanos % nanosPerUnit}
}

// Float returns the nearest float.
func (a Amount) Float() float64 { return float64(a.Units) + float64(a.Nanos)/nanosPerUnit }

func (a Amount) roundedUp() int64 {
	if a.Nanos > 0 {
		return a.Units + 1
	}
	return a.Units
}

// Quantity converts a back.
func (a Amount) Quantity(format resource.Format) resource.Quantity {
	q := resource.NewQuantity(a.Units, format)
	if a.Nanos > 0 {
		q.Add(*resource.NewScaledQuantity(int64(a.Nanos), resource.Nano))
	}
	return *q
}
