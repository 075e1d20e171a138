package reads

import (
	"bytes"

	"github.com/schedpolicy/schedpolicy/arbiter/internal/jsonview"
)

// maxShapeSize is room for several thousand reads. It bounds what a loop that asks
// for missing keys can make a recorder hold.
const maxShapeSize = 64 << 10

// A Recorder records the reads of one run at a time. The zero Recorder is ready.
type Recorder struct {
	shape   []byte
	values  values
	objects int

	// Runs on different nodes mostly read the same of the pod, so the last trace is
	// kept to be returned again.
	last       Trace
	lastValues values
}

// Start forgets the last run, and returns an object that reads as root does.
func (r *Recorder) Start(root jsonview.Object) jsonview.Object {
	r.shape, r.values, r.objects = r.shape[:0], r.values[:0], 0
	return r.watch(root).(jsonview.Object)
}

// Finish returns the reads since Start, or false if there were too many.
func (r *Recorder) Finish() (Trace, bool) {
	if r.full() {
		return Trace{}, false
	}
	sameShape := string(r.shape) == string(r.last.Shape)
	if sameShape && bytes.Equal(r.values, r.lastValues) {
		return r.last, true
	}
	if !sameShape {
		r.last.Shape = Shape(r.shape)
	}
	r.last.Digest = r.values.digest(r.last.Shape)
	r.values, r.lastValues = r.lastValues, r.values
	return r.last, true
}

func (r *Recorder) full() bool { return len(r.shape) > maxShapeSize }

// watch numbers the objects in a value, and wraps them so that their reads are recorded.
func (r *Recorder) watch(value jsonview.Value) jsonview.Value {
	switch typed := value.(type) {
	case jsonview.Object:
		r.objects++
		return &watched{recorder: r, source: typed, number: int32(r.objects - 1)}
	case []jsonview.Value:
		items := make([]jsonview.Value, len(typed))
		for i, item := range typed {
			items[i] = r.watch(item)
		}
		return items
	default:
		return value
	}
}

type watched struct {
	recorder *Recorder
	source   jsonview.Object
	number   int32
	listed   bool
}

func (w *watched) Keys() []string {
	r, keys := w.recorder, w.source.Keys()
	if !w.listed && !r.full() {
		w.listed = true
		r.shape = appendRead(r.shape, read{object: int(w.number), listsKeys: true})
		r.values.addKeys(keys)
	}
	return keys
}

func (w *watched) Field(key string) (jsonview.Value, bool) {
	r := w.recorder
	value, present := w.source.Field(key)
	if r.full() {
		return value, present
	}
	// One byte past the limit is enough to mark the recorder as full.
	r.shape = appendRead(r.shape, read{object: int(w.number), key: key[:min(len(key), maxShapeSize+1)]})
	r.values.addField(value, present)
	if !present {
		return nil, false
	}
	return r.watch(value), true
}
