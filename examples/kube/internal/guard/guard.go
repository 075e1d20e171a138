// Package guard holds the limits under which both adapters run Arbiter's scripts.
// They are stricter than the library's, since a scheduler cannot wait long.
package guard

import (
	"cmp"
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/schedpolicy/schedpolicy/arbiter"
	"github.com/schedpolicy/schedpolicy/arbiter/sandbox"
)

// callTimeout is well below the 5s that kube-scheduler gives an extender.
const callTimeout = 2 * time.Second

// Scripts fills in the limits that the options leave open, and validates them.
// The caller sets Now for each pod.
func Scripts(o arbiter.Options) (arbiter.Options, error) {
	o.Now = time.Now()
	o.HomeNamespace = cmp.Or(o.HomeNamespace, metav1.NamespaceSystem)
	o.CallTimeout = cmp.Or(o.CallTimeout, callTimeout)
	if len(o.ScriptNamespaces) == 0 {
		o.ScriptNamespaces = []string{o.HomeNamespace}
	}
	if o.Limiter == nil {
		// One more than can run at once, so that a stuck script stops no other.
		o.Limiter = arbiter.NewLimiter(max(o.Parallelism, 1) + 1)
	}
	// An entry such as "*" or "a,b" would turn every script off without a word.
	for _, name := range append([]string{o.HomeNamespace}, o.ScriptNamespaces...) {
		if len(validation.IsDNS1123Label(name)) > 0 {
			return o, fmt.Errorf("%w: %q is not the name of a namespace", arbiter.ErrInvalidOptions, name)
		}
	}
	return o, o.Validate()
}

// Sandbox are an adapter's settings for the scripts' worker process.
type Sandbox struct {
	Disabled    bool
	MemoryLimit int64
}

// Validate reports a memory limit that is out of range.
func (s Sandbox) Validate() error {
	box, err := sandbox.New(sandbox.Options{MemoryLimit: s.MemoryLimit})
	box.Close()
	return err
}

// Equip gives the options a memo and a sandbox, unless they have their own. The
// sandbox's worker starts with the first script, and is stopped when ctx ends.
func (s Sandbox) Equip(ctx context.Context, o arbiter.Options) (arbiter.Options, error) {
	o.Memo = cmp.Or(o.Memo, new(arbiter.Memo))
	o.TrustScores = s.Disabled
	if s.Disabled || o.Sandbox != nil {
		return o, nil
	}
	box, err := sandbox.New(sandbox.Options{MemoryLimit: s.MemoryLimit})
	context.AfterFunc(ctx, box.Close)
	o.Sandbox = box
	return o, err
}
