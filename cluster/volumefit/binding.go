package volumefit

import (
	"slices"

	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
)

// usualClaims is how many unbound claims a node can be judged for without allocating.
const usualClaims = 8

func (e *Evaluation) filterBinding(row int32) Reason {
	if reason, _ := e.checkBound(row); !reason.Fits() {
		return reason
	}
	reason, _ := e.checkUnbound(row)
	return reason
}

// checkBound finds the first bound claim whose volume the node cannot reach.
func (n *needs) checkBound(row int32) (Reason, *boundClaim) {
	for i := range n.bound {
		switch c := &n.bound[i]; {
		case c.volume == nil:
			return ReasonVolumeMissing, c
		case !n.reachOf(c, row).rows.Has(row):
			return ReasonVolumeAffinity, c
		}
	}
	return ReasonFits, nil
}

// reachOf uses the CSI driver's labels on a node that has migrated the volume.
func (n *needs) reachOf(c *boundClaim, row int32) *reach {
	if m := c.volume.migrated; m != nil && m.announcedBy(n.snapshot.attachments.csiNodes.At(n.nodes.Name(row))) {
		return &c.migratedReach
	}
	return &c.reach
}

// checkUnbound finds the first unbound claim that can neither be matched to a
// volume on the node nor be provisioned there.
func (n *needs) checkUnbound(row int32) (Reason, *unboundClaim) {
	for _, c := range n.unbound {
		if c.hasSelectedNode && c.selectedNode != n.nodes.Name(row) {
			return ReasonNoVolume, c
		}
	}
	for i, matched := range n.match(row, make([]*volume, 0, usualClaims)) {
		switch c := n.unbound[i]; {
		case matched != nil:
		case !c.provisioned || !c.allowed.rows.Has(row):
			return ReasonNoVolume, c
		case c.capacities != nil && !c.fitsIn(c.capacities[row]):
			return ReasonNoSpace, c
		}
	}
	return ReasonFits, nil
}

// match gives each unbound claim in turn the smallest volume on the node that
// suits it and is not taken, or nil, and appends these.
func (n *needs) match(row int32, matched []*volume) []*volume {
	for _, c := range n.unbound {
		var choice *volume
		for _, v := range c.candidates(row) {
			if v != nil && !slices.Contains(matched, v) {
				choice = v
				break
			}
		}
		matched = append(matched, choice)
	}
	return matched
}

// volumesTaken names the volumes that match finds, by claim. It is nil if there are none.
func (n *needs) volumesTaken(row int32) (taken map[string]string) {
	for i, matched := range n.match(row, make([]*volume, 0, usualClaims)) {
		if matched == nil {
			continue
		}
		if taken == nil {
			taken = map[string]string{}
		}
		taken[n.unbound[i].Name] = matched.Name
	}
	return taken
}

// fitsIn takes a capacity that may be nil.
func (c *unboundClaim) fitsIn(room *capacity) bool { return room != nil && room.largest >= c.size }

// A reach is a node selector with the rows that it matches.
type reach struct {
	selector nodeset.Selector
	rows     nodeset.Rows
}
