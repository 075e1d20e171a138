package localstorage

import (
	"cmp"
	"fmt"
	"time"
)

const defaultGracePeriod = 2 * time.Minute

// Options say how long a new volume is charged for. With the zero value it is not.
type Options struct {
	// Now is the current time. A scheduler must set it, or it will promise again
	// the space of volumes that are bound but not yet reported.
	Now time.Time
	// GracePeriod is how long a report may take to show a new volume. If 0, it is
	// two minutes.
	GracePeriod time.Duration
}

// Validate reports a fault in the options, as [Snapshot.Evaluate] would.
func (o Options) Validate() error {
	if o.GracePeriod < 0 {
		return fmt.Errorf("%w: the grace period of %v is negative", ErrInvalidOptions, o.GracePeriod)
	}
	return nil
}

func (o Options) gracePeriod() time.Duration { return cmp.Or(o.GracePeriod, defaultGracePeriod) }
