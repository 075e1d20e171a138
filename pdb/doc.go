// Package pdb predicts what evictions do to PodDisruptionBudgets, and finds preemption
// victims that break none.
//
// It judges pods, not nodes. A [Snapshot] yields a [Ledger], under the rules of
// [Preemption] or of the [Eviction] API. [Ledger.Check] says whether one more
// pod may go, and [Ledger.Charge] returns the ledger in which it has gone.
//
//	snap := pdb.NewSnapshot(pdb.Objects{Budgets: budgets})
//	ledger, err := snap.Ledger(pdb.Options{Rules: pdb.Eviction})
//	for _, pod := range pods {
//		if ledger.Check(pod).Allowed() {
//			ledger = ledger.Charge(pod)
//		}
//	}
//
// [Ledger.SelectVictims] makes room on one node. It keeps kube-scheduler's victims if
// they break no budget, and otherwise searches for some that do not. [BestPlan] chooses
// among nodes. [Snapshot.Status] computes a status as the disruption controller does,
// for a budget that no cluster has seen.
//
// Snapshots and ledgers never change, and are safe for concurrent use. To try
// something out, charge a ledger and drop the result.
package pdb
