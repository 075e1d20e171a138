package clustertest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/internal/testkit/law"
)

// ExplanationsAgree checks that a decision is consistent. Each explanation has the
// node's verdict, refusal and total, and the policies' points add up to that total. The
// summary counts every refusal, and the best node has the highest total unless it is
// the pod's nominated one. A node is explained the same whichever others are asked
// about.
func ExplanationsAgree(s Scenario, policy cluster.Policy) error {
	d, err := s.decideOn(snapshotOf(s.Objects, policy))
	if err != nil {
		return err
	}
	for _, x := range d.Explain(s.NodeNames()) {
		err := errors.Join(checkVerdicts(d, x), checkPoints(d, x),
			law.Same("it is explained differently when asked about alone", x.String(), d.Explain([]string{x.Node})[0].String()))
		if err != nil {
			return fmt.Errorf("node %s: %w", x.Node, err)
		}
	}
	return checkBest(d, s.Pod.Status.NominatedNodeName)
}

func checkVerdicts(d *cluster.Decision, x cluster.Explanation) error {
	feasible := slices.Contains(d.Feasible(), x.Node)
	if x.Fits != feasible || x.Fits != (x.Refusal == nil) {
		return fmt.Errorf("being feasible is %t, but Fits is %t and the refusal %+v", feasible, x.Fits, x.Refusal)
	}
	if err := law.Same("the explanation's refusal is not the decision's", d.Refusal(x.Node), x.Refusal); err != nil {
		return err
	}
	refusers := map[string][]string{}
	for _, v := range x.Verdicts {
		if len(v.Messages) > 0 {
			refusers[v.Policy] = v.Messages
		}
	}
	switch {
	case x.Fits && len(refusers) > 0:
		return fmt.Errorf("it fits, but these policies refuse it: %q", refusers)
	case x.Fits || len(x.Verdicts) == 0: // A node that is no candidate has no verdicts.
		return nil
	case !slices.Equal(refusers[x.Refusal.Policy], x.Refusal.Messages):
		return fmt.Errorf("its refusal is %+v, but the policies say %q", *x.Refusal, refusers)
	case slices.ContainsFunc(x.Refusal.Messages, func(message string) bool { return !strings.Contains(d.Summary(), message) }):
		return fmt.Errorf("its refusal %q is not in the summary %q", x.Refusal.Messages, d.Summary())
	default:
		return nil
	}
}

func checkPoints(d *cluster.Decision, x cluster.Explanation) error {
	var points int64
	for _, v := range x.Verdicts {
		points += v.Points
	}
	if total := d.Totals()[x.Node]; x.Total != total || points != total {
		return fmt.Errorf("its total is %d, but the explanation has %d, and the policies' points add up to %d", total, x.Total, points)
	}
	return nil
}

func checkBest(d *cluster.Decision, nominated string) error {
	feasible, totals := d.Feasible(), d.Totals()
	var want string
	switch {
	case nominated != "" && slices.Contains(feasible, nominated):
		want = nominated
	case len(feasible) > 0:
		// Of several with the highest total, MaxFunc returns the first.
		want = slices.MaxFunc(feasible, func(a, b string) int { return cmp.Compare(totals[a], totals[b]) })
	}
	if best, ok := d.Best(); best != want || ok != (len(feasible) > 0) {
		return fmt.Errorf("the best node is %q, but by the totals %v it should be %q", best, totals, want)
	}
	return nil
}
