package mirror

import (
	policyv1 "k8s.io/api/policy/v1"

	"github.com/schedpolicy/schedpolicy/pdb"
)

// Budgets mirrors the disruption budgets.
type Budgets = Mirror[*pdb.Snapshot, pdb.Objects]

// NewBudgets returns a mirror for package pdb.
func NewBudgets(c Cluster) (*Budgets, error) {
	m := New(new(pdb.Snapshot))
	return m, Follow(m, c.Informers.Policy().V1().PodDisruptionBudgets().Informer(), func(o []*policyv1.PodDisruptionBudget) pdb.Objects {
		return pdb.Objects{Budgets: o}
	})
}
