package main

import (
	"slices"
	"strconv"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/schedpolicy/schedpolicy/internal/manifest"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/pdb"
)

const noBudgets = "The input has no PodDisruptionBudgets."

// clusterBudgets are the input's budgets, each with a status.
type clusterBudgets struct {
	ledger *pdb.Ledger
	// evictions is never charged, and is under Eviction rules whatever was asked.
	evictions *pdb.Ledger
	origins   map[types.NamespacedName]statusOrigin
	// idle are the budgets without a status that select no pod. A manifest with
	// a wrong label or no namespace would otherwise pass unnoticed.
	idle []types.NamespacedName
}

// A statusOrigin is what a budget's allowance rests on.
type statusOrigin struct {
	Healthy  int32  `json:"currentHealthy"`
	Desired  int32  `json:"desiredHealthy"`
	Computed bool   `json:"computed"`
	Error    string `json:"error,omitempty"`
	Warning  string `json:"warning,omitempty"`
}

// A budgetLine is what a budget allowed, and where that number came from.
type budgetLine struct {
	Budget    string `json:"budget"`
	Allowance int64  `json:"allowance"`
	Remaining int64  `json:"remaining"`
	statusOrigin
}

func loadBudgets(c *cluster, rules pdb.Rules) (*clusterBudgets, error) {
	given, err := manifest.Decode[struct {
		Budgets []*policyv1.PodDisruptionBudget
	}](c.objects)
	if err != nil {
		return nil, err
	}
	var whole *pdb.Snapshot // indexing every pod is worth it only for a status
	if slices.ContainsFunc(given.Budgets, lacksStatus) {
		objects, err := manifest.Decode[pdb.Objects](c.objects)
		if err != nil {
			return nil, err
		}
		whole = pdb.NewSnapshot(objects)
	}
	b := &clusterBudgets{origins: map[types.NamespacedName]statusOrigin{}}
	var budgets []*policyv1.PodDisruptionBudget
	for _, original := range given.Budgets {
		budget, computed := asV1(original), lacksStatus(original)
		if computed {
			budget.Status, _ = whole.Status(budget, c.now) // its condition holds the error
		}
		origin := originOf(budget.Status, computed)
		if computed && selectsNoPod(c, whole, budget) {
			origin.Warning, b.idle = "it selects no pod in namespace "+budget.Namespace, append(b.idle, object.Key(budget))
		}
		budgets, b.origins[object.Key(budget)] = append(budgets, budget), origin
	}
	snap := pdb.NewSnapshot(pdb.Objects{Budgets: budgets})
	if b.evictions, err = snap.Ledger(pdb.Options{Rules: pdb.Eviction}); err != nil {
		return nil, err
	}
	b.ledger, err = snap.Ledger(pdb.Options{Rules: rules})
	return b, err
}

// lacksStatus is true of the zeros that kubectl's --dry-run prints, too.
func lacksStatus(budget *policyv1.PodDisruptionBudget) bool {
	return equality.Semantic.DeepEqual(budget.Status, policyv1.PodDisruptionBudgetStatus{})
}

// asV1 returns a shallow copy. In policy/v1beta1 an empty selector covers nothing.
func asV1(budget *policyv1.PodDisruptionBudget) *policyv1.PodDisruptionBudget {
	converted := *budget
	if budget.APIVersion == "policy/v1beta1" && budget.Spec.Selector.Size() == 0 {
		converted.Spec.Selector = nil
	}
	return &converted
}

func originOf(status policyv1.PodDisruptionBudgetStatus, computed bool) statusOrigin {
	origin := statusOrigin{Healthy: status.CurrentHealthy, Desired: status.DesiredHealthy, Computed: computed}
	switch c := meta.FindStatusCondition(status.Conditions, policyv1.DisruptionAllowedCondition); {
	case c != nil && c.Reason == policyv1.SyncFailedReason:
		origin.Error = c.Message
	case status.ExpectedPods == 0 && status.CurrentHealthy > 0 && status.DisruptionsAllowed == 0:
		origin.Warning = "it expects no pods, as when they have no controller, and so allows nothing"
	}
	return origin
}

// selectsNoPod asks about a plain minAvailable, which expects just the pods
// that are selected.
func selectsNoPod(c *cluster, whole *pdb.Snapshot, budget *policyv1.PodDisruptionBudget) bool {
	status, _ := whole.Status(&policyv1.PodDisruptionBudget{
		ObjectMeta: budget.ObjectMeta,
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: budget.Spec.Selector, MinAvailable: new(intstr.FromInt32(0))},
	}, c.now) // an invalid selector selects none
	return status.ExpectedPods == 0
}

// covering returns the budgets that select the pod, whatever its state: those
// that the eviction of a ready pod with its labels would concern.
func (b *clusterBudgets) covering(pod *v1.Pod) []types.NamespacedName {
	return b.evictions.Check(&v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Labels: pod.Labels},
		Status:     v1.PodStatus{Conditions: []v1.PodCondition{{Type: v1.PodReady, Status: v1.ConditionTrue}}},
	}).Budgets
}

// lines describes the budgets concerned, and the idle ones.
func (b *clusterBudgets) lines(ledger *pdb.Ledger, concerned []types.NamespacedName) []budgetLine {
	keys := slices.Concat(concerned, b.idle)
	slices.SortFunc(keys, object.CompareKeys)
	lines := []budgetLine{}
	for _, key := range slices.Compact(keys) {
		balance, _ := ledger.Balance(key)
		lines = append(lines, budgetLine{key.String(), balance.Allowance, balance.Remaining, b.origins[key]})
	}
	return lines
}

func (o statusOrigin) text() string {
	source := "as reported"
	if o.Computed {
		source = "computed, as the input has none"
	}
	switch {
	case o.Error != "" && o.Computed:
		return "none in the input, and it cannot be computed: " + o.Error
	case o.Error != "":
		return source + "; the disruption controller failed: " + o.Error
	case o.Warning != "":
		return source + "; " + o.Warning
	default:
		return source
	}
}

func writeBudgetLines(page *page, lines []budgetLine) {
	if len(lines) == 0 {
		return
	}
	number := func(n int64) string { return strconv.FormatInt(n, 10) }
	page.line("")
	page.row("BUDGET", "HEALTHY", "NEEDED", "ALLOWED", "LEFT", "STATUS")
	for _, line := range lines {
		page.row(line.Budget, number(int64(line.Healthy)), number(int64(line.Desired)), number(line.Allowance), number(line.Remaining), line.text())
	}
}
