package inventory

import (
	"hash/maphash"
	"slices"
	"sync/atomic"
	"unique"
)

// A Signature stands for all that a search's outcome depends on, apart from the node's views.
type Signature struct {
	text unique.Handle[string]
	slot uint64
}

// keptOutcomes is how many different demands a view remembers at most.
const keptOutcomes = 4

var signatureSeed = maphash.MakeSeed()

// SignatureOf returns equal values for equal texts.
func SignatureOf(text string) Signature {
	return Signature{unique.Make(text), maphash.String(signatureSeed, text) % keptOutcomes}
}

// An outcome is how a search ended on a node with these views. A view is replaced when
// anything in its pool changes, so the next replica has to search only where the last one went.
type outcome struct {
	signature Signature
	value     uint32
	views     []*View
	// room holds the views of a usual node, which saves a second look-up in memory.
	room [3]*View
}

// slotOf is in a view that the node has to itself. It is nil if there is none.
func slotOf(views []*View, signature Signature) *atomic.Pointer[outcome] {
	for _, v := range views {
		if !v.Common {
			return &v.outcomes[signature.slot]
		}
	}
	return nil
}

// Recall returns what [Remember] was last given for these views, if that is still kept.
func Recall(views []*View, signature Signature) (value uint32, known bool) {
	if slot := slotOf(views, signature); slot != nil {
		if o := slot.Load(); o != nil && o.signature == signature && slices.Equal(o.views, views) {
			return o.value, true
		}
	}
	return 0, false
}

// Remember keeps the outcome of a search.
func Remember(views []*View, signature Signature, value uint32) {
	if slot := slotOf(views, signature); slot != nil {
		o := &outcome{signature: signature, value: value}
		o.views = append(o.room[:0], views...)
		slot.Store(o)
	}
}
