// Package amount does arithmetic on sizes that may be anything a user can write.
// Sizes beyond int64 saturate, and nothing overflows or takes long.
package amount

import (
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

const (
	// GiB is the number of bytes in one gibibyte.
	GiB = 1 << 30
	// Invalid stands for a size that is negative or unreadable.
	Invalid = -1
)

// Of returns the quantity rounded up, or [Invalid] if it is negative.
func Of(q resource.Quantity) int64 {
	switch sign := q.Sign(); {
	case sign < 0:
		return Invalid
	case sign == 0:
		return 0
	}
	// An exact comparison would write out every digit of 1e999999999.
	switch roughly := q.AsApproximateFloat64(); {
	case roughly < 0.5:
		return 1
	case roughly > 1e19, roughly > 9e18 && q.CmpInt64(math.MaxInt64) >= 0:
		return math.MaxInt64
	default:
		return q.Value()
	}
}

// Milli returns the quantity in thousandths, rounded up. A negative one is 0.
func Milli(q resource.Quantity) int64 {
	switch roughly := q.AsApproximateFloat64(); {
	case q.Sign() <= 0:
		return 0
	case roughly < 0.0005:
		return 1
	case roughly > 9.2e15:
		return math.MaxInt64
	default:
		return q.MilliValue()
	}
}

// Parse returns the size that a quantity such as 10Gi spells, or [Invalid].
func Parse(text string) int64 {
	// The parser's time grows with the digits that the text stands for.
	const maxLength, maxExponent = 64, len("e+99")
	exponent := strings.LastIndexAny(text, "eE")
	hugeExponent := exponent >= 0 && len(text)-exponent > maxExponent
	if len(text) > maxLength || hugeExponent {
		return Invalid
	}
	q, err := resource.ParseQuantity(text)
	if err != nil {
		return Invalid
	}
	return Of(q)
}

// Decode reads a size from a JSON number or quantity. Any other value but null is
// [Invalid] and no error, so that one bad figure costs one pool and not the whole
// list of reports.
func Decode[Size ~int64](data []byte, size *Size) {
	if text := string(data); text != "null" {
		*size = Size(Parse(strings.Trim(text, `"`)))
	}
}

// Add returns the sum of two sizes that are not negative.
func Add(a, b int64) int64 { return a + min(b, math.MaxInt64-a) }

// Scale returns size × unit, for a positive unit.
func Scale(size, unit int64) int64 {
	switch {
	case size > math.MaxInt64/unit:
		return math.MaxInt64
	case size < math.MinInt64/unit:
		return math.MinInt64
	default:
		return size * unit
	}
}

// Units returns how many whole units it takes to hold size.
func Units(size, unit int64) int64 {
	if size <= 0 {
		return 0
	}
	return (size-1)/unit + 1
}

// Percent returns floor(100 × part / whole), for 0 ≤ part ≤ whole. It is 0 if
// whole is.
func Percent(part, whole int64) int64 {
	if whole == 0 {
		return 0
	}
	high, low := bits.Mul64(uint64(part), 100)
	percent, _ := bits.Div64(high, low, uint64(whole))
	return int64(percent)
}

// Format returns a number of bytes in the largest binary unit that it reaches,
// with up to two decimals, and marks a rounded figure with a tilde.
func Format(bytes int64) string {
	value, unit := float64(bytes), "B"
	for _, larger := range []string{"Ki", "Mi", "Gi", "Ti", "Pi", "Ei"} {
		if math.Abs(value) >= 1024 {
			value, unit = value/1024, larger
		}
	}
	rounded := math.Round(value*100) / 100
	if rounded != value {
		return fmt.Sprintf("~%.2f%s", rounded, unit)
	}
	return strconv.FormatFloat(value, 'f', -1, 64) + unit
}
