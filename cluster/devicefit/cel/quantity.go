package cel

import (
	"errors"
	"regexp"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"k8s.io/apimachinery/pkg/api/resource"
)

type quantity struct {
	resource.Quantity
	// computed marks the result of add or sub. In Kubernetes, such a value on the right of == is an error.
	computed bool
}

var quantities = &kind[quantity]{cel.ObjectType("kubernetes.Quantity"), func(a, b quantity) ref.Val {
	if b.computed {
		return types.NoSuchOverloadErr()
	}
	return types.Bool(a.Equal(b.Quantity))
}}

// The time to read or compare a quantity grows with the digits that it stands for, which no cost accounts for.
var hugeExponent = regexp.MustCompile(`[eE][-+]?0*[1-9][0-9]{3,}$`)

func parseQuantity(text string) (quantity, error) {
	if hugeExponent.MatchString(text) {
		return quantity{}, errors.New("the quantity's exponent has more than three digits")
	}
	q, err := resource.ParseQuantity(text)
	return quantity{Quantity: q}, err
}

func quantityFunctions() []cel.EnvOption {
	k := quantities
	options := append(k.parsers("quantity", "isQuantity", parseQuantity),
		function("sign", cel.IntType, func(args ...ref.Val) ref.Val { return types.Int(new(as[quantity](args[0])).Sign()) }, k.celType),
		k.getter("asApproximateFloat", cel.DoubleType, func(q quantity) ref.Val { return types.Double(q.AsApproximateFloat64()) }),
		k.getter("isInteger", cel.BoolType, func(q quantity) ref.Val {
			_, fits := q.AsInt64()
			return types.Bool(fits)
		}),
		k.getter("asInteger", cel.IntType, func(q quantity) ref.Val {
			if n, fits := q.AsInt64(); fits {
				return types.Int(n)
			}
			return types.NewErr("cannot convert value to integer")
		}))
	for name, apply := range map[string]func(*resource.Quantity, resource.Quantity){"add": (*resource.Quantity).Add, "sub": (*resource.Quantity).Sub} {
		call := func(args ...ref.Val) ref.Val {
			result, operand := as[quantity](args[0]).DeepCopy(), as[quantity](args[1]).Quantity
			if n, isInt := args[1].(types.Int); isInt {
				operand = *resource.NewQuantity(int64(n), resource.DecimalExponent)
			}
			apply(&result, operand)
			return k.of(quantity{result, true})
		}
		options = append(options, method(name, k.celType, call, k.celType, k.celType), method(name, k.celType, call, k.celType, cel.IntType))
	}
	return append(options, k.comparisons(func(a, b quantity) int { return a.Cmp(b.Quantity) })...)
}
