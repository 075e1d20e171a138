// Package guard holds the limits under which both adapters run Arbiter's scripts.
// They are stricter than the library's, since a script can end the process.
package guard

import (
	"cmp"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/schedpolicy/schedpolicy/arbiter"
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
