package topologyspread

import (
	"slices"
	"sync"
)

// A workspace holds the arrays that scoring needs for a moment. In a large cluster,
// collecting them as garbage would cost more than the scoring does.
type workspace struct {
	sums   []float64
	counts []int32
}

var workspaces sync.Pool

func takeWorkspace() *workspace {
	if w, ok := workspaces.Get().(*workspace); ok {
		return w
	}
	return new(workspace)
}

// zeroed returns the buffer, grown to this length and cleared.
func zeroed[T any](buffer *[]T, length int) []T {
	*buffer = slices.Grow((*buffer)[:0], length)[:length]
	clear(*buffer)
	return *buffer
}
