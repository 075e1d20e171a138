package cluster

import (
	"slices"
	"sync"

	"github.com/schedpolicy/schedpolicy/cluster/internal/framework"
	"github.com/schedpolicy/schedpolicy/cluster/internal/schedconfig"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
)

// builtIns are the policies, in the order in which they filter and may reject a pod. Each
// is described in a file of its own.
var builtIns = []*builtIn{
	nodeFit,
	volumeFit,
	topologySpread,
	podAffinity,
	deviceFit,
	selectorSpread,
	localStorage,
	openLocal,
}

// A builtIn is a policy, with those of its parts that depend on a [Profile]. Only evaluate is required.
type builtIn struct {
	framework.Policy
	// evaluate returns an error if no node can take the pod, or framework.ErrSkip.
	evaluate func(*framework.Cycle, *plan) (framework.Evaluation, error)
	// unjudged names what the input lacks for the policy to judge a pod. It is asked even
	// if the policy is skipped or turned off.
	unjudged func(*framework.Cycle) []verdict.Finding
	validate func(*Profile) error
	// configure carries a profile of a configuration into the policy's options, and
	// readArgs the args of one of its plugins.
	configure func(*Profile, *schedconfig.Profile)
	readArgs  func(p *Profile, plugin string, args []byte) error
	// disableFilter tells a policy with several filters that one of them is off.
	disableFilter func(p *Profile, plugin string)
}

// knownPlugins returns the plugins of all built-in policies, in their default order.
func knownPlugins() []framework.Plugin {
	var usual, last, extra []framework.Plugin
	for _, p := range builtIns {
		for _, plugin := range p.Plugins {
			switch {
			case p.Extra:
				extra = append(extra, plugin)
			case plugin.Last:
				last = append(last, plugin)
			default:
				usual = append(usual, plugin)
			}
		}
	}
	return slices.Concat(usual, last, extra)
}

// defaultFilters must not be changed.
var defaultFilters = sync.OnceValue(func() (names []string) {
	for _, plugin := range knownPlugins() {
		if plugin.Filters {
			names = append(names, plugin.Name)
		}
	}
	return names
})

// findPlugin returns a nil policy for a plugin that is not built in.
func findPlugin(name string) (*builtIn, framework.Plugin) {
	for _, p := range builtIns {
		for _, plugin := range p.Plugins {
			if plugin.Name == name {
				return p, plugin
			}
		}
	}
	return nil, framework.Plugin{}
}

// A sharedIndex is the snapshot of a policy that reads nodes and pods from the state's index. It
// keeps only the policy's other kinds of object, which pick selects from a list of all objects.
type sharedIndex[O any, S interface {
	With(O) S
	Without(O) S
}] struct {
	snapshot S
	pick     func(*Objects) O
}

func newSharedIndex[O any, S interface {
	With(O) S
	Without(O) S
}](empty S, pick func(*Objects) O) *sharedIndex[O, S] {
	return &sharedIndex[O, S]{empty, pick}
}

// Update implements state.Index.
func (x *sharedIndex[O, S]) Update(_ *state.State, added, removed state.Objects) state.Index {
	switch {
	case len(added.Others) > 0:
		return &sharedIndex[O, S]{x.snapshot.With(x.pick(new(objectsOf(added)))), x.pick}
	case len(removed.Others) > 0:
		return &sharedIndex[O, S]{x.snapshot.Without(x.pick(new(objectsOf(removed)))), x.pick}
	default:
		return x
	}
}

// in returns the policy's snapshot of a state, given the index of an empty one.
func (x *sharedIndex[O, S]) in(s *state.State) S {
	return state.IndexOf[*sharedIndex[O, S]](s).snapshot
}

// notChecked makes findings of what a policy's evaluation says that it left out.
func notChecked(code verdict.Code, things []string) (findings []verdict.Finding) {
	for _, what := range things {
		findings = append(findings, verdict.NotChecked(code, verdict.EffectUnknown, what))
	}
	return findings
}

// scoringFilter describes a plugin that both filters and scores.
func scoringFilter(name string) framework.Plugin {
	return framework.Plugin{Name: name, Filters: true, Scores: true, Weight: byrow.DefaultWeight(name)}
}

func unknownIf(decisive bool) verdict.Effect {
	if decisive {
		return verdict.EffectUnknown
	}
	return verdict.EffectNone
}
