package clustertest

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/pdb"
)

// drained returns the nodes that the laws drain: the first half by name.
func (s Scenario) drained() []string {
	names := s.NodeNames()
	return names[:(len(names)+1)/2]
}

func (s Scenario) ledgerOf(snapshot *cluster.Snapshot, rules pdb.Rules) (*pdb.Ledger, error) {
	return pdb.NewSnapshot(pdb.Objects{Budgets: s.recounted(snapshot)}).Ledger(pdb.Options{Rules: rules})
}

// recounted returns the budgets, with statuses counted afresh from the snapshot's pods.
func (s Scenario) recounted(snapshot *cluster.Snapshot) (budgets []*policyv1.PodDisruptionBudget) {
	o := snapshot.Objects()
	counted := pdb.NewSnapshot(pdb.Objects{
		Pods: o.Pods, Deployments: o.Deployments, ReplicaSets: o.ReplicaSets, StatefulSets: o.StatefulSets,
		ReplicationControllers: o.ReplicationControllers, Scales: o.Scales,
	})
	for _, budget := range o.Budgets {
		budget = budget.DeepCopy()
		budget.Status, _ = counted.Status(budget, s.Options.Now) // On failure it allows nothing.
		budgets = append(budgets, budget)
	}
	return budgets
}

// WavesKeepBudgets drains half of the nodes, and plays the waves through with each
// budget counted afresh from the pods. The Eviction API must allow every pod in its
// wave, and in the end refuse every pod that was said never to go. A budget's
// status, if it has one, must agree with the scenario's pods.
func WavesKeepBudgets(s Scenario, policy cluster.Policy) error {
	snapshot := snapshotOf(atRest(s.Objects), policy)
	answer, err := snapshot.Drain(context.Background(), s.drained(), cluster.DrainOptions{Options: s.Options})
	if err != nil || slices.ContainsFunc(answer.Findings, func(f verdict.Finding) bool { return f.Code == verdict.Preempted }) {
		return err // Preemption takes pods that no wave lists.
	}
	last := 0
	for _, e := range answer.Moves {
		last = max(last, e.Wave)
	}
	for wave := 1; wave <= last+1; wave++ {
		ledger, err := s.ledgerOf(snapshot, pdb.Eviction)
		if err != nil {
			return err
		}
		var gone, replacements cluster.Objects
		for _, e := range answer.Moves {
			pod := snapshot.Pod(e.Pod.Namespace, e.Pod.Name)
			switch check := ledger.Check(pod); {
			case e.Wave == wave && !check.Allowed():
				return fmt.Errorf("wave %d evicts %s, which is %s", wave, e.Pod, check)
			case e.Wave == wave:
				ledger, gone.Pods = ledger.Charge(pod), append(gone.Pods, pod)
				replacements.Pods = append(replacements.Pods, answer.Snapshot.Pod(e.Replacement.Namespace, e.Replacement.Name))
			case e.Wave == 0 && wave > last && check.Allowed():
				return fmt.Errorf("%s is said never to go, but could after wave %d", e.Pod, last)
			}
		}
		snapshot = snapshot.Without(gone).With(replacements)
	}
	return nil
}

// atRest returns a cluster in which only a drain makes pods come and go. No pod is on
// its way, and the controllers lack their templates, so each evicted pod gets one copy.
func atRest(o cluster.Objects) cluster.Objects {
	o.Pods = slices.DeleteFunc(slices.Clone(o.Pods), func(pod *v1.Pod) bool { return pod.Spec.NodeName == "" || pod.Status.Phase == v1.PodPending })
	o.Deployments = edited(o.Deployments, func(w *appsv1.Deployment) { w.Spec.Template = v1.PodTemplateSpec{} })
	o.ReplicaSets = edited(o.ReplicaSets, func(w *appsv1.ReplicaSet) { w.Spec.Template = v1.PodTemplateSpec{} })
	o.StatefulSets = edited(o.StatefulSets, func(w *appsv1.StatefulSet) { w.Spec.Template = v1.PodTemplateSpec{} })
	o.ReplicationControllers = edited(o.ReplicationControllers, func(w *v1.ReplicationController) { w.Spec.Template = nil })
	return o
}

// edited returns a shallow copy of each object, after an edit.
func edited[O any](objects []*O, edit func(*O)) (copies []*O) {
	for _, o := range objects {
		o = new(*o)
		edit(o)
		copies = append(copies, o)
	}
	return copies
}

// VictimsAreNeeded checks that the pod fits once Preempt's victims have gone, that it
// would not if any one of them stayed, and that they break no budget. The first two
// hold for the fallback's victims too.
func VictimsAreNeeded(s Scenario, policy cluster.Policy) error {
	snapshot := snapshotOf(s.Objects, policy)
	answer, err := snapshot.Preempt(context.Background(), s.Pod, s.Options)
	if err != nil {
		return err
	}
	node, keys := answer.Node, answer.Victims
	if f := answer.Fallback; f != nil {
		node, keys = f.Node, f.Victims
	}
	var victims []*v1.Pod
	for _, key := range keys {
		victims = append(victims, snapshot.Pod(key.Namespace, key.Name))
	}
	if node == "" {
		return nil
	}
	if refusal, err := s.refusalWithout(snapshot, node, victims); err != nil {
		return err
	} else if refusal != nil {
		return fmt.Errorf("without %v the pod does not fit on %s: %q", keys, node, refusal.Messages)
	}
	// Victims that are on their way out already were not chosen.
	if node == s.Pod.Status.NominatedNodeName && !slices.ContainsFunc(victims, func(pod *v1.Pod) bool { return pod.DeletionTimestamp == nil }) {
		return nil
	}
	for i, key := range keys {
		if refusal, err := s.refusalWithout(snapshot, node, slices.Delete(slices.Clone(victims), i, i+1)); err == nil && refusal == nil {
			return fmt.Errorf("of the victims %v, %s could stay on %s", keys, key, node)
		}
	}
	ledger, err := s.ledgerOf(snapshot, answer.Rules)
	if err == nil && answer.Fallback == nil && ledger.Violations(victims) > 0 {
		return fmt.Errorf("the victims %v break a budget", keys)
	}
	return err
}

func (s Scenario) refusalWithout(snapshot *cluster.Snapshot, node string, victims []*v1.Pod) (*cluster.Refusal, error) {
	d, err := s.decideOn(snapshot.Without(cluster.Objects{Pods: victims}))
	if err != nil {
		return nil, err
	}
	return d.Refusal(node), nil
}

// BudgetsFollow gives every budget the status that follows from its pods. It then
// checks that in the snapshot after a what-if question, each budget still allows what
// follows from its pods.
func BudgetsFollow(s Scenario, policy cluster.Policy) error {
	snapshot := snapshotOf(s.Objects, policy)
	outcomes, err := s.outcomes(snapshot.With(cluster.Objects{Budgets: s.recounted(snapshot)}))
	for question, after := range outcomes {
		held := after.Objects().Budgets
		for i, want := range s.recounted(after) {
			if got := held[i].Status.DisruptionsAllowed; got != want.Status.DisruptionsAllowed {
				return fmt.Errorf("after %s the budget %s allows %d, and its pods call for %d", question, want.Name, got, want.Status.DisruptionsAllowed)
			}
		}
	}
	return err
}
