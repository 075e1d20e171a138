package dump

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"

	"k8s.io/apimachinery/pkg/api/resource"
)

const (
	// maxPiece bounds what is parsed in one go: an object, or a YAML document that
	// cannot be split into items. Parsing YAML takes some 30 times its size in memory.
	maxPiece = 16 << 20
	// maxListDepth bounds lists within lists.
	maxListDepth = 4
	// maxYAMLDepth bounds nested YAML values, and so ends an alias that contains itself.
	maxYAMLDepth = 1000
	// Aliases may stand for aliasAllowance bytes, and aliasFactor more for each byte of YAML.
	aliasAllowance = 16 << 20
	aliasFactor    = 10
)

// ErrTooLarge is wrapped by the error for more input than [Reader.MaxBytes].
var ErrTooLarge = errors.New("the input is larger")

var (
	errDeepLists   = fmt.Errorf("lists are nested more than %d deep", maxListDepth)
	errLargeObject = fmt.Errorf("an object is larger than %d MiB", maxPiece>>20)
	errLargeYAML   = fmt.Errorf("more than %d MiB of YAML cannot be read item by item: save it with kubectl's -o json or -o yaml", maxPiece>>20)
	errAliases     = fmt.Errorf("YAML aliases expand to more than %d MiB plus %d times the input", aliasAllowance>>20, aliasFactor)
)

// ParseSize reads a value for [Reader.MaxBytes], such as 500M or 4Gi. Unlike
// [resource.ParseQuantity], it returns at once whatever the exponent.
func ParseSize(text string) (int64, error) {
	size, ok := parseQuantity(text)
	switch {
	case !ok || size.Sign() <= 0:
		return 0, fmt.Errorf("%.40q is not a size such as 500M or 4Gi", text)
	case size.CmpInt64(math.MaxInt64) >= 0:
		return math.MaxInt64, nil
	default:
		return size.Value(), nil
	}
}

// A meter counts a stream's bytes against the limit, and reports progress.
type meter struct {
	ctx    context.Context
	reader *Reader
	stream io.Reader
}

func (m *meter) Read(p []byte) (int, error) {
	if err := m.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := m.stream.Read(p)
	if err := m.reader.spend(n); err != nil {
		return 0, err
	}
	return n, err
}

func (r *Reader) spend(bytes int) error {
	if err := r.checkSize(int64(bytes)); err != nil {
		return err
	}
	r.bytes += int64(bytes)
	if r.Progress != nil {
		r.Progress(r.bytes, r.count)
	}
	return nil
}

func (r *Reader) checkSize(more int64) error {
	if r.MaxBytes <= 0 || more <= r.MaxBytes-r.bytes {
		return nil
	}
	return fmt.Errorf("%w than %s", ErrTooLarge, resource.NewQuantity(r.MaxBytes, sizeFormat(r.MaxBytes)))
}

func sizeFormat(bytes int64) resource.Format {
	if bytes%1024 == 0 && bytes%1000 != 0 {
		return resource.BinarySI
	}
	return resource.DecimalSI
}

// A pieceReader fails once maxPiece bytes have been read since the last restart.
type pieceReader struct {
	stream io.Reader
	read   int
	err    error
}

func (r *pieceReader) restart() { r.read = 0 }

func (r *pieceReader) Read(p []byte) (int, error) {
	if r.read > maxPiece {
		r.err = errLargeObject
		return 0, r.err
	}
	// Small reads keep the count close to what the decoder has used.
	n, err := r.stream.Read(p[:min(len(p), 8<<10)])
	r.read, r.err = r.read+n, err
	return n, err
}

// cause returns the stream's own error, without the words that a decoder put around it.
func (r *pieceReader) cause(err error) error {
	if r.err != nil && errors.Is(err, r.err) {
		return r.err
	}
	return err
}

// An aliasBudget spans all inputs, so that many small documents cannot add up to
// a blow-up.
type aliasBudget struct{ yamlBytes, spent int64 }

// spend reports whether the bytes are within the limit.
func (b *aliasBudget) spend(bytes int) bool {
	b.spent += int64(bytes)
	return b.spent <= aliasAllowance+aliasFactor*b.yamlBytes
}
