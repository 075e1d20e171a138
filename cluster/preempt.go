package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/cluster/internal/budgets"
	"github.com/schedpolicy/schedpolicy/cluster/internal/framework"
	"github.com/schedpolicy/schedpolicy/cluster/internal/preemption"
	"github.com/schedpolicy/schedpolicy/cluster/internal/simulation"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/pdb"
)

// A Preemption is the answer of [Snapshot.Preempt]. The verdict is yes if the pod gets a
// Node, and unknown if it gets none but the search was not exhaustive.
type Preemption struct {
	Answer
	Outcome PreemptionOutcome `json:"outcome"`
	// Summary is the answer in a few words, such as "on n2, evict demo/low-0".
	Summary string    `json:"summary"`
	Rules   pdb.Rules `json:"rules"`
	// Node is where the pod fits once the Victims have gone. Their loss breaks no budget, and the most
	// important comes first. Node is empty if no such node was found.
	Node    string `json:"node,omitempty"`
	Victims []Key  `json:"victims,omitempty"`
	// SparedBudgets are those that kube-scheduler's victims on Node would break.
	SparedBudgets []Key `json:"avoided,omitempty"`
	// Fallback is what kube-scheduler would do if Node is empty.
	Fallback *Fallback `json:"fallback,omitempty"`
	// Nodes says what was found on each node that was tried.
	Nodes map[string]string `json:"nodes,omitempty"`
	// Exhaustive is false if nodes or sets of victims were left untried: because of a
	// limit, or because the pod needs one of a node's pods to stay, as for its affinity.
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
	// PreemptionNotNeeded means that the pod fits already.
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
// but it tries the most promising nodes first. Victims that are returned always make room.
func (s *Snapshot) Preempt(ctx context.Context, pod *v1.Pod, options Options) (*Preemption, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	d, err := s.Decide(ctx, pod, options)
	if err != nil {
		return nil, err
	}
	p := &Preemption{Outcome: PreemptionImpossible, Rules: cmp.Or(options.BudgetRules, pdb.Preemption), Exhaustive: true, NotChecked: d.NotChecked(), Snapshot: s}
	victims, err := p.choose(d.cycle, &options)
	if err := cmp.Or(err, d.cycle.Err()); err != nil {
		return nil, err
	}
	findings := d.unjudged()[len(d.inputFindings):]
	if p.Node == "" {
		noRoom := verdict.Finding{Code: verdict.Unschedulable, Object: state.RefOf(pod).String(), Message: "victims: " + p.Summary, Effect: d.cycle.NoNode()}
		if !p.Exhaustive {
			noRoom.Effect = verdict.EffectUnknown
		}
		p.Answer = s.newAnswer(&options, append(findings, noRoom))
		return p, nil
	}
	p.Answer, p.Victims = s.newAnswer(&options, append(findings, s.splitGroups(victims)...)), keysOf(victims)
	free := *pod
	free.Spec.NodeName, free.Spec.SchedulingGates = "", nil
	options.Nodes, options.Progress = []string{p.Node}, nil
	outcome, err := s.play(ctx, simulation.GivenPods, &SimulateOptions{Options: options}, vanish(victims), Schedule(&free))
	if err != nil {
		return nil, err
	}
	p.Snapshot = &Snapshot{objects: outcome.State}
	return p, nil
}

// choose fills in the answer except for its victims, which it returns.
func (p *Preemption) choose(d *framework.Decision, options *Options) ([]*v1.Pod, error) {
	if node, ok := d.Best(); ok {
		p.Outcome, p.Node, p.Summary = PreemptionNotNeeded, node, "none needed, as the pod fits on "+node
		return nil, nil
	}
	if policy, _ := d.Rejection(); policy != "" {
		p.Summary = "none, as no node can take the pod at all"
		return nil, nil
	}
	if preemption.NeverPreempts(d.Pod) {
		p.Summary = "none, as the pod's preemptionPolicy is Never"
		return nil, nil
	}
	// Such pods have been charged to their budgets already.
	if leaving, node := preemption.Leaving(d), d.Pod.Status.NominatedNodeName; len(leaving) > 0 && d.Obstacles(node, leaving).FitsWithout(leaving) {
		p.Outcome, p.Node = PreemptionUnderWay, node
		p.Summary = fmt.Sprintf("under way on %s, which has room once these have terminated: %s", node, joinKeys(keysOf(leaving)))
		return leaving, nil
	}
	return p.search(d, options)
}

func (p *Preemption) search(d *framework.Decision, options *Options) (victims []*v1.Pod, err error) {
	view := budgets.NewView(d.State, options.Now)
	search := preemption.NewSearch(d, view)
	var plans []pdb.Plan
	if plans, p.Exhaustive, err = search.Safe(p.Rules, options.report); err != nil {
		return nil, err
	}
	if len(plans) == 0 {
		p.Summary = "none, as no pod on these nodes has a lower priority"
		return nil, nil
	}
	p.Nodes = search.Passed()
	var concerned []types.NamespacedName
	for _, plan := range plans {
		p.Nodes[plan.Node], concerned = plan.String(), append(concerned, plan.Budgets...)
	}
	if best, found := pdb.BestPlan(plans); found {
		p.Outcome, p.Node, p.SparedBudgets, p.Summary = PreemptionSafe, best.Node, asKeys(best.Budgets), fmt.Sprintf("on %s, %s", best.Node, best)
		p.Budgets = newBudgets(view.Reports(p.Rules, slices.Concat(best.Budgets, view.Covering(best.Victims...)), best.Victims))
		return best.Victims, nil
	}
	switch {
	case !p.Exhaustive && len(concerned) == 0:
		p.Summary = "none found, though not every set of victims was tried"
	case !p.Exhaustive:
		p.Summary = "none found that breaks no budget"
	case len(concerned) > 0:
		p.Summary = "none that breaks no budget"
	default:
		p.Summary = "none, as no set of victims makes room"
	}
	p.Budgets = newBudgets(view.Reports(p.Rules, concerned, nil))
	fallback, found, err := search.Default()
	if found {
		p.Outcome, p.Fallback = PreemptionBreaksBudgets, &Fallback{Node: fallback.Node, Victims: keysOf(fallback.Victims)}
	}
	return nil, err
}
