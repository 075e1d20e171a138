package extender

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/schedpolicy/schedpolicy/arbiter"
	"github.com/schedpolicy/schedpolicy/examples/kube/internal/guard"
	"github.com/schedpolicy/schedpolicy/examples/kube/internal/mirror"
	"github.com/schedpolicy/schedpolicy/localstorage"
	"github.com/schedpolicy/schedpolicy/priorities"
	"github.com/schedpolicy/schedpolicy/topologyspread"
)

// A Policy names one of the library's policies.
type Policy string

// The policies, in the order in which they filter.
const (
	TopologySpread Policy = "topologyspread"
	SelectorSpread Policy = "selectorspread"
	LocalStorage   Policy = "localstorage"
	// Priorities is open-local's.
	Priorities Policy = "priorities"
	Arbiter    Policy = "arbiter"
	// PDB takes part in preemption only.
	PDB Policy = "pdb"
)

var allPolicies = []Policy{TopologySpread, SelectorSpread, LocalStorage, Priorities, Arbiter, PDB}

const maxWeight = 100

// Options choose the policies and hold their settings. The extender sets each
// Now itself.
type Options struct {
	// Policies are those to run, each with the weight of its score, from 0 to
	// 100. A policy of weight 0 only filters.
	Policies map[Policy]int64

	TopologySpread topologyspread.Options
	LocalStorage   localstorage.Options
	// CarinaNamespace holds Carina's ConfigMap. The default is kube-system.
	CarinaNamespace string
	// CarinaConfigMap is its name. The default is carina-csi-config.
	CarinaConfigMap string
	Priorities      priorities.Options
	// Arbiter has safer defaults than the library's: ScriptNamespaces is the home
	// namespace alone, CallTimeout is 2s, and there are a Sandbox, a Memo and a Limiter.
	Arbiter arbiter.Options
	// DisableSandbox runs the scripts in this process, which they can then crash.
	DisableSandbox bool
	// SandboxMemory is the bytes that the scripts may use in their worker; 256 MiB if zero.
	SandboxMemory int64
}

// Validate reports every fault in the options, as [Watch] would.
func (o Options) Validate() error {
	var faults []error
	if len(o.Policies) == 0 {
		faults = append(faults, fmt.Errorf("no policy is chosen: the policies are %v", allPolicies))
	}
	for _, name := range slices.Sorted(maps.Keys(o.Policies)) {
		if !slices.Contains(allPolicies, name) {
			faults = append(faults, fmt.Errorf("unknown policy %q: the policies are %v", name, allPolicies))
		} else if weight := o.Policies[name]; weight < 0 || weight > maxWeight {
			faults = append(faults, fmt.Errorf("the weight of %s is %d, want 0 to %d", name, weight, maxWeight))
		}
	}
	_, scriptsFault := guard.Scripts(o.Arbiter)
	return errors.Join(append(faults, o.TopologySpread.Validate(), o.LocalStorage.Validate(), o.carina().Validate(), o.Priorities.Validate(),
		scriptsFault, o.sandbox().Validate())...)
}

func (o Options) sandbox() guard.Sandbox {
	return guard.Sandbox{Disabled: o.DisableSandbox, MemoryLimit: o.SandboxMemory}
}

func (o Options) carina() mirror.Carina {
	return mirror.Carina{Namespace: o.CarinaNamespace, ConfigMap: o.CarinaConfigMap}
}

// among returns those of these policies that are chosen.
func (o Options) among(policies ...Policy) (chosen []Policy) {
	for _, name := range policies {
		if _, ok := o.Policies[name]; ok {
			chosen = append(chosen, name)
		}
	}
	return chosen
}
