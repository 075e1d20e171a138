package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/schedpolicy/schedpolicy/internal/manifest"
)

// A meter counts the bytes of all input together, and stops at the limit.
type meter struct {
	limit    resource.Quantity
	progress *progress

	source io.Reader
	total  int64
	failed error
}

func (m *meter) read(into *manifest.Set, name string, source io.Reader) error {
	if file, ok := source.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && m.exceeded(m.total+info.Size()) {
			return fmt.Errorf("%s: %w", name, m.tooLarge())
		}
	}
	m.source = source
	err := into.Read(name, m)
	// The decoder may have blamed the syntax for a stream that broke off.
	if m.failed != nil {
		return fmt.Errorf("%s: %w", name, m.failed)
	}
	return err
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.source.Read(p)
	m.total += int64(n)
	m.progress.show("reading: %d MiB", int(m.total>>20))
	if m.exceeded(m.total) {
		n, err = 0, m.tooLarge()
	}
	if err != nil && !errors.Is(err, io.EOF) {
		m.failed = err
	}
	return n, err
}

func (m *meter) exceeded(bytes int64) bool { return m.limit.CmpInt64(bytes) < 0 }

func (m *meter) tooLarge() error {
	return fmt.Errorf("the input is larger than %s; raise the limit with -max-input", &m.limit)
}
