package engine

// A slab hands out values from memory that can serve again, and from the heap
// once that is used up.
type slab[T any] struct {
	items [64]T
	used  int
}

func (s *slab[T]) add(item T) *T {
	if s.used == len(s.items) {
		return new(item)
	}
	s.items[s.used] = item
	s.used++
	return &s.items[s.used-1]
}

// reset takes back all that was handed out.
func (s *slab[T]) reset() {
	clear(s.items[:s.used])
	s.used = 0
}
