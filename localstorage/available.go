package localstorage

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/storage/claims"
)

// kube-scheduler binds a claim to an Available volume if the node reaches one that
// suits it. Only on the other nodes is the claim provisioned, and so needs space.

// A binding is an Available volume that a claim would take.
type binding struct {
	claim  string
	volume *v1.PersistentVolume
}

// bindingsByNode returns the bindings on each node that has any. As in kube-scheduler,
// the smallest claim chooses first, and takes the smallest volume that is left.
func (s *Snapshot) bindingsByNode(unbound []*v1.PersistentVolumeClaim) map[string][]binding {
	if len(unbound) == 0 {
		return nil
	}
	slices.SortStableFunc(unbound, func(a, b *v1.PersistentVolumeClaim) int { return cmp.Compare(requestOf(a), requestOf(b)) })
	bindings := map[string][]binding{}
	for _, claim := range unbound {
		// Of the volumes in one place, the pod's claims can take only the first few.
		offered := map[string]int{}
		for _, pv := range s.volumesThatSuit(claim) {
			reach := s.topologies.reachOf(pv)
			key := reach.key()
			offered[key]++
			if offered[key] > len(unbound) {
				continue
			}
			clashes := func(b binding) bool { return b.claim == claim.Name || b.volume == pv }
			for _, node := range reach.nodes() {
				if !slices.ContainsFunc(bindings[node], clashes) {
					bindings[node] = append(bindings[node], binding{claim.Name, pv})
				}
			}
		}
	}
	return bindings
}

// volumesThatSuit returns the Available volumes that the claim may take, smallest first.
func (s *Snapshot) volumesThatSuit(claim *v1.PersistentVolumeClaim) []*v1.PersistentVolume {
	var free, setAside []*v1.PersistentVolume
	matcher := claims.NewMatcher(claim)
	for pv := range s.available.Members(claims.ClassName(claim)) {
		if matcher.IsSetAside(pv, sizeOf(pv)) {
			setAside = append(setAside, pv)
		} else if pv.Spec.ClaimRef == nil && matcher.Objection(pv, sizeOf(pv)) == "" && !s.ledger.HeldForAnother(pv.Name, object.Key(claim)) {
			free = append(free, pv)
		}
	}
	if len(setAside) > 0 {
		free = setAside // The claim takes no other, even on a node that cannot reach it.
	}
	slices.SortFunc(free, func(a, b *v1.PersistentVolume) int {
		return cmp.Or(cmp.Compare(sizeOf(a), sizeOf(b)), cmp.Compare(a.Name, b.Name))
	})
	return free
}

func sizeOf(pv *v1.PersistentVolume) int64 {
	return max(amount.Of(pv.Spec.Capacity[v1.ResourceStorage]), 0)
}

func requestOf(claim *v1.PersistentVolumeClaim) int64 {
	return max(amount.Of(claim.Spec.Resources.Requests[v1.ResourceStorage]), 0)
}
