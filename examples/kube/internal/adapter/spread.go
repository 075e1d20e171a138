package adapter

import (
	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedpolicy/schedpolicy/examples/kube/internal/mirror"
	"github.com/schedpolicy/schedpolicy/topologyspread"
)

// SpreadView is the view of both spreading plugins.
type SpreadView = View[*topologyspread.Snapshot, topologyspread.Objects]

// NewSpreadView returns a view of the handle's cluster.
func NewSpreadView(h fwk.Handle) (*SpreadView, error) {
	m, err := mirror.NewSpread(mirror.Cluster{Informers: h.SharedInformerFactory()})
	return &SpreadView{
		Handle: h, Mirror: m, WithNode: (*topologyspread.Snapshot).WithNode,
		Nodes: func(nodes []*v1.Node) topologyspread.Objects { return topologyspread.Objects{Nodes: nodes} },
	}, err
}
