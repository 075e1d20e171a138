package nodeset

import (
	"strings"

	v1 "k8s.io/api/core/v1"
)

// zoneSeparator cannot occur in a valid label value.
const zoneSeparator = ":\x00:"

// Zones returns the column of region and zone together. A node with neither is
// in no domain. [SplitZone] reads its values.
func (t *Table) Zones() *Column { return &t.zones }

// SplitZone returns the two parts of a value of [Table.Zones].
func SplitZone(value string) (region, zone string) {
	region, zone, _ = strings.Cut(value, zoneSeparator)
	return region, zone
}

// regionAndZone prefers each deprecated label to its successor, even when its
// value is empty, as Kubernetes does.
func regionAndZone(labels map[string]string) string {
	region, ok := labels[v1.LabelFailureDomainBetaRegion]
	if !ok {
		region = labels[v1.LabelTopologyRegion]
	}
	zone, ok := labels[v1.LabelFailureDomainBetaZone]
	if !ok {
		zone = labels[v1.LabelTopologyZone]
	}
	if region == "" && zone == "" {
		return ""
	}
	return region + zoneSeparator + zone
}
