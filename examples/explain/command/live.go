package command

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/schedpolicy/schedpolicy/cluster/dump"
)

var nodePools = dump.Resource{GroupVersionResource: schema.GroupVersionResource{Group: "karpenter.sh", Version: "v1", Resource: "nodepools"}, Kind: "NodePool"}

// Resources returns all that the command lists in a live cluster.
func Resources() []dump.Resource { return append(dump.Resources(), nodePools) }

// readLive returns the time at which it began.
func (in *input) readLive(ctx context.Context, o *options, out *printer) (began time.Time, err error) {
	if o.namespace == "" {
		if o.namespace, err = in.Cluster.Namespace(); err != nil {
			return began, err
		}
		o.namespaceIsImplied = true
	}
	began, resources := time.Now(), Resources()
	err = in.Cluster.Read(ctx, in.reader, resources, func(objects int) { out.progress.show("listing %d kinds: %d objects", len(resources), objects) })
	return began, err
}
