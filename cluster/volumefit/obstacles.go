package volumefit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/internal/index/core"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/phrase"
	"github.com/schedpolicy/schedpolicy/internal/storage/claims"
)

// A diagnoser finds the causes of refusals, and keeps what is the same for all nodes.
type diagnoser struct {
	*Evaluation
	moved     core.Moved
	diagnoses map[*reach]*nodeset.Diagnosis
	surveys   map[*unboundClaim]*survey
}

func (d *diagnoser) obstacles(reason Reason, row int32) []Obstacle {
	switch reason {
	case ReasonFits, ReasonUnknownNode:
		return nil
	case ReasonDiskInUse:
		return []Obstacle{d.diskObstacle(row)}
	case ReasonClaimInUse:
		return []Obstacle{d.claimObstacle()}
	case ReasonClaimMissing:
		return []Obstacle{{Claim: d.missingClaim, Cause: fmt.Sprintf("claim %s was not found", d.missingClaim)}}
	case ReasonNoDriver:
		driver := d.missingDriver(row).name
		return []Obstacle{{Driver: driver, Cause: fmt.Sprintf("the node's CSINode does not list the driver %s", driver)}}
	case ReasonTooManyVolumes:
		return []Obstacle{d.limitObstacle(row)}
	case ReasonVolumeZone:
		return []Obstacle{d.zoneObstacle(row)}
	}
	var obstacles []Obstacle
	if _, c := d.checkBound(row); c != nil {
		obstacles = append(obstacles, d.boundObstacle(c, row))
	}
	if reason, c := d.checkUnbound(row); c != nil {
		cause := fmt.Sprintf("claim %s (%s of class %s) %s", c.Name, amount.Format(c.size), c.class.Name, d.unboundCause(reason, c, row))
		obstacles = append(obstacles, Obstacle{Claim: c.Name, Driver: c.class.Provisioner, Cause: cause})
	}
	return obstacles
}

func (d *diagnoser) diskObstacle(row int32) Obstacle {
	for _, pod := range d.index.PodsIn(row, d.moved) {
		if disk := d.sharedDisk(pod); disk != nil {
			holder := object.Key(pod).String()
			return Obstacle{Pod: holder, Cause: fmt.Sprintf("the disk of the pod's volume %s is held on the node by %s", disk.Name, holder)}
		}
	}
	return Obstacle{Cause: "another pod on the node holds one of the pod's disks"}
}

// claimObstacle names the first pod, by name, that uses one of the exclusive claims.
func (d *diagnoser) claimObstacle() Obstacle {
	o := Obstacle{Cause: "another pod uses one of the pod's ReadWriteOncePod claims"}
	note := func(claim, user string, row int32) {
		if o.Pod == "" || user < o.Pod {
			o = Obstacle{Claim: claim, Pod: user, Cause: fmt.Sprintf("claim %s is ReadWriteOncePod, and %s uses it on %s", claim, user, d.nodes.Name(row))}
		}
	}
	for _, name := range d.exclusiveClaims {
		for entry := range d.index.Mounts.Users(types.NamespacedName{Namespace: d.pod.Namespace, Name: name}) {
			if !d.moved.Left[entry] {
				note(name, entry.String(), d.index.RowOf(entry))
			}
		}
		isClaim := func(v v1.Volume) bool {
			return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == name
		}
		for _, m := range d.moved.Arrived {
			if m.Pod.Namespace == d.pod.Namespace && slices.ContainsFunc(m.Pod.Spec.Volumes, isClaim) {
				note(name, object.Key(m.Pod).String(), m.Row)
			}
		}
	}
	return o
}

func (d *diagnoser) limitObstacle(row int32) Obstacle {
	driver := d.exceededDriver(row)
	limit, _ := d.limit(driver, row)
	attached, added := d.countVolumes(driver, row)
	cause := fmt.Sprintf("driver %s attaches at most %s to the node, which has %d, and the pod adds %d", driver.name, phrase.Count(limit, "volume"), attached, added)
	return Obstacle{Driver: driver.name, Cause: cause}
}

func (d *diagnoser) zoneObstacle(row int32) Obstacle {
	z := d.unmetZone(row)
	node := "has no label " + z.key
	if value, has := z.valueAt(row); has {
		node = "is in " + value
	}
	volume := z.claim.Spec.VolumeName
	cause := fmt.Sprintf("volume %s of claim %s is in %s, and the node %s", volume, z.name, phrase.Domain(z.key, phrase.List(z.values, "or")), node)
	return Obstacle{Claim: z.name, Volume: volume, Cause: cause}
}

func (d *diagnoser) boundObstacle(c *boundClaim, row int32) Obstacle {
	o := Obstacle{Claim: c.Name, Volume: c.Spec.VolumeName}
	if c.volume == nil {
		o.Cause = fmt.Sprintf("claim %s is bound to the volume %s, which was not found", c.Name, o.Volume)
	} else {
		o.Cause = fmt.Sprintf("for volume %s of claim %s, %s", o.Volume, c.Name, d.whyOutside(d.reachOf(c, row), row))
	}
	return o
}

func (d *diagnoser) whyOutside(r *reach, row int32) string {
	if d.diagnoses[r] == nil {
		d.diagnoses[r] = d.nodes.Diagnose(r.selector)
	}
	return strings.Join(d.diagnoses[r].Causes(row), "; or ")
}

func (d *diagnoser) unboundCause(reason Reason, c *unboundClaim, row int32) string {
	switch {
	case c.hasSelectedNode && c.selectedNode != d.nodes.Name(row):
		return "is already being provisioned on " + c.selectedNode
	case reason == ReasonNoSpace && c.capacities[row] == nil:
		return "has no room: the driver reports no CSIStorageCapacity for the node"
	case reason == ReasonNoSpace:
		return fmt.Sprintf("has no room: the driver can make a volume of %s at most there", amount.Format(max(c.capacities[row].largest, 0)))
	case c.provisioned:
		return "cannot be provisioned there: by the class's allowedTopologies, " + d.whyOutside(&c.allowed, row)
	default:
		return "needs an existing volume, as its class has no provisioner, and " + d.whyNoMatch(c, row)
	}
}

// A survey is what one claim finds among its class's volumes.
type survey struct {
	available int
	// unavailable describes the class's volumes if none is Available.
	unavailable string
	// These hold, by row, the objections to the Available volumes there, and the
	// size of the largest that is too small.
	objections map[int32][]string
	tooSmall   map[int32]int64
}

func (d *diagnoser) whyNoMatch(c *unboundClaim, row int32) string {
	if v := d.setAsideFor(c); v != nil {
		return fmt.Sprintf("the node cannot reach %s, which is set aside for it", v.Name)
	}
	if d.surveys[c] == nil {
		d.surveys[c] = d.survey(c)
	}
	s := d.surveys[c]
	switch {
	case s.available == 0:
		return "the class has " + s.unavailable
	case len(s.objections[row]) == 0 && s.available == 1:
		return "the node cannot reach the class's only Available volume"
	case len(s.objections[row]) == 0:
		return fmt.Sprintf("the node can reach none of the class's %d Available volumes", s.available)
	}
	objections := slices.Compact(slices.Sorted(slices.Values(s.objections[row])))
	if i := slices.Index(objections, claims.TooSmall); i >= 0 {
		objections[i] += fmt.Sprintf(" (%s at most)", amount.Format(s.tooSmall[row]))
	}
	return "those that the node can reach are " + phrase.List(objections, "or")
}

func (d *diagnoser) survey(c *unboundClaim) *survey {
	s, finder := &survey{objections: map[int32][]string{}, tooSmall: map[int32]int64{}}, d.nodes.NewFinder()
	for p := range d.snapshot.volumes.available.At(c.class.Name).Values() {
		largest := map[string]int64{} // by objection
		for v := range p.volumes.Keys() {
			objection := cmp.Or(c.matcher.Objection(v.PersistentVolume, v.size), "taken by the pod's other claims")
			largest[objection] = max(largest[objection], v.size)
		}
		s.available += p.Len()
		for row := range finder.Rows(p.affinity) {
			s.objections[row] = slices.AppendSeq(s.objections[row], maps.Keys(largest))
			s.tooSmall[row] = max(s.tooSmall[row], largest[claims.TooSmall])
		}
	}
	if s.available == 0 {
		s.unavailable = d.unavailableIn(c.class.Name)
	}
	return s
}

// unavailableIn counts the volumes of a class that has no Available one, since a
// Released volume looks free to its owner.
func (d *diagnoser) unavailableIn(class string) string {
	byState := map[string]int{}
	for v := range d.snapshot.volumes.byName.Values() {
		switch phase := v.Status.Phase; {
		case claims.VolumeClassName(v.PersistentVolume) != class:
		case v.Spec.ClaimRef != nil && (phase == "" || phase == v1.VolumeAvailable):
			byState["set aside by a claimRef"]++
		default:
			byState[string(cmp.Or(phase, v1.VolumePending))]++
		}
	}
	if len(byState) == 0 {
		return "no volumes"
	}
	var counts []string
	for _, state := range slices.Sorted(maps.Keys(byState)) {
		counts = append(counts, fmt.Sprint(byState[state], " ", state))
	}
	return "no Available volume, only " + phrase.List(counts, "and")
}
