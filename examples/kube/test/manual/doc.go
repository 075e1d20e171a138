// Package manual compiles and runs the examples of the manual that need client-go.
package manual
