package dump

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// ReadPath adds the objects in a file, or in a directory as [Reader.ReadFS] does.
func (r *Reader) ReadPath(ctx context.Context, name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // only read from
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.IsDir() {
		return r.ReadFS(ctx, name, os.DirFS(name))
	}
	return r.Read(ctx, name, file)
}

// ReadFS adds the objects in all files of a tree, in lexical order. Files that hold
// none, such as logs, are counted in one warning, but a faulty file of objects is an
// error. Errors and warnings call the tree by the name.
func (r *Reader) ReadFS(ctx context.Context, name string, tree fs.FS) error {
	d := directory{reader: r, name: name, tree: tree}
	err := fs.WalkDir(tree, ".", func(file string, info fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", name, err)
		case info.IsDir() && info.Name() == ".git":
			return fs.SkipDir
		case info.IsDir():
			return ctx.Err()
		default:
			return d.readFile(ctx, file)
		}
	})
	if err != nil {
		return err
	}
	d.warnOf(d.skipped, "skipped 1 file that holds no objects", "skipped %d files that hold no objects")
	d.warnOf(d.conflicts(), "1 object differs between files, and the last file holds", "%d objects differ between files, and the last file holds")
	r.keep(d.found)
	return nil
}

// A directory is a tree that is being read.
type directory struct {
	reader *Reader
	name   string
	tree   fs.FS
	found
	skipped []string
}

func (d *directory) readFile(ctx context.Context, name string) error {
	source := filepath.Join(d.name, filepath.FromSlash(name))
	// Stat follows a link. Opening a pipe or a device could block for ever.
	info, err := fs.Stat(d.tree, name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: %w", d.name, err)
	}
	if err != nil || !info.Mode().IsRegular() || isLog(name) {
		d.skipped = append(d.skipped, name)
		return nil
	}
	file, err := d.tree.Open(name)
	if err != nil {
		return fmt.Errorf("%s: %w", d.name, err)
	}
	defer file.Close() //nolint:errcheck // only read from

	p := d.reader.newParser(ctx, source, file)
	p.inDirectory, p.earlier = true, len(d.entries)
	looksLikeManifest := hasManifestExtension(name) && manifestKey.Match(p.in.peek(chunkSize))
	err = p.parse()
	unparsable := err != nil && !errors.Is(err, p.fault)
	switch {
	case err == nil && p.typed:
		d.entries, d.warnings = append(d.entries, p.entries...), append(d.warnings, p.warnings...)
	case err != nil && (p.in.failure() != nil || p.sawObject || unparsable && looksLikeManifest):
		return fmt.Errorf("%s: %w", source, err)
	default:
		d.skipped = append(d.skipped, name)
	}
	return nil
}

// isLog spares reading what is most of a support bundle, and may quote objects.
func isLog(name string) bool {
	return path.Ext(name) == ".log" || path.Base(name) == "logs.txt"
}

func hasManifestExtension(name string) bool {
	return slices.Contains([]string{".json", ".yaml", ".yml"}, strings.ToLower(path.Ext(name)))
}

var manifestKey = regexp.MustCompile(`\b(apiVersion|kind)"?\s*:`)

// conflicts describes the objects of which two files have different copies. Which
// one holds depends on the files' names, and nobody chose those for it.
func (d *directory) conflicts() (objects []string) {
	type key struct {
		Kind
		identity
	}
	last := make(map[key]*entry, len(d.entries))
	reported := map[key]bool{}
	for i, e := range d.entries {
		k := key{e.kind, identityOf(e.object)}
		earlier := last[k]
		last[k] = &d.entries[i]
		if k.name == "" || earlier == nil || earlier.source == e.source || reported[k] {
			continue
		}
		if !reflect.DeepEqual(earlier.object, e.object) || !slices.Equal(earlier.text, e.text) {
			objects, reported[k] = append(objects, describe(e.kind, e.object)), true
		}
	}
	return objects
}

// warnOf adds one warning that counts the things and names the first few.
func (d *directory) warnOf(things []string, one, many string) {
	const named = 3
	if len(things) == 0 {
		return
	}
	count := one
	if len(things) > 1 {
		count = fmt.Sprintf(many, len(things))
	}
	if len(things) > named {
		things = append(things[:named:named], "...")
	}
	d.warnings = append(d.warnings, fmt.Sprintf("%s: %s: %s", d.name, count, strings.Join(things, ", ")))
}
