package main

import (
	"reflect"
	"slices"
	"strconv"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/manifest"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/pdb"
)

// clusterBudgets are the input's budgets, each with a status.
type clusterBudgets struct {
	ledger *pdb.Ledger
	// computed holds the budgets that came without a status, each with the
	// error, if any, from computing one.
	computed map[types.NamespacedName]error
}

// A budgetLine is what a budget allowed, and where that number came from.
type budgetLine struct {
	Budget    string `json:"budget"`
	Allowance int64  `json:"allowance"`
	Remaining int64  `json:"remaining"`
	Computed  bool   `json:"computed"`
	Error     string `json:"error,omitempty"`
}

func loadBudgets(c *cluster, rules pdb.Rules) (*clusterBudgets, error) {
	given, err := manifest.Decode[struct {
		Budgets []*policyv1.PodDisruptionBudget
	}](c.objects)
	if err != nil {
		return nil, err
	}
	b := &clusterBudgets{computed: map[types.NamespacedName]error{}}
	budgets := slices.Clone(given.Budgets)
	var whole *pdb.Snapshot // indexing every pod is worth it only for a status
	for i, budget := range budgets {
		if !reflect.ValueOf(budget.Status).IsZero() {
			continue
		}
		if whole == nil {
			objects, err := manifest.Decode[pdb.Objects](c.objects)
			if err != nil {
				return nil, err
			}
			whole = pdb.NewSnapshot(objects)
		}
		budgets[i] = budget.DeepCopy()
		budgets[i].Status, b.computed[object.Key(budget)] = whole.Status(budget, c.now)
	}
	b.ledger, err = pdb.NewSnapshot(pdb.Objects{Budgets: budgets}).Ledger(pdb.Options{Rules: rules})
	return b, err
}

// lines describes the budgets concerned. It adds those with a computed status
// in the pods' namespaces, since such a status may be why a pod goes free.
func (b *clusterBudgets) lines(ledger *pdb.Ledger, concerned []types.NamespacedName, pods []*v1.Pod) []budgetLine {
	namespaces := map[string]bool{}
	for _, pod := range pods {
		namespaces[pod.Namespace] = true
	}
	keys := slices.Clone(concerned)
	for key := range b.computed {
		if namespaces[key.Namespace] {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, object.CompareKeys)
	lines := []budgetLine{}
	for _, key := range slices.Compact(keys) {
		balance, _ := ledger.Balance(key)
		err, computed := b.computed[key]
		line := budgetLine{Budget: key.String(), Allowance: balance.Allowance, Remaining: balance.Remaining, Computed: computed}
		if err != nil {
			line.Error = err.Error()
		}
		lines = append(lines, line)
	}
	return lines
}

func writeBudgetLines(page *page, lines []budgetLine) {
	if len(lines) == 0 {
		return
	}
	page.line("")
	page.row("BUDGET", "ALLOWED", "LEFT", "STATUS")
	for _, line := range lines {
		status := "as reported"
		switch {
		case line.Error != "":
			status = "none in the input, and it cannot be computed: " + line.Error
		case line.Computed:
			status = "computed, as the input has none"
		}
		page.row(line.Budget, strconv.FormatInt(line.Allowance, 10), strconv.FormatInt(line.Remaining, 10), status)
	}
}
