package nodefit

import (
	"math/rand/v2"
	"testing"

	"github.com/schedpolicy/schedpolicy/internal/index/usage"
)

func TestPercentageIsExactNextToEachWholeNumber(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		size := int64(1) << random.IntN(53)
		u := usage.Usage{Allocatable: 2*size - 1 - random.Int64N(min(size, 1000))}
		for percent := range int64(maxScore) {
			for _, used := range []int64{percent * u.Allocatable / maxScore, percent*u.Allocatable/maxScore + 1} {
				if got, want := percentage(&u, used, true), used*maxScore/u.Allocatable; got != want {
					t.Fatalf("%d of %d is %d%%, want %d%%", used, u.Allocatable, got, want)
				}
			}
		}
	}
}
