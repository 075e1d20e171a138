package amount

import (
	"math"
	"math/big"
)

// A Share is the fraction Part/Whole. It counts as 0 if Part is not positive,
// and otherwise as at most 1.
type Share struct{ Part, Whole int64 }

func (s Share) bounded() Share {
	if s.Part <= 0 {
		return Share{0, 1}
	}
	return Share{s.Part, max(s.Part, s.Whole)}
}

// Fullness returns floor(scale × m), where m is the mean of the shares. It is
// exact for a scale of up to 100, and 0 without shares.
func Fullness(scale int64, shares []Share) int64 {
	floor, _ := scaledMean(scale, shares)
	return floor
}

// Emptiness is like [Fullness], but returns floor(scale × (1 − m)).
func Emptiness(scale int64, shares []Share) int64 {
	if len(shares) == 0 {
		return 0
	}
	floor, whole := scaledMean(scale, shares)
	if whole {
		return scale - floor
	}
	return scale - floor - 1
}

// scaledMean returns floor(scale × mean), and whether nothing was rounded off.
// Floating point settles every case but those next to a whole number.
func scaledMean(scale int64, shares []Share) (floor int64, whole bool) {
	// The estimate's error is far below tolerance. A fraction whose denominator is
	// below coarse is either whole or at least 1/coarse from whole. So if its estimate
	// is within tolerance of a whole number, it is that number.
	const tolerance, coarse = 1e-9, 1e8
	var sum float64
	for _, s := range shares {
		s = s.bounded()
		sum += float64(s.Part) / float64(s.Whole)
	}
	if sum == 0 {
		return 0, true
	}
	estimate := float64(scale) * sum / float64(len(shares))
	nearest := math.Floor(estimate + 0.5)
	if nearest == 0 || math.Abs(estimate-nearest) > tolerance {
		return int64(estimate), false
	}
	denominator := float64(len(shares))
	for _, s := range shares {
		s = s.bounded()
		denominator *= float64(s.Whole / gcd(s.Whole, s.Part))
	}
	if denominator < coarse {
		return int64(nearest), true
	}
	return exactScaledMean(scale, shares)
}

func exactScaledMean(scale int64, shares []Share) (floor int64, whole bool) {
	mean := new(big.Rat)
	for _, s := range shares {
		s = s.bounded()
		mean.Add(mean, big.NewRat(s.Part, s.Whole))
	}
	mean.Mul(mean, big.NewRat(scale, int64(len(shares))))
	return new(big.Int).Quo(mean.Num(), mean.Denom()).Int64(), mean.IsInt()
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
