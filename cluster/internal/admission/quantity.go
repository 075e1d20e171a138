package admission

import (
	"maps"
	"math"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Amounts stay quantities in this package, because quotas and messages show them in
// the units in which they were written.

// rounded returns a copy that is rounded up to thousandths, as the API server stores
// it. It is also cut to the range of int64: exact arithmetic on 1e999999999 would write
// out every digit.
func rounded(q resource.Quantity) resource.Quantity {
	switch size := math.Abs(q.AsApproximateFloat64()); {
	case q.IsZero():
		return resource.Quantity{Format: q.Format}
	case size > math.MaxInt64:
		return *resource.NewQuantity(int64(q.Sign())*math.MaxInt64, q.Format)
	case size < 0.0005:
		return *resource.NewMilliQuantity(int64(q.Sign()), q.Format)
	}
	own := q.DeepCopy()
	own.RoundUp(resource.Milli)
	return own
}

func compare(a, b resource.Quantity) int {
	a = rounded(a)
	return a.Cmp(rounded(b))
}

func plus(a, b resource.Quantity) resource.Quantity {
	sum := rounded(a)
	sum.Add(rounded(b))
	return sum
}

// minus stops at zero.
func minus(a, b resource.Quantity) resource.Quantity {
	rest := rounded(a)
	if rest.Sub(rounded(b)); rest.Sign() < 0 {
		return resource.Quantity{Format: rest.Format}
	}
	return rest
}

func larger(a, b resource.Quantity) resource.Quantity {
	if compare(b, a) > 0 {
		return b
	}
	return a
}

func count(n int) resource.Quantity { return *resource.NewQuantity(int64(n), resource.DecimalSI) }

func text(q resource.Quantity) string {
	q = rounded(q)
	return q.String()
}

func sameAmounts(a, b v1.ResourceList) bool {
	return maps.EqualFunc(a, b, func(p, q resource.Quantity) bool { return compare(p, q) == 0 })
}
