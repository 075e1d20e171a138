package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/podstate"
	"github.com/schedpolicy/schedpolicy/pdb"
)

// A Preemption is the answer of [Snapshot.Preempt].
type Preemption struct {
	Outcome PreemptionOutcome `json:"outcome"`
	// Summary is the answer in a few words, such as "on n2, evict demo/low-0".
	Summary string    `json:"summary"`
	Rules   pdb.Rules `json:"rules"`
	// Node is where the pod fits once the Victims have gone, which breaks no budget.
	// It is empty if no such node was found. The most important victim comes first.
	Node    string `json:"node,omitempty"`
	Victims []Key  `json:"victims,omitempty"`
	// SparedBudgets are those that kube-scheduler's victims on Node would break.
	SparedBudgets []Key `json:"avoided,omitempty"`
	// Fallback is what kube-scheduler would do if Node is empty.
	Fallback *Fallback `json:"fallback,omitempty"`
	// Nodes says what was found on each node that was tried.
	Nodes map[string]string `json:"nodes,omitempty"`
	// Exhaustive is false if a limit left nodes or sets of victims untried.
	Exhaustive bool     `json:"exhaustive"`
	Budgets    []Budget `json:"budgets,omitempty"`
	// NotChecked is that of the pod's decision.
	NotChecked []string `json:"notChecked,omitempty"`
	// Snapshot has the pod on Node in place of the Victims. If Node is empty, it is
	// the snapshot that was asked.
	Snapshot *Snapshot `json:"-"`
}

// A PreemptionOutcome is the kind of a [Preemption].
type PreemptionOutcome string

// The outcomes. With the first three, the pod has a Node.
const (
	// PreemptionNotNeeded means that the pod fits as things are.
	PreemptionNotNeeded PreemptionOutcome = "notNeeded"
	// PreemptionUnderWay means that the Victims are terminating already.
	PreemptionUnderWay PreemptionOutcome = "underWay"
	// PreemptionSafe means that the Victims make room, and break no budget.
	PreemptionSafe PreemptionOutcome = "safe"
	// PreemptionBreaksBudgets means that there is only the Fallback.
	PreemptionBreaksBudgets PreemptionOutcome = "breaksBudgets"
	// PreemptionImpossible means that no victims make room, or the pod may take none.
	PreemptionImpossible PreemptionOutcome = "impossible"
)

// A Fallback is kube-scheduler's choice of victims, which may break budgets.
type Fallback struct {
	Node    string `json:"node"`
	Victims []Key  `json:"victims"`
}

// Preempt finds the least important pods, over all nodes, whose removal lets the pod
// fit and breaks no budget. A pod that fits already gets its best node and no
// victims. Errors are those of [Snapshot.Decide].
//
// Like kube-scheduler, it stops once it has victims for 100 nodes or a tenth of all,
// but it tries the most promising nodes first. Its search takes for granted that more
// victims never fit worse. Under required pod affinity they can, so a set may be
// missed that spares the pod's own neighbours; victims that are returned always fit.
func (s *Snapshot) Preempt(ctx context.Context, pod *v1.Pod, options Options) (*Preemption, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	d, err := s.Decide(ctx, pod, options)
	if err != nil {
		return nil, err
	}
	answer := &Preemption{
		Outcome: PreemptionImpossible, Rules: cmp.Or(options.BudgetRules, pdb.Preemption), Exhaustive: true, NotChecked: d.NotChecked(), Snapshot: s,
	}
	p := &preemptor{Decision: d, answer: answer, book: s.newBudgetBook(options.Now)}
	victims, err := p.choose()
	if err := cmp.Or(err, d.question.err()); err != nil {
		return nil, err
	}
	if answer.Node == "" {
		return answer, nil
	}
	answer.Victims, options.Nodes = keysOf(victims), []string{answer.Node}
	options.Progress = nil
	placed, err := s.Without(Objects{Pods: victims}).followBudgets(s, victims, options.Now).Place(ctx, []*v1.Pod{pod}, options)
	if err != nil {
		return nil, err
	}
	answer.Snapshot = placed.Snapshot
	return answer, nil
}

// A preemptor is the decision on a pod, with the search for its victims.
type preemptor struct {
	*Decision
	answer *Preemption
	book   *budgetBook
}

// choose fills in the answer but for its victims, which it returns.
func (p *preemptor) choose() ([]*v1.Pod, error) {
	answer, pod := p.answer, p.question.pod
	if node, ok := p.Best(); ok {
		answer.Outcome, answer.Node, answer.Summary = PreemptionNotNeeded, node, "none needed, as the pod fits on "+node
		return nil, nil
	}
	if p.rejecting() != nil {
		answer.Summary = "none, as no node can take the pod at all"
		return nil, nil
	}
	if neverPreempts(pod) {
		answer.Summary = "none, as the pod's preemptionPolicy is Never"
		return nil, nil
	}
	if leaving := p.underWay(); len(leaving) > 0 {
		answer.Outcome, answer.Node = PreemptionUnderWay, pod.Status.NominatedNodeName
		answer.Summary = fmt.Sprintf("under way on %s, which has room once these have terminated: %s", answer.Node, joinKeys(keysOf(leaving)))
		return leaving, nil
	}
	nodes := p.candidateNodes()
	plans, err := p.search(nodes)
	if err != nil {
		return nil, err
	}
	if best, found := pdb.BestPlan(plans); found {
		answer.Outcome = PreemptionSafe
		answer.Node, answer.SparedBudgets, answer.Summary = best.Node, asKeys(best.Budgets), fmt.Sprintf("on %s, %s", best.Node, best)
		answer.Budgets = p.book.lines(answer.Rules, slices.Concat(best.Budgets, p.book.covering(best.Victims...)), best.Victims)
		return best.Victims, nil
	}
	p.describeObstacles(plans)
	answer.Fallback, err = p.fallback(nodes)
	if answer.Fallback != nil {
		answer.Outcome = PreemptionBreaksBudgets
	}
	return nil, err
}

func neverPreempts(pod *v1.Pod) bool {
	return pod.Spec.PreemptionPolicy != nil && *pod.Spec.PreemptionPolicy == v1.PreemptNever
}

// underWay returns the terminating pods on the node that the pod is nominated to, if
// they leave room enough. Their budgets have paid for them already.
func (p *preemptor) underWay() []*v1.Pod {
	row := p.question.nominatedRow()
	if !p.candidates.Has(row) {
		return nil
	}
	leaving := slices.DeleteFunc(p.candidatesOn(row), func(pod *v1.Pod) bool { return !podstate.Terminating(pod) })
	if len(leaving) == 0 || !p.fitsWithout(p.chain, row, leaving) {
		return nil
	}
	return leaving
}

func (p *preemptor) describeObstacles(plans []pdb.Plan) {
	answer := p.answer
	var concerned []types.NamespacedName
	for _, plan := range plans {
		concerned = append(concerned, plan.Budgets...)
	}
	switch {
	case len(plans) == 0:
		answer.Summary, answer.Nodes = "none, as no pod on these nodes has a lower priority", nil
		return
	case !answer.Exhaustive:
		answer.Summary = "none found that breaks no budget"
	case len(concerned) > 0:
		answer.Summary = "none that breaks no budget"
	default:
		answer.Summary = "none, as no set of victims makes room"
	}
	answer.Budgets = p.book.lines(answer.Rules, concerned, nil)
}
