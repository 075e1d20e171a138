// Package reads records what a script reads of a JSON object, and tells whether it
// would read the same of another.
//
// A script is deterministic. If every read of an earlier run gives the same value on
// other inputs, then a run on those inputs would make the same first read, hence the
// same second one, and so on to the same result.
package reads

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
	"strconv"

	"github.com/schedpolicy/schedpolicy/arbiter/internal/jsonview"
)

// A Trace is the reads that one run made below one root object.
type Trace struct {
	Shape  Shape
	Digest Digest
}

// A Digest is the first 128 bits of the SHA-256 of some reads and their values.
type Digest [16]byte

// A Shape is a list of reads without their values. Each read names an object by
// number: the root is 0, and the others count up in the order in which reads gave
// them. A read is encoded as twice that number, plus one if it lists the object's
// keys. Otherwise the key that it asks for follows.
type Shape string

type read struct {
	object    int
	listsKeys bool
	key       string
}

func appendRead(shape []byte, r read) []byte {
	if r.listsKeys {
		return binary.AppendUvarint(shape, uint64(2*r.object+1))
	}
	return appendString(binary.AppendUvarint(shape, uint64(2*r.object)), r.key)
}

// all yields the reads in order.
func (s Shape) all(yield func(read) bool) {
	for s != "" {
		code, rest := s.cutNumber()
		r := read{object: code / 2, listsKeys: code%2 == 1}
		s = rest
		if !r.listsKeys {
			size, rest := s.cutNumber()
			r.key, s = string(rest[:size]), rest[size:]
		}
		if !yield(r) {
			return
		}
	}
}

func (s Shape) cutNumber() (int, Shape) {
	number, size := binary.Uvarint([]byte(s[:min(len(s), binary.MaxVarintLen64)]))
	return int(number), s[size:]
}

// values encodes what reads gave, so that no two sequences encode alike.
type values []byte

// addField encodes what the script learns from one field. Of an object that is only
// that it is one. A list becomes an array at once, so all its items count as read.
func (v *values) addField(value jsonview.Value, present bool) {
	if !present {
		*v = append(*v, '-')
		return
	}
	switch value := value.(type) {
	case nil:
		*v = append(*v, '0')
	case bool:
		*v = strconv.AppendBool(*v, value)
	case float64:
		*v = binary.LittleEndian.AppendUint64(append(*v, '#'), math.Float64bits(value))
	case string:
		*v = appendString(append(*v, '"'), value)
	case []jsonview.Value:
		*v = binary.AppendUvarint(append(*v, '['), uint64(len(value)))
		for _, item := range value {
			v.addField(item, true)
		}
	default:
		*v = append(*v, '{')
	}
}

func (v *values) addKeys(keys []string) {
	*v = binary.AppendUvarint(*v, uint64(len(keys)))
	for _, key := range keys {
		*v = appendString(*v, key)
	}
}

// digest hashes the values together with the reads that gave them.
func (v *values) digest(shape Shape) Digest {
	size := len(*v)
	*v = binary.LittleEndian.AppendUint32(append(*v, shape...), uint32(len(shape)))
	sum := sha256.Sum256(*v)
	*v = (*v)[:size]
	return Digest(sum[:len(Digest{})])
}

func appendString(encoded []byte, text string) []byte {
	return append(binary.AppendUvarint(encoded, uint64(len(text))), text...)
}
