package cel

import (
	"regexp"
	"slices"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/interpreter"
)

// itemsOf returns the items of a list or the keys of a map, and otherwise nil.
func itemsOf(collection ref.Val) (items []ref.Val) {
	if iterable, ok := collection.(traits.Iterable); ok {
		for it := iterable.Iterator(); it.HasNext() == types.True; {
			items = append(items, it.Next())
		}
	}
	return items
}

func equalTo(wanted ref.Val) func(ref.Val) bool {
	return func(item ref.Val) bool { return item.Equal(wanted) == types.True }
}

func listFunctions() []cel.EnvOption {
	item := cel.TypeParamType("A")
	options := []cel.EnvOption{
		method("indexOf", cel.IntType, func(args ...ref.Val) ref.Val {
			return types.Int(slices.IndexFunc(itemsOf(args[0]), equalTo(args[1])))
		}, cel.ListType(item), item),
		method("lastIndexOf", cel.IntType, func(args ...ref.Val) ref.Val {
			for i, item := range slices.Backward(itemsOf(args[0])) {
				if equalTo(args[1])(item) {
					return types.Int(i)
				}
			}
			return types.IntNegOne
		}, cel.ListType(item), item),
		method("includes", cel.BoolType, func(args ...ref.Val) ref.Val {
			if _, isList := args[0].(traits.Lister); isList {
				return types.Bool(slices.ContainsFunc(itemsOf(args[0]), equalTo(args[1])))
			}
			return types.Bool(equalTo(args[1])(args[0]))
		}, cel.DynType, cel.DynType),
	}
	for _, t := range []*cel.Type{cel.IntType, cel.UintType, cel.DoubleType, cel.BoolType, cel.DurationType, cel.TimestampType, cel.StringType, cel.BytesType} {
		options = append(options,
			method("isSorted", cel.BoolType, isSorted, cel.ListType(t)),
			method("min", t, extreme("min", types.IntOne), cel.ListType(t)),
			method("max", t, extreme("max", types.IntNegOne), cel.ListType(t)))
	}
	for _, zero := range []ref.Val{types.IntZero, types.Uint(0), types.Double(0), types.Duration{}} {
		t, _ := zero.Type().(*cel.Type)
		options = append(options, method("sum", t, sumFrom(zero), cel.ListType(t)))
	}
	return options
}

func isSorted(args ...ref.Val) ref.Val {
	var previous traits.Comparer
	for _, item := range itemsOf(args[0]) {
		next, ok := item.(traits.Comparer)
		if !ok {
			return types.MaybeNoSuchOverloadErr(item)
		}
		if previous != nil && previous.Compare(item) == types.IntOne {
			return types.False
		}
		previous = next
	}
	return types.True
}

// extreme replaces the best item so far whenever comparing it with the next gives this order.
func extreme(name string, order types.Int) func(...ref.Val) ref.Val {
	return func(args ...ref.Val) ref.Val {
		var comparer traits.Comparer
		best := types.NewErr("%s called on empty list", name)
		for _, item := range itemsOf(args[0]) {
			next, ok := item.(traits.Comparer)
			if !ok {
				return types.MaybeNoSuchOverloadErr(item)
			}
			if comparer == nil || comparer.Compare(item) == order {
				best, comparer = item, next
			}
		}
		return best
	}
}

func sumFrom(zero ref.Val) func(...ref.Val) ref.Val {
	return func(args ...ref.Val) ref.Val {
		sum := zero
		for _, item := range itemsOf(args[0]) {
			if adder, ok := sum.(traits.Adder); ok { // An error is no Adder, and stays.
				sum = adder.Add(item)
			}
		}
		return sum
	}
}

func regexFunctions() []cel.EnvOption {
	compiling := func(name string) func(...ref.Val) ref.Val {
		return func(args ...ref.Val) ref.Val {
			pattern, err := regexp.Compile(as[string](args[1]))
			if err != nil {
				return types.NewErr("Illegal regex: %v", err)
			}
			return find(name, pattern, args)
		}
	}
	text, texts := cel.StringType, cel.ListType(cel.StringType)
	return []cel.EnvOption{
		method("find", text, compiling("find"), text, text),
		method("findAll", texts, compiling("findAll"), text, text),
		method("findAll", texts, compiling("findAll"), text, text, cel.IntType),
	}
}

// find checks its arguments, since the interpreter does not do that for a precompiled call.
func find(name string, pattern *regexp.Regexp, args []ref.Val) ref.Val {
	text, isText := args[0].(types.String)
	most, isInt := types.IntNegOne, true
	if len(args) > 2 {
		most, isInt = args[2].(types.Int)
	}
	switch {
	case !isText:
		return types.MaybeNoSuchOverloadErr(args[0])
	case !isInt:
		return types.MaybeNoSuchOverloadErr(args[2])
	case name == "find":
		return types.String(pattern.FindString(string(text)))
	default:
		return stringList(pattern.FindAllString(string(text), int(most)))
	}
}

// precompiled compiles a constant pattern together with the expression.
func precompiled(name string) *interpreter.RegexOptimization {
	factory := func(call interpreter.InterpretableCall, source string) (interpreter.InterpretableCall, error) {
		pattern, err := regexp.Compile(source)
		run := func(args ...ref.Val) ref.Val { return find(name, pattern, args) }
		return interpreter.NewCall(call.ID(), call.Function(), call.OverloadID(), call.Args(), run), err
	}
	return &interpreter.RegexOptimization{Function: name, RegexIndex: 1, Factory: factory}
}
