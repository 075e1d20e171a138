package localstorage

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/storage/claims"
	"github.com/schedpolicy/schedpolicy/internal/storage/placement"
)

// needs are what a pod needs of any node.
type needs struct {
	placement.Request
	// bindable are the claims that an Available volume may serve instead.
	bindable []*v1.PersistentVolumeClaim
	// unchecked says, by claim, why no space is asked for although pools are reported.
	unchecked map[string]string
}

func (s *Snapshot) needsOf(pod *v1.Pod) (needs, error) {
	var n needs
	mounted, err := s.ledger.ClaimsOf(pod)
	if err != nil {
		return n, err
	}
	n.Pod = object.Key(pod)
	for _, claim := range mounted {
		if claims.Bound(claim) {
			err = s.addPin(&n, claim)
		} else {
			err = s.addDemands(&n, claim)
		}
		if err != nil {
			return n, err
		}
	}
	slices.SortStableFunc(n.Demands, placementOrder)
	return n, nil
}

// without returns the needs on a node where Available volumes serve these claims.
func (n needs) without(served []string) needs {
	n.Demands = slices.DeleteFunc(slices.Clone(n.Demands), func(d placement.Demand) bool { return slices.Contains(served, d.Name) })
	n.unchecked = maps.Clone(n.unchecked)
	for _, claim := range served {
		n.leaveUnchecked(claim, servedByAvailableVolume)
	}
	return n
}

const servedByAvailableVolume = "an Available volume can serve it"

func (n *needs) leaveUnchecked(claim, why string) {
	if n.unchecked == nil {
		n.unchecked = map[string]string{}
	}
	n.unchecked[claim] = why
}

// placementOrder is Carina's: exclusive volumes first, and the largest first.
func placementOrder(a, b placement.Demand) int {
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
func (s *Snapshot) addPin(n *needs, claim *v1.PersistentVolumeClaim) error {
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
	if len(n.Pins) > 0 && n.Pins[0].Node != node {
		return fmt.Errorf("%w: claim %q is bound on node %q, but claim %q on node %q", ErrInvalidPod, n.Pins[0].Claim, n.Pins[0].Node, claim.Name, node)
	}
	n.Pins = append(n.Pins, placement.Pin{Claim: claim.Name, Node: node, Cause: "is bound to a volume on"})
	return nil
}

func (s *Snapshot) addDemands(n *needs, claim *v1.PersistentVolumeClaim) error {
	demands, err := s.demandsOf(claim)
	if err != nil {
		return err
	}
	if len(demands) == 0 {
		class := s.ledger.Class(claims.ClassName(claim))
		if class != nil && s.capacities.byClass.Count(class.Name) > 0 && s.whyUntracked(class) != "" {
			n.leaveUnchecked(claim.Name, s.whyUntracked(class))
		}
		return nil
	}
	if demands[0].Kind == KindCSICapacity {
		if claim.Spec.VolumeName != "" {
			return nil // It has its volume in all but status.
		}
		if claims.SelectedNode(claim) == "" && s.available.Count(claims.ClassName(claim)) > 0 {
			n.bindable = append(n.bindable, claim)
		}
	}
	// Carina makes the LogicVolume some time before the claim is bound.
	made := s.setKnownDisk(demands, volumeNameOf(claim), claims.SelectedNode(claim))
	if made {
		n.Made = append(n.Made, placement.Record(volumeNameOf(claim)))
	}
	n.Demands = append(n.Demands, demands...)
	return nil
}

// demandsOf returns what provisioning the claim takes from the pools known here.
func (s *Snapshot) demandsOf(claim *v1.PersistentVolumeClaim) ([]placement.Demand, error) {
	class, err := s.ledger.ClassOf(claim)
	if class == nil {
		return nil, err
	}
	_, sized := claim.Spec.Resources.Requests[v1.ResourceStorage]
	switch {
	case class.Provisioner == carinaDriver:
		demands, err := s.carinaDemands(claim.Name, requestOf(claim), class.Parameters)
		if err != nil {
			return nil, fmt.Errorf("%w: claim %q: class %q: %w", ErrInvalidPod, claim.Name, class.Name, err)
		}
		return demands, nil
	case sized && s.whyUntracked(class) == "":
		return s.capacityDemands(claim.Name, requestOf(claim), class), nil
	default:
		return nil, nil
	}
}

func (s *Snapshot) carinaDemands(name string, size int64, parameters map[string]string) ([]placement.Demand, error) {
	driver := s.drivers.at(carinaDriver)
	volumes, err := s.config.carinaVolumes(name, driver.round(size), parameters)
	return s.asDemands(&driver, volumes...), err
}

func (s *Snapshot) capacityDemands(name string, size int64, class *storagev1.StorageClass) []placement.Demand {
	driver := s.drivers.at(class.Provisioner)
	// A volume that is checked alone gets kube-scheduler's verdict, which does not round.
	if !driver.checksOneAtATime(class.Parameters) {
		size = driver.round(size)
	}
	demands := s.asDemands(&driver, Volume{Name: name, Kind: KindCSICapacity, Group: class.Name, Size: size})
	demands[0].Backing = driver.backing(class)
	return demands
}

func (s *Snapshot) asDemands(driver *Driver, volumes ...Volume) []placement.Demand {
	demands := make([]placement.Demand, len(volumes))
	for i, v := range volumes {
		demands[i] = placement.NewDemand(v)
		demands[i].Roomiest = driver.PoolChoice == ChooseRoomiest || driver.PoolChoice == ChooseByStrategy && s.config.Strategy.spreads()
	}
	return demands
}
