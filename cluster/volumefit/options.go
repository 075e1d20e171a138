package volumefit

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/schedpolicy/schedpolicy/internal/errs"
	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/shape"
)

// The errors of this package wrap one of these.
var (
	// ErrInvalidPod means a nil pod.
	ErrInvalidPod = errs.ErrInvalidPod
	// ErrMissingObject means that a claim, class or volume that the pod needs is
	// not in the snapshot. It may yet arrive.
	ErrMissingObject = errs.ErrMissingObject
	// ErrClaimNotReady means a claim that is unusable on every node: it is lost, being
	// deleted or another pod's, or it must be bound first and is not.
	ErrClaimNotReady = errors.New("claim not ready")
	// ErrInvalidOptions means that [Options.Validate] fails.
	ErrInvalidOptions = errs.ErrInvalidOptions
)

// Options are the args of the plugins. The zero value is kube-scheduler's default.
type Options struct {
	// Shape turns the share of a volume or pool that the claims would take into a
	// score. It is sorted by utilization. If empty, the most room scores best.
	Shape []ShapePoint `json:"shape,omitempty"`
	// DisabledFilters names the plugins that refuse no node, such as VolumeZone.
	DisabledFilters []string `json:"disabledFilters,omitempty"`

	preFilters `json:"-"`
}

type preFilters = byrow.PreFilters

// A ShapePoint gives the score, from 0 to 10, at a utilization from 0 to 100.
type ShapePoint struct {
	Utilization int32 `json:"utilization"`
	Score       int32 `json:"score"`
}

// Validate reports every fault in the options, as [Snapshot.Evaluate] would.
func (o Options) Validate() error {
	faults := append(shape.Validate(o.Shape, field.NewPath("shape")),
		byrow.ValidateDisabled(o.DisabledFilters, byrow.VolumeRestrictions, byrow.NodeVolumeLimits, byrow.VolumeBinding, byrow.VolumeZone)...)
	if len(faults) > 0 {
		return fmt.Errorf("%w: %w", ErrInvalidOptions, faults.ToAggregate())
	}
	return nil
}

func (o *Options) filters(plugin string) bool { return !slices.Contains(o.DisabledFilters, plugin) }

// claimCheckers returns, in order, the plugins that may object to a claim. One
// that filters always may, since its filter relies on that.
func (o *Options) claimCheckers() []string {
	plugins := slices.Clip(o.preFilters)
	for _, plugin := range []string{byrow.VolumeRestrictions, byrow.VolumeBinding, byrow.VolumeZone} {
		if o.filters(plugin) && !slices.Contains(plugins, plugin) {
			plugins = append(plugins, plugin)
		}
	}
	return plugins
}

func (o *Options) line() *shape.Line {
	if len(o.Shape) == 0 {
		return shape.Through([]ShapePoint{{Utilization: 0, Score: 10}, {Utilization: 100, Score: 0}})
	}
	return shape.Through(o.Shape)
}
