// Package arbitermirror mirrors Arbiter's custom resources. It stands apart from
// package mirror so that only its importers link a JavaScript engine.
package arbitermirror

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/schedpolicy/schedpolicy/arbiter"
	"github.com/schedpolicy/schedpolicy/examples/kube/internal/mirror"
)

// Mirror mirrors the scripts and the metrics.
type Mirror = mirror.Mirror[*arbiter.Snapshot, arbiter.Objects]

// New returns a mirror for package arbiter. It fails if Arbiter's Score is not
// installed; scripts can do without the other resources.
func New(ctx context.Context, c mirror.Cluster) (*Mirror, error) {
	type objects = arbiter.Objects
	resource := func(name string, optional bool) mirror.Resource {
		return mirror.Resource{GroupVersionResource: schema.GroupVersionResource{Group: "arbiter.k8s.com.cn", Version: "v1alpha1", Resource: name}, Optional: optional}
	}
	m := mirror.New(new(arbiter.Snapshot))
	if err := mirror.FollowResource(ctx, m, c, resource("scores", false), func(o []*arbiter.Score) objects { return objects{Scores: o} }); err != nil {
		return nil, err
	}
	return m, errors.Join(
		mirror.FollowResource(ctx, m, c, resource("schedulers", true), func(o []*arbiter.Scheduler) objects { return objects{Schedulers: o} }),
		mirror.FollowResource(ctx, m, c, resource("observabilityindicants", true), func(o []*arbiter.ObservabilityIndicant) objects { return objects{Indicants: o} }),
	)
}
