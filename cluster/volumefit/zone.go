package volumefit

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
)

// A zoneNeed is one zone or region label of a bound volume.
type zoneNeed struct {
	use
	key    string
	values []string
	// A node may have the successor of a deprecated label in its place.
	column, successor *nodeset.Column
}

// zoneLabels pairs each label with its successor, or itself.
func zoneLabels() [4][2]string {
	return [...][2]string{
		{v1.LabelFailureDomainBetaZone, v1.LabelTopologyZone}, {v1.LabelFailureDomainBetaRegion, v1.LabelTopologyRegion},
		{v1.LabelTopologyZone, v1.LabelTopologyZone}, {v1.LabelTopologyRegion, v1.LabelTopologyRegion},
	}
}

func (e *Evaluation) filterZones(row int32) Reason {
	if e.unmetZone(row) != nil {
		return ReasonVolumeZone
	}
	return ReasonFits
}

// unmetZone lets a node with no zone or region label at all take any volume.
func (n *needs) unmetZone(row int32) *zoneNeed {
	for i := range n.zones {
		z := &n.zones[i]
		value, hasLabel := z.valueAt(row)
		elsewhere := hasLabel && !slices.Contains(z.values, value)
		hasOnlyOtherLabels := !hasLabel && n.hasZoneLabel(row)
		if elsewhere || hasOnlyOtherLabels {
			return z
		}
	}
	return nil
}

func (z *zoneNeed) valueAt(row int32) (value string, has bool) {
	for _, column := range [...]*nodeset.Column{z.column, z.successor} {
		if domain := column.At(row); domain != nodeset.None {
			return column.Value(domain), true
		}
	}
	return "", false
}

func (n *needs) hasZoneLabel(row int32) bool {
	for _, pair := range zoneLabels() {
		if _, has := n.nodes.Node(row).Labels[pair[0]]; has {
			return true
		}
	}
	return false
}

func (n *needs) listZones(uses []use) {
	for _, u := range uses {
		v := n.snapshot.volumes.byName.At(u.claim.Spec.VolumeName)
		if u.ephemeral || v == nil {
			continue
		}
		for _, pair := range zoneLabels() {
			if values := splitZones(v.Labels[pair[0]]); values != nil {
				n.zones = append(n.zones, zoneNeed{u, pair[0], values, n.nodes.Column(pair[0]), n.nodes.Column(pair[1])})
			}
		}
	}
}

// splitZones reads a label such as a__b. One with an empty part gives nil, and is ignored.
func splitZones(label string) []string {
	zones := strings.Split(label, "__")
	for i := range zones {
		zones[i] = strings.TrimSpace(zones[i])
	}
	if slices.Contains(zones, "") {
		return nil
	}
	return zones
}
