package localstorage

import (
	"cmp"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/internal/claims"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/placement"
)

// A demand is what a pod needs of any node.
type demand struct {
	placement.Request
	// unchecked names the claims that an existing volume may serve.
	unchecked []string
}

func (s *Snapshot) demandOf(pod *v1.Pod) (demand, error) {
	var d demand
	claims, err := s.ledger.ClaimsOf(pod)
	if err != nil {
		return d, err
	}
	d.Pod = object.Key(pod)
	for _, claim := range claims {
		if placement.Bound(claim) {
			err = s.addPin(&d, claim)
		} else {
			err = s.addVolumes(&d, claim)
		}
		if err != nil {
			return d, err
		}
	}
	slices.SortStableFunc(d.Volumes, placementOrder)
	return d, nil
}

// placementOrder is Carina's: exclusive volumes first, and the largest first.
func placementOrder(a, b Volume) int {
	switch {
	case a.Exclusive == b.Exclusive:
		return cmp.Compare(b.Size, a.Size)
	case a.Exclusive:
		return -1
	default:
		return +1
	}
}

// addPin ties the pod to the node of a volume of Carina's. Other drivers' volumes
// are left to their node affinity, which kube-scheduler checks.
func (s *Snapshot) addPin(d *demand, claim *v1.PersistentVolumeClaim) error {
	volume := s.ledger.Volume(claim.Spec.VolumeName)
	if volume == nil {
		if class := s.ledger.Class(claims.ClassName(claim)); class != nil && class.Provisioner == carinaDriver {
			return fmt.Errorf("%w: PersistentVolume %q, of claim %q", ErrMissingObject, claim.Spec.VolumeName, claim.Name)
		}
		return nil
	}
	node := carinaNode(volume)
	if node == "" {
		return nil
	}
	if len(d.Pins) > 0 && d.Pins[0].Node != node {
		return fmt.Errorf("%w: claim %q is bound on node %q, but claim %q on node %q", ErrInvalidPod, d.Pins[0].Claim, d.Pins[0].Node, claim.Name, node)
	}
	d.Pins = append(d.Pins, placement.Pin{Claim: claim.Name, Node: node, Cause: "is bound to a volume on"})
	return nil
}

func (s *Snapshot) addVolumes(d *demand, claim *v1.PersistentVolumeClaim) error {
	volumes, err := s.volumesOf(claim)
	if err != nil || len(volumes) == 0 {
		return err
	}
	if v := volumes[0]; v.Kind == KindCSICapacity {
		if claim.Spec.VolumeName != "" {
			return nil // It has its volume in all but status.
		}
		if placement.SelectedNode(claim) == "" && s.available.Count(v.Group) > 0 {
			d.unchecked = append(d.unchecked, claim.Name)
			return nil
		}
	}
	// Carina makes the LogicVolume some time before the claim is bound.
	if lv := s.rawVolumes.At(volumeNameOf(claim)); lv != nil && lv.Spec.NodeName == placement.SelectedNode(claim) {
		volumes = s.onKnownDisk(volumes, lv.Name)
		// Two claims may name one volume, whose mark comes off once.
		mark := placement.Use{Node: lv.Spec.NodeName, Volume: lv.mark()}
		if !slices.Contains(d.Made, mark) {
			d.Made = append(d.Made, mark)
		}
	}
	d.Volumes = append(d.Volumes, volumes...)
	return nil
}

// volumesOf returns what provisioning the claim takes from the pools known here.
func (s *Snapshot) volumesOf(claim *v1.PersistentVolumeClaim) ([]Volume, error) {
	class, err := s.ledger.ClassOf(claim)
	if class == nil {
		return nil, err
	}
	request, requested := claim.Spec.Resources.Requests[v1.ResourceStorage]
	size := max(amount.Of(request), 0)
	switch {
	case class.Provisioner == carinaDriver:
		volumes, err := s.config.carinaVolumes(claim.Name, size, class.Parameters)
		if err != nil {
			return nil, fmt.Errorf("%w: claim %q: class %q: %w", ErrInvalidPod, claim.Name, class.Name, err)
		}
		return volumes, nil
	case requested && s.tracksCapacity(class):
		return []Volume{{Name: claim.Name, Kind: KindCSICapacity, Group: class.Name, Size: size}}, nil
	default:
		return nil, nil
	}
}
