package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/schedpolicy/schedpolicy/cluster/devicefit"
	"github.com/schedpolicy/schedpolicy/cluster/internal/schedconfig"
	"github.com/schedpolicy/schedpolicy/cluster/internal/simulation"
	"github.com/schedpolicy/schedpolicy/cluster/nodefit"
	"github.com/schedpolicy/schedpolicy/cluster/podaffinity"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/cluster/volumefit"
	"github.com/schedpolicy/schedpolicy/internal/errs"
	"github.com/schedpolicy/schedpolicy/localstorage"
	"github.com/schedpolicy/schedpolicy/pdb"
	"github.com/schedpolicy/schedpolicy/priorities"
	"github.com/schedpolicy/schedpolicy/topologyspread"
)

// Every error of this package wraps one of these, unless it comes from a context or from a policy of your own.
var (
	// ErrInvalidPod means a nil pod, or two of one name. Any other pod gets a decision.
	ErrInvalidPod = errs.ErrInvalidPod
	// ErrInvalidOptions means faulty options, or a faulty scheduler configuration.
	ErrInvalidOptions = errs.ErrInvalidOptions
	// ErrInvalidWorkload means a workload whose pods cannot be made.
	ErrInvalidWorkload = simulation.ErrInvalidWorkload
	// ErrMissingObject means that a question names a node, pod or workload that the
	// snapshot lacks.
	ErrMissingObject = errs.ErrMissingObject
)

// Options say how to decide. The zero value is kube-scheduler's default profile,
// plus the storage policies where their objects are present. [ParseConfiguration]
// makes options from a scheduler's own configuration.
type Options struct {
	// Profile is for the pods whose scheduler is not in Profiles.
	Profile
	// Profiles are by spec.schedulerName. A pod without one has "default-scheduler".
	Profiles map[string]Profile

	// Policies, unless nil, are the only ones that run: any of the Policy constants
	// and the names given to [Snapshot.WithPolicy]. Selector spread and the storage
	// policies run if they are named here, even if the profile has them turned off.
	Policies []string
	// Nodes, unless nil, are the only candidates. Pods on the others still count.
	Nodes []string
	// Now is the current time, by which storage reports and budgets age. If it is zero, a new volume
	// is subtracted from the free space whenever a report might not show it yet.
	Now time.Time

	// InputFindings are doubts about these options, such as a configuration that could not
	// be read. Every answer starts with them, and they count towards its verdict.
	InputFindings []verdict.Finding

	// BudgetRules say how budgets are spent. If empty, they are [pdb.Preemption] for
	// Preempt, and [pdb.Eviction] for Evict and Drain.
	BudgetRules pdb.Rules
	// Progress, unless nil, is called as a simulation tries the pods that it is asked about, and as
	// Preempt tries nodes. Decide and Evict never call it. The answer may come before done reaches total.
	Progress func(done, total int)

	// parsed is the embedded Profile as ParseConfiguration made it. It may be nil.
	parsed *Profile
}

func (o *Options) evictionRules() pdb.Rules { return cmp.Or(o.BudgetRules, pdb.Eviction) }

func (o *Options) report(done, total int) {
	if o.Progress != nil {
		o.Progress(done, total)
	}
}

// A Profile is a choice of plugins with their weights and args. Plugins have the same names as in
// a scheduler's configuration. [Decision.NotChecked] lists any that this package does not know.
type Profile struct {
	// Filters are the plugins that may refuse a node, in order. If nil, they are
	// kube-scheduler's, and then "local-storage" and "open-local". The policies of
	// [Snapshot.WithPolicy] filter after these, listed or not.
	Filters []string
	// Weights replace the default weights of these plugins' scores. 0 turns one off.
	Weights map[string]int64

	NodeFit        nodefit.Options
	PodAffinity    podaffinity.Options
	VolumeFit      volumefit.Options
	TopologySpread topologyspread.Options
	// DeviceFit and LocalStorage have their Now from [Options.Now].
	DeviceFit    devicefit.Options
	LocalStorage localstorage.Options
	// OpenLocal is for package priorities.
	OpenLocal priorities.Options

	// Only a configuration sets these.
	preFilters       []string
	extenders        []schedconfig.Extender
	neverPreempts    bool
	neverDeallocates bool
}

// Validate reports the faults of every profile. [Snapshot.Decide] looks only at
// the one that its pod has.
func (o Options) Validate() error {
	faults := []error{o.validate(), pdb.Options{Rules: o.BudgetRules}.Validate()}
	for _, name := range slices.Sorted(maps.Keys(o.Profiles)) {
		if err := new(o.profileOf(name)).validate(); err != nil {
			faults = append(faults, fmt.Errorf("profile %s: %w", name, err))
		}
	}
	return asInvalidOptions(errors.Join(faults...))
}

func (p *Profile) validate() error {
	var faults []error
	add := func(policy string, err error) {
		if err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", policy, err))
		}
	}
	for _, policy := range builtIns {
		if policy.validate != nil {
			add(policy.Name, policy.validate(p))
		}
	}
	for _, plugin := range slices.Sorted(maps.Keys(p.Weights)) {
		if weight := p.Weights[plugin]; weight < 0 || weight > math.MaxInt32 {
			add(plugin, fmt.Errorf("the weight %d is outside 0 to %d", weight, math.MaxInt32))
		}
	}
	return errors.Join(faults...)
}

// An invalidOptions has the message of its cause, which names the fault already.
type invalidOptions struct{ error }

func (e invalidOptions) Unwrap() []error { return []error{ErrInvalidOptions, e.error} }

func asInvalidOptions(err error) error {
	if err == nil {
		return nil
	}
	return invalidOptions{err}
}
