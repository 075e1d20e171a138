package dump

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// A Reader gathers the objects of any number of inputs. Of two with one kind,
// namespace and name, the later takes the earlier's place. An input that fails
// adds nothing.
//
// The zero Reader is ready to use. Set its fields before the first read. While it
// is not reading, it is safe for concurrent use.
type Reader struct {
	// MaxBytes, if positive, is the most to read over all inputs, once unpacked. More is [ErrTooLarge].
	MaxBytes int64
	// Namespace is that of the objects which name none. If empty, it is "default".
	Namespace string
	// Kinds are further kinds to keep for [Decode].
	Kinds []Kind
	// Progress, if set, is called every few kilobytes with the totals so far.
	Progress func(bytes int64, objects int)

	base       *Reader // of an overlay
	bytes      int64
	aliasBytes int64
	count      int // of the objects, for Progress

	// These are for decode. newer holds the kinds whose last object in a dump had an unknown field.
	strict, tolerant json.Options
	newer            map[Kind]bool

	entries                  map[Kind][]entry
	warnings, skipped, lists []string
	findings                 []verdict.Finding
	refusals                 []*metav1.Status
}

// Overlay returns an empty Reader for manifests that are to be added to r's objects.
// It has r's settings, its bytes count on from r's, and the names that it makes for
// generateName avoid r's objects too.
//
// It refuses an unknown field even in an object from a cluster. Its doubts count in the answer of [cluster.Apply].
func (r *Reader) Overlay() *Reader {
	return &Reader{MaxBytes: r.MaxBytes, Namespace: r.Namespace, Kinds: r.Kinds, Progress: r.Progress, base: r, bytes: r.bytes, aliasBytes: r.aliasBytes}
}

// Read adds the objects in a stream, which may be gzipped. A tar or zip archive is read
// as [Reader.ReadFS] reads a tree. Errors and warnings start with the name.
func (r *Reader) Read(ctx context.Context, name string, stream io.Reader) error {
	file, err := r.open(stream)
	d := directory{reader: r, name: name}
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", name, err)
	case isTar(file):
		return d.finish(d.readTar(ctx, file))
	case isZip(file):
		return d.finish(d.readZip(ctx, file))
	}
	p := r.newParser(name, &meter{ctx, r, file})
	if err := p.parse(); err != nil {
		if !p.sawObject && slices.Contains(kustomizationNames, filepath.Base(name)) {
			err = errKustomization
		}
		return fmt.Errorf("%s: %w", name, err)
	}
	if !p.sawObject { // as when a failed kubectl leaves an empty file
		p.warn("it holds no objects")
	}
	r.keep(p.found)
	return nil
}

func (r *Reader) keep(f found) {
	if r.entries == nil {
		r.entries = map[Kind][]entry{}
	}
	for _, e := range f.entries {
		if earlier := r.entries[e.kind]; e.kind == configurationKind && len(earlier) > 0 {
			r.warnings = append(r.warnings, fmt.Sprintf("%s: its %s replaces the one in %s", e.source, e.kind.Name, earlier[len(earlier)-1].source))
		}
		if _, err := parseCarinas(e); err != nil {
			r.warnings = append(r.warnings, err.Error())
		}
		r.entries[e.kind] = append(r.entries[e.kind], e)
	}
	r.warnings, r.skipped, r.lists = append(r.warnings, f.warnings...), append(r.skipped, f.skipped...), append(r.lists, f.lists...)
	r.findings, r.refusals = append(r.findings, f.findings...), append(r.refusals, f.refusals...)
}

// Has reports whether an object of any of these kinds, such as "Node", was kept.
func (r *Reader) Has(kinds ...string) bool {
	for kind := range r.entries {
		if slices.Contains(kinds, kind.Name) {
			return true
		}
	}
	return false
}

// SkippedKinds returns the kinds of the objects that were passed over, such as
// "Secret" or "Ingress", sorted.
func (r *Reader) SkippedKinds() []string {
	return slices.Compact(slices.Sorted(slices.Values(r.skipped)))
}

// Warnings says what was passed over that the user may have meant to be read. Like
// the errors, they quote the input, so escape control characters before you print them.
func (r *Reader) Warnings() []string { return slices.Clone(r.warnings) }
