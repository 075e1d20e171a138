package jsonview

import (
	"encoding/binary"
	"math"
	"sort"
	"strings"
)

// The encoding carries a view to another process, where it reads exactly as it did
// here. It is read in place, so it needs no decoding and holds no pointers.
//
// A value is a tag and then its content. A string's content is all that follows. A
// list's is the number of its parts, the offset at which each part ends, and the
// parts. An object is a list of its keys, in order, each followed by its value.
const (
	tagNull byte = iota
	tagFalse
	tagTrue
	tagNumber
	tagString
	tagList
	tagObject
)

// wordSize is the size of a count or an offset.
const wordSize = 4

// Append appends the encoding of a value.
func Append(encoded []byte, value Value) []byte {
	switch value := value.(type) {
	case bool:
		if value {
			return append(encoded, tagTrue)
		}
		return append(encoded, tagFalse)
	case float64:
		return binary.LittleEndian.AppendUint64(append(encoded, tagNumber), math.Float64bits(value))
	case string:
		return append(append(encoded, tagString), value...)
	case []Value:
		return appendParts(append(encoded, tagList), len(value), func(encoded []byte, i int) []byte { return Append(encoded, value[i]) })
	case Object:
		keys := value.Keys()
		return appendParts(append(encoded, tagObject), 2*len(keys), func(encoded []byte, i int) []byte {
			if i%2 == 0 {
				return append(encoded, keys[i/2]...)
			}
			field, _ := value.Field(keys[i/2])
			return Append(encoded, field)
		})
	default:
		return append(encoded, tagNull)
	}
}

func appendParts(encoded []byte, count int, appendPart func(encoded []byte, i int) []byte) []byte {
	start := len(encoded)
	encoded = binary.LittleEndian.AppendUint32(encoded, uint32(count))
	encoded = append(encoded, make([]byte, count*wordSize)...)
	for i := range count {
		encoded = appendPart(encoded, i)
		binary.LittleEndian.PutUint32(encoded[start+(i+1)*wordSize:], uint32(len(encoded)-start))
	}
	return encoded
}

// Decode returns a view of what [Append] wrote.
func Decode(encoded string) Value {
	switch tag, content := encoded[0], encoded[1:]; tag {
	case tagFalse, tagTrue:
		return tag == tagTrue
	case tagNumber:
		return math.Float64frombits(binary.LittleEndian.Uint64([]byte(content)))
	case tagString:
		return content
	case tagList:
		items := make([]Value, parts(content).count())
		for i := range items {
			items[i] = Decode(parts(content).at(i))
		}
		return items
	case tagObject:
		return encodedObject{parts(content)}
	default:
		return nil
	}
}

// parts is the content of a list or an object.
type parts string

func (p parts) word(i int) int {
	return int(binary.LittleEndian.Uint32([]byte(p[i*wordSize : (i+1)*wordSize])))
}

func (p parts) count() int { return p.word(0) }

func (p parts) at(i int) string {
	start := (1 + p.count()) * wordSize
	if i > 0 {
		start = p.word(i)
	}
	return string(p[start:p.word(i+1)])
}

type encodedObject struct{ parts }

func (o encodedObject) Keys() []string {
	keys := make([]string, o.count()/2)
	for i := range keys {
		keys[i] = o.at(2 * i)
	}
	return keys
}

func (o encodedObject) Field(key string) (Value, bool) {
	i, found := sort.Find(o.count()/2, func(i int) int { return strings.Compare(key, o.at(2*i)) })
	if !found {
		return nil, false
	}
	return Decode(o.at(2*i + 1)), true
}
