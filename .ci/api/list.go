package main

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

const heading = "# The names that the user docs show. See docs/architecture.md#compatibility.\n"

// A list is the promises of one module.
type list struct {
	// imports has the path of each package that a type is qualified by.
	imports map[string]string
	// packages has the promises by directory, and then by name.
	packages map[string]map[string]promise
}

// A promise is one line of a list.
type promise struct {
	kind string // const, var, func, type, field, embeds or method
	name string // Snapshot, or Snapshot.With
	// pointer is set for a method that only a pointer has.
	pointer bool
	// typ is in Go's syntax. For a type it is the underlying one, or just "struct".
	typ string
	// detail is a constant's value, or a field's JSON tag.
	detail string
}

func (p promise) String() string {
	name := p.name
	if p.pointer {
		name = "*" + name
	}
	line := fmt.Sprintf("%-6s %s %s", p.kind, name, p.typ)
	if p.detail != "" {
		line += " // " + p.detail
	}
	return line
}

var promiseLine = regexp.MustCompile(`^\t(const|var|func|type|field|embeds|method) +(\*?)([\w.]+) (.+?)(?: // (.+))?$`)

func parse(text string) (*list, error) {
	l := &list{imports: map[string]string{}, packages: map[string]map[string]promise{}}
	var promises map[string]promise
	for i, line := range strings.Split(text, "\n") {
		words, parts := strings.Fields(line), promiseLine.FindStringSubmatch(line)
		switch {
		case len(words) == 0 || strings.HasPrefix(line, "#"):
		case len(words) == 3 && words[0] == "import":
			l.imports[words[1]] = words[2]
		case len(words) == 2 && words[0] == "package":
			promises = l.promisesOf(words[1])
		case parts != nil && promises != nil:
			promises[parts[3]] = promise{kind: parts[1], pointer: parts[2] != "", name: parts[3], typ: parts[4], detail: parts[5]}
		default:
			return nil, fmt.Errorf("line %d is not an import, a package or a promise: %s", i+1, line)
		}
	}
	return l, nil
}

// promisesOf adds the package if the list lacks it.
func (l *list) promisesOf(dir string) map[string]promise {
	if l.packages[dir] == nil {
		l.packages[dir] = map[string]promise{}
	}
	return l.packages[dir]
}

func (l *list) String() string {
	var text strings.Builder
	text.WriteString(heading + "\n")
	for _, name := range slices.Sorted(maps.Keys(l.imports)) {
		fmt.Fprintf(&text, "import %s %s\n", name, l.imports[name])
	}
	for _, dir := range slices.Sorted(maps.Keys(l.packages)) {
		fmt.Fprintf(&text, "\npackage %s\n", dir)
		for _, name := range slices.Sorted(maps.Keys(l.packages[dir])) {
			fmt.Fprintf(&text, "\t%s\n", l.packages[dir][name])
		}
	}
	return text.String()
}
