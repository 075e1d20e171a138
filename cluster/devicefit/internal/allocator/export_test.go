package allocator

// WithPlainWork runs f with every search pruned from this much work on. With -1, even the smallest is.
func WithPlainWork(work int, f func()) {
	defer func(usual func(int) int) { plainWork = usual }(plainWork)
	plainWork = func(int) int { return work }
	f()
}
