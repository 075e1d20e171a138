package pdbchecker

import (
	"context"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedpolicy/schedpolicy/examples/kube/internal/adapter"
	"github.com/schedpolicy/schedpolicy/examples/kube/internal/mirror"
	"github.com/schedpolicy/schedpolicy/examples/kube/internal/preempted"
	"github.com/schedpolicy/schedpolicy/pdb"
)

// budgetsByScheduler gives all the profiles of a scheduler one memory of victims.
// With one each, two preemptors of different profiles would spend the same allowance.
var budgetsByScheduler adapter.PerScheduler[*budgets]

// budgets are the cluster's budgets, with the victims whose deletion the scheduler
// has not seen yet. Only scheduling cycles may use them, which run one at a time.
type budgets struct {
	view    *adapter.View[*pdb.Snapshot, pdb.Objects]
	victims preempted.Pods
}

func newBudgets(h fwk.Handle) (*budgets, error) {
	m, err := mirror.NewBudgets(adapter.Cluster(h))
	return &budgets{view: &adapter.View[*pdb.Snapshot, pdb.Objects]{Handle: h, Mirror: m, WithNode: (*pdb.Snapshot).WithNode}}, err
}

// ledger returns what each budget has left in this cycle.
func (b *budgets) ledger(ctx context.Context, state fwk.CycleState) (*pdb.Ledger, error) {
	snap, err := b.view.Snapshot(ctx, state)
	if err != nil {
		return nil, err
	}
	b.victims = b.victims.Without(b.deletionShows)
	return b.victims.Ledger(snap, time.Now())
}

func (b *budgets) remember(victims []*v1.Pod) { b.victims = b.victims.With(victims, time.Now()) }

// deletionShows reports whether the scheduler's snapshot has the victim as
// terminating, or no longer has it.
func (b *budgets) deletionShows(victim *v1.Pod) bool {
	node, err := b.view.Handle.SnapshotSharedLister().NodeInfos().Get(victim.Spec.NodeName)
	if err != nil {
		return true
	}
	stillRuns := func(pod *v1.Pod) bool { return pod.UID == victim.UID && pod.DeletionTimestamp == nil }
	return !slices.ContainsFunc(adapter.Pods(node), stillRuns)
}
