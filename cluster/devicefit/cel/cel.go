// Package cel lets package devicefit, and so package cluster, run the CEL expressions
// of device selectors. It has no API. Import it for that effect:
//
//	import _ "github.com/schedpolicy/schedpolicy/cluster/devicefit/cel"
//
// It is the only package of this module that links cel-go. An expression has the
// functions and the cost limit that kube-scheduler v1.37 gives it.
package cel

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/ext"
	"github.com/google/cel-go/interpreter"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/schedpolicy/schedpolicy/cluster/devicefit/internal/expression"
)

func init() { expression.Compile = compile }

// environment is made on first use, so a program that meets no selector pays nothing for it.
var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(slices.Concat(
		[]cel.EnvOption{
			cel.HomogeneousAggregateLiterals(), cel.DefaultUTCTimeZone(true), cel.CrossTypeNumericComparisons(true), cel.OptionalTypes(),
			cel.ASTValidators(cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals(), cel.ValidateRegexLiterals()),
			ext.Strings(ext.StringsVersion(2)), ext.Sets(), ext.TwoVarComprehensions(), ext.Lists(ext.ListsVersion(3)), ext.Bindings(ext.BindingsVersion(0)),
		},
		quantityFunctions(), semverFunctions(), listFunctions(), regexFunctions(), urlFunctions(), addressFunctions(), formatFunctions(),
		[]cel.EnvOption{declareDevice, cel.Variable("device", deviceType)},
	)...)
})

func compile(source string) (expression.Program, error) {
	if len(source) > resourcev1.CELSelectorExpressionMaxLength {
		return nil, fmt.Errorf("it is longer than the %d bytes that the API server allows", resourcev1.CELSelectorExpressionMaxLength)
	}
	env, err := environment()
	if err != nil {
		return nil, err
	}
	ast, issues := env.Compile(source)
	if issues.Err() != nil {
		return nil, errors.New("compilation failed: " + issues.String())
	}
	if t := ast.OutputType(); !t.IsExactType(cel.BoolType) && !t.IsExactType(cel.AnyType) && !t.IsExactType(cel.DynType) {
		return nil, fmt.Errorf("must evaluate to bool or the unknown type, not %v", t)
	}
	program, err := env.Program(ast,
		cel.EvalOptions(cel.OptOptimize), cel.OptimizeRegex(precompiled("find"), precompiled("findAll")),
		cel.CostLimit(resourcev1.CELSelectorExpressionMaxCost), cel.CostTracking(costs{}), cel.CostTrackerOptions(interpreter.PresenceTestHasCost(false)))
	if err != nil {
		return nil, fmt.Errorf("program instantiation failed: %w", err)
	}
	return func(driver string, device *resourcev1.Device) (bool, error) { return run(program, driver, device) }, nil
}

func run(program cel.Program, driver string, api *resourcev1.Device) (bool, error) {
	device, err := deviceValue(driver, api)
	if err != nil {
		return false, err
	}
	result, _, err := program.Eval(map[string]any{"device": device})
	switch matches, isBool := result.(types.Bool); {
	case err != nil && strings.Contains(err.Error(), "no such key:"):
		return false, fmt.Errorf("%w. An attribute that only some devices have needs has(), or .? and orValue()", err)
	case err != nil:
		return false, err
	case !isBool:
		return false, fmt.Errorf("CEL result of type %s could not be converted to bool", result.Type().TypeName())
	default:
		return bool(matches), nil
	}
}
