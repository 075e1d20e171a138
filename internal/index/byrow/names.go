package byrow

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// The names of kube-scheduler's plugins.
const (
	NodeName           = "NodeName"
	NodeUnschedulable  = "NodeUnschedulable"
	TaintToleration    = "TaintToleration"
	NodeAffinity       = "NodeAffinity"
	NodePorts          = "NodePorts"
	NodeResourcesFit   = "NodeResourcesFit"
	BalancedAllocation = "NodeResourcesBalancedAllocation"
	ImageLocality      = "ImageLocality"
	VolumeRestrictions = "VolumeRestrictions"
	NodeVolumeLimits   = "NodeVolumeLimits"
	VolumeBinding      = "VolumeBinding"
	VolumeZone         = "VolumeZone"
	PodTopologySpread  = "PodTopologySpread"
	InterPodAffinity   = "InterPodAffinity"
	DeclaredFeatures   = "NodeDeclaredFeatures"
	DynamicResources   = "DynamicResources"
)

// DefaultWeight returns the weight of a plugin's score in the default profile.
func DefaultWeight(plugin string) int64 {
	switch plugin {
	case TaintToleration:
		return 3
	case NodeAffinity, PodTopologySpread, InterPodAffinity, DynamicResources:
		return 2
	default:
		return 1
	}
}

// UnknownNode is every policy's verdict on a name that the snapshot lacks.
const UnknownNode = "node(s) were not in the snapshot"

// ValidateDisabled checks that each disabled filter is one of a policy's.
func ValidateDisabled(disabled []string, filters ...string) field.ErrorList {
	var faults field.ErrorList
	for i, name := range disabled {
		if !slices.Contains(filters, name) {
			faults = append(faults, field.NotSupported(field.NewPath("disabledFilters").Index(i), name, filters))
		}
	}
	return faults
}
