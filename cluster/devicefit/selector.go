package devicefit

import "github.com/schedpolicy/schedpolicy/cluster/devicefit/internal/expression"

// CheckSelector returns why a selector's CEL expression does not compile. It returns nil if
// it does, and in a program that does not link package cel.
func CheckSelector(source string) error {
	if expression.Compile == nil {
		return nil
	}
	return expression.Of(source).Check()
}
