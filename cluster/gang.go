package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/admission"
	"github.com/schedpolicy/schedpolicy/cluster/internal/budgets"
	"github.com/schedpolicy/schedpolicy/cluster/internal/gang"
	"github.com/schedpolicy/schedpolicy/cluster/internal/simulation"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/podgroup"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
	"github.com/schedpolicy/schedpolicy/pdb"
)

// GangOptions are the options of [Snapshot.PlaceGang].
type GangOptions struct {
	Options
	// MinCount is how many of the pods must get a node. 0 means all.
	MinCount int
	// TopologyKey, unless empty, keeps all in one domain of this node label.
	TopologyKey string
}

// A GangPlacement is the answer of [Snapshot.PlaceGang]. Unless enough pods get a node,
// none does, there are no victims, and the snapshot is the one that was asked.
type GangPlacement struct {
	Answer
	// Pods are in the order given.
	Pods []Placement `json:"placements"`
	// Domain is the value of the topology key.
	Domain string `json:"domain,omitempty"`
	// Victims must go first. The most important comes first.
	Victims  []Key     `json:"victims,omitempty"`
	Snapshot *Snapshot `json:"-"`
}

// PlaceGang places pods together or not at all. If too few fit, it takes victims of a lower
// priority. They break no budget, each of them is needed, and they are as few as a greedy search
// finds. Like kube-scheduler, it does not move a pod that it has placed, so give the largest pods
// first. Errors are those of [Snapshot.Simulate].
func (s *Snapshot) PlaceGang(ctx context.Context, pods []*v1.Pod, options GangOptions) (*GangPlacement, error) {
	if err := cmp.Or(options.Validate(), s.checkPolicies(options.Policies), simulation.CheckPods(pods)); err != nil {
		return nil, err
	}
	if options.MinCount < 0 || len(pods) == 0 {
		return nil, fmt.Errorf("%w: MinCount is negative, or there are no pods", ErrInvalidOptions)
	}
	g := gang.Gang{Scheduler: s.scheduler(&options.Options), Needed: cmp.Or(options.MinCount, len(pods)), TopologyKey: options.TopologyKey}
	for _, pod := range pods {
		admitted, _ := admission.Pod(s.state(), pod) // A pod that admission refuses stays a manifest, and its decision says why.
		g.Pods = append(g.Pods, admitted)
	}
	if g.TopologyKey != "" {
		g.Domains = gang.Domains(g.TopologyKey, s.Nodes())
	}
	plan, exhaustive, err := g.PlaceWithFewVictims(ctx, s.state(), budgets.NewView(s.state(), options.Now), cmp.Or(options.BudgetRules, pdb.Preemption))
	if err != nil {
		return nil, err
	}
	p := &GangPlacement{Snapshot: s}
	summary := "no node has the label " + g.TopologyKey
	if plan.Failure != nil {
		summary = plan.Failure.Summary()
	}
	for _, pod := range pods {
		p.Pods = append(p.Pods, Placement{Pod: keyOf(pod), Workload: s.WorkloadOf(pod), Summary: summary})
	}
	if !plan.Found {
		short := verdict.Finding{Code: verdict.PodGroupShort, Effect: verdict.EffectNo, Message: fmt.Sprintf("%d pods are needed, and only %d would have a node", g.Needed, len(plan.Seats))}
		if !exhaustive {
			short.Effect, short.Message = verdict.EffectUnknown, short.Message+", though not every set of victims was tried"
		}
		p.Answer = s.newAnswer(&options.Options, []verdict.Finding{short})
		return p, nil
	}
	return p, p.carryOut(ctx, g, plan, options.Options)
}

// carryOut simulates a plan, so that quotas, volumes and budgets are updated too.
func (p *GangPlacement) carryOut(ctx context.Context, g gang.Gang, plan *gang.Plan, options Options) error {
	var seated []*v1.Pod
	for _, seat := range plan.Seats {
		pod := *g.Pods[seat.Pod]
		pod.Status.NominatedNodeName = seat.Node
		seated = append(seated, &pod)
	}
	outcome, err := p.Snapshot.play(ctx, simulation.GivenPods, &SimulateOptions{Options: options}, vanish(plan.Victims), Schedule(seated...))
	if err != nil {
		return err
	}
	// The caller has said what the group is.
	findings := slices.DeleteFunc(outcome.Findings, func(f verdict.Finding) bool { return f.Code == verdict.PodGroup })
	p.Answer = p.Snapshot.newAnswer(&options, append(findings, p.Snapshot.splitGroups(plan.Victims)...))
	if p.Verdict == verdict.No {
		for _, seat := range plan.Seats {
			p.Pods[seat.Pod].Summary = p.Findings[0].Message
		}
		return nil
	}
	ended := map[state.Ref]simulation.PodResult{}
	for _, result := range outcome.Pods {
		ended[state.RefOf(result.Pod)] = result
	}
	for _, seat := range plan.Seats {
		p.Pods[seat.Pod] = newPlacement(outcome.State, ended[state.RefOf(g.Pods[seat.Pod])])
	}
	p.Domain, p.Victims, p.Snapshot = plan.Domain, keysOf(plan.Victims), &Snapshot{objects: outcome.State}
	return nil
}

// splitGroups has a finding for each PodGroup that can only be preempted as a whole, if the
// victims are only a part of it. The budgets of its other pods have not been checked.
func (s *Snapshot) splitGroups(victims []*v1.Pod) (findings []verdict.Finding) {
	seen := map[*podgroup.PodGroup]bool{nil: true}
	for _, victim := range victims {
		name, _ := podgroup.Of(victim)
		group := state.Get[*podgroup.PodGroup](s.state(), victim.Namespace, name)
		if seen[group] || group.Spec.DisruptionMode.All == nil {
			continue
		}
		seen[group] = true
		for pod := range s.state().PodsIn(group.Namespace) {
			if own, _ := podgroup.Of(pod); own == name && pod.Spec.NodeName != "" && podstate.Active(pod) && !slices.Contains(victims, pod) {
				findings = append(findings, verdict.Finding{
					Code: verdict.PodGroup, Object: state.RefOf(group).String(), Effect: verdict.EffectUnknown,
					Message: "it is disrupted only as a whole, but only some of its pods are among the victims",
				})
				break
			}
		}
	}
	return findings
}
