package mirror

import (
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/topologyspread"
)

// Spread mirrors the Services and controllers.
type Spread = Mirror[*topologyspread.Snapshot, topologyspread.Objects]

// NewSpread returns a mirror for package topologyspread.
func NewSpread(c Cluster) (*Spread, error) {
	type objects = topologyspread.Objects
	m, core, apps := New(new(topologyspread.Snapshot)), c.Informers.Core().V1(), c.Informers.Apps().V1()
	return m, errors.Join(
		Follow(m, core.Services().Informer(), func(o []*v1.Service) objects { return objects{Services: o} }),
		Follow(m, core.ReplicationControllers().Informer(), func(o []*v1.ReplicationController) objects { return objects{ReplicationControllers: o} }),
		Follow(m, apps.ReplicaSets().Informer(), func(o []*appsv1.ReplicaSet) objects { return objects{ReplicaSets: o} }),
		Follow(m, apps.StatefulSets().Informer(), func(o []*appsv1.StatefulSet) objects { return objects{StatefulSets: o} }),
	)
}
