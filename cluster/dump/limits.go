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
	// The text that aliases expand to may be aliasAllowance bytes, plus aliasFactor for each byte of YAML.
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
	format := resource.DecimalSI
	if r.MaxBytes%1024 == 0 && r.MaxBytes%1000 != 0 {
		format = resource.BinarySI
	}
	return fmt.Errorf("%w than %s", ErrTooLarge, resource.NewQuantity(r.MaxBytes, format))
}
