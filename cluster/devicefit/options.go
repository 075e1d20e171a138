package devicefit

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/schedpolicy/schedpolicy/internal/errs"
)

// The errors of [Snapshot.Evaluate] wrap one of these.
var (
	// ErrInvalidPod means a nil pod.
	ErrInvalidPod = errs.ErrInvalidPod
	// ErrMissingObject means that a claim or class that the pod needs is not in the
	// snapshot. It may yet arrive.
	ErrMissingObject = errs.ErrMissingObject
	// ErrClaimNotUsable means a claim that is unusable on every node: it is being deleted,
	// is another pod's, or is of a form that kube-scheduler does not know.
	ErrClaimNotUsable = errors.New("claim not usable")
	// ErrInvalidOptions means that [Options.Validate] fails.
	ErrInvalidOptions = errs.ErrInvalidOptions
)

// Options are the plugin's args, and the time. The zero value is kube-scheduler's default.
type Options struct {
	// BindingTimeout is how long an allocated device may take to meet its binding
	// conditions. If 0, it is ten minutes.
	BindingTimeout time.Duration `json:"bindingTimeout,omitempty"`
	// Now is what that timeout is measured to. If it is zero, a claim that waits passes,
	// and [Evaluation.NotChecked] says so.
	Now time.Time `json:"now,omitzero"`
}

// Validate reports every fault in the options, as [Snapshot.Evaluate] would.
func (o Options) Validate() error {
	if o.BindingTimeout < 0 {
		return fmt.Errorf("%w: bindingTimeout %v is negative", ErrInvalidOptions, o.BindingTimeout)
	}
	return nil
}

func (o Options) bindingTimeout() time.Duration { return cmp.Or(o.BindingTimeout, 10*time.Minute) }
