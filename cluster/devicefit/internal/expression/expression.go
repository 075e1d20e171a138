// Package expression runs the CEL expressions of device selectors, and remembers
// their verdicts. It does not link an interpreter: package cel brings one.
package expression

import (
	"errors"
	"sync"
	"unique"

	resourcev1 "k8s.io/api/resource/v1"
)

// A Program is a compiled expression. It is safe for concurrent use.
type Program func(driver string, device *resourcev1.Device) (bool, error)

// Compile is nil unless package cel is linked, which sets it as the program starts.
var Compile func(source string) (Program, error)

// An Expression is the source of a selector. Equal sources are equal values.
type Expression struct{ source unique.Handle[string] }

// Of returns the expression with this source.
func Of(source string) Expression { return Expression{unique.Make(source)} }

func (e Expression) String() string { return e.source.Value() }

// A CompileError is the error of an expression that can judge no device.
type CompileError struct{ error }

// Run judges one device. It needs [Compile].
func (e Expression) Run(driver string, device *resourcev1.Device) (bool, error) {
	program, err := e.compiled()()
	if err != nil {
		return false, CompileError{err}
	}
	return program(driver, device)
}

// Check returns why the expression does not compile, or nil. It needs [Compile].
func (e Expression) Check() error {
	_, err := e.compiled()()
	return err
}

// DoesNotCompile reports whether an error of [Expression.Run] is a [CompileError].
func DoesNotCompile(err error) bool { return errors.As(err, new(CompileError)) }

// maxPrograms bounds the memory of a process that sees ever new expressions.
const maxPrograms = 1024

var programs = struct {
	sync.Mutex
	of map[Expression]func() (Program, error)
}{of: map[Expression]func() (Program, error){}}

func (e Expression) compiled() func() (Program, error) {
	programs.Lock()
	defer programs.Unlock()
	program := programs.of[e]
	if program == nil {
		if len(programs.of) == maxPrograms {
			clear(programs.of)
		}
		program = sync.OnceValues(func() (Program, error) { return Compile(e.String()) })
		programs.of[e] = program
	}
	return program
}
