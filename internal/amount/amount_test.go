package amount_test

import (
	"math"
	"math/big"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
)

func TestMain(m *testing.M) { fixture.RunSeeded(m, 5000) }

func TestOf(t *testing.T) {
	for text, want := range map[string]int64{
		"0": 0, "1n": 1, "1500m": 2, "10Gi": 10 << 30, "-1": amount.Invalid, "-1e999999999": amount.Invalid, "0e999999999": 0,
		"9223372036854775806": math.MaxInt64 - 1, "9223372036854775808": math.MaxInt64, "8Ei": math.MaxInt64, "10E": math.MaxInt64, "1e999999999": math.MaxInt64,
	} {
		if got := amount.Of(resource.MustParse(text)); got != want {
			t.Errorf("Of(%s) = %d, want %d", text, got, want)
		}
	}
}

func TestDecodeTakesAnything(t *testing.T) {
	for text, want := range map[string]int64{
		`117`: 117, `"2Ki"`: 2048, `1.073741824e+11`: 100 << 30, `18446744073709551615`: math.MaxInt64, `null`: 0,
		`-5`: amount.Invalid, `"lots"`: amount.Invalid, `{}`: amount.Invalid, `"1e-999999999"`: amount.Invalid, strings.Repeat("9", 100): amount.Invalid,
	} {
		var got int64
		if amount.Decode([]byte(text), &got); got != want {
			t.Errorf("%s decodes as %d, want %d", text, got, want)
		}
	}
}

func TestFormat(t *testing.T) {
	for bytes, want := range map[int64]string{0: "0B", 1023: "1023B", 10 << 30: "10Gi", 3 << 29: "1.5Gi", 10<<30 + 1: "~10.00Gi", 1e10: "~9.31Gi", math.MaxInt64: "8Ei"} {
		if got := amount.Format(bytes); got != want {
			t.Errorf("Format(%d) = %s, want %s", bytes, got, want)
		}
	}
}

func TestMeansAgreeWithExactFractions(t *testing.T) {
	// Small fractions, stretched and then nudged, land on and next to whole results.
	share := rapid.Custom(func(t *rapid.T) amount.Share {
		whole := rapid.Int64Range(1, 12).Draw(t, "whole")
		stretch := rapid.SampledFrom([]int64{1, 1 << 30, 999_999_937, 1 << 59}).Draw(t, "stretch")
		part := rapid.Int64Range(0, whole).Draw(t, "part") * stretch
		return amount.Share{Part: part, Whole: max(part, 1, whole*stretch+rapid.Int64Range(-1, 1).Draw(t, "nudge"))}
	})
	rapid.Check(t, func(t *rapid.T) {
		shares, scale := rapid.SliceOfN(share, 1, 4).Draw(t, "shares"), rapid.SampledFrom([]int64{10, 100}).Draw(t, "scale")
		full := new(big.Rat)
		for _, s := range shares {
			full.Add(full, big.NewRat(s.Part, s.Whole))
		}
		full.Mul(full, big.NewRat(scale, int64(len(shares))))
		floor := func(r *big.Rat) int64 { return new(big.Int).Div(r.Num(), r.Denom()).Int64() }
		got := [2]int64{amount.Fullness(scale, shares), amount.Emptiness(scale, shares)}
		if want := [2]int64{floor(full), floor(new(big.Rat).Sub(big.NewRat(scale, 1), full))}; got != want {
			t.Fatalf("fullness and emptiness: got %v, want %v", got, want)
		}
	})
}
