package mirror

import (
	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/podaffinity"
)

// Affinity mirrors the namespaces, whose labels an affinity term can select by.
type Affinity = Mirror[*podaffinity.Snapshot, podaffinity.Objects]

// NewAffinity returns a mirror for package podaffinity.
func NewAffinity(c Cluster) (*Affinity, error) {
	m := New(new(podaffinity.Snapshot))
	return m, Follow(m, c.Informers.Core().V1().Namespaces().Informer(), func(o []*v1.Namespace) podaffinity.Objects {
		return podaffinity.Objects{Namespaces: o}
	})
}
