package engine

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dop251/goja"
	"github.com/dop251/goja/file"
)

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

// faultOf describes the error that ended a run.
func (r *Runtime) faultOf(p *Program, err error) *Fault {
	if thrown, ok := errors.AsType[*goja.Exception](err); ok {
		message := "a value that has no text"
		_ = r.try(func() { message = thrown.Value().String() })
		return p.faultAt(thrown.Stack(), ErrThrown, message)
	}
	if errors.Is(err, ErrNoScoreFunction) {
		return &Fault{Cause: err, Message: "the script defines no function named score"}
	}
	return p.uncatchable(err)
}

func (p *Program) uncatchable(problem any) *Fault {
	err, _ := problem.(error)
	if interrupted, ok := errors.AsType[*goja.InterruptedError](err); ok {
		return p.faultAt(interrupted.Stack(), interrupted.Unwrap(), "interrupted")
	}
	if overflow, ok := errors.AsType[*goja.StackOverflowError](err); ok {
		return p.faultAt(overflow.Stack(), ErrThrown, fmt.Sprintf("calls are nested more than %d deep", maxCallDepth))
	}
	return p.faultAt(nil, ErrThrown, fmt.Sprint("the engine failed: ", problem))
}

func invalidResult(result goja.Value) *Fault {
	return &Fault{Cause: ErrInvalidResult, Message: fmt.Sprintf("score returned %s, not a number from 0 to %d", describe(result), maxScore)}
}

// describe runs none of the script's code.
func describe(value goja.Value) string {
	_, isObject := value.(*goja.Object)
	_, isFunction := goja.AssertFunction(value)
	switch {
	case isFunction:
		return "a function"
	case isObject && value.ExportType() == reflect.TypeFor[*goja.Promise]():
		return "a promise"
	case isObject:
		return "an object"
	case goja.IsString(value):
		return strconv.Quote(shorten(value.String(), maxMessageSize))
	default:
		return value.String()
	}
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
