package priorities

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/storage/claims"
	"github.com/schedpolicy/schedpolicy/internal/storage/placement"
)

// A demand is what a pod needs of any node.
type demand struct {
	placement.Request
	// These tell whether any volume needs a node with SPDK, and any one without.
	needsSPDK, needsPlain bool
}

func (s *Snapshot) demandOf(pod *v1.Pod) (demand, error) {
	var d demand
	mounted, err := s.ledger.ClaimsOf(pod)
	if err != nil {
		return d, err
	}
	d.Pod = object.Key(pod)
	for volume := range inlineVolumes(pod) {
		v, err := parseInline(volume)
		if err != nil {
			return d, err
		}
		d.Demands = append(d.Demands, placement.NewDemand(v))
		d.noteSPDK(volume.CSI.VolumeAttributes)
	}
	for _, claim := range mounted {
		if claims.Bound(claim) {
			continue
		}
		if err := s.addClaim(&d, claim); err != nil {
			return d, err
		}
	}
	s.settleMade(&d)
	slices.SortStableFunc(d.Demands, placementOrder)
	return d, nil
}

// settleMade finds the claims whose volume has been made on their selected node, but
// is not yet bound. Each takes that volume's place, rather than more space beside it.
func (s *Snapshot) settleMade(d *demand) {
	for i := range d.Demands {
		wanted := &d.Demands[i]
		claim := types.NamespacedName{Namespace: d.Pod.Namespace, Name: wanted.Name}
		holder, made := s.ledger.VolumeFor(claim)
		if wanted.Inline || !made {
			continue
		}
		charge := s.ledger.Charge(holder)
		if v := &charge.Volumes[0]; v.Kind == wanted.Kind && charge.Node == claims.SelectedNode(s.ledger.Claim(claim)) {
			wanted.Pool, wanted.Size, d.Made = v.Pool, max(wanted.Size, v.Size), append(d.Made, holder)
		}
	}
}

// placementOrder is open-local's: named groups, then open ones in the pod's order,
// then whole disks from the smallest claim up.
func placementOrder(a, b placement.Demand) int {
	if a.Exclusive && b.Exclusive {
		return cmp.Compare(a.Size, b.Size)
	}
	stage := func(v placement.Demand) int {
		switch {
		case v.Exclusive:
			return 2
		case v.Group == "":
			return 1
		default:
			return 0
		}
	}
	return cmp.Compare(stage(a), stage(b))
}

func (d *demand) noteSPDK(parameters map[string]string) {
	if spdk, _ := strconv.ParseBool(parameters[spdkKey]); spdk {
		d.needsSPDK = true
	} else {
		d.needsPlain = true
	}
}

// addClaim adds what provisioning the claim takes, if open-local provisions it.
func (s *Snapshot) addClaim(d *demand, claim *v1.PersistentVolumeClaim) error {
	class, err := s.ledger.ClassOf(claim)
	if class == nil || !isOpenLocal(class.Provisioner) {
		return err
	}
	v := Volume{Name: claim.Name, Kind: Kind(class.Parameters[volumeTypeKey]), Size: sizeOf(claim)}
	switch v.Kind {
	case KindLVM:
		if snapshot, ok := s.readOnlySnapshotOf(claim); ok {
			d.noteSPDK(class.Parameters)
			return s.pinToSource(d, claim, snapshot)
		}
		v.Group = class.Parameters[groupKey]
	case KindDevice, KindMountPoint:
		v.Group, v.Exclusive = class.Parameters[mediumKey], true
		if v.Group != "ssd" && v.Group != "hdd" {
			return fmt.Errorf("%w: claim %q: class %q: %s is %q, not ssd or hdd", ErrInvalidPod, claim.Name, class.Name, mediumKey, v.Group)
		}
	default:
		return nil
	}
	d.noteSPDK(class.Parameters)
	d.Demands = append(d.Demands, placement.NewDemand(v))
	return nil
}

func sizeOf(claim *v1.PersistentVolumeClaim) int64 {
	resources := claim.Spec.Resources
	return max(cmp.Or(amount.Of(resources.Requests[v1.ResourceStorage]), amount.Of(resources.Limits[v1.ResourceStorage])), 0)
}

func (s *Snapshot) readOnlySnapshotOf(claim *v1.PersistentVolumeClaim) (VolumeSnapshotSpec, bool) {
	source := claim.Spec.DataSource
	if source == nil || source.Kind != "VolumeSnapshot" {
		return VolumeSnapshotSpec{}, false
	}
	snapshot := s.volumeSnapshots.At(types.NamespacedName{Namespace: claim.Namespace, Name: source.Name})
	return snapshot, snapshot.VolumeSnapshotClassName != "" && s.readOnly.At(snapshot.VolumeSnapshotClassName)
}

// pinToSource sends the pod to where a read-only snapshot is, since that is mounted
// in place rather than copied.
func (s *Snapshot) pinToSource(d *demand, claim *v1.PersistentVolumeClaim, snapshot VolumeSnapshotSpec) error {
	name := snapshot.Source.PersistentVolumeClaimName
	if name == "" {
		return fmt.Errorf("%w: claim %q: read-only snapshot %q was not taken of a claim", ErrInvalidPod, claim.Name, claim.Spec.DataSource.Name)
	}
	source := s.ledger.Claim(types.NamespacedName{Namespace: claim.Namespace, Name: name})
	if source == nil {
		return fmt.Errorf("%w: PersistentVolumeClaim %q, the source of claim %q", ErrMissingObject, name, claim.Name)
	}
	d.Pins = append(d.Pins, placement.Pin{Claim: claim.Name, Node: claims.SelectedNode(source), Cause: "is a read-only snapshot of a volume on"})
	return nil
}

// inlineVolumes yields the pod's volumes that open-local makes without a claim.
func inlineVolumes(pod *v1.Pod) iter.Seq[*v1.Volume] {
	return func(yield func(*v1.Volume) bool) {
		for i := range pod.Spec.Volumes {
			if volume := &pod.Spec.Volumes[i]; volume.CSI != nil && isOpenLocal(volume.CSI.Driver) && !yield(volume) {
				return
			}
		}
	}
}

func parseInline(volume *v1.Volume) (Volume, error) {
	attributes := volume.CSI.VolumeAttributes
	v := Volume{Name: volume.Name, Inline: true, Kind: KindLVM, Group: attributes[groupKey], Size: amount.GiB}
	if v.Group == "" {
		return v, fmt.Errorf("%w: inline volume %q has no %s", ErrInvalidPod, volume.Name, groupKey)
	}
	if size, ok := attributes[sizeKey]; ok {
		v.Size = amount.Parse(size)
		if v.Size <= 0 {
			return v, fmt.Errorf("%w: inline volume %q: %s is %q, not a positive quantity", ErrInvalidPod, volume.Name, sizeKey, size)
		}
	}
	return v, nil
}
