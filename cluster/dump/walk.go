package dump

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// maxWarnings bounds the warnings about one stream.
const maxWarnings = 20

var (
	errNoObject      = errors.New("not a Kubernetes object: save with kubectl's -o yaml or -o json")
	errKustomization = errors.New("the input holds a Kustomization, which changes the other files: give it the output of kubectl kustomize")
)

// found is what a stream has given so far. It only grows, so assigning an earlier
// copy undoes what came after.
type found struct {
	entries  []entry
	warnings []string
	findings []verdict.Finding
	// refusals are the answers to the lists that were forbidden.
	refusals []*metav1.Status
	// skipped has the kind of each object that is not read, and lists that of each list.
	skipped, lists []string
	// fault is the first fault in an object. Unlike one of syntax, it lets the walk go on.
	fault error
	// typo is the first unknown field of a manifest.
	typo error
}

// A walker finds the objects in JSON documents, and holds the text of one at a time.
//
// kubectl writes a list's kind after its items. So whatever has items is read as a
// list, and what they gave is undone if it turns out to be something else.
type walker struct {
	reader *Reader
	source string
	found

	// These tell a directory's files of objects from its other files.
	sawObject   bool // something that says it is an object or a list, however faulty
	sawRead     bool // an object of a kind that is read
	sawKindless bool // something with metadata, but no kind

	isDump bool // it has a node or an object from a cluster, and is not for an overlay

	limit   io.LimitedReader // of the current object
	decoder jsontext.Decoder
	texts   [maxListDepth + 1][]byte // a buffer for each depth

	document, documentLine int
	items                  []int // the number of the current item in each open list
}

// A header is what the walker learns of an object or a list as it passes over it.
type header struct {
	metav1.TypeMeta
	hasKind, hasMetadata bool
	// items is the kind of JSON value under that key, and 0 if there is none.
	items jsontext.Kind
	// waiting holds the items that need the list's kind or apiVersion, which came later.
	waiting []waitingItem
}

type waitingItem struct {
	metav1.TypeMeta
	number int
	place  int // how many entries there were before it
	text   []byte
}

// walk reads one JSON value.
func (w *walker) walk(stream io.Reader) error {
	w.limit.R, w.items = stream, w.items[:0]
	w.decoder.Reset(&w.limit, lenient)
	err := w.value(nil)
	if errors.Is(err, io.ErrUnexpectedEOF) && w.limit.N == 0 {
		return errLargeObject
	}
	return err
}

// value reads an object, a list or an array. The list around it may be nil.
func (w *walker) value(list *header) error {
	w.limit.N = maxPiece
	switch w.decoder.PeekKind() {
	case '{':
		return w.object(list)
	case '[':
		return w.array(nil)
	case 'n':
	default:
		w.fail(errNoObject)
	}
	return w.decoder.SkipValue()
}

func (w *walker) array(list *header) error {
	depth := len(w.items)
	if depth == maxListDepth {
		return errDeepLists
	}
	if _, err := w.decoder.ReadToken(); err != nil {
		return err
	}
	w.items = append(w.items, 0)
	for w.decoder.PeekKind() != ']' {
		w.items[depth]++
		if err := w.value(list); err != nil {
			return err
		}
	}
	w.items = w.items[:depth]
	_, err := w.decoder.ReadToken()
	return err
}

func (w *walker) object(list *header) error {
	before := w.found
	var h header
	text, err := w.members(&h)
	if err != nil {
		return err
	}
	w.sawObject = w.sawObject || h.Kind != "" && (h.APIVersion != "" || h.hasMetadata) || h.items != 0 && h.APIVersion != ""
	w.sawKindless = w.sawKindless || h.Kind == "" && h.hasMetadata
	switch {
	case w.isList(h.TypeMeta):
		w.finishList(&h, text)
	case h.items == '[' && h.Kind == "":
		w.found = before
		w.fail(errors.New("the list has no kind, which kubectl writes last: the input may be truncated"))
	case h.items == '[' && (len(w.entries) > len(before.entries) || w.mustBeList(h.TypeMeta)):
		w.found = before
		w.fail(fmt.Errorf("the kind %.80q has items but is no List: it may be misspelled or truncated", h.Kind))
	case list != nil && list.mayYetImply(h.TypeMeta):
		w.found = before
		list.waiting = append(list.waiting, waitingItem{h.TypeMeta, w.items[len(w.items)-1], len(w.entries), compact(text)})
	default:
		w.found = before
		w.add(list.imply(h.TypeMeta), text)
	}
	return nil
}

// members reads an object to its end. It walks the items, and returns the text of the rest.
func (w *walker) members(h *header) ([]byte, error) {
	if _, err := w.decoder.ReadToken(); err != nil {
		return nil, err
	}
	depth := len(w.items)
	text := w.texts[depth][:0]
	text = append(text, '{')
	for w.decoder.PeekKind() != '}' {
		quoted, err := w.decoder.ReadValue()
		if err != nil {
			return nil, err
		}
		name, start := unquote(quoted), len(text)
		if start > 1 {
			text = append(text, ',')
		}
		text = append(append(text, quoted...), ':')
		if err := h.noteKey(name, w.decoder.PeekKind()); err != nil {
			return nil, err
		}
		if name == "items" && h.items == '[' {
			text = text[:start]
			if err := w.array(h); err != nil {
				return nil, err
			}
			continue
		}
		value, err := w.decoder.ReadValue()
		if err != nil {
			return nil, err
		}
		text = append(text, value...)
		h.noteValue(name, value)
	}
	w.texts[depth] = append(text, '}')
	_, err := w.decoder.ReadToken()
	return w.texts[depth], err
}

// noteKey refuses to let a repeated key hide an object.
func (h *header) noteKey(name string, value jsontext.Kind) error {
	var repeated bool
	switch name {
	case "kind":
		repeated, h.hasKind = h.hasKind, true
	case "metadata":
		repeated, h.hasMetadata = h.hasMetadata, true
	case "items":
		repeated, h.items = h.items != 0, value
	}
	if repeated {
		return fmt.Errorf("the key %q is given twice", name)
	}
	return nil
}

func (h *header) noteValue(name string, value jsontext.Value) {
	switch {
	case value.Kind() == 'n':
	case name == "apiVersion":
		h.APIVersion = unquote(value)
	case name == "kind" && value.Kind() == '"':
		h.Kind = unquote(value)
	case name == "kind":
		h.Kind = "<" + string(value) + ">" // so that true is not read as a kind's name
	}
}

// add keeps an object if its kind is read.
func (w *walker) add(t metav1.TypeMeta, text []byte) {
	kind, ok := w.reader.lookUp(t)
	switch {
	case t.Kind == "" && (bytes.Contains(text, []byte(`"Pulled":`)) || bytes.Contains(text, []byte(`"LAST DEPLOYED":`))):
		w.fail(errors.New("the object has no kind: it is Helm's own report, so delete the lines before the first ---"))
	case t.Kind == "":
		w.fail(errors.New("the object has no kind"))
	case !ok && (groupOf(t) == "kustomize.config.k8s.io" || t.Kind == "Kustomization" && t.APIVersion == ""):
		w.fail(errKustomization)
	case t.Kind == "Status" && w.addRefusal(text):
		return
	case !ok:
		w.fail(checkUnknownKind(t))
		w.warn(doubtUnknownKind(t))
		w.skipped = append(w.skipped, t.Kind)
	default:
		w.fail(w.addEntry(kind, t, text))
	}
	if !ok || kind == configMapKind {
		w.addOther(t, text)
	}
}

// fail records the first error that is not nil, with its place.
func (w *walker) fail(err error) {
	if err == nil || w.fault != nil {
		return
	}
	place := fmt.Sprint("document ", w.document)
	if w.documentLine > 1 {
		place += fmt.Sprintf(" (line %d)", w.documentLine)
	}
	for _, number := range w.items {
		place += fmt.Sprint(": item ", number)
	}
	w.fault = fmt.Errorf("%s: %w", place, err)
}

// warn records each distinct warning that is not empty.
func (w *walker) warn(warning string) {
	if warning == "" || len(w.warnings) == maxWarnings {
		return
	}
	warning = w.source + ": " + warning
	if !slices.Contains(w.warnings, warning) {
		w.warnings = append(w.warnings, warning)
	}
}
