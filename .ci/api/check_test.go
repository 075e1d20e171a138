package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"strings"
	"testing"
)

const (
	shop = `package shop
import "` + modulePath + `/money"
const Open State = "open"
var ErrClosed error
type State string
type Till interface{ Count() money.Sum }
type Base struct{ ID int }
func (Base) Valid() bool
type Order struct {
	Base
	Total money.Sum "json:\"total\""
}
func (Order) Paid() bool
func (*Order) Pay(sum money.Sum) error
func Load[T any](name string) T { panic(0) }
func New(state State) *Order
func Undocumented()
`
	money = `package money
type Sum int64
type Cents int64
type State string
type Base struct{ ID int }
func (Base) Valid() bool
`
)

// sources are compiled on demand, by their directory.
type sources struct {
	texts    map[string]string
	packages map[string]*types.Package
}

func compile(shop string) sources {
	return sources{map[string]string{"shop": shop, "money": money}, map[string]*types.Package{}}
}

func (s sources) Import(path string) (*types.Package, error) {
	if pkg := s.packages[path]; pkg != nil {
		return pkg, nil
	}
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, s.texts[strings.TrimPrefix(path, modulePath+"/")], 0)
	if err != nil {
		return nil, err
	}
	s.packages[path], err = (&types.Config{Importer: s, IgnoreFuncBodies: true}).Check(path, files, []*ast.File{file}, nil)
	return s.packages[path], err
}

// promised returns the list for the package above, after a trip through its text.
func promised(t *testing.T) *list {
	l, _ := parse("")
	if err := l.add(compile(shop), "shop", []string{"Base*", "ErrClosed", "Load", "New", "O*", "State", "Till"}); err != nil {
		t.Fatal(err)
	}
	l, err := parse(l.String())
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestTheListAsText(t *testing.T) {
	const want = heading + `
import money ` + modulePath + `/money

package shop
	type   Base struct
	field  Base.ID int
	method Base.Valid func() bool
	var    ErrClosed error
	func   Load func[T any](name string) T
	func   New func(state State) *Order
	const  Open State // "open"
	type   Order struct
	embeds Order.Base Base
	method Order.Paid func() bool
	method *Order.Pay func(sum money.Sum) error
	field  Order.Total money.Sum // json:"total"
	type   State string
	type   Till interface{Count() money.Sum}
`
	if got := promised(t).String(); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestWhichChangesBreakAPromise(t *testing.T) {
	for name, c := range map[string]struct{ old, new, broken string }{
		"an unlisted name goes":          {"func Undocumented()", "", ""},
		"a struct gains a field":         {"ID int", "ID, Age int", ""},
		"a struct turns into an alias":   {"type Base struct{ ID int }\nfunc (Base) Valid() bool", "type Base = money.Base", ""},
		"a string turns into an alias":   {"type State string", "type State = money.State", ""},
		"a parameter's type is an alias": {"func (*Order) Pay(sum money.Sum)", "type price = money.Sum\nfunc (*Order) Pay(sum price)", ""},
		"a parameter is renamed":         {"New(state State)", "New(s State)", ""},
		"a value gains a method":         {"(*Order) Pay", "(Order) Pay", ""},

		"a function goes":             {"func New", "func open", "New"},
		"a function turns variable":   {"func New(state State)", "var New func(state State)", "New"},
		"a parameter is added":        {"New(state State)", "New(state State, more ...int)", "New"},
		"a parameter's type changes":  {"Pay(sum money.Sum)", "Pay(sum money.Cents)", "*Order.Pay"},
		"a constraint narrows":        {"[T any]", "[T comparable]", "Load"},
		"a value loses a method":      {"(Order) Paid", "(*Order) Paid", "Order.Paid"},
		"a field goes":                {"ID int", "id int", "Base.ID"},
		"a field moves down":          {"type Base struct{ ID int }", "type Base struct{ money.Base }", "Base.ID"},
		"a field is no more embedded": {"\tBase\n", "\tBase Base\n", "Order.Base"},
		"a JSON name changes":         {`\"total\"`, `\"sum\"`, "Order.Total"},
		"a constant's value changes":  {`"open"`, `"Open"`, "Open"},
		"a variable's type changes":   {"ErrClosed error", "ErrClosed string", "ErrClosed"},
		"an interface gains a method": {"Count() money.Sum", "Count() money.Sum; Close()", "Till"},
	} {
		t.Run(name, func(t *testing.T) {
			changed := strings.Replace(shop, c.old, c.new, 1)
			if changed == shop {
				t.Fatal("the case changes nothing")
			}
			err := promised(t).check(compile(changed))
			if words := strings.Fields(fmt.Sprint(err)); c.broken == "" && err != nil || c.broken != "" && (err == nil || words[2] != c.broken) {
				t.Errorf("want %q to be broken, got: %v", c.broken, err)
			}
		})
	}
}

func TestSlipsAreErrors(t *testing.T) {
	if _, err := parse("package shop\n\tfunction New func()"); err == nil {
		t.Error("a malformed line was accepted")
	}
	if empty, _ := parse(heading); empty.check(compile(shop)) == nil {
		t.Error("an empty list passed")
	}
	if promised(t).add(compile(shop), "shop", []string{"Odrer"}) == nil {
		t.Error("a misspelled name was added")
	}
}
