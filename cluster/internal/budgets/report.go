package budgets

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/pdb"
)

// A Report is what one budget allowed, and what that rests on.
type Report struct {
	Key types.NamespacedName
	pdb.Balance
	Status *policyv1.PodDisruptionBudgetStatus
	// Computed is set if the budget had no status of its own.
	Computed bool
	// Error is why the status could not be worked out, and Warning why the budget is
	// unlikely to do what was meant.
	Error, Warning string
}

// Reports describes the budgets concerned and those that select no pod, once some pods
// have gone.
func (v *View) Reports(rules pdb.Rules, concerned []types.NamespacedName, gone []*v1.Pod) []Report {
	keys, idle := slices.Clone(concerned), map[types.NamespacedName]bool{}
	if v.index.idle != nil {
		for _, key := range v.index.idle() {
			keys, idle[key] = append(keys, key), true
		}
	}
	slices.SortFunc(keys, object.CompareKeys)
	keys = slices.Compact(keys)
	reports := make([]Report, len(keys))
	for i, key := range keys {
		budget := v.Budget(key)
		r := Report{Key: key, Status: &budget.Status, Computed: lacksStatus(get(v.state, key)), Error: failureOf(&budget.Status)}
		switch {
		case idle[key]:
			r.Warning = "it selects no pod in namespace " + key.Namespace
		case r.Error == "" && expectsNoPods(r.Status):
			r.Warning = "it expects no pods, as when they have no controller, and so allows nothing"
		case r.Error == "" && contradictsSpec(budget):
			r.Warning = "its status does not follow from its spec; if you edited the spec, delete the status"
		}
		reports[i] = r
	}
	ledger := v.Ledger(rules, gone).Charge(gone...)
	for i := range reports {
		reports[i].Balance, _ = ledger.Balance(reports[i].Key)
	}
	return reports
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
