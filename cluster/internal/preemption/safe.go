package preemption

import (
	"cmp"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/podstate"
	"github.com/schedpolicy/schedpolicy/pdb"
)

// maxCalls bounds the search for one pod's victims over all nodes.
const maxCalls = 10 * pdb.DefaultMaxCalls

// Safe looks on each node for victims that break no budget, the most promising nodes
// first. It is exhaustive unless a limit left nodes or sets of victims untried.
func (s *Search) Safe(rules pdb.Rules, progress func(done, total int)) (plans []pdb.Plan, exhaustive bool, err error) {
	nodes, err := s.mostPromisingFirst()
	if err != nil {
		return nil, false, err
	}
	callsLeft, plansWanted, exhaustive := maxCalls, s.enoughPlans(), true
	for i, n := range nodes {
		if plansWanted == 0 {
			return plans, false, nil
		}
		var payers []*v1.Pod
		if n.obstacles != nil {
			payers = n.candidates
		}
		plan, err := s.selectVictims(n, s.budgets.Ledger(rules, payers), min(callsLeft, pdb.DefaultMaxCalls))
		if err != nil {
			return nil, false, err
		}
		if plan.Outcome != pdb.OutcomeSafe && rules == pdb.Preemption {
			n.schedulers = new(plan)
		}
		plan = withoutViolations(plan)
		plans, callsLeft = append(plans, plan), callsLeft-plan.SearchCalls
		exhaustive = exhaustive && plan.Exhaustive && !n.mayHideASet()
		if plan.Found() {
			plansWanted--
		}
		progress(i+1, len(nodes))
	}
	return plans, exhaustive, nil
}

// An estimate is the highest priority and the size that a node's best plan is likely to have.
type estimate struct {
	priority int32
	victims  int
}

func (s *Search) mostPromisingFirst() (nodes []*node, err error) {
	estimates := map[*node]estimate{}
	for _, n := range s.nodes {
		if err := s.decision.Err(); err != nil {
			return nil, err
		}
		if s.inspect(n); len(n.candidates) > 0 {
			nodes, estimates[n] = append(nodes, n), n.estimate()
		}
	}
	slices.SortStableFunc(nodes, func(a, b *node) int {
		first, second := estimates[a], estimates[b]
		return cmp.Or(cmp.Compare(first.priority, second.priority), cmp.Compare(first.victims, second.victims))
	})
	return nodes, nil
}

// estimate takes the least important pods until nothing is lacking.
func (n *node) estimate() (e estimate) {
	if n.obstacles == nil {
		return e
	}
	left := maps.Clone(n.obstacles.Lacking)
	for _, pod := range slices.Backward(n.candidates) {
		e = estimate{podstate.Priority(pod), e.victims + 1}
		for name := range left {
			left[name] -= frees(pod, name)
		}
		maps.DeleteFunc(left, func(_ v1.ResourceName, amount int64) bool { return amount <= 0 })
		if len(left) == 0 {
			break
		}
	}
	return e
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

// Passed returns a note for each node that Safe skipped for lack of candidates.
func (s *Search) Passed() map[string]string {
	notes, table := map[string]string{}, &s.decision.State.Core.Nodes
	for row := range table.ByName() {
		if name := table.Name(row); s.decision.IsCandidate(name) {
			notes[name] = "no pod has a lower priority"
		}
	}
	for _, n := range s.nodes {
		if len(n.candidates) > 0 {
			delete(notes, n.name)
		}
	}
	return notes
}
