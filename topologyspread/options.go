package topologyspread

import (
	"fmt"

	v1 "k8s.io/api/core/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/schedpolicy/schedpolicy/internal/errs"
)

// The errors of this package wrap one of these.
var (
	// ErrInvalidPod means a nil pod, or one whose constraints the API server
	// would refuse.
	ErrInvalidPod = errs.ErrInvalidPod
	// ErrInvalidOptions means that [Options.Validate] fails.
	ErrInvalidOptions = errs.ErrInvalidOptions
)

// A DefaultingType says which constraints apply to a pod that has none.
type DefaultingType string

const (
	// SystemDefaulting spreads softly over hostnames with maxSkew 3 and over
	// zones with maxSkew 5, and also scores nodes that lack either label.
	SystemDefaulting DefaultingType = "System"
	// ListDefaulting uses [Options.DefaultConstraints], which may be empty.
	ListDefaulting DefaultingType = "List"
)

// Options are kube-scheduler's PodTopologySpreadArgs. The zero value is its
// default.
type Options struct {
	// DefaultingType, if empty, is SystemDefaulting.
	DefaultingType DefaultingType `json:"defaultingType,omitempty"`
	// DefaultConstraints need ListDefaulting. They have no labelSelector: each
	// pod's comes from its Services and its controller.
	DefaultConstraints []v1.TopologySpreadConstraint `json:"defaultConstraints,omitempty"`
}

// Validate reports every fault in the options, as [Snapshot.Evaluate] would.
func (o Options) Validate() error {
	path := field.NewPath("defaultConstraints")
	faults := validateConstraints(o.DefaultConstraints, path)
	for i, c := range o.DefaultConstraints {
		if c.TopologyKey != "" {
			faults = append(faults, metavalidation.ValidateLabelName(c.TopologyKey, path.Index(i).Child("topologyKey"))...)
		}
		if c.LabelSelector != nil {
			faults = append(faults, field.Forbidden(path.Index(i).Child("labelSelector"), "it is worked out for each pod"))
		}
	}
	switch o.DefaultingType {
	case ListDefaulting:
	case SystemDefaulting, "":
		if len(o.DefaultConstraints) > 0 {
			faults = append(faults, field.Forbidden(path, "they need defaultingType List"))
		}
	default:
		faults = append(faults, field.NotSupported(field.NewPath("defaultingType"), o.DefaultingType, []DefaultingType{SystemDefaulting, ListDefaulting}))
	}
	if len(faults) > 0 {
		return fmt.Errorf("%w: %w", ErrInvalidOptions, faults.ToAggregate())
	}
	return nil
}

func (o Options) defaultConstraints() []v1.TopologySpreadConstraint {
	if o.DefaultingType == ListDefaulting {
		return o.DefaultConstraints
	}
	return []v1.TopologySpreadConstraint{
		{TopologyKey: v1.LabelHostname, MaxSkew: 3, WhenUnsatisfiable: v1.ScheduleAnyway},
		{TopologyKey: v1.LabelTopologyZone, MaxSkew: 5, WhenUnsatisfiable: v1.ScheduleAnyway},
	}
}
