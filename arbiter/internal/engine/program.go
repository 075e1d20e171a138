// Package engine runs one script on one node, in a JavaScript world of its own.
package engine

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/dop251/goja"
	"github.com/dop251/goja/file"
	"github.com/dop251/goja/parser"
)

// MaxSourceSize is the size in bytes of the largest script.
const MaxSourceSize = 256 << 10

// sourceName marks the stack frames of the script itself, as against those of
// built-ins and of eval.
const sourceName = "script"

// The causes of a [Fault]. Package arbiter exports and describes them.
var (
	ErrInvalidScript   = errors.New("invalid script")
	ErrNoScoreFunction = errors.New("no score function")
	ErrThrown          = errors.New("script threw")
	ErrInvalidResult   = errors.New("invalid result")
)

// A Fault is why a script gave no score.
type Fault struct {
	Cause   error
	Message string
	// Line and Column count from 1, and are 0 if unknown.
	Line, Column int
}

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

// faultAt returns a fault at the innermost frame that is the script's own.
func (p *Program) faultAt(stack []goja.StackFrame, cause error, message string) *Fault {
	fault := &Fault{Cause: cause, Message: shorten(message, maxMessageSize)}
	for _, frame := range stack {
		if frame.SrcName() == sourceName {
			p.locate(fault, frame.Position())
			break
		}
	}
	return fault
}

// locate counts the column in characters, as editors do. The engine counts bytes.
func (p *Program) locate(fault *Fault, at file.Position) {
	fault.Line, fault.Column = at.Line, at.Column
	rest := p.source
	for range at.Line - 1 {
		end := strings.IndexAny(rest, "\r\n\u2028\u2029")
		if end < 0 {
			return
		}
		_, size := utf8.DecodeRuneInString(rest[end:])
		if strings.HasPrefix(rest[end:], "\r\n") {
			size++
		}
		rest = rest[end+size:]
	}
	fault.Column = 1 + utf8.RuneCountInString(rest[:max(0, min(at.Column-1, len(rest)))])
}

// maxMessageSize bounds the text that a script can put in a fault.
const maxMessageSize = 512

func shorten(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size], "") + "..."
}
