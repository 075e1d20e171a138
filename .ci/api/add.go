package main

import (
	"fmt"
	"go/token"
	"go/types"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// add promises the names of a package that match the patterns, as they are today.
// An inherited method must be named in full, since its embedded field promises it already.
func (l *list) add(compiled types.Importer, dir string, patterns []string) error {
	pkg, err := compiled.Import(modulePath + "/" + dir)
	if err != nil {
		return err
	}
	exports := exportsOf(pkg)
	for _, pattern := range patterns {
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(exports)), func(name string) bool {
			matches, _ := path.Match(pattern, name) // A malformed pattern matches nothing.
			return !matches || exports[name].inherited && name != pattern
		})
		if len(names) == 0 {
			return fmt.Errorf("%s exports nothing like %s", dir, pattern)
		}
		for _, name := range names {
			e := exports[name]
			e.typ = l.spell(pkg, e.actual)
			l.promisesOf(dir)[name] = e.promise
		}
	}
	return nil
}

// qualified matches a name whose package is written as a path in angle brackets.
var qualified = regexp.MustCompile(`<([\w./-]+)>\.(\w+)`)

// spell writes a type as a user of pkg would, and adds the imports that this needs.
func (l *list) spell(pkg *types.Package, t types.Type) string {
	if t == nil {
		return "struct"
	}
	inBrackets := func(other *types.Package) string { return "<" + other.Path() + ">" }
	// Where a package gives another's type a name of its own, users know only that name.
	ownNames := map[string]string{}
	for _, name := range pkg.Scope().Names() {
		if object, ok := pkg.Scope().Lookup(name).(*types.TypeName); ok && token.IsExported(name) {
			ownNames[types.TypeString(types.Unalias(object.Type()), inBrackets)] = name
		}
	}
	return qualified.ReplaceAllStringFunc(types.TypeString(t, inBrackets), func(text string) string {
		parts := qualified.FindStringSubmatch(text)
		switch importPath, name := parts[1], parts[2]; {
		case importPath == pkg.Path():
			return name
		case ownNames[text] != "":
			return ownNames[text]
		default:
			return l.importName(importPath) + "." + name
		}
	})
}

var version = regexp.MustCompile(`^v\d`)

// importName adds the import if the list lacks it. Its name is the end of its path, with
// as many directories as it takes to be distinct and more than a version, as in corev1.
func (l *list) importName(importPath string) string {
	for name, known := range l.imports {
		if known == importPath {
			return name
		}
	}
	name := ""
	for _, dir := range slices.Backward(strings.Split(importPath, "/")) {
		name = strings.NewReplacer("-", "", ".", "").Replace(dir) + name
		if l.imports[name] == "" && !version.MatchString(name) {
			break
		}
	}
	l.imports[name] = importPath
	return name
}
