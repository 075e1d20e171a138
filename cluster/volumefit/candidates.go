package volumefit

import (
	"cmp"
	"slices"

	"k8s.io/utils/ptr"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/storage/claims"
)

// noProvisioner is the provisioner of a class whose volumes are made in advance.
const noProvisioner = "kubernetes.io/no-provisioner"

type boundClaim struct {
	*v1.PersistentVolumeClaim
	volume               *volume // nil if it is not in the snapshot
	reach, migratedReach reach
}

// An unboundClaim waits for the pod's node to be chosen.
type unboundClaim struct {
	*v1.PersistentVolumeClaim
	class   *storagev1.StorageClass
	size    int64
	matcher claims.Matcher
	// A claim with a selected node is being provisioned there already.
	selectedNode    string
	hasSelectedNode bool

	// shortlists holds depth places for each row: the smallest volumes there that
	// suit the claim, then nils. The depth allows for the claims that choose first.
	// It is nil if no volume suits the claim anywhere.
	shortlists []*volume
	depth      int

	provisioned bool
	allowed     reach
	// capacities holds the best for each row. It is nil if space is not checked.
	capacities []*capacity
}

func (c *unboundClaim) candidates(row int32) []*volume {
	if c.shortlists == nil {
		return nil
	}
	return c.shortlists[int(row)*c.depth:][:c.depth]
}

func (n *needs) listBindings(uses []use) {
	for _, u := range uses {
		if isBound(u.claim) {
			n.addBound(u.claim)
		} else {
			n.addUnbound(u.claim)
		}
	}
	slices.SortStableFunc(n.unbound, bindingOrder)
	finder := n.nodes.NewFinder()
	for i, c := range n.unbound {
		for _, earlier := range n.unbound[:i+1] {
			if earlier.class == c.class {
				c.depth++
			}
		}
		if !c.hasSelectedNode {
			n.shortlist(c, finder)
		}
		n.findCapacities(c, finder)
		if n.line == nil && (c.shortlists != nil || c.capacities != nil) {
			n.line = n.options.line()
		}
	}
}

// bindingOrder puts the claims with a selected node first, and then the smallest.
func bindingOrder(a, b *unboundClaim) int {
	rank := func(c *unboundClaim) int64 {
		if c.hasSelectedNode {
			return -1
		}
		return c.size
	}
	return cmp.Compare(rank(a), rank(b))
}

func (n *needs) reach(s nodeset.Selector) reach { return reach{s, n.nodes.Match(s)} }

func (n *needs) addBound(claim *v1.PersistentVolumeClaim) {
	if n.volumesLeftOut() {
		n.leaveUnchecked(byrow.Gap{What: "where the volumes of bound claims are, as there are no PersistentVolumes", Decisive: true})
		return
	}
	c := boundClaim{PersistentVolumeClaim: claim, volume: n.snapshot.volumes.byName.At(claim.Spec.VolumeName)}
	if c.volume != nil {
		c.reach = n.reach(affinityOf(c.volume.PersistentVolume))
		if m := c.volume.migrated; m != nil {
			c.migratedReach = n.reach(affinityOf(m.volume))
		}
	}
	n.bound = append(n.bound, c)
}

func (n *needs) addUnbound(claim *v1.PersistentVolumeClaim) {
	class := n.snapshot.classes.At(claims.ClassName(claim))
	c := &unboundClaim{
		PersistentVolumeClaim: claim, class: class, size: max(amount.Of(claim.Spec.Resources.Requests[v1.ResourceStorage]), 0),
		matcher:     claims.NewMatcher(claim),
		provisioned: class.Provisioner != "" && class.Provisioner != noProvisioner, allowed: n.reach(allowedTopologies(class)),
	}
	c.selectedNode, c.hasSelectedNode = claim.Annotations[claims.SelectedNodeAnnotation]
	n.unbound = append(n.unbound, c)
}

func allowedTopologies(class *storagev1.StorageClass) nodeset.Selector {
	if len(class.AllowedTopologies) == 0 {
		return nodeset.Everywhere()
	}
	var api v1.NodeSelector
	for _, topology := range class.AllowedTopologies {
		var term v1.NodeSelectorTerm
		for _, r := range topology.MatchLabelExpressions {
			term.MatchExpressions = append(term.MatchExpressions, nodeset.In(r.Key, r.Values...).NodeSelectorRequirement)
		}
		api.NodeSelectorTerms = append(api.NodeSelectorTerms, term)
	}
	s, _ := nodeset.ParseSelector(&api) // A malformed term matches no node.
	return s
}

// shortlist visits each Available volume of the class once, and each node once
// for each distinct node affinity that covers it.
func (n *needs) shortlist(c *unboundClaim, finder *nodeset.Finder) {
	offer := func(affinity nodeset.Selector, volumes []*volume) {
		if volumes[0] == nil {
			return
		}
		if c.shortlists == nil {
			c.shortlists = make([]*volume, n.nodes.Size()*c.depth)
		}
		for row := range finder.Rows(affinity) {
			for _, v := range volumes {
				insertBySize(c.candidates(row), v)
			}
		}
	}
	if v := n.setAsideFor(c); v != nil {
		offer(affinityOf(v.PersistentVolume), []*volume{v})
		return
	}
	smallest := make([]*volume, c.depth)
	for p := range n.snapshot.volumes.available.At(c.class.Name).Values() {
		clear(smallest)
		for v := range p.volumes.Keys() {
			if c.matcher.Objection(v.PersistentVolume, v.size) == "" {
				insertBySize(smallest, v)
			}
		}
		offer(p.affinity, smallest)
	}
}

// comesBefore orders volumes by size, and then by name.
func (v *volume) comesBefore(other *volume) bool {
	if v.size != other.size {
		return v.size < other.size
	}
	return v.Name < other.Name
}

// insertBySize keeps the smallest volumes in a list of fixed length that ends in
// nils. A nil volume changes nothing.
func insertBySize(list []*volume, v *volume) {
	for i := 0; i < len(list) && v != nil && list[i] != v; i++ {
		if other := list[i]; other == nil || v.comesBefore(other) {
			list[i], v = v, other
		}
	}
}

// setAsideFor returns the volume whose claimRef names the claim, or nil. The claim
// then takes no other, even on a node that cannot reach this one.
func (n *needs) setAsideFor(c *unboundClaim) (first *volume) {
	for v := range n.snapshot.volumes.byClaim.Members(object.Key(c)) {
		usable := claims.VolumeClassName(v.PersistentVolume) == c.class.Name && c.matcher.IsSetAside(v.PersistentVolume, v.size)
		if usable && (first == nil || v.Name < first.Name) {
			first = v
		}
	}
	return first
}

func (n *needs) findCapacities(c *unboundClaim, finder *nodeset.Finder) {
	_, sized := c.Spec.Resources.Requests[v1.ResourceStorage]
	driver := n.snapshot.drivers.At(c.class.Provisioner)
	if !sized || driver == nil || !ptr.Deref(driver.Spec.StorageCapacity, false) {
		return
	}
	c.capacities = make([]*capacity, n.nodes.Size())
	for room := range n.snapshot.capacities.byClass.Members(c.class.Name) {
		for row := range finder.Rows(room.topology) {
			if held := c.capacities[row]; held == nil || c.prefers(room, held) {
				c.capacities[row] = room
			}
		}
	}
}

// prefers ranks two reports for one node: one that holds the claim, then the
// roomier. kube-scheduler takes any that holds it.
func (c *unboundClaim) prefers(a, b *capacity) bool {
	if c.fitsIn(a) != c.fitsIn(b) {
		return c.fitsIn(a)
	}
	return cmp.Or(cmp.Compare(b.free, a.free), object.CompareKeys(a.key, b.key)) < 0
}
