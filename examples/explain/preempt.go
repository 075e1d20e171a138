package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
	"github.com/schedpolicy/schedpolicy/pdb"
)

const (
	// searchCallsPerPod bounds the search for one pod's victims over all nodes.
	searchCallsPerPod = 10 * pdb.DefaultMaxCalls
	// Like kube-scheduler, stop at plans for a tenth of the nodes, or this many.
	enoughPlans = 100
)

// A preemption is the part of a placement that says what could make room.
type preemption struct {
	Summary string    `json:"summary"`
	Rules   pdb.Rules `json:"rules"`
	Node    string    `json:"node,omitempty"`
	Victims []string  `json:"victims,omitempty"`
	// Avoided are the budgets that kube-scheduler's victims on Node would break.
	Avoided []string `json:"avoided,omitempty"`
	// Nodes says what was found on each node that was tried.
	Nodes map[string]string `json:"nodes,omitempty"`
	// Exhaustive is false if a limit left nodes or sets of victims untried.
	Exhaustive bool         `json:"exhaustive"`
	Budgets    []budgetLine `json:"budgets,omitempty"`

	tried          []string
	withoutBudgets bool // the victims were chosen from an input that has none
}

// A preemptor is asked about a pod that fits none of the candidates. Victims
// passed to fitsWithout must come from cluster.podsOn, and not be the pod's own
// copy.
type preemptor func(pod *v1.Pod, candidates []string, fitsWithout func(node string, victims []*v1.Pod) bool) *preemption

type victimFinder struct {
	cluster *cluster
	rules   pdb.Rules
	budgets *clusterBudgets
	classes priorityClasses
}

func newPreemptor(c *cluster, o *options) (preemptor, error) {
	f := &victimFinder{cluster: c, rules: cmp.Or(pdb.Rules(o.rules), pdb.Preemption)}
	var err error
	if f.budgets, err = loadBudgets(c, f.rules); err != nil {
		return nil, err
	}
	f.classes, err = loadPriorityClasses(c)
	return f.preempt, err
}

func (f *victimFinder) preempt(pod *v1.Pod, nodes []string, fitsWithout func(string, []*v1.Pod) bool) *preemption {
	answer := &preemption{Rules: f.rules, Exhaustive: true}
	pod, known := f.classes.admit(pod)
	switch policy := pod.Spec.PreemptionPolicy; {
	case !known:
		answer.Summary = fmt.Sprintf("unknown, as the input has no PriorityClass %s", pod.Spec.PriorityClassName)
		return answer
	case policy != nil && *policy == v1.PreemptNever:
		answer.Summary = "none, as the pod's preemptionPolicy is Never"
		return answer
	}
	if leaving := f.leavingFor(pod, nodes); len(leaving) > 0 && fitsWithout(pod.Status.NominatedNodeName, leaving) {
		answer.Node, answer.Victims = pod.Status.NominatedNodeName, podNames(leaving)
		answer.Summary = fmt.Sprintf("under way on %s, which has room once these have terminated: %s", answer.Node, strings.Join(answer.Victims, ", "))
		return answer
	}
	plans, err := f.plans(pod, nodes, fitsWithout, answer)
	switch best, found := pdb.BestPlan(plans); {
	case err != nil:
		answer.Summary = "unknown: " + err.Error()
	case found:
		f.describeBest(best, answer)
	case len(plans) == 0:
		answer.Summary, answer.Nodes, answer.tried = "none, as no pod on these nodes has a lower priority", nil, nil
	default:
		f.describeObstacles(plans, answer)
	}
	return answer
}

// leavingFor returns the terminating candidates on the node that the pod is
// nominated to. Their budgets have paid for them already.
func (f *victimFinder) leavingFor(pod *v1.Pod, nodes []string) (leaving []*v1.Pod) {
	if !slices.Contains(nodes, pod.Status.NominatedNodeName) {
		return nil
	}
	candidates, original := f.candidates(pod, pod.Status.NominatedNodeName)
	for _, candidate := range candidates {
		if podstate.Terminating(candidate) {
			leaving = append(leaving, original[candidate])
		}
	}
	return leaving
}

func podNames(pods []*v1.Pod) []string {
	names := make([]string, len(pods))
	for i, pod := range pods {
		names[i] = object.Key(pod).String()
	}
	return names
}

// plans tries each node that has candidates, and notes the results in answer.
func (f *victimFinder) plans(pod *v1.Pod, nodes []string, fitsWithout func(string, []*v1.Pod) bool, answer *preemption) ([]pdb.Plan, error) {
	var plans []pdb.Plan
	answer.Nodes = map[string]string{}
	callsLeft, plansWanted := searchCallsPerPod, max(enoughPlans, len(nodes)/10)
	for _, node := range nodes {
		if plansWanted == 0 {
			answer.Exhaustive = false
			break
		}
		answer.tried = append(answer.tried, node)
		candidates, original := f.candidates(pod, node)
		if len(candidates) == 0 {
			answer.Nodes[node] = "no pod has a lower priority"
			continue
		}
		fits := func(_ context.Context, victims []*v1.Pod) (bool, error) {
			for i, victim := range victims {
				victims[i] = original[victim]
			}
			return fitsWithout(node, victims), nil
		}
		plan, err := f.budgets.ledger.SelectVictims(context.Background(), node, candidates, fits, pdb.SearchOptions{MaxCalls: new(min(callsLeft, pdb.DefaultMaxCalls))})
		if err != nil {
			return nil, err
		}
		plans, callsLeft = append(plans, plan), callsLeft-plan.SearchCalls
		answer.Nodes[node], answer.Exhaustive = plan.String(), answer.Exhaustive && plan.Exhaustive
		if plan.Found() {
			plansWanted--
		}
	}
	return plans, nil
}

// candidates returns them with their priorities filled in, and the way back to
// the cluster's own pods. A pod of unknown priority is never one.
func (f *victimFinder) candidates(pod *v1.Pod, node string) (candidates []*v1.Pod, original map[*v1.Pod]*v1.Pod) {
	original = map[*v1.Pod]*v1.Pod{}
	for _, other := range f.cluster.podsOn[node] {
		if admitted, known := f.classes.admit(other); known && object.Key(other) != object.Key(pod) {
			candidates, original[admitted] = append(candidates, admitted), other
		}
	}
	return pdb.Candidates(pod, candidates), original
}

func (f *victimFinder) describeBest(best pdb.Plan, answer *preemption) {
	answer.Summary, answer.Node, answer.Avoided = fmt.Sprintf("on %s, %s", best.Node, best), best.Node, keyStrings(best.Budgets)
	concerned := slices.Clone(best.Budgets)
	for _, victim := range best.Victims {
		concerned = append(concerned, f.budgets.covering(victim)...)
	}
	answer.Victims, answer.withoutBudgets = podNames(best.Victims), len(f.budgets.origins) == 0
	answer.Budgets = f.budgets.lines(f.budgets.ledger.Charge(best.Victims...), concerned)
}

func (f *victimFinder) describeObstacles(plans []pdb.Plan, answer *preemption) {
	var concerned []types.NamespacedName
	for _, plan := range plans {
		concerned = append(concerned, plan.Budgets...)
	}
	answer.Budgets = f.budgets.lines(f.budgets.ledger, concerned)
	switch {
	case !answer.Exhaustive:
		answer.Summary = "none found that breaks no budget"
	case len(concerned) > 0:
		answer.Summary = "none that breaks no budget"
	default:
		answer.Summary = "none, as no set of victims makes room"
	}
}

func (p *preemption) writeTo(page *page) {
	page.line("Preemption: %s.", p.Summary)
	if len(p.Avoided) > 0 {
		page.line("kube-scheduler's victims on that node would break %s.", strings.Join(p.Avoided, ", "))
	}
	if p.withoutBudgets {
		page.line(noBudgets)
	}
	if !p.Exhaustive {
		page.line("The search stopped at its limit; -nodes narrows it.")
	}
	if p.Node == "" && len(p.tried) > 0 {
		p.writeObstacles(page)
	}
	writeBudgetLines(page, p.Budgets)
	if len(p.Budgets) > 0 || p.Node == "" && len(p.tried) > 0 {
		page.line("")
	}
}

func (p *preemption) writeObstacles(page *page) {
	page.line("")
	page.row("NODES", "WHY")
	groups := largestFirst(groupNodes(p.tried, func(node string) group { return group{lines: []line{{why: p.Nodes[node]}}} }))
	for i, g := range groups {
		if i == linesForFits {
			page.row(moreNodes(groups[i:]), "-o json lists them")
			return
		}
		page.row(someNames(g.nodes), g.lines[0].why)
	}
}
