package localstorage

import (
	"iter"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/schedpolicy/schedpolicy/internal/immutable"
	"github.com/schedpolicy/schedpolicy/internal/placement"
	"github.com/schedpolicy/schedpolicy/internal/selector"
)

// A topology keeps each node linked to the CSIStorageCapacity objects that select
// it. It is indexed both ways, so that neither a node nor a pool that comes or
// goes has to be compared with all of the others.
type topology struct {
	nodes        immutable.Map[string, *v1.Node]
	nodesByLabel selector.Labelled
	pools        immutable.Map[string, selectingPool]
	selectors    selector.Index[string]
}

type selectingPool struct {
	*storagev1.CSIStorageCapacity
	selector selector.Selector
}

func (t *topology) putNode(b *immutable.Batch, inventory *placement.Inventory, node *v1.Node) {
	if old := t.nodes.At(node.Name); old != nil && maps.Equal(old.Labels, node.Labels) {
		return
	}
	t.deleteNode(b, inventory, node.Name)
	t.nodes.Set(b, node.Name, node)
	t.nodesByLabel.Relabel(b, node.Name, nil, node.Labels)
	for pool := range t.selectors.Matching(node.Labels) {
		inventory.Link(b, node.Name, t.pools.At(pool).StorageClassName, pool)
	}
}

func (t *topology) deleteNode(b *immutable.Batch, inventory *placement.Inventory, name string) {
	old := t.nodes.At(name)
	if old == nil {
		return
	}
	t.nodes.Delete(b, name)
	t.nodesByLabel.Relabel(b, name, old.Labels, nil)
	for pool := range t.selectors.Matching(old.Labels) {
		inventory.Unlink(b, name, pool)
	}
}

func (t *topology) putPool(b *immutable.Batch, inventory *placement.Inventory, c *storagev1.CSIStorageCapacity) {
	name := poolName(c)
	if old, ok := t.pools.Get(name); !ok || !old.reachesLike(c) {
		t.deletePool(b, inventory, name)
		// As in kube-scheduler, a missing or invalid topology selects no node.
		parsed, _ := selector.Parse(c.NodeTopology)
		t.pools.Set(b, name, selectingPool{c, parsed})
		t.selectors.Set(b, name, parsed)
		for node := range t.selected(parsed) {
			inventory.Link(b, node.Name, c.StorageClassName, name)
		}
	}
	inventory.PutShared(b, capacityReport(c))
}

func (p selectingPool) reachesLike(c *storagev1.CSIStorageCapacity) bool {
	a, b := p.NodeTopology, c.NodeTopology
	if p.StorageClassName != c.StorageClassName || a == nil || b == nil {
		return false
	}
	return maps.Equal(a.MatchLabels, b.MatchLabels) &&
		(len(a.MatchExpressions)+len(b.MatchExpressions) == 0 || equality.Semantic.DeepEqual(a.MatchExpressions, b.MatchExpressions))
}

func (t *topology) deletePool(b *immutable.Batch, inventory *placement.Inventory, name string) {
	old, ok := t.pools.Get(name)
	if !ok {
		return
	}
	t.pools.Delete(b, name)
	t.selectors.Delete(b, name)
	for node := range t.selected(old.selector) {
		inventory.Unlink(b, node.Name, name)
	}
	inventory.DeleteShared(b, name)
}

// selected yields the nodes that match.
func (t *topology) selected(s selector.Selector) iter.Seq[*v1.Node] {
	return func(yield func(*v1.Node) bool) {
		for name := range t.nodesByLabel.Shortlist(s, t.nodes.Keys()) {
			if node := t.nodes.At(name); s.Matches(node.Labels) && !yield(node) {
				return
			}
		}
	}
}

// nodeOf returns the first node by name from which the volume can be reached,
// or "".
func (t *topology) nodeOf(volume *v1.PersistentVolume) string {
	terms := []v1.NodeSelectorTerm{{}}
	var required *nodeaffinity.LazyErrorNodeSelector
	if affinity := volume.Spec.NodeAffinity; affinity != nil && affinity.Required != nil {
		terms, required = affinity.Required.NodeSelectorTerms, nodeaffinity.NewLazyErrorNodeSelector(affinity.Required)
	}
	first := ""
	for _, term := range terms {
		var lists selector.Selector
		for _, e := range term.MatchExpressions {
			if e.Operator == v1.NodeSelectorOpIn {
				lists = append(lists, selector.Requirement{Key: e.Key, Values: slices.Sorted(slices.Values(e.Values))})
			}
		}
		for node := range t.selected(lists) {
			if (first == "" || node.Name < first) && reaches(required, node) {
				first = node.Name
			}
		}
	}
	return first
}

func reaches(required *nodeaffinity.LazyErrorNodeSelector, node *v1.Node) bool {
	if required == nil {
		return true
	}
	matches, _ := required.Match(node) // An invalid term matches no node.
	return matches
}
