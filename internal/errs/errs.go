// Package errs holds the errors that several packages export under the same name.
// Each name is one value, so [errors.Is] gives the same answer with any package's.
package errs

import "errors"

var (
	// ErrInvalidPod means a pod that cannot be judged, such as a nil one.
	ErrInvalidPod = errors.New("invalid pod")
	// ErrInvalidOptions means a faulty option, flag or configuration.
	ErrInvalidOptions = errors.New("invalid options")
	// ErrMissingObject means that the answer needs an object that the snapshot lacks.
	ErrMissingObject = errors.New("missing object")
)
