package cluster

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/framework"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/internal/merge"
)

// scheduler binds the policies to options that are valid.
func (s *Snapshot) scheduler(options *Options) *framework.Scheduler {
	sc := &framework.Scheduler{Nodes: options.Nodes, Now: options.Now, Policies: make([]*framework.Policy, 0, len(builtIns))}
	for _, p := range builtIns {
		sc.Policies = append(sc.Policies, &p.Policy)
	}
	custom := slices.Collect(state.Indexes[*customPolicy](s.state()))
	for _, p := range custom {
		sc.Policies = append(sc.Policies, p.described)
	}
	sc.Serves = func(pod *v1.Pod) bool {
		_, configured := options.Profiles[schedulerOf(pod)]
		return configured || schedulerOf(pod) == v1.DefaultSchedulerName
	}
	profiles := map[string]*framework.Profile{}
	sc.ProfileOf = func(pod *v1.Pod) *framework.Profile {
		name := schedulerOf(pod)
		if profiles[name] == nil {
			p := newPlan(options.profileOf(name), options.Policies)
			p.custom, p.standsIn = custom, !sc.Serves(pod)
			profiles[name] = p.bind()
		}
		return profiles[name]
	}
	return sc
}

func schedulerOf(pod *v1.Pod) string { return cmp.Or(pod.Spec.SchedulerName, v1.DefaultSchedulerName) }

// A plan is a profile, narrowed to the policies that the caller asked for.
type plan struct {
	Profile
	// policies is nil unless only these run.
	policies []string
	custom   []*customPolicy
	// standsIn is set if the pod's own scheduler has no profile.
	standsIn bool
}

func newPlan(profile Profile, policies []string) *plan {
	p := &plan{Profile: profile, policies: policies}
	if p.Filters == nil {
		p.Filters = defaultFilters()
	}
	for _, policy := range builtIns {
		for _, plugin := range policy.Plugins {
			switch {
			case slices.Contains(p.Filters, plugin.Name):
			case p.asksFor(&policy.Policy) && p.weight(plugin.Name) == 0:
				p.turnOn(plugin)
			case plugin.Filters && policy.disableFilter != nil:
				policy.disableFilter(&p.Profile, plugin.Name)
			}
		}
	}
	return p
}

// turnOn enables a plugin that the profile has turned off.
func (p *plan) turnOn(plugin framework.Plugin) {
	if plugin.Filters {
		p.Filters = append(slices.Clip(p.Filters), plugin.Name)
	}
	p.Weights = merge.Maps(p.Weights, map[string]int64{plugin.Name: 1})
}

func (p *plan) allows(policy string) bool {
	return p.policies == nil || slices.Contains(p.policies, policy)
}

// asksFor reports whether the policy is one that kube-scheduler lacks, and is named.
func (p *plan) asksFor(policy *framework.Policy) bool {
	return policy.Extra && slices.Contains(p.policies, policy.Name)
}

// runs reports whether any plugin of a built-in policy is on.
func (p *plan) runs(policy *builtIn) bool {
	return p.allows(policy.Name) && slices.ContainsFunc(policy.Plugins, func(plugin framework.Plugin) bool {
		filters := slices.Contains(p.Filters, plugin.Name) || slices.Contains(p.preFilters, plugin.Name)
		return plugin.Filters && filters || plugin.Scores && p.weight(plugin.Name) > 0
	})
}

// weight returns 0 for a plugin that does not score.
func (p *plan) weight(name string) int64 {
	if weight, set := p.Weights[name]; set {
		return weight
	}
	if policy, plugin := findPlugin(name); policy != nil {
		return plugin.Weight
	}
	return 1
}

func (p *plan) bind() *framework.Profile {
	bound := &framework.Profile{Filters: p.Filters, PreFilters: p.preFilters, Weight: p.weight, Preempts: !p.neverPreempts, Findings: p.unjudged}
	bound.Policies = make([]framework.Evaluator, 0, len(builtIns)+len(p.custom))
	for _, policy := range builtIns {
		if p.runs(policy) {
			evaluate := func(c *framework.Cycle) (framework.Evaluation, error) { return policy.evaluate(c, p) }
			bound.Policies = append(bound.Policies, framework.Evaluator{Policy: &policy.Policy, Evaluate: evaluate})
		}
	}
	for _, policy := range p.custom {
		if name := policy.described.Name; p.allows(name) {
			evaluate := func(c *framework.Cycle) (framework.Evaluation, error) { return evaluateCustom(c, c.State, name), nil }
			bound.Policies = append(bound.Policies, framework.Evaluator{Policy: policy.described, Evaluate: evaluate})
		}
	}
	return bound
}
