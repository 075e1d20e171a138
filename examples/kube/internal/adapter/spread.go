package adapter

import (
	"context"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedpolicy/schedpolicy/examples/kube/internal/mirror"
	"github.com/schedpolicy/schedpolicy/topologyspread"
)

// SpreadView is the view of both spreading plugins.
type SpreadView = View[*topologyspread.Snapshot, topologyspread.Objects]

var spreadViews PerScheduler[*SpreadView]

// NewSpreadView returns the one view that the handle's scheduler has for spreading.
func NewSpreadView(ctx context.Context, h fwk.Handle) (*SpreadView, error) {
	return spreadViews.Get(ctx, h, func() (*SpreadView, error) {
		m, err := mirror.NewSpread(mirror.Cluster{Informers: h.SharedInformerFactory()})
		return &SpreadView{
			Handle: h, Mirror: m, WithNode: (*topologyspread.Snapshot).WithNode,
			Nodes: func(nodes []*v1.Node) topologyspread.Objects { return topologyspread.Objects{Nodes: nodes} },
		}, err
	})
}
