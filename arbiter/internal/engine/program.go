// Package engine runs one script on one node, in a JavaScript world of its own.
package engine

import (
	"errors"
	"fmt"
	"strings"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"
)

// MaxSourceSize is the size in bytes of the largest script.
const MaxSourceSize = 256 << 10

// sourceName marks the stack frames of the script itself, as against those of
// built-ins and of eval.
const sourceName = "script"

// A Program is a compiled script. Any number of runtimes may share it.
type Program struct {
	source string
	code   *goja.Program
}

// Compile checks and compiles a script. It folds constant expressions, so a
// hostile script can make it slow.
func Compile(source string) (program *Program, fault *Fault) {
	if len(source) > MaxSourceSize {
		return nil, &Fault{Cause: ErrInvalidScript, Message: fmt.Sprintf("the script has %d bytes, and the limit is %d", len(source), MaxSourceSize)}
	}
	defer func() {
		if problem := recover(); problem != nil {
			program, fault = nil, &Fault{Cause: ErrInvalidScript, Message: fmt.Sprint("the engine cannot compile the script: ", problem)}
		}
	}()
	// Editors count no column for a byte order mark.
	source = strings.TrimPrefix(source, "\ufeff")
	program = &Program{source: source}
	// With source maps on, the parser opens any file that a comment names.
	tree, err := goja.Parse(sourceName, source, parser.WithDisableSourceMaps)
	if err == nil {
		program.code, err = goja.CompileAST(tree, false)
	}
	if err == nil {
		return program, nil
	}
	fault = &Fault{Cause: ErrInvalidScript, Message: err.Error()}
	if syntax, ok := errors.AsType[*goja.CompilerSyntaxError](err); ok {
		fault.Message = "SyntaxError: " + shorten(syntax.Message, maxMessageSize)
		if syntax.File != nil {
			program.locate(fault, syntax.File.Position(syntax.Offset))
		}
	}
	return nil, fault
}
