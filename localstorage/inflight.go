package localstorage

import (
	"cmp"
	"strings"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/schedpolicy/schedpolicy/internal/storage/claims"
	"github.com/schedpolicy/schedpolicy/internal/storage/placement"
)

// takenByClaim returns what a claim takes on its selected node.
func (s *Snapshot) takenByClaim(claim *v1.PersistentVolumeClaim) []placement.Demand {
	demands, _ := s.demandsOf(claim) // What cannot be provisioned takes no space.
	s.setKnownDisk(demands, volumeNameOf(claim), claims.SelectedNode(claim))
	return demands
}

// youngCharges returns the charges for the bound volumes in their grace period,
// other than those that the fit counts by their claims.
func (s *Snapshot) youngCharges(fit *placement.Evaluation, options Options) (charges []placement.Charge) {
	firstNodes := map[string]string{} // by reach
	for pv := range s.ages.createdAfter(options.Now.Add(-options.gracePeriod() - s.drivers.longestLag())) {
		key, bound := s.ledger.ClaimOf(pv)
		if !bound && pv.Status.Phase != v1.VolumeBound {
			continue
		}
		claim := s.ledger.Claim(key)
		if !claims.MadeFor(pv, claim) {
			claim = nil
		} else if fit.Counts(key) {
			continue
		}
		provisioner, demands := s.takenByVolume(pv, claim)
		created, lag := pv.CreationTimestamp.Time, s.drivers.at(provisioner).Lag
		expiry := created.Add(options.gracePeriod() + max(lag, 0))
		if len(demands) == 0 || !expiry.After(options.Now) {
			continue
		}
		node := s.nodeOf(pv, claim, firstNodes)
		s.setKnownDisk(demands, pv.Name, node)
		charges = append(charges, placement.Charge{
			Node: node, Volumes: demands, Stage: placement.Young, ShownAfter: created.Add(lag), Expiry: expiry,
		})
	}
	return charges
}

// takenByVolume returns who made a volume, and what it takes. Its claim may be nil.
func (s *Snapshot) takenByVolume(pv *v1.PersistentVolume, claim *v1.PersistentVolumeClaim) (provisioner string, demands []placement.Demand) {
	size, className := sizeOf(pv), claims.VolumeClassName(pv)
	if className == "" && claim != nil {
		className = claims.ClassName(claim)
	}
	switch class, csi := s.ledger.Class(className), pv.Spec.CSI; {
	case class != nil && class.Provisioner == carinaDriver:
		demands, _ = s.carinaDemands(pv.Name, size, class.Parameters)
		return carinaDriver, demands
	case csi != nil && csi.Driver == carinaDriver:
		// The driver copies the parameters, so they outlive the class.
		demands, _ = s.carinaDemands(pv.Name, size, csi.VolumeAttributes)
		return carinaDriver, demands
	case class != nil && (s.whyUntracked(class) == "" || s.sharesSpace(class)):
		return class.Provisioner, s.capacityDemands(pv.Name, size, class)
	default:
		return "", nil
	}
}

// sharesSpace reports whether the class's volumes may take from other classes' pools,
// as they do even if its own claims are not checked.
func (s *Snapshot) sharesSpace(class *storagev1.StorageClass) bool {
	return new(s.drivers.at(class.Provisioner)).backing(class) != ""
}

// nodeOf returns a node from which a volume's pool is reached, or "". Many volumes
// have the same node affinity, so firstNodes remembers the answer for each.
func (s *Snapshot) nodeOf(pv *v1.PersistentVolume, claim *v1.PersistentVolumeClaim, firstNodes map[string]string) string {
	node := carinaNode(pv)
	if claim != nil {
		node = cmp.Or(node, claims.SelectedNode(claim))
	}
	if node != "" {
		return node
	}
	reach := s.topologies.reachOf(pv)
	key := reach.key()
	node, known := firstNodes[key]
	if !known {
		node = reach.firstNode()
		firstNodes[key] = node
	}
	return node
}

// volumeNameOf returns the name that the claim's volume has, or will be given.
func volumeNameOf(claim *v1.PersistentVolumeClaim) string {
	if claim.Spec.VolumeName != "" {
		return claim.Spec.VolumeName
	}
	return "pvc-" + string(claim.UID)
}

// setKnownDisk fills in the raw disk that Carina chose, if the node has a LogicVolume
// of this name. It reports whether there is one.
func (s *Snapshot) setKnownDisk(demands []placement.Demand, name, node string) bool {
	lv := s.rawVolumes.At(name)
	if lv == nil || lv.Spec.NodeName != node || len(demands) == 0 {
		return false
	}
	if data := &demands[0]; data.Kind == KindRawDisk && strings.HasPrefix(lv.Spec.DeviceGroup, data.Group+"/") {
		data.Pool = lv.Spec.DeviceGroup
	}
	return true
}
