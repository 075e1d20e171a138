package dump

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

func (w *walker) reads(t metav1.TypeMeta) bool {
	_, ok := w.reader.lookUp(t)
	return ok
}

func (w *walker) isList(t metav1.TypeMeta) bool {
	return strings.HasSuffix(t.Kind, "List") && !w.reads(t)
}

// mustBeList reports whether only a list could have this type and items. A custom
// resource may have items of its own.
func (w *walker) mustBeList(t metav1.TypeMeta) bool {
	return w.reads(t) || t.APIVersion != "" && isBuiltInGroup(groupOf(t))
}

// itemType returns the type that a typed list, such as a PodList, implies.
func itemType(list metav1.TypeMeta) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: list.APIVersion, Kind: strings.TrimSuffix(list.Kind, "List")}
}

// mayYetImply reports whether an item lacks a kind or apiVersion that the rest of the list may still give.
func (h *header) mayYetImply(item metav1.TypeMeta) bool {
	settled := h.Kind == "List" || h.Kind != "" && h.APIVersion != ""
	return !settled && (item.Kind == "" || item.APIVersion == "")
}

// imply completes an item's type. The list may be nil.
func (h *header) imply(item metav1.TypeMeta) metav1.TypeMeta {
	if h == nil {
		return item
	}
	implied := itemType(h.TypeMeta)
	if implied.Kind != "" && cmp.Or(item.Kind, implied.Kind) == implied.Kind {
		item.APIVersion, item.Kind = cmp.Or(item.APIVersion, implied.APIVersion), implied.Kind
	}
	return item
}

func (w *walker) finishList(h *header, text []byte) {
	w.lists, w.sawObject = append(w.lists, h.Kind), true
	if h.Kind == "List" || w.reads(itemType(h.TypeMeta)) {
		if token := metadataOf(text)["continue"]; token.Kind() == '"' && unquote(token) != "" {
			w.findings = append(w.findings, doubt(verdict.IncompleteInput, "", w.source+": the "+h.Kind+" has metadata.continue, so it is one page of a longer list"))
		}
		switch h.items {
		case 0:
			w.warn(fmt.Sprintf("a %s has no key \"items\"", h.Kind))
		case '[', 'n':
		default:
			w.fail(fmt.Errorf("the items of the %s are not a list", h.Kind))
		}
	}
	if len(h.waiting) == 0 {
		return
	}
	// Each waiting item keeps its position, since the later of two copies is used.
	first := h.waiting[0].place
	later, next := slices.Clone(w.entries[first:]), first
	w.entries, w.items = w.entries[:first], append(w.items, 0)
	for i, item := range h.waiting {
		w.entries, next = append(w.entries, later[next-first:item.place-first]...), item.place
		w.items[len(w.items)-1] = item.number
		w.add(h.imply(item.TypeMeta), item.text)
		h.waiting[i].text = nil
	}
	w.entries, w.items = append(w.entries, later[next-first:]...), w.items[:len(w.items)-1]
}
