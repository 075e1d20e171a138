package admission

import (
	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
)

// Charge is the last step of [Create] alone: it books a new object against the quotas.
func Charge(s *state.State, o state.Object) ([]*v1.ResourceQuota, error) { return charge(s, nil, o) }
