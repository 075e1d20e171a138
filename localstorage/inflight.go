package localstorage

import (
	"cmp"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/internal/claims"
	"github.com/schedpolicy/schedpolicy/internal/placement"
)

// chargeSelected charges for claims that are being provisioned. A bound claim whose
// volume has not arrived is as good as one, but only in a live cluster: elsewhere
// the volumes may simply have been left out.
func (s *Snapshot) chargeSelected(fit *placement.Evaluation, live bool) {
	fit.ChargeSelected(func(claim *v1.PersistentVolumeClaim) []Volume {
		if placement.Bound(claim) && !live {
			return nil
		}
		volumes, _ := s.volumesOf(claim) // What cannot be provisioned takes no space.
		return s.onKnownDisk(volumes, volumeNameOf(claim))
	})
}

// chargeYoung charges for the bound volumes in their grace period, and reports
// whether there are any.
func (s *Snapshot) chargeYoung(fit *placement.Evaluation, options Options) (found bool) {
	for volume := range s.ages.createdAfter(options.Now.Add(-options.gracePeriod())) {
		key, bound := s.ledger.ClaimOf(volume)
		if !bound && volume.Status.Phase != v1.VolumeBound {
			continue
		}
		claim := s.ledger.Claim(key)
		if !placement.MadeFor(volume, claim) {
			claim = nil
		} else if fit.Counts(key) {
			continue
		}
		created := volume.CreationTimestamp.Time
		node, volumes := s.takenBy(volume, claim)
		for _, v := range volumes {
			fit.ChargeUnreported(placement.Use{Node: node, Volume: v}, created, created.Add(options.gracePeriod()))
			found = true
		}
	}
	return found
}

// takenBy returns where a volume is and what it takes there. Its claim may be nil.
func (s *Snapshot) takenBy(volume *v1.PersistentVolume, claim *v1.PersistentVolumeClaim) (node string, volumes []Volume) {
	size := max(amount.Of(volume.Spec.Capacity[v1.ResourceStorage]), 0)
	className := claims.VolumeClassName(volume)
	if claim != nil {
		node, className = placement.SelectedNode(claim), cmp.Or(className, claims.ClassName(claim))
	}
	switch class, csi := s.ledger.Class(className), volume.Spec.CSI; {
	case class != nil && class.Provisioner == carinaDriver:
		volumes, _ = s.config.carinaVolumes(volume.Name, size, class.Parameters)
	case csi != nil && csi.Driver == carinaDriver:
		// The driver copies the parameters, so they outlive the class.
		volumes, _ = s.config.carinaVolumes(volume.Name, size, csi.VolumeAttributes)
	case class != nil && s.tracksCapacity(class):
		volumes = []Volume{{Name: volume.Name, Kind: KindCSICapacity, Group: class.Name, Size: size}}
	}
	if node = cmp.Or(carinaNode(volume), node); node == "" && len(volumes) > 0 {
		node = s.topology.nodeOf(volume)
	}
	return node, s.onKnownDisk(volumes, volume.Name)
}

// volumeNameOf returns the name that the claim's volume has, or will be given.
func volumeNameOf(claim *v1.PersistentVolumeClaim) string {
	if claim.Spec.VolumeName != "" {
		return claim.Spec.VolumeName
	}
	return "pvc-" + string(claim.UID)
}

// onKnownDisk fills in the raw disk that Carina chose, if the LogicVolume of this
// name tells.
func (s *Snapshot) onKnownDisk(volumes []Volume, name string) []Volume {
	if lv := s.rawVolumes.At(name); lv != nil && len(volumes) > 0 {
		if data := &volumes[0]; data.Kind == KindRawDisk && strings.HasPrefix(lv.Spec.DeviceGroup, data.Group+"/") {
			data.Pool = lv.Spec.DeviceGroup
		}
	}
	return volumes
}
