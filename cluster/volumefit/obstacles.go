package volumefit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/internal/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/phrase"
	"github.com/schedpolicy/schedpolicy/internal/podindex"
)

// A diagnoser finds the causes of refusals, and keeps what is the same for all nodes.
type diagnoser struct {
	*Evaluation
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

// comesFirst picks among pods by name, leaving out the pod's own copy.
func (d *diagnoser) comesFirst(entry *podindex.Entry, o Obstacle) bool {
	return entry.Placed() && entry != d.own.Entry && (o.Pod == "" || entry.String() < o.Pod)
}

func (d *diagnoser) diskObstacle(row int32) Obstacle {
	o := Obstacle{Cause: "another pod on the node holds one of the pod's disks"}
	for entry, pod := range d.index.Pods.On(d.nodes.Name(row)) {
		if disk := d.sharedDisk(pod); disk != nil && d.comesFirst(entry, o) {
			o = Obstacle{Pod: entry.String(), Cause: fmt.Sprintf("%s holds the disk of the volume %s on the node", entry, disk.Name)}
		}
	}
	return o
}

func (d *diagnoser) claimObstacle() Obstacle {
	o := Obstacle{Cause: "another pod uses one of the pod's ReadWriteOncePod claims"}
	for _, name := range d.exclusiveClaims {
		for entry := range d.index.Mounts.Users(types.NamespacedName{Namespace: d.pod.Namespace, Name: name}) {
			if d.comesFirst(entry, o) {
				o = Obstacle{Claim: name, Pod: entry.String(), Cause: fmt.Sprintf("claim %s is ReadWriteOncePod, and %s uses it on %s", name, entry, entry.Node)}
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

// A survey is the objections of one claim to its class's Available volumes.
type survey struct {
	volumes int
	byRow   map[int32][]string
}

func (d *diagnoser) whyNoMatch(c *unboundClaim, row int32) string {
	if v := d.setAsideFor(c); v != nil {
		return fmt.Sprintf("the node cannot reach %s, which is set aside for it", v.Name)
	}
	if d.surveys[c] == nil {
		d.surveys[c] = d.survey(c)
	}
	switch s := d.surveys[c]; {
	case s.volumes == 0:
		return "the class has no Available volume"
	case len(s.byRow[row]) == 0:
		return fmt.Sprintf("the node can reach none of the class's %s", phrase.Count(s.volumes, "Available volume"))
	default:
		return "those that the node can reach are " + phrase.List(slices.Compact(slices.Sorted(slices.Values(s.byRow[row]))), "or")
	}
}

func (d *diagnoser) survey(c *unboundClaim) *survey {
	s, objectionTo, finder := &survey{byRow: map[int32][]string{}}, c.objectionTo(), d.nodes.NewFinder()
	for p := range d.snapshot.volumes.available.At(c.class.Name).Values() {
		objections := map[string]bool{}
		for v := range p.volumes.Keys() {
			objections[cmp.Or(objectionTo(v), "taken by the pod's other claims")] = true
		}
		s.volumes += p.Len()
		for row := range finder.Rows(p.affinity) {
			s.byRow[row] = slices.AppendSeq(s.byRow[row], maps.Keys(objections))
		}
	}
	return s
}
