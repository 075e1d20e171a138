package cluster

import (
	"cmp"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/index/selector"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/pdb"
)

// A Budget is what a PodDisruptionBudget allowed, and what that rests on. An answer
// lists the budgets that it concerns, and every budget that selects no pod.
type Budget struct {
	Budget Key `json:"budget"`
	// Allowance is how many pods the budget let go at the start, and Remaining is
	// that less the pods that go at once.
	Allowance      int64 `json:"allowance"`
	Remaining      int64 `json:"remaining"`
	CurrentHealthy int32 `json:"currentHealthy"`
	DesiredHealthy int32 `json:"desiredHealthy"`
	// Computed is set if the budget had no status, and got one from the snapshot's pods.
	Computed bool `json:"computed"`
	// Error is why the status could not be worked out, here or in the cluster.
	Error string `json:"error,omitempty"`
	// Warning says that the budget is unlikely to do what was meant.
	Warning string `json:"warning,omitempty"`
}

// A budgetIndex finds the budgets of a pod.
type budgetIndex struct {
	pdb.Snapshot // of budgets alone
	// expectingNone are the budgets that may select no pod, going by their status.
	// Those without a status are among them.
	expectingNone immutable.Map[types.NamespacedName, bool]
}

func (x *budgetIndex) put(b *immutable.Batch, budgets []*policyv1.PodDisruptionBudget) {
	var converted []*policyv1.PodDisruptionBudget
	for budget := range object.NonNil(budgets) {
		converted = append(converted, asV1(budget))
		x.expectingNone.Delete(b, object.Key(budget))
		if budget.Status.ExpectedPods == 0 && budget.Status.CurrentHealthy == 0 {
			x.expectingNone.Set(b, object.Key(budget), true)
		}
	}
	x.Snapshot = *x.With(pdb.Objects{Budgets: converted})
}

func (x *budgetIndex) remove(b *immutable.Batch, budgets []*policyv1.PodDisruptionBudget) {
	for _, budget := range budgets {
		x.expectingNone.Delete(b, object.Key(budget))
	}
	x.Snapshot = *x.Without(pdb.Objects{Budgets: budgets})
}

// asV1 returns a shallow copy. In policy/v1beta1 an empty selector covers nothing.
func asV1(budget *policyv1.PodDisruptionBudget) *policyv1.PodDisruptionBudget {
	converted := *budget
	if budget.APIVersion == "policy/v1beta1" && budget.Spec.Selector.Size() == 0 {
		converted.Spec.Selector = nil
	}
	return &converted
}

// A budgetBook holds the budgets that one question has met, each with a status.
type budgetBook struct {
	snapshot *Snapshot
	now      time.Time
	// statuses is the snapshot's budgets, with the statuses computed so far.
	statuses *pdb.Snapshot
	met      map[types.NamespacedName]*policyv1.PodDisruptionBudget
}

func (s *Snapshot) newBudgetBook(now time.Time) *budgetBook {
	return &budgetBook{s, now, &s.budgets.Snapshot, map[types.NamespacedName]*policyv1.PodDisruptionBudget{}}
}

// covering returns the budgets that select any of the pods, and sees to it that
// each has a status.
func (b *budgetBook) covering(pods ...*v1.Pod) (keys []types.NamespacedName) {
	for _, pod := range pods {
		for _, key := range b.snapshot.budgets.BudgetsOf(pod) {
			b.meet(key)
			keys = append(keys, key)
		}
	}
	return keys
}

func (b *budgetBook) meet(key types.NamespacedName) *policyv1.PodDisruptionBudget {
	if budget := b.met[key]; budget != nil {
		return budget
	}
	budget := asV1(get[*policyv1.PodDisruptionBudget](b.snapshot, key.Namespace, key.Name))
	if lacksStatus(budget) {
		budget.Status = b.snapshot.computeStatus(budget, b.now)
		b.statuses = b.statuses.With(pdb.Objects{Budgets: []*policyv1.PodDisruptionBudget{budget}})
	}
	b.met[key] = budget
	return budget
}

// prepare is covering without a result, and does nothing if all budgets have a status.
func (b *budgetBook) prepare(pods []*v1.Pod) {
	if b.snapshot.budgets.expectingNone.Len() > 0 {
		b.covering(pods...)
	}
}

// ledger must be asked only about pods that covering or prepare has seen.
func (b *budgetBook) ledger(rules pdb.Rules) *pdb.Ledger {
	ledger, _ := b.statuses.Ledger(pdb.Options{Rules: rules}) // The rules have been validated.
	return ledger
}

// lacksStatus is true of the zeros that kubectl's --dry-run prints, too.
func lacksStatus(budget *policyv1.PodDisruptionBudget) bool {
	return budget.Status.ExpectedPods == 0 && equality.Semantic.DeepEqual(budget.Status, policyv1.PodDisruptionBudgetStatus{})
}

func (s *Snapshot) podsSelectedBy(budget *policyv1.PodDisruptionBudget) (pods []*v1.Pod) {
	sel, _ := selector.Parse(budget.Spec.Selector) // An invalid one selects nothing.
	for entry := range s.index.Pods.Namespace(budget.Namespace).Selected(sel) {
		pods = append(pods, s.index.Pods.Value(entry))
	}
	return pods
}

// computeStatus hands package pdb just the budget's pods and their controllers, so
// that a snapshot need not keep a second index of all pods.
func (s *Snapshot) computeStatus(budget *policyv1.PodDisruptionBudget, now time.Time) policyv1.PodDisruptionBudgetStatus {
	objects := pdb.Objects{Pods: s.podsSelectedBy(budget), Scales: slices.Collect(all[*autoscalingv1.Scale](s))}
	seen := map[string]bool{}
	for _, pod := range objects.Pods {
		owner := metav1.GetControllerOfNoCopy(pod)
		if owner == nil || seen[owner.Name] {
			continue
		}
		seen[owner.Name] = true
		objects.ReplicaSets = append(objects.ReplicaSets, get[*appsv1.ReplicaSet](s, pod.Namespace, owner.Name))
		objects.StatefulSets = append(objects.StatefulSets, get[*appsv1.StatefulSet](s, pod.Namespace, owner.Name))
		objects.ReplicationControllers = append(objects.ReplicationControllers, get[*v1.ReplicationController](s, pod.Namespace, owner.Name))
		objects.Deployments = append(objects.Deployments, get[*appsv1.Deployment](s, pod.Namespace, s.WorkloadOf(pod).Name))
	}
	status, _ := pdb.NewSnapshot(objects).Status(budget, now) // Its condition holds the error.
	return status
}

// lines describes the budgets concerned and those that select no pod, once the
// pods have gone.
func (b *budgetBook) lines(rules pdb.Rules, concerned []types.NamespacedName, gone []*v1.Pod) []Budget {
	keys, idle := slices.Clone(concerned), map[types.NamespacedName]bool{}
	for key := range b.snapshot.budgets.expectingNone.Keys() {
		if len(b.snapshot.podsSelectedBy(b.meet(key))) == 0 {
			keys, idle[key] = append(keys, key), true
		}
	}
	slices.SortFunc(keys, object.CompareKeys)
	lines, ledger := []Budget{}, b.ledger(rules).Charge(gone...)
	for _, key := range slices.Compact(keys) {
		balance, _ := ledger.Balance(key)
		status := &b.meet(key).Status
		line := Budget{
			Budget: Key(key), Allowance: balance.Allowance, Remaining: balance.Remaining,
			CurrentHealthy: status.CurrentHealthy, DesiredHealthy: status.DesiredHealthy, Error: failureOf(status),
			Computed: lacksStatus(get[*policyv1.PodDisruptionBudget](b.snapshot, key.Namespace, key.Name)),
		}
		switch {
		case idle[key]:
			line.Warning = "it selects no pod in namespace " + key.Namespace
		case line.Error == "" && expectsNoPods(status):
			line.Warning = "it expects no pods, as when they have no controller, and so allows nothing"
		case line.Error == "" && contradictsSpec(b.meet(key)):
			line.Warning = "its status does not follow from its spec; if you edited the spec, delete the status"
		}
		lines = append(lines, line)
	}
	return lines
}

// failureOf returns why the disruption controller gave up on the budget, or "".
func failureOf(status *policyv1.PodDisruptionBudgetStatus) string {
	if c := meta.FindStatusCondition(status.Conditions, policyv1.DisruptionAllowedCondition); c != nil && c.Reason == policyv1.SyncFailedReason {
		return c.Message
	}
	return ""
}

// contradictsSpec reports whether a controller's status needs another number of
// healthy pods than the spec does, as when an exported budget has been edited.
func contradictsSpec(budget *policyv1.PodDisruptionBudget) bool {
	spec, status := &budget.Spec, &budget.Status
	expected := int(status.ExpectedPods)
	desired, err := intstr.GetScaledValueFromIntOrPercent(cmp.Or(spec.MaxUnavailable, spec.MinAvailable), expected, true)
	if spec.MaxUnavailable != nil {
		desired = max(0, expected-desired)
	}
	return err == nil && expected > 0 && !isStale(budget) && desired != int(status.DesiredHealthy)
}

func expectsNoPods(status *policyv1.PodDisruptionBudgetStatus) bool {
	return status.ExpectedPods == 0 && status.CurrentHealthy > 0 && status.DisruptionsAllowed == 0
}
