// Package parity tests and benchmarks the library beside Kubernetes' own code.
// It holds tests only.
package parity
