package cel

import (
	"math"
	"net/netip"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

// costs charges what Kubernetes does for the functions whose work grows with their
// arguments. Any other call costs what cel-go says, which is 1 for those of this package.
type costs struct{}

func (costs) CallCost(function, _ string, args []ref.Val, result ref.Val) *uint64 {
	var cost uint64
	switch function {
	case "isSorted", "sum", "min", "max", "indexOf", "lastIndexOf", "includes":
		cost = walkCost(args[0])
	case "url", "lowerAscii", "upperAscii", "substring", "trim", "cidr", "isIP", "isCIDR", "quantity", "isQuantity", "semver", "isSemver":
		cost = readCost(sizeOf(args[0]))
	case "ip":
		cost = 1
		if _, isText := args[0].(types.String); isText {
			cost = readCost(sizeOf(args[0]))
		}
	case "replace", "split", "ip.isCanonical":
		cost = readCost(2 * sizeOf(args[0]))
	case "join":
		cost = readCost(2 * sizeOf(result))
	case "find", "findAll":
		cost = matchCost(sizeOf(args[0]), sizeOf(args[1]))
	case "validate":
		f := as[*format](args[0])
		if f == nil {
			return nil
		}
		cost = matchCost(sizeOf(args[1]), f.patternSize)
	case "containsIP", "containsCIDR":
		bytes := (as[netip.Prefix](args[0]).Bits() + 7) / 8
		cost = readCost(2 * bytes)
		if function == "containsCIDR" {
			cost += readCost(bytes) + 1
		}
		if _, isText := args[1].(types.String); isText {
			cost += readCost(sizeOf(args[1]))
		}
	default:
		return nil
	}
	return &cost
}

func sizeOf(v ref.Val) int {
	if sizer, ok := v.(traits.Sizer); ok {
		return int(as[int64](sizer.Size()))
	}
	return 1
}

func readCost(size int) uint64 {
	return uint64(math.Ceil(float64(size) * common.StringTraversalCostFactor))
}

func matchCost(text, pattern int) uint64 {
	return readCost(text+1) * uint64(math.Ceil(float64(pattern)*common.RegexStringLengthCostFactor))
}

func walkCost(v ref.Val) (cost uint64) {
	switch v := v.(type) {
	case types.String:
		return uint64(float64(len(v)) * common.StringTraversalCostFactor)
	case types.Bytes:
		return uint64(float64(len(v)) * common.StringTraversalCostFactor)
	case traits.Lister:
		for _, item := range itemsOf(v) {
			cost += walkCost(item)
		}
	case traits.Mapper:
		for _, key := range itemsOf(v) {
			cost += walkCost(key) + walkCost(v.Get(key))
		}
	default:
		return 1
	}
	return cost
}
