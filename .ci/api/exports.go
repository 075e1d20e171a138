package main

import (
	"fmt"
	"go/types"
	"reflect"
)

// An export is an exported name as it is today. Its promise has no typ yet.
type export struct {
	promise
	// actual is nil for a struct type, whose fields are exports of their own.
	actual types.Type
	// inherited is set for a method that comes from an exported embedded field.
	inherited bool
}

// longestValue is the length past which a constant is a text that may be edited, such as
// a command. Only its name and type are promised.
const longestValue = 100

// exportsOf returns what a package exports, by name. An alias counts as the type that
// it stands for, with that type's fields and methods.
func exportsOf(pkg *types.Package) map[string]export {
	exports := map[string]export{}
	for _, name := range pkg.Scope().Names() {
		object := pkg.Scope().Lookup(name)
		if !object.Exported() {
			continue
		}
		switch object := object.(type) {
		case *types.Const:
			p := promise{kind: "const", name: name}
			if value := object.Val().ExactString(); len(value) <= longestValue {
				p.detail = value
			}
			exports[name] = export{promise: p, actual: object.Type()}
		case *types.Var:
			exports[name] = export{promise: promise{kind: "var", name: name}, actual: object.Type()}
		case *types.Func:
			exports[name] = export{promise: promise{kind: "func", name: name}, actual: object.Type()}
		case *types.TypeName:
			addType(exports, name, object.Type())
		}
	}
	return exports
}

func addType(exports map[string]export, name string, t types.Type) {
	whole := export{promise: promise{kind: "type", name: name}, actual: t.Underlying()}
	structure, ok := t.Underlying().(*types.Struct)
	if ok {
		whole.actual = nil
		addFields(exports, name, structure)
	}
	exports[name] = whole

	ofValue := types.NewMethodSet(t)
	for selection := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if method := selection.Obj(); method.Exported() {
			p := promise{kind: "method", name: name + "." + method.Name(), pointer: ofValue.Lookup(nil, method.Name()) == nil}
			route := selection.Index()
			exports[p.name] = export{p, selection.Type(), len(route) > 1 && structure.Field(route[0]).Exported()}
		}
	}
}

// addFields leaves out the fields of embedded structs, since a literal cannot name them.
func addFields(exports map[string]export, name string, structure *types.Struct) {
	for i := range structure.NumFields() {
		field := structure.Field(i)
		if !field.Exported() {
			continue
		}
		p := promise{kind: "field", name: name + "." + field.Name()}
		if field.Embedded() {
			p.kind = "embeds"
		}
		if tag, ok := reflect.StructTag(structure.Tag(i)).Lookup("json"); ok {
			p.detail = fmt.Sprintf("json:%q", tag)
		}
		exports[p.name] = export{promise: p, actual: field.Type()}
	}
}
