// Api checks that the promised names, which are those that the user docs show, still
// exist as root.txt and kube.txt list them. Run it in the repository's root:
//
//	go run ./.ci/api                       check both modules
//	go run ./.ci/api check root            check one: root or kube
//	go run ./.ci/api add PACKAGE NAME...   promise more names, or list changed ones again
//
// A name may be a pattern. This adds a method, and a type with its fields and methods:
//
//	go run ./.ci/api add cluster Snapshot.Drain Drain 'Drain.*'
package main

import (
	"errors"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"log"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
)

const modulePath = "github.com/schedpolicy/schedpolicy"

// A module has a directory, and a file with its list.
type module struct{ dir, file string }

var (
	root = module{".", ".ci/api/root.txt"}
	kube = module{"examples/kube", ".ci/api/kube.txt"}
)

func main() {
	log.SetFlags(0)
	if err := run(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(args []string) error {
	switch {
	case len(args) == 0:
		return errors.Join(root.check(), kube.check())
	case slices.Equal(args, []string{"check", "root"}):
		return root.check()
	case slices.Equal(args, []string{"check", "kube"}):
		return kube.check()
	case len(args) > 2 && args[0] == "add" && strings.HasPrefix(args[1], kube.dir):
		return kube.add(args[1], args[2:])
	case len(args) > 2 && args[0] == "add":
		return root.add(args[1], args[2:])
	}
	return errors.New("usage: go run ./.ci/api [check root | check kube | add PACKAGE NAME...]")
}

func (m module) check() error {
	l, err := m.read()
	if err != nil {
		return err
	}
	compiled, err := m.compile(l, slices.Collect(maps.Keys(l.packages))...)
	if err != nil {
		return err
	}
	if err := l.check(compiled); err != nil {
		return fmt.Errorf("promises of %s are broken:\n%w", m.file, err)
	}
	return nil
}

func (m module) add(dir string, patterns []string) error {
	l, err := m.read()
	if err != nil {
		return err
	}
	compiled, err := m.compile(l, dir)
	if err != nil {
		return err
	}
	if err := l.add(compiled, dir, patterns); err != nil {
		return err
	}
	return os.WriteFile(m.file, []byte(l.String()), 0o644)
}

func (m module) read() (*list, error) {
	text, err := os.ReadFile(m.file)
	if err != nil {
		return nil, err
	}
	l, err := parse(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", m.file, err)
	}
	return l, nil
}

// compile builds the packages in these directories and the list's imports, and returns
// an importer of their types. After the tests, most of that is in Go's build cache.
func (m module) compile(l *list, dirs ...string) (types.Importer, error) {
	args := []string{"list", "-C", m.dir, "-export", "-f", "{{.ImportPath}} {{.Export}}"}
	for _, dir := range dirs {
		args = append(args, modulePath+"/"+dir)
	}
	command := exec.Command("go", slices.AppendSeq(args, maps.Values(l.imports))...)
	command.Stderr = os.Stderr
	out, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("building the packages of %s: %w", m.file, err)
	}
	files := map[string]string{}
	for line := range strings.Lines(string(out)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		files[path] = file
	}
	open := func(path string) (io.ReadCloser, error) { return os.Open(files[path]) }
	return importer.ForCompiler(token.NewFileSet(), "gc", open), nil
}
