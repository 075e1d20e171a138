package allocator

import "testing"

// PruneAlways makes every search of a test a pruned one, however small.
func PruneAlways(t *testing.T) {
	usual := plainWork
	plainWork = func(int) int { return -1 }
	t.Cleanup(func() { plainWork = usual })
}
