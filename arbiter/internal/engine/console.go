package engine

import (
	"slices"
	"strings"

	"github.com/dop251/goja"

	"github.com/schedpolicy/schedpolicy/arbiter/internal/jsonview"
)

// One run may log this many bytes and lines.
const (
	maxLogSize  = 64 << 10
	maxLogLines = 4096
)

// A console is the source of the global of that name. Its functions are made
// only for scripts that ask for them.
type console struct {
	vm    *goja.Runtime
	keep  bool
	room  int
	lines []string
}

func (*console) Keys() []string { return []string{"error", "log", "warn"} }

func (c *console) Field(key string) (jsonview.Value, bool) {
	return c.write, slices.Contains(c.Keys(), key)
}

// write formats a line even when the log is not kept, if formatting could throw or
// run the script's code. Otherwise turning the log on could change a score.
func (c *console) write(call goja.FunctionCall) goja.Value {
	if !c.keep && formatsWithoutEffect(call.Arguments) {
		return goja.Undefined()
	}
	line := c.format(call.Arguments)
	switch {
	case !c.keep:
	case len(line) < c.room && len(c.lines) < maxLogLines:
		c.lines, c.room = append(c.lines, line), c.room-len(line)-1
	default:
		c.lines, c.keep = append(c.lines, shorten(line, c.room), "(the rest of the log is dropped)"), false
	}
	return goja.Undefined()
}

// formatsWithoutEffect reports whether formatting is sure to have no effect. %j can have one
// on any value, since the script may have replaced JSON.stringify.
func formatsWithoutEffect(arguments []goja.Value) bool {
	for _, argument := range arguments {
		if !goja.IsString(argument) && !goja.IsNumber(argument) {
			return false
		}
	}
	return len(arguments) == 0 || !strings.Contains(arguments[0].String(), "%j")
}

func (c *console) format(arguments []goja.Value) string {
	if len(arguments) == 0 {
		return ""
	}
	var line strings.Builder
	format, spare := arguments[0].String(), arguments[1:]
	for {
		before, after, found := strings.Cut(format, "%")
		line.WriteString(before)
		if !found {
			break
		}
		switch {
		case strings.HasPrefix(after, "%"):
			line.WriteByte('%')
			format = after[1:]
		case after != "" && len(spare) > 0 && strings.ContainsAny(after[:1], "sdj"):
			line.WriteString(c.convert(after[0], spare[0]).String())
			format, spare = after[1:], spare[1:]
		default:
			line.WriteByte('%')
			format = after
		}
	}
	for _, argument := range spare {
		line.WriteByte(' ')
		line.WriteString(argument.String())
	}
	return line.String()
}

func (c *console) convert(verb byte, value goja.Value) goja.Value {
	switch verb {
	case 'd':
		return value.ToNumber()
	case 'j':
		if json, ok := c.vm.Get("JSON").(*goja.Object); ok {
			if stringify, ok := goja.AssertFunction(json.Get("stringify")); ok {
				return must(stringify(json, value))
			}
		}
	}
	return value
}
