package cel

import (
	"fmt"
	"reflect"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
)

// A kind is a CEL type whose values are Go values of type T.
type kind[T any] struct {
	celType *cel.Type
	// equal returns a Bool, or an error.
	equal func(a, b T) ref.Val
}

func (k *kind[T]) of(native T) ref.Val { return value[T]{k, native} }

// orError returns the value, unless there is an error.
func (k *kind[T]) orError(native T, err error) ref.Val {
	if err != nil {
		return types.WrapErr(err)
	}
	return k.of(native)
}

// parsers declares name(string), which makes a value, and test(string), which says whether it would.
func (k *kind[T]) parsers(name, test string, parse func(string) (T, error)) []cel.EnvOption {
	return []cel.EnvOption{
		function(name, k.celType, func(args ...ref.Val) ref.Val { return k.orError(parse(as[string](args[0]))) }, cel.StringType),
		function(test, cel.BoolType, func(args ...ref.Val) ref.Val {
			_, err := parse(as[string](args[0]))
			return types.Bool(err == nil)
		}, cel.StringType),
	}
}

// getter declares a method without arguments.
func (k *kind[T]) getter(name string, result *cel.Type, get func(T) ref.Val) cel.EnvOption {
	return method(name, result, func(args ...ref.Val) ref.Val { return get(as[T](args[0])) }, k.celType)
}

// comparisons declares compareTo, isLessThan and isGreaterThan.
func (k *kind[T]) comparisons(compare func(a, b T) int) []cel.EnvOption {
	declare := func(name string, result *cel.Type, of func(order int) ref.Val) cel.EnvOption {
		return method(name, result, func(args ...ref.Val) ref.Val { return of(compare(as[T](args[0]), as[T](args[1]))) }, k.celType, k.celType)
	}
	return []cel.EnvOption{
		declare("compareTo", cel.IntType, func(order int) ref.Val { return types.Int(order) }),
		declare("isLessThan", cel.BoolType, func(order int) ref.Val { return types.Bool(order < 0) }),
		declare("isGreaterThan", cel.BoolType, func(order int) ref.Val { return types.Bool(order > 0) }),
	}
}

type value[T any] struct {
	kind   *kind[T]
	native T
}

func (v value[T]) Type() ref.Type { return v.kind.celType }
func (v value[T]) Value() any     { return v.native }

func (v value[T]) Equal(other ref.Val) ref.Val {
	if o, ok := other.(value[T]); ok {
		return v.kind.equal(v.native, o.native)
	}
	return types.MaybeNoSuchOverloadErr(other)
}

func (v value[T]) ConvertToNative(t reflect.Type) (any, error) {
	return nil, fmt.Errorf("type conversion error from '%s' to '%v'", v.kind.celType, t)
}

func (v value[T]) ConvertToType(t ref.Type) ref.Val {
	if t == types.TypeType {
		return v.kind.celType
	}
	return types.NewErr("type conversion error from '%s' to '%s'", v.kind.celType, t)
}

// as returns an argument's Go value. The interpreter has checked its type against the declaration.
func as[T any](arg ref.Val) T {
	native, _ := arg.Value().(T)
	return native
}

func function(name string, result *cel.Type, call func(...ref.Val) ref.Val, args ...*cel.Type) cel.EnvOption {
	return cel.Function(name, cel.Overload(fmt.Sprint(name, args), args, result, cel.FunctionBinding(call)))
}

// method takes the receiver as the first of the args.
func method(name string, result *cel.Type, call func(...ref.Val) ref.Val, args ...*cel.Type) cel.EnvOption {
	return cel.Function(name, cel.MemberOverload(fmt.Sprint(".", name, args), args, result, cel.FunctionBinding(call)))
}

func stringList(items []string) ref.Val { return types.NewStringList(types.DefaultTypeAdapter, items) }
