package cluster

import (
	"cmp"
	"context"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/index/core"
	"github.com/schedpolicy/schedpolicy/internal/index/usage"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
	"github.com/schedpolicy/schedpolicy/pdb"
)

const (
	// searchCallsPerPod bounds the search for one pod's victims over all nodes.
	searchCallsPerPod = 10 * pdb.DefaultMaxCalls
	// enoughPlans is the least number of nodes with victims at which the search stops.
	enoughPlans = 100
)

// A candidateNode is a node with pods that could be preempted.
type candidateNode struct {
	row        int32
	candidates []*v1.Pod // the most important first
	// fits and hints are nil if no victims can lift the node's refusal.
	fits  pdb.FitsFunc
	hints *pdb.Hints
	// priority and victims estimate the best plan: its highest priority, and its size.
	priority int32
	victims  int
	// schedulers is kube-scheduler's plan for the node, if the search has come upon it.
	schedulers *pdb.Plan
}

// candidateNodes returns the nodes that have candidates, the most promising first.
func (p *preemptor) candidateNodes() (nodes []candidateNode) {
	p.answer.Nodes = map[string]string{}
	for row := range p.question.nodes.ByName() {
		if !p.candidates.Has(row) || p.question.err() != nil {
			continue
		}
		if candidates := p.candidatesOn(row); len(candidates) > 0 {
			nodes = append(nodes, p.newCandidateNode(row, candidates))
		} else {
			p.answer.Nodes[p.question.nodes.Name(row)] = "no pod has a lower priority"
		}
	}
	slices.SortStableFunc(nodes, func(a, b candidateNode) int {
		return cmp.Or(cmp.Compare(a.priority, b.priority), cmp.Compare(a.victims, b.victims))
	})
	return nodes
}

// candidatesOn leaves out the pod's own copy, and manifests of an unknown priority.
func (p *preemptor) candidatesOn(row int32) []*v1.Pod {
	q := p.question
	var others []*v1.Pod
	for entry, pod := range q.snapshot.index.Pods.On(q.nodes.Name(row)) {
		known := pod.Spec.Priority != nil || pod.Spec.PriorityClassName == ""
		if known && podstate.Priority(pod) < podstate.Priority(q.pod) && entry.NamespacedName != object.Key(q.pod) {
			others = append(others, pod)
		}
	}
	return pdb.Candidates(q.pod, others)
}

func (p *preemptor) newCandidateNode(row int32, candidates []*v1.Pod) candidateNode {
	x := candidateNode{row: row, candidates: candidates}
	if !p.refusal(row).Resolvable {
		return x
	}
	deciding, onlyResources, lacking := p.obstacles(row, candidates)
	x.hints = &pdb.Hints{Lacking: lacking, Frees: func(pod *v1.Pod, name v1.ResourceName) int64 { return usage.Of(pod, name).Requested }}
	x.fits = func(_ context.Context, victims []*v1.Pod) (bool, error) {
		// The search asks only about victims that free all that the hints say is lacking.
		return onlyResources || p.fitsWithout(deciding, row, victims), p.question.err()
	}
	left := maps.Clone(lacking)
	for _, pod := range slices.Backward(candidates) {
		x.priority, x.victims = podstate.Priority(pod), x.victims+1
		for name := range left {
			left[name] -= x.hints.Frees(pod, name)
		}
		maps.DeleteFunc(left, func(_ v1.ResourceName, amount int64) bool { return amount <= 0 })
		if len(left) == 0 {
			break
		}
	}
	return x
}

// obstacles returns the policies whose verdict on a row could depend on the victims,
// and what the node lacks.
func (p *preemptor) obstacles(row int32, candidates []*v1.Pod) (deciding chain, onlyResources bool, lacking map[v1.ResourceName]int64) {
	views := []chain{p.chain}
	if len(p.nominees[row]) > 0 {
		views = append(views, p.withNominees(row))
	}
	matters := make([]bool, len(p.chain.parts))
	onlyResources = true
	for _, view := range views {
		for _, f := range view.filters {
			if !f.Passes(row) || view.parts[f.part].joined || p.mayMiss(f.Plugin, candidates) {
				matters[f.part], onlyResources = true, onlyResources && f.Lacking != nil
			}
			if f.Lacking != nil {
				lacking = f.Lacking(row) // With nominees it is the most, and that view comes last.
			}
		}
	}
	var parts []part
	for i, part := range p.chain.parts {
		if matters[i] {
			parts = append(parts, part)
		}
	}
	return p.question.newChain(parts), onlyResources, lacking
}

// mayMiss reports whether a plugin that accepts a node could refuse it once some of
// the candidates have gone. Most only ever gain from that.
func (p *preemptor) mayMiss(plugin string, candidates []*v1.Pod) bool {
	switch affinity := p.question.pod.Spec.Affinity; plugin {
	case byrow.InterPodAffinity:
		return affinity != nil && affinity.PodAffinity != nil && len(affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0
	case byrow.NodeVolumeLimits: // A volume that the pod shares with a candidate is free while that stays.
		return slices.ContainsFunc(candidates, func(pod *v1.Pod) bool { return core.Attachable(pod) > 0 })
	default:
		return false
	}
}

// fitsWithout reports whether the row passes, with its nominees and without them,
// once the victims have gone.
func (p *preemptor) fitsWithout(deciding chain, row int32, victims []*v1.Pod) bool {
	passes := func(arriving []*v1.Pod) bool {
		moved := p.question.after(deciding, &move{node: p.question.nodes.Name(row), leaving: victims, arriving: arriving})
		return moved.firstRefusing(row) == nil
	}
	return passes(nil) && (len(p.nominees[row]) == 0 || passes(p.nominees[row]))
}

func (p *preemptor) selectVictims(x *candidateNode, ledger *pdb.Ledger, options pdb.SearchOptions) (pdb.Plan, error) {
	node := p.question.nodes.Name(x.row)
	if x.fits == nil {
		return pdb.Plan{Node: node, Outcome: pdb.OutcomeNoRoom, Exhaustive: true}, nil
	}
	options.Hints = x.hints
	return ledger.SelectVictims(p.question.ctx, node, x.candidates, x.fits, options)
}

// search looks for victims that break no budget, and notes each node's result.
func (p *preemptor) search(nodes []candidateNode) (plans []pdb.Plan, err error) {
	answer := p.answer
	callsLeft, plansWanted := searchCallsPerPod, max(enoughPlans, p.candidates.Len()/10)
	for i := range nodes {
		if plansWanted == 0 {
			answer.Exhaustive = false
			break
		}
		options := pdb.SearchOptions{BestEffort: true, MaxCalls: new(min(callsLeft, pdb.DefaultMaxCalls))}
		if nodes[i].fits != nil {
			p.book.prepare(nodes[i].candidates)
		}
		plan, err := p.selectVictims(&nodes[i], p.book.ledger(answer.Rules), options)
		if err != nil {
			return nil, err
		}
		if plan.Outcome != pdb.OutcomeSafe && answer.Rules == pdb.Preemption {
			nodes[i].schedulers = new(plan)
		}
		plan = withoutViolations(plan)
		plans, callsLeft = append(plans, plan), callsLeft-plan.SearchCalls
		answer.Nodes[plan.Node], answer.Exhaustive = plan.String(), answer.Exhaustive && plan.Exhaustive
		if plan.Found() {
			plansWanted--
		}
		p.question.options.report(i+1, len(nodes))
	}
	return plans, nil
}

// withoutViolations returns the plan that a search without BestEffort would have.
func withoutViolations(plan pdb.Plan) pdb.Plan {
	if plan.Outcome != pdb.OutcomeViolating {
		return plan
	}
	plan.Outcome, plan.Victims, plan.Violations = pdb.OutcomeUndecided, nil, 0
	if plan.Exhaustive {
		plan.Outcome = pdb.OutcomeBlocked
	}
	return plan
}
