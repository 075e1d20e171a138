package volumefit

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/newer"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/storage/claims"
)

// A driverNeed is the volumes that the pod needs one CSI driver to attach.
type driverNeed struct {
	name    string
	volumes []volumeID
	// leastRoom is a number of the driver's volumes that every node has room for.
	leastRoom int
	// required is set if the driver keeps pods off the nodes that lack it.
	required bool
	// onlyInTree is set if all the volumes are in-tree ones. They mean nothing to
	// a node without a CSINode.
	onlyInTree bool
}

// A volumeID is a volume's handle, or while it has none, the claim that it is for.
type volumeID struct {
	handle string
	claim  types.NamespacedName
}

type attachableVolume struct {
	driver string
	id     volumeID
	inTree bool
}

func (e *Evaluation) filterLimits(row int32) Reason {
	switch {
	case e.missingClaim != "":
		return ReasonClaimMissing
	case e.missingDriver(row) != nil:
		return ReasonNoDriver
	case e.exceededDriver(row) != nil:
		return ReasonTooManyVolumes
	default:
		return ReasonFits
	}
}

func (e *Evaluation) missingDriver(row int32) *driverNeed {
	for i := range e.drivers {
		d := &e.drivers[i]
		if !d.required {
			continue
		}
		csiNode := e.snapshot.attachments.csiNodes.At(e.nodes.Name(row))
		if driverOn(csiNode, d.name) == nil && (csiNode != nil || !d.onlyInTree) {
			return d
		}
	}
	return nil
}

// exceededDriver counts a node's volumes only if two cheap bounds cannot clear it.
func (e *Evaluation) exceededDriver(row int32) *driverNeed {
	for i := range e.drivers {
		d := &e.drivers[i]
		atMost := int(e.attachable.At(row)) + len(d.volumes)
		if atMost <= d.leastRoom {
			continue
		}
		limit, limited := e.limit(d, row)
		if !limited || atMost+e.snapshot.attachments.byNode.Count(e.nodes.Name(row)) <= limit {
			continue
		}
		if attached, added := e.countVolumes(d, row); added > 0 && attached+added > limit {
			return d
		}
	}
	return nil
}

func (e *Evaluation) limit(d *driverNeed, row int32) (int, bool) {
	limit, ok := limitOf(driverOn(e.snapshot.attachments.csiNodes.At(e.nodes.Name(row)), d.name))
	return int(limit), ok
}

// countVolumes returns how many of a driver's volumes the node has, and how many
// the pod would add. As in kube-scheduler, a volume that is attached but that no
// pod there uses counts as both.
func (e *Evaluation) countVolumes(d *driverNeed, row int32) (attached, added int) {
	uses, node := map[volumeID]int32{}, e.nodes.Name(row)
	count := func(pod *v1.Pod, sign int32) {
		for v := range e.snapshot.attachableVolumes(pod) {
			if v.driver == d.name {
				uses[v.id] += sign
			}
		}
	}
	for entry, pod := range e.index.Pods.On(node) {
		if entry.Placed() {
			count(pod, +1)
		}
	}
	for m := e.moves; m != nil; m = m.Earlier {
		if m.Row == row {
			count(m.Pod, m.Sign)
		}
	}
	for _, id := range d.volumes {
		if uses[id] <= 0 {
			added++
		}
	}
	for attachment := range e.snapshot.attachments.byNode.Members(node) {
		if name := attachment.Spec.Source.PersistentVolumeName; name != nil && attachment.Spec.Attacher == d.name {
			if v := e.snapshot.volumes.byName.At(*name); v != nil && v.Spec.CSI != nil {
				uses[volumeID{handle: v.Spec.CSI.VolumeHandle}] = 1
			}
		}
	}
	for _, n := range uses {
		if n > 0 {
			attached++
		}
	}
	return attached, added
}

func (n *needs) listDrivers() {
	for v := range n.snapshot.attachableVolumes(n.pod) {
		i := slices.IndexFunc(n.drivers, func(d driverNeed) bool { return d.name == v.driver })
		if i < 0 {
			i, n.drivers = len(n.drivers), append(n.drivers, n.newDriverNeed(v.driver))
		}
		d := &n.drivers[i]
		d.onlyInTree = d.onlyInTree && v.inTree
		if !slices.Contains(d.volumes, v.id) {
			d.volumes = append(d.volumes, v.id)
		}
	}
	slices.SortFunc(n.drivers, func(a, b driverNeed) int { return cmp.Compare(a.name, b.name) })
}

func (n *needs) newDriverNeed(name string) driverNeed {
	d := driverNeed{name: name, leastRoom: n.snapshot.attachments.leastRoom(name), onlyInTree: true}
	csiNodes, driver := n.snapshot.attachments.csiNodes, n.snapshot.drivers.At(name)
	switch {
	case name == noProvisioner:
	case csiNodes.Len() == 0:
		n.leaveUnchecked(byrow.Gap{What: "the limits on attached volumes, as there are no CSINodes"})
	case driver == nil:
	case newer.PreventPodSchedulingIfMissing.Linked():
		required := newer.PreventPodSchedulingIfMissing.Of(&driver.Spec)
		d.required = required != nil && *required
	case n.snapshot.attachments.installed.At(name) < int32(n.nodes.Len()):
		n.leaveUnchecked(byrow.Gap{What: fmt.Sprintf("whether driver %s keeps pods off the nodes that lack it: preventPodSchedulingIfMissing is newer than this program's k8s.io/api", name)})
	}
	return d
}

// attachableVolumes yields the pod's volumes that count against a driver's limit.
func (s *Snapshot) attachableVolumes(pod *v1.Pod) iter.Seq[attachableVolume] {
	return func(yield func(attachableVolume) bool) {
		for i := range pod.Spec.Volumes {
			var v attachableVolume
			if name, ok := claims.NameOf(pod, &pod.Spec.Volumes[i]); ok {
				v = s.volumeOfClaim(s.claim(pod.Namespace, name))
			} else {
				v = migrateInline(pod.Namespace, &pod.Spec.Volumes[i]).attachable()
			}
			if v.driver != "" && v.id != (volumeID{}) && !yield(v) {
				return
			}
		}
	}
}

// volumeOfClaim uses the class while the claim, which may be nil, has no volume.
func (s *Snapshot) volumeOfClaim(claim *v1.PersistentVolumeClaim) attachableVolume {
	if claim == nil {
		return attachableVolume{}
	}
	switch v := s.volumes.byName.At(claim.Spec.VolumeName); {
	case v == nil:
	case v.Spec.CSI != nil:
		return attachableVolume{driver: v.Spec.CSI.Driver, id: volumeID{handle: v.Spec.CSI.VolumeHandle}}
	default:
		return v.migrated.attachable()
	}
	class := s.classes.At(claims.ClassName(claim))
	if class == nil {
		return attachableVolume{}
	}
	driver, inTree := migratedDriver(class.Provisioner)
	return attachableVolume{cmp.Or(driver, class.Provisioner), volumeID{claim: object.Key(claim)}, inTree}
}

func (m *migration) attachable() attachableVolume {
	if m == nil {
		return attachableVolume{}
	}
	return attachableVolume{m.volume.Spec.CSI.Driver, volumeID{handle: m.volume.Spec.CSI.VolumeHandle}, true}
}
