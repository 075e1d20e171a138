package reads

import (
	"fmt"
	"iter"
	"regexp"
	"strings"

	"github.com/schedpolicy/schedpolicy/arbiter/internal/jsonview"
)

// A Replayer repeats recorded reads on other objects. It keeps scratch space, so it
// serves one goroutine. The zero Replayer is ready.
type Replayer struct {
	objects []jsonview.Object
	values  values
}

// Replay makes the shape's reads below root. The digest equals that of the trace
// which the shape came from if, and only if, every read gives the same value.
func (p *Replayer) Replay(shape Shape, root jsonview.Object) Digest {
	p.objects, p.values = append(p.objects[:0], root), p.values[:0]
	for r := range shape.all {
		switch {
		case r.object >= len(p.objects):
			// An earlier read gave fewer objects this time, so its value differed.
			return Digest{}
		case r.listsKeys:
			p.values.addKeys(p.objects[r.object].Keys())
		default:
			value, present := p.objects[r.object].Field(r.key)
			p.values.addField(value, present)
			if present {
				p.number(value)
			}
		}
	}
	return p.values.digest(shape)
}

func (p *Replayer) number(value jsonview.Value) {
	switch value := value.(type) {
	case jsonview.Object:
		p.objects = append(p.objects, value)
	case []jsonview.Value:
		for _, item := range value {
			p.number(item)
		}
	}
}

// MayRead is a quick test, which is false only if no read asks for the key.
func (s Shape) MayRead(key string) bool { return strings.Contains(string(s), key) }

// Values yields each field that the shape reads and root has, with its path as
// JavaScript writes it, such as a.b[0]["c/d"]. The keys of root are written bare.
func (s Shape) Values(root jsonview.Object) iter.Seq2[string, jsonview.Value] {
	return func(yield func(string, jsonview.Value) bool) {
		objects := []namedObject{{"", root}}
		for r := range s.all {
			if r.listsKeys || r.object >= len(objects) {
				continue
			}
			parent := objects[r.object]
			value, present := parent.Field(r.key)
			if !present {
				continue
			}
			path := parent.pathTo(r.key)
			objects = appendNamed(objects, path, value)
			if !yield(path, value) {
				return
			}
		}
	}
}

type namedObject struct {
	path string
	jsonview.Object
}

var identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func (o namedObject) pathTo(key string) string {
	switch {
	case o.path == "":
		return key
	case identifier.MatchString(key):
		return o.path + "." + key
	default:
		return fmt.Sprintf("%s[%q]", o.path, key)
	}
}

func appendNamed(objects []namedObject, path string, value jsonview.Value) []namedObject {
	switch value := value.(type) {
	case jsonview.Object:
		return append(objects, namedObject{path, value})
	case []jsonview.Value:
		for i, item := range value {
			objects = appendNamed(objects, fmt.Sprintf("%s[%d]", path, i), item)
		}
	}
	return objects
}
