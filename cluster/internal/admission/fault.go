package admission

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// A fault is what validation finds wrong with one field. Nil means that nothing is.
// The path grows as the fault is handed up, so a valid object costs no text.
type fault struct {
	path    string
	problem string
}

func faultAt(path, format string, args ...any) *fault {
	return &fault{path, fmt.Sprintf(format, args...)}
}

func immutable(path string) *fault { return &fault{path, "cannot be changed"} }

// under returns the fault as the parent of its field sees it.
func (f *fault) under(parent string) *fault {
	switch {
	case f == nil:
		return nil
	case parent == "" || f.path == "" || strings.HasPrefix(f.path, "["):
		return &fault{parent + f.path, f.problem}
	}
	return &fault{parent + "." + f.path, f.problem}
}

func (f *fault) refusal() error {
	if f == nil {
		return nil
	}
	return &Refusal{verdict.Invalid, f.path + " " + f.problem}
}

// each returns the first fault among the items of a list.
func each[T any](path string, items []T, validate func(*T) *fault) *fault {
	for i := range items {
		if f := validate(&items[i]); f != nil {
			return f.under(path + "[" + strconv.Itoa(i) + "]")
		}
	}
	return nil
}

// faultIf returns a fault with a fixed text if wrong is true.
func faultIf(wrong bool, path, problem string) *fault {
	if wrong {
		return &fault{path, problem}
	}
	return nil
}

// oneOf also accepts "", for a field that has a default.
func oneOf[T ~string](path string, value T, allowed ...T) *fault {
	if value == "" || slices.Contains(allowed, value) {
		return nil
	}
	var names []string
	for _, name := range allowed {
		names = append(names, string(name))
	}
	return faultAt(path, "is %q, and must be one of %s", value, strings.Join(names, ", "))
}

func notNegative[T int32 | int64](path string, value *T) *fault {
	return faultIf(value != nil && *value < 0, path, "may not be negative")
}
