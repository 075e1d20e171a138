//go:build !race

package sandbox

// mappedPerByte is how many bytes the kernel counts for each that the Go runtime does.
const mappedPerByte = 1
