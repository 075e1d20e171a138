//go:build race

package sandbox

// mappedPerByte allows for the race detector's shadow memory, which the kernel counts.
const mappedPerByte = 5
