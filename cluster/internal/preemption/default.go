package preemption

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/pdb"
)

// Default returns the choice of kube-scheduler's DefaultPreemption, which may break
// budgets. That plugin searches no further than its first set of victims on a node. It
// stops once it has enough nodes, if one of them breaks no budget; it starts at a random
// node, and this starts at the first by name.
func (s *Search) Default() (best pdb.Plan, found bool, err error) {
	var plans []pdb.Plan
	anySafe := false
	for _, n := range s.nodes {
		if anySafe && len(plans) >= s.enoughPlans() {
			break
		}
		if s.inspect(n); n.obstacles == nil {
			continue
		}
		ledger, overlooksSome := s.budgets.SchedulersLedger(n.candidates)
		if n.schedulers == nil || overlooksSome {
			plan, err := s.selectVictims(n, ledger, 0)
			if err != nil {
				return best, false, err
			}
			n.schedulers = &plan
		}
		if plan := *n.schedulers; plan.Found() {
			plan.Violations = violations(ledger, n.candidates, plan.Victims)
			plans, anySafe = append(plans, plan), anySafe || plan.Violations == 0
		}
	}
	best, found = pdb.BestPlan(plans)
	return best, found, s.decision.Err()
}

// violations counts as kube-scheduler does: a victim violates a budget if it would
// when every candidate went.
func violations(ledger *pdb.Ledger, candidates, victims []*v1.Pod) (n int) {
	for _, pod := range candidates {
		if !ledger.Check(pod).Allowed() && slices.Contains(victims, pod) {
			n++
		}
		ledger = ledger.Charge(pod)
	}
	return n
}
