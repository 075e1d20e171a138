package main

import (
	"errors"
	"fmt"
	"go/token"
	"go/types"
	"maps"
	"slices"
)

// check reports every promise that the compiled packages do not keep.
func (l *list) check(compiled types.Importer) error {
	if len(l.packages) == 0 {
		return errors.New("the list is empty")
	}
	var broken []error
	for _, dir := range slices.Sorted(maps.Keys(l.packages)) {
		pkg, err := compiled.Import(modulePath + "/" + dir)
		if err != nil {
			return err
		}
		scope, err := l.scopeOf(compiled, pkg)
		if err != nil {
			return err
		}
		exports := exportsOf(pkg)
		for _, name := range slices.Sorted(maps.Keys(l.packages[dir])) {
			promised := l.packages[dir][name]
			now, exists := exports[name]
			now.typ = l.spell(pkg, now.actual)
			if !exists {
				broken = append(broken, fmt.Errorf("%s: %s\n\tis gone", dir, promised))
			} else if !now.keeps(promised, scope) {
				broken = append(broken, fmt.Errorf("%s: %s\n\tis now: %s", dir, promised, now))
			}
		}
	}
	return errors.Join(broken...)
}

// scopeOf returns a package in which the list's types mean what they do in pkg's section.
func (l *list) scopeOf(compiled types.Importer, pkg *types.Package) (*types.Package, error) {
	scope := types.NewPackage("list", "list")
	for name, path := range l.imports {
		imported, err := compiled.Import(path)
		if err != nil {
			return nil, err
		}
		scope.Scope().Insert(types.NewPkgName(token.NoPos, scope, name, imported))
	}
	for _, name := range pkg.Scope().Names() {
		if token.IsExported(name) {
			scope.Scope().Insert(pkg.Scope().Lookup(name))
		}
	}
	return scope, nil
}

func (e export) keeps(p promise, scope *types.Package) bool {
	if e.kind != p.kind || e.detail != p.detail || e.pointer && !p.pointer {
		return false
	}
	if e.typ == p.typ {
		return true
	}
	// Other words may still be the same type: an alias, or a parameter with a new name.
	promised, err := types.Eval(token.NewFileSet(), scope, token.NoPos, p.typ)
	return err == nil && e.actual != nil && types.Identical(e.actual, promised.Type)
}
