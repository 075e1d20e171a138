// Listapi prints the exported declarations of the module in a directory, one to a
// line, so that a line that disappears is a break. It only parses. apidiff would
// need all of Kubernetes compiled once more, and would not see the JSON tags that
// name a plugin's args.
package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"log"
	"os"
	"path"
	"path/filepath"
	"strings"
)

func main() {
	root := os.Args[1]
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "internal" || entry.Name() == "testdata":
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(root, name), nil, 0)
		if err != nil {
			return err
		}
		ast.FileExports(file)
		dropParameterNames(file)
		for _, line := range declarations(file) {
			fmt.Printf("%s: %s\n", path.Dir(name), line)
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
}

// dropParameterNames leaves only the types, since a new name breaks no caller.
func dropParameterNames(file *ast.File) {
	unname := func(list *ast.FieldList) {
		if list == nil {
			return
		}
		var unnamed []*ast.Field
		for _, field := range list.List {
			for range max(len(field.Names), 1) {
				unnamed = append(unnamed, &ast.Field{Type: field.Type})
			}
		}
		list.List = unnamed
	}
	for node := range ast.Preorder(file) {
		if signature, ok := node.(*ast.FuncType); ok {
			unname(signature.Params)
			unname(signature.Results)
		}
	}
}

func declarations(file *ast.File) (lines []string) {
	for _, declaration := range file.Decls {
		switch d := declaration.(type) {
		case *ast.FuncDecl:
			lines = append(lines, function(d)...)
		case *ast.GenDecl:
			for _, spec := range d.Specs {
				switch s := spec.(type) {
				case *ast.TypeSpec:
					lines = append(lines, typeAndFields(s)...)
				case *ast.ValueSpec:
					lines = append(lines, values(d.Tok, s)...)
				}
			}
		}
	}
	return lines
}

// function returns nothing for a method of an unexported type.
func function(d *ast.FuncDecl) []string {
	signature := d.Name.Name + strings.TrimPrefix(types.ExprString(d.Type), "func")
	if d.Recv == nil {
		return []string{"func " + signature}
	}
	receiver := types.ExprString(d.Recv.List[0].Type)
	if !ast.IsExported(strings.TrimPrefix(receiver, "*")) {
		return nil
	}
	return []string{fmt.Sprintf("func (%s) %s", receiver, signature)}
}

// typeAndFields gives each field a line, because a struct may grow. An interface may not.
func typeAndFields(s *ast.TypeSpec) []string {
	structure, ok := s.Type.(*ast.StructType)
	if !ok {
		return []string{fmt.Sprintf("type %s %s", s.Name, types.ExprString(s.Type))}
	}
	lines := []string{fmt.Sprintf("type %s struct", s.Name)}
	for _, field := range structure.Fields.List {
		typeAndTag := types.ExprString(field.Type)
		if field.Tag != nil {
			typeAndTag += " " + field.Tag.Value
		}
		if field.Names == nil {
			lines = append(lines, fmt.Sprintf("type %s embeds %s", s.Name, typeAndTag))
		}
		for _, name := range field.Names {
			lines = append(lines, fmt.Sprintf("field %s.%s %s", s.Name, name, typeAndTag))
		}
	}
	return lines
}

func values(keyword token.Token, s *ast.ValueSpec) (lines []string) {
	for i, name := range s.Names {
		line := fmt.Sprintf("%s %s", keyword, name)
		if s.Type != nil {
			line += " " + types.ExprString(s.Type)
		}
		if keyword == token.CONST && i < len(s.Values) {
			line += " = " + types.ExprString(s.Values[i])
		}
		lines = append(lines, line)
	}
	return lines
}
