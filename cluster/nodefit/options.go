package nodefit

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/schedpolicy/schedpolicy/internal/errs"
	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/index/usage"
	"github.com/schedpolicy/schedpolicy/internal/shape"
)

// The errors of this package wrap one of these.
var (
	// ErrInvalidPod means a nil pod, one with a malformed preferred term, or one
	// that names its node in ways that contradict each other.
	ErrInvalidPod = errs.ErrInvalidPod
	// ErrInvalidOptions means that [Options.Validate] fails.
	ErrInvalidOptions = errs.ErrInvalidOptions
)

// Options are the args of the plugins, under kube-scheduler's names. The zero
// value is its default.
type Options struct {
	// IgnoredResources are extended resources that the filter does not check.
	IgnoredResources []v1.ResourceName `json:"ignoredResources,omitempty"`
	// IgnoredResourceGroups do the same by prefix: example.com covers example.com/gpu.
	IgnoredResourceGroups []string `json:"ignoredResourceGroups,omitempty"`
	// ScoringStrategy is that of NodeResourcesFit.
	ScoringStrategy ScoringStrategy `json:"scoringStrategy,omitzero"`
	// BalancedResources are those that NodeResourcesBalancedAllocation keeps
	// equally used. If empty, they are CPU and memory.
	BalancedResources []v1.ResourceName `json:"balancedResources,omitempty"`
	// AddedAffinity applies to every pod, on top of its own.
	AddedAffinity *v1.NodeAffinity `json:"addedAffinity,omitempty"`
	// DisabledFilters turns off the filters of these plugins, such as "NodePorts".
	// Their scores stay.
	DisabledFilters []string `json:"disabledFilters,omitempty"`

	preFilters `json:"-"`
	devices    `json:"-"`
}

type (
	preFilters = byrow.PreFilters
	devices    = byrow.Devices
)

// A ScoringStrategy says how a node's use of its resources becomes a score.
type ScoringStrategy struct {
	// Type, if empty, is LeastAllocated.
	Type StrategyType `json:"type,omitempty"`
	// Resources, if empty, are CPU and memory with equal weights.
	Resources []ResourceWeight `json:"resources,omitempty"`
	// Shape is for RequestedToCapacityRatio alone, and sorted by utilization.
	Shape []ShapePoint `json:"shape,omitempty"`
}

// A StrategyType names a way to score.
type StrategyType string

// The strategies.
const (
	// LeastAllocated prefers the emptiest nodes.
	LeastAllocated StrategyType = "LeastAllocated"
	// MostAllocated prefers the fullest.
	MostAllocated StrategyType = "MostAllocated"
	// RequestedToCapacityRatio follows [ScoringStrategy.Shape].
	RequestedToCapacityRatio StrategyType = "RequestedToCapacityRatio"
)

// A ResourceWeight is a resource's weight in a score, from 1 to 100. 0 means 1.
type ResourceWeight struct {
	Name   v1.ResourceName `json:"name"`
	Weight int64           `json:"weight,omitempty"`
}

// A ShapePoint gives the score, from 0 to 10, at a utilization from 0 to 100.
type ShapePoint struct {
	Utilization int32 `json:"utilization"`
	Score       int32 `json:"score"`
}

// Validate reports every fault in the options, as [Snapshot.Evaluate] would.
func (o Options) Validate() error {
	faults := o.ScoringStrategy.validate(field.NewPath("scoringStrategy"))
	for i, name := range o.IgnoredResources {
		faults = append(faults, metavalidation.ValidateLabelName(string(name), field.NewPath("ignoredResources").Index(i))...)
	}
	for i, group := range o.IgnoredResourceGroups {
		path := field.NewPath("ignoredResourceGroups").Index(i)
		if strings.Contains(group, "/") {
			faults = append(faults, field.Invalid(path, group, "a group is the part of a name before the slash"))
		}
		faults = append(faults, metavalidation.ValidateLabelName(group, path)...)
	}
	for i, name := range o.BalancedResources {
		if slices.Contains(o.BalancedResources[:i], name) {
			faults = append(faults, field.Duplicate(field.NewPath("balancedResources").Index(i), name))
		}
	}
	if added := o.AddedAffinity; added != nil {
		_, requiredErr := nodeset.ParseSelector(added.RequiredDuringSchedulingIgnoredDuringExecution)
		_, preferredErr := parsePreferences(added)
		if err := errors.Join(requiredErr, preferredErr); err != nil {
			faults = append(faults, field.Invalid(field.NewPath("addedAffinity"), field.OmitValueType{}, err.Error()))
		}
	}
	faults = append(faults, byrow.ValidateDisabled(o.DisabledFilters,
		byrow.NodeName, byrow.NodeUnschedulable, byrow.TaintToleration, byrow.NodeAffinity, byrow.NodePorts, byrow.NodeResourcesFit, byrow.DeclaredFeatures)...)
	if len(faults) > 0 {
		return fmt.Errorf("%w: %w", ErrInvalidOptions, faults.ToAggregate())
	}
	return nil
}

func (s ScoringStrategy) validate(path *field.Path) field.ErrorList {
	faults := shape.Validate(s.Shape, path.Child("shape"))
	switch s.Type {
	case "", LeastAllocated, MostAllocated:
		if len(s.Shape) > 0 {
			faults = append(faults, field.Forbidden(path.Child("shape"), "it needs the type RequestedToCapacityRatio"))
		}
	case RequestedToCapacityRatio:
		if len(s.Shape) == 0 {
			faults = append(faults, field.Required(path.Child("shape"), "RequestedToCapacityRatio needs at least one point"))
		}
	default:
		faults = append(faults, field.NotSupported(path.Child("type"), s.Type, []StrategyType{LeastAllocated, MostAllocated, RequestedToCapacityRatio}))
	}
	for i, r := range s.Resources {
		if r.Weight < 0 || r.Weight > 100 {
			faults = append(faults, field.Invalid(path.Child("resources").Index(i).Child("weight"), r.Weight, "must be from 1 to 100"))
		}
	}
	return faults
}

func (o *Options) filters(plugin string) bool { return !slices.Contains(o.DisabledFilters, plugin) }

// preFilterPlugins returns, in order, the plugins that may narrow the search to named nodes.
func (o *Options) preFilterPlugins() []string {
	if o.preFilters != nil {
		return o.preFilters
	}
	return slices.DeleteFunc([]string{byrow.NodeName, byrow.NodeAffinity}, func(plugin string) bool { return !o.filters(plugin) })
}

func (o *Options) ignores(name v1.ResourceName) bool {
	group, _, _ := strings.Cut(string(name), "/")
	listed := slices.Contains(o.IgnoredResources, name) || slices.Contains(o.IgnoredResourceGroups, group)
	return listed && usage.Extended(name)
}

func (o *Options) scoredResources() []ResourceWeight {
	if len(o.ScoringStrategy.Resources) == 0 {
		return []ResourceWeight{{Name: v1.ResourceCPU}, {Name: v1.ResourceMemory}}
	}
	return o.ScoringStrategy.Resources
}

func (o *Options) balancedResources() []v1.ResourceName {
	if len(o.BalancedResources) == 0 {
		return []v1.ResourceName{v1.ResourceCPU, v1.ResourceMemory}
	}
	return o.BalancedResources
}
