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
// none, such as logs, are counted in one warning. A faulty file of objects is an error,
// or a warning if it starts with an API group that is not read. Errors and warnings
// call the tree by the name.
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
	d.warnOf(d.kindless, "skipped 1 file whose objects have no kind", "skipped %d files whose objects have no kind")
	d.warnOf(d.faulty, "skipped 1 faulty file that starts with a kind that is not read", "skipped %d faulty files that start with a kind that is not read")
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
	skipped, kindless, faulty []string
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
	head := p.in.peek(chunkSize)
	looksLikeManifest, startsUnread := hasManifestExtension(name) && manifestKey.Match(head), d.reader.startsWithUnreadGroup(head)
	err = p.parse()
	unparsable := err != nil && !errors.Is(err, p.fault)
	faulty := err != nil && p.sawObject || unparsable && looksLikeManifest
	switch {
	case p.in.failure() != nil, faulty && (!startsUnread || slices.ContainsFunc(p.entries, func(e entry) bool { return e.kind != otherKinds })):
		return fmt.Errorf("%s: %w", source, err)
	case faulty: // a support bundle's redaction breaks the YAML of custom resources
		d.faulty = append(d.faulty, name)
	case err == nil && p.sawKind:
		d.entries, d.warnings = append(d.entries, p.entries...), append(d.warnings, p.warnings...)
	case p.sawKindless: // as support bundles save some kinds
		d.kindless = append(d.kindless, name)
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

var (
	manifestKey = regexp.MustCompile(`\b(apiVersion|kind)"?\s*:`)
	apiGroup    = regexp.MustCompile(`\bapiVersion"?\s*:\s*["']?(?:([a-z0-9.-]+)/)?`)
)

// startsWithUnreadGroup goes by the text, since it is for files that do not parse.
func (r *Reader) startsWithUnreadGroup(text []byte) bool {
	match := apiGroup.FindSubmatch(text)
	if match == nil {
		return false
	}
	group := string(match[1])
	return !isBuiltInGroup(group) && !slices.ContainsFunc(r.Kinds, func(k Kind) bool { return k.Group == group })
}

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
