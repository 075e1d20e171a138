package command

import (
	"context"
	"slices"

	"github.com/schedpolicy/schedpolicy/cluster"
	_ "github.com/schedpolicy/schedpolicy/cluster/devicefit/cel" // for the selectors of devices
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/examples/explain/report"
)

// A policy is one of the checks that -policy names.
type policy struct {
	// inLibrary is its name in package cluster.
	inLibrary string
	// byDefault reports whether the policy runs without being named.
	byDefault func(*input) bool
}

// policies are in the order in which they filter.
var policies = []policy{
	{cluster.PolicyNodeFit, always},
	{cluster.PolicyVolumeFit, always},
	{cluster.PolicyTopologySpread, always},
	{cluster.PolicyPodAffinity, always},
	{cluster.PolicyDeviceFit, func(in *input) bool { return in.reader.Has("DeviceClass", "ResourceSlice", "ResourceClaim") }},
	{cluster.PolicySelectorSpread, func(*input) bool { return false }},
	{cluster.PolicyLocalStorage, func(in *input) bool { return in.reader.Has("NodeStorageResource", "CSIStorageCapacity") }},
	{cluster.PolicyPriorities, func(in *input) bool { return in.reader.Has("NodeLocalStorage") }},
	// The scripts in a dump are someone else's code.
	{arbiterPlugin, func(in *input) bool { return in.isSample }},
}

func always(*input) bool { return true }

func policyNames() (names []string) {
	for _, p := range policies {
		names = append(names, p.name())
	}
	return names
}

func (p policy) name() string { return report.PolicyName(p.inLibrary) }

// choosePolicies carries the flags into the options, and joins the scripts to the
// snapshot if they are to run.
func (in *input) choosePolicies(ctx context.Context, o *options) error {
	for _, tune := range o.tuneOpenLocal {
		tune(&in.options.OpenLocal)
	}
	for _, p := range policies {
		asked := slices.Contains(o.policies, p.name()) || p.inLibrary == arbiterPlugin && o.script != ""
		runs := asked || o.policies == nil && p.byDefault(in)
		if runs {
			in.running = append(in.running, p.name())
		}
		if runs && o.policies != nil {
			in.options.Policies = append(in.options.Policies, p.inLibrary)
		}
		switch {
		case runs && p.inLibrary == arbiterPlugin:
			if err := in.joinArbiter(ctx, o); err != nil {
				return err
			}
		case !runs && p.byDefault(in):
			in.skip("policy " + p.name())
		case p.inLibrary == arbiterPlugin && in.reader.Has("Score"):
			in.skip("the input's Score scripts, which were skipped: they are someone else's code, and run only if -policy names arbiter")
		}
	}
	return nil
}

// skip notes that the flags leave something out. That is the caller's choice, so it changes no verdict.
func (in *input) skip(what string) {
	in.options.InputFindings = append(in.options.InputFindings, verdict.NotChecked(verdict.PolicySkipped, verdict.EffectNone, what))
}
