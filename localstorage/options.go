package localstorage

import (
	"cmp"
	"fmt"
	"time"
)

const defaultGracePeriod = 2 * time.Minute

// Options say how long a new volume is charged for, and how nodes are scored.
type Options struct {
	// Now is the current time. If zero, it is when the snapshot's newest volume was
	// created. That is the safe choice: the newest volumes are then charged until a report
	// shows them. A scheduler should set it, so that grace periods end.
	Now time.Time
	// GracePeriod is how long a report may take to show a new volume, beyond its
	// driver's [Driver.Lag]. If 0, it is two minutes.
	GracePeriod time.Duration
	// Strategy, if set, scores in place of the [Config]'s. That still says which raw
	// disk Carina takes.
	Strategy Strategy
}

// Validate reports a fault in the options, as [Snapshot.Evaluate] would.
func (o Options) Validate() error {
	if o.GracePeriod < 0 {
		return fmt.Errorf("%w: the grace period of %v is negative", ErrInvalidOptions, o.GracePeriod)
	}
	if o.Strategy != "" && !o.Strategy.is(Binpack) && !o.Strategy.spreads() {
		return fmt.Errorf("%w: strategy %q is neither %s nor %s", ErrInvalidOptions, o.Strategy, Binpack, Spreadout)
	}
	return nil
}

func (o Options) gracePeriod() time.Duration { return cmp.Or(o.GracePeriod, defaultGracePeriod) }
