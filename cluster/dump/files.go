package dump

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// ReadPath adds the objects in a file as [Reader.Read] does, or in a directory as
// [Reader.ReadFS] does.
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
// unless it is a dump of an API group that is not read. Errors and warnings call the
// tree by the name.
func (r *Reader) ReadFS(ctx context.Context, name string, tree fs.FS) error {
	d := directory{reader: r, name: name}
	var walked []fs.FileInfo
	var linked []string
	err := fs.WalkDir(tree, ".", func(file string, entry fs.DirEntry, err error) error {
		// An fs.FS cannot open such a name.
		if !utf8.ValidString(file) && err == nil {
			d.badNames = append(d.badNames, strings.ToValidUTF8(file, "?"))
		}
		switch {
		case !utf8.ValidString(file):
			return nil
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		}
		mode := entry.Type()
		// Stat follows a link. One that leads nowhere, in a circle or to a directory is skipped.
		switch info, err := fs.Stat(tree, file); {
		case errors.Is(err, fs.ErrPermission):
			return err
		case err != nil:
		case !info.IsDir():
			mode = info.Mode()
		case entry.IsDir():
			walked = append(walked, info)
		default:
			linked = append(linked, file)
		}
		return d.add(ctx, file, mode, func() (io.ReadCloser, error) { return tree.Open(file) })
	})
	for _, link := range linked {
		info, _ := fs.Stat(tree, link) // It has been followed once already.
		files, _ := fs.ReadDir(tree, link)
		if !slices.ContainsFunc(walked, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) &&
			slices.ContainsFunc(files, func(file fs.DirEntry) bool { return isManifestName(file.Name()) }) {
			d.doubt(link, "it links to a directory of manifests, which is read only if it is given by itself")
		}
	}
	return d.finish(err)
}

// A directory is a tree or an archive that is being read.
type directory struct {
	reader *Reader
	name   string
	files  []parsedFile
	// findings are about the files that were skipped though they seem to hold objects.
	findings []verdict.Finding

	// These name the files that were skipped.
	empty, kindless, faulty, archives, badNames []string
}

type parsedFile struct {
	path []string
	found
}

func (d *directory) doubt(file, why string) {
	d.findings = append(d.findings, doubt(verdict.IncompleteInput, "", filepath.Join(d.name, file)+": "+why))
}

// add reads one file, or notes why not.
func (d *directory) add(ctx context.Context, name string, mode fs.FileMode, open func() (io.ReadCloser, error)) error {
	name = path.Clean(name)
	switch {
	case mode.IsDir() || slices.Contains(strings.Split(path.Dir(name), "/"), ".git"):
		return ctx.Err()
	case !mode.IsRegular() || isLog(name): // opening a pipe or a device could block for ever
		d.empty = append(d.empty, name)
		return nil
	}
	stream, err := open()
	if err == nil {
		defer stream.Close() //nolint:errcheck // only read from
		err = d.read(ctx, name, stream)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func (d *directory) read(ctx context.Context, name string, stream io.Reader) error {
	file, err := d.reader.open(stream)
	if err != nil {
		return err
	}
	if isTar(file) || isZip(file) { // such as a chart's dependencies, or the bundle itself
		d.archives = append(d.archives, name)
		return nil
	}
	p := d.reader.newParser(filepath.Join(d.name, filepath.FromSlash(name)), &meter{ctx, d.reader, file})
	head := string(p.in.peek(chunkSize))
	err = p.parse()
	switch {
	case p.in.failure() != nil, errors.Is(err, errKustomization), err != nil && p.sawRead:
		return err
	case !p.sawObject && slices.Contains(kustomizationNames, path.Base(name)): // It need not give its kind.
		return errKustomization
	case err == nil && p.sawObject:
		d.files = append(d.files, parsedFile{strings.Split(name, "/"), p.found})
	case p.sawObject || !errors.Is(err, p.fault) && mayHoldObjects(name, head):
		// A support bundle's redaction breaks the YAML of custom resources.
		if d.reader.base != nil || p.document > 1 || !d.reader.startsWithUnreadGroup(head) {
			return err
		}
		d.faulty = append(d.faulty, name)
	case p.sawKindless: // as support bundles save some kinds
		if d.kindless = append(d.kindless, name); d.reader.base != nil && strings.Contains(head, "apiVersion") {
			d.doubt(name, "it is skipped, as its object has no kind")
		}
	default:
		d.empty = append(d.empty, name)
	}
	return nil
}

var kustomizationNames = []string{"kustomization.yaml", "kustomization.yml", "Kustomization"}

// finish keeps what the files gave, unless reading them failed.
func (d *directory) finish(err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", d.name, err)
	}
	// An archive has its files in any order.
	slices.SortStableFunc(d.files, func(a, b parsedFile) int { return slices.Compare(a.path, b.path) })
	for _, file := range d.files {
		d.reader.keep(file.found)
	}
	d.reader.findings = append(d.reader.findings, d.findings...)
	d.warnOf(d.empty, "skipped 1 file that holds no objects", "skipped %d files that hold no objects")
	d.warnOf(d.kindless, "skipped 1 file whose objects have no kind", "skipped %d files whose objects have no kind")
	d.warnOf(d.faulty, "skipped 1 faulty file that starts with a kind that is not read", "skipped %d faulty files that start with a kind that is not read")
	d.warnOf(d.archives, "skipped 1 archive, which is read only if it is given by itself", "skipped %d archives, which are read only if they are given by themselves")
	d.warnOf(d.badNames, "skipped 1 file whose name is not UTF-8", "skipped %d files whose names are not UTF-8")
	d.warnOf(d.conflicts(), "1 object differs between files, and the last file holds", "%d objects differ between files, and the last file holds")
	return nil
}

// isLog keeps logs from being read. They are most of a support bundle, and may quote objects.
func isLog(name string) bool {
	name = strings.TrimSuffix(name, ".gz")
	return path.Ext(name) == ".log" || path.Base(name) == "logs.txt"
}

// mayHoldObjects is for a file that does not parse. Its name and its first key are all that is known.
func mayHoldObjects(name, head string) bool {
	text := strings.TrimLeft(head, "-{[\" \n")
	likely := isManifestName(name) || strings.HasPrefix(text, "Warning:") // as kubectl starts its output
	return slices.ContainsFunc([]string{"apiVersion", "kind"}, func(key string) bool {
		return strings.HasPrefix(text, key) || likely && (strings.Contains(text, key+":") || strings.Contains(text, key+`"`))
	})
}

func isManifestName(name string) bool {
	return slices.Contains([]string{".json", ".yaml", ".yml"}, strings.ToLower(path.Ext(strings.TrimSuffix(name, ".gz"))))
}

func (r *Reader) startsWithUnreadGroup(head string) bool {
	_, rest, _ := strings.Cut(head, "apiVersion")
	line, _, _ := strings.Cut(rest, "\n")
	group, _, hasGroup := strings.Cut(strings.TrimLeft(line, `"': `), "/")
	isGroup := hasGroup && len(validation.IsDNS1123Subdomain(group)) == 0
	return isGroup && !isBuiltInGroup(group) && !slices.ContainsFunc(r.Kinds, func(k Kind) bool { return k.Group == group })
}

// conflicts describes the objects of which two files have different copies. The order of the
// files' names decides which copy is used, and the user may not expect that.
func (d *directory) conflicts() (objects []string) {
	type key struct {
		Kind
		identity
	}
	last, reported := map[key]*entry{}, map[key]bool{}
	for _, file := range d.files {
		for i, e := range file.entries {
			k := key{e.kind, identityOf(e.object)}
			earlier := last[k]
			last[k] = &file.entries[i]
			if k.name == "" || earlier == nil || earlier.source == e.source || reported[k] {
				continue
			}
			if !reflect.DeepEqual(earlier.object, e.object) || !slices.Equal(earlier.text, e.text) {
				objects, reported[k] = append(objects, describe(e.kind, e.object)), true
			}
		}
	}
	return objects
}

// warnOf adds one warning that counts the things and names the first few.
func (d *directory) warnOf(things []string, one, many string) {
	if len(things) == 0 {
		return
	}
	count := one
	if len(things) > 1 {
		count = fmt.Sprintf(many, len(things))
	}
	d.reader.warnings = append(d.reader.warnings, fmt.Sprintf("%s: %s: %s", d.name, count, firstFew(things)))
}

func firstFew(things []string) string {
	const named = 3
	if len(things) > named {
		things = append(things[:named:named], "...")
	}
	return strings.Join(things, ", ")
}
