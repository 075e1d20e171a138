package storagefixture

import (
	"go/ast"
	"go/parser"
	"go/token"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/schedpolicy/schedpolicy/internal/placement"
)

// AliasesAreDocumented checks that the comment on each alias in a file lists just
// the fields and methods that it makes public, since go doc shows none of them.
func AliasesAreDocumented(t *testing.T, path string) {
	aliased := map[string]reflect.Type{
		"Reason": reflect.TypeFor[placement.Reason](), "Kind": reflect.TypeFor[placement.Kind](),
		"Volume": reflect.TypeFor[placement.Volume](), "Reservation": reflect.TypeFor[placement.Reservation](),
	}
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
	Must(t, err)
	for _, declaration := range file.Decls {
		if d, ok := declaration.(*ast.GenDecl); ok && d.Tok == token.TYPE {
			name := d.Specs[0].(*ast.TypeSpec).Name.Name
			Same(t, "the members of "+name, listedIn(d.Doc.Text()), membersOf(aliased[name]))
			delete(aliased, name)
		}
	}
	Same(t, "aliases not found", len(aliased), 0)
}

func listedIn(comment string) (names []string) {
	for line := range strings.Lines(comment) {
		if strings.HasPrefix(line, "\t") {
			names = append(names, strings.Fields(line)[0])
		}
	}
	slices.Sort(names)
	return names
}

func membersOf(t reflect.Type) (names []string) {
	for method := range reflect.PointerTo(t).Methods() {
		names = append(names, method.Name+"()")
	}
	if t.Kind() == reflect.Struct {
		for field := range t.Fields() {
			names = append(names, field.Name)
		}
	}
	slices.Sort(names)
	return names
}
