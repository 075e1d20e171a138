package cluster

import (
	"fmt"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/framework"
	"github.com/schedpolicy/schedpolicy/cluster/podgroup"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// unjudged names what a real scheduler would consider for a pod, and no policy of the plan did.
func (p *plan) unjudged(c *framework.Cycle) []verdict.Finding {
	findings := slices.Concat(p.unsupportedFeatures(c.Pod), notChecked(verdict.UnknownScheduler, p.unknownParts(c.Pod)))
	for _, policy := range builtIns {
		if policy.unjudged != nil {
			findings = append(findings, policy.unjudged(c)...)
		}
	}
	return findings
}

func (p *plan) unsupportedFeatures(pod *v1.Pod) (findings []verdict.Finding) {
	for _, gate := range pod.Spec.SchedulingGates {
		what := fmt.Sprintf("scheduling gates: the pod is not scheduled until %q is removed", gate.Name)
		findings = append(findings, verdict.NotChecked(verdict.SchedulingGated, verdict.EffectUnknown, what))
	}
	if len(pod.Spec.ResourceClaims) > 0 && !p.allocatesDevices() {
		findings = append(findings, verdict.NotChecked(verdict.Unsupported, verdict.EffectUnknown, "resource claims"))
	}
	if name, system := podgroup.Of(pod); name != "" {
		what := fmt.Sprintf("the pod's group %s, as the scheduler for %s would place it", name, system)
		findings = append(findings, verdict.NotChecked(verdict.PodGroup, verdict.EffectUnknown, what))
	}
	return findings
}

// unknownParts names the parts of the pod's scheduler that are not re-created here.
func (p *plan) unknownParts(pod *v1.Pod) (parts []string) {
	if p.standsIn {
		parts = append(parts, fmt.Sprintf("the profile of the scheduler %q, for which the default stands in", pod.Spec.SchedulerName))
	}
	for _, e := range p.extenders {
		if e.Concerns(pod) {
			parts = append(parts, "the extender at "+e.Address())
		}
	}
	for _, name := range slices.Concat(p.Filters, slices.Sorted(maps.Keys(p.Weights))) {
		on := slices.Contains(p.Filters, name) || p.Weights[name] > 0
		isCustom := slices.ContainsFunc(p.custom, func(c *customPolicy) bool { return c.described.Name == name })
		if policy, _ := findPlugin(name); on && policy == nil && !isCustom {
			parts = append(parts, "the plugin "+name)
		}
	}
	return parts
}
