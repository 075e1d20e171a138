package pdbchecker

import (
	"context"
	"slices"
	"sync"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/defaultpreemption"
	"k8s.io/kubernetes/pkg/scheduler/framework/preemption"

	"github.com/schedpolicy/schedpolicy/examples/kube/internal/adapter"
	"github.com/schedpolicy/schedpolicy/pdb"
)

const cycleSearch adapter.Slot[*search] = Name + "/search"

// A search is what one cycle's trials share. They run in parallel.
type search struct {
	ledger   *pdb.Ledger
	limit    *pdb.CallLimit
	refusals fwk.NodeToStatusReader

	mu      sync.Mutex
	victims map[string][]*v1.Pod // by node
	// stoppedBy are the budgets over the candidates of nodes with no safe victims.
	stoppedBy budgetSet
}

// record notes a node's plan, for when the cycle has chosen a node or found none.
func (s *search) record(plan pdb.Plan, candidates []*v1.Pod) {
	var stoppedBy []types.NamespacedName
	if plan.Outcome == pdb.OutcomeBlocked || plan.Outcome == pdb.OutcomeUndecided {
		for _, pod := range candidates {
			stoppedBy = append(stoppedBy, s.ledger.Check(pod).Budgets...)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.victims[plan.Node] = plan.Victims
	s.stoppedBy.Insert(stoppedBy...)
}

// A selector is the stock plugin with another choice of victims on a node.
type selector struct {
	*defaultpreemption.DefaultPreemption
	handle fwk.Handle
}

func (s selector) SelectVictimsOnNode(
	ctx context.Context, state fwk.CycleState, preemptor *v1.Pod, node fwk.NodeInfo, possible []*preemption.DomainVictim, _ []*policyv1.PodDisruptionBudget,
) (victims []*v1.Pod, violations int, status *fwk.Status) {
	search, status := cycleSearch.Read(state)
	if !status.IsSuccess() {
		return nil, 0, status
	}
	t := &trial{handle: s.handle, state: state, preemptor: preemptor, node: node, infos: map[*v1.Pod]fwk.PodInfo{}}
	var pods []*v1.Pod
	for _, victim := range possible {
		// A pod group goes whole or not at all, which a plan cannot express.
		if !victim.IsGroup() {
			info := victim.Pods()[0]
			pods, t.infos[info.GetPod()] = append(pods, info.GetPod()), info
		}
	}
	candidates := pdb.Candidates(preemptor, pods)
	if len(candidates) == 0 {
		return nil, 0, fwk.NewStatus(fwk.UnschedulableAndUnresolvable, "node(s) had no pod of lower priority")
	}
	name := node.Node().Name
	options := pdb.SearchOptions{Limit: search.limit, Hints: t.hints(search.refusals.Get(name))}
	plan, err := search.ledger.SelectVictims(ctx, name, candidates, t.fitsWithout, options)
	search.record(plan, candidates)
	switch {
	case err != nil:
		return nil, 0, fwk.AsStatus(err)
	case !plan.Found():
		return nil, 0, fwk.NewStatus(fwk.Unschedulable, plan.Outcome.String())
	default:
		return plan.Victims, plan.Violations, nil
	}
}

// A trial is a private copy of one node and of the cycle's state, from which
// pods are taken and to which they are put back.
type trial struct {
	handle    fwk.Handle
	state     fwk.CycleState
	preemptor *v1.Pod
	node      fwk.NodeInfo
	infos     map[*v1.Pod]fwk.PodInfo
	removed   []*v1.Pod
}

func (t *trial) fitsWithout(ctx context.Context, victims []*v1.Pod) (bool, error) {
	for _, pod := range t.removed {
		if slices.Contains(victims, pod) {
			continue
		}
		t.node.AddPodInfo(t.infos[pod])
		if status := t.handle.RunPreFilterExtensionAddPod(ctx, t.state, t.preemptor, t.infos[pod], t.node); !status.IsSuccess() {
			return false, status.AsError()
		}
	}
	for _, pod := range victims {
		if slices.Contains(t.removed, pod) {
			continue
		}
		if err := t.node.RemovePod(klog.FromContext(ctx), pod); err != nil {
			return false, err
		}
		if status := t.handle.RunPreFilterExtensionRemovePod(ctx, t.state, t.preemptor, t.infos[pod], t.node); !status.IsSuccess() {
			return false, status.AsError()
		}
	}
	t.removed = victims
	status := t.handle.RunFilterPluginsWithNominatedPods(ctx, t.state, t.preemptor, t.node)
	if status.Code() == fwk.Error {
		return false, status.AsError()
	}
	return status.IsSuccess(), nil
}
