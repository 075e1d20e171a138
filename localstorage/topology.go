package localstorage

import (
	"iter"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/index/selector"
)

// A topology is a set of nodes that some CSIStorageCapacity objects select, and is
// named by the text of their selector. The ledger links each node to its topologies,
// so the links do not multiply with the classes.

// topologies is indexed both ways, so that neither a node nor a topology that comes
// or goes has to be compared with all of the others.
type topologies struct {
	nodes        immutable.Map[string, *v1.Node]
	nodesByLabel selector.Labelled[string]
	selectors    selector.Index[string]
}

func (u *update) putNode(node *v1.Node) {
	t := &u.topologies
	if old := t.nodes.At(node.Name); old != nil && maps.Equal(old.Labels, node.Labels) {
		return
	}
	u.deleteNode(node.Name)
	t.nodes.Set(u.batch, node.Name, node)
	t.nodesByLabel.Relabel(u.batch, node.Name, nil, node.Labels)
	for topology := range t.selectors.Matching(node.Labels) {
		u.changes.Link(node.Name, topology)
	}
}

func (u *update) deleteNode(name string) {
	t := &u.topologies
	old := t.nodes.At(name)
	if old == nil {
		return
	}
	t.nodes.Delete(u.batch, name)
	t.nodesByLabel.Relabel(u.batch, name, old.Labels, nil)
	for topology := range t.selectors.Matching(old.Labels) {
		u.changes.Unlink(name, topology)
	}
}

func (u *update) addTopology(name string, s selector.Selector) {
	u.topologies.selectors.Set(u.batch, name, s)
	for node := range u.topologies.selected(s) {
		u.changes.Link(node.Name, name)
	}
}

func (u *update) deleteTopology(name string, s selector.Selector) {
	u.topologies.selectors.Delete(u.batch, name)
	for node := range u.topologies.selected(s) {
		u.changes.Unlink(node.Name, name)
	}
}

// selected yields the nodes that match.
func (t *topologies) selected(s selector.Selector) iter.Seq[*v1.Node] {
	return func(yield func(*v1.Node) bool) {
		for name := range t.nodesByLabel.Shortlist(s, t.nodes.Keys()) {
			if node := t.nodes.At(name); s.Matches(node.Labels) && !yield(node) {
				return
			}
		}
	}
}

// A reach is the nodes from which a volume can be used.
type reach struct {
	topologies *topologies
	// required is nil if any node will do.
	required *v1.NodeSelector
}

func (t *topologies) reachOf(pv *v1.PersistentVolume) reach {
	if pv.Spec.NodeAffinity == nil {
		return reach{t, nil}
	}
	return reach{t, pv.Spec.NodeAffinity.Required}
}

// key is the same for volumes with the same node affinity, so that it is matched once.
func (r reach) key() string {
	if r.required == nil {
		return "anywhere"
	}
	encoded, _ := r.required.Marshal() // It holds only strings.
	return string(encoded)
}

// nodes returns the names of the nodes, in no order and perhaps more than once.
func (r reach) nodes() (names []string) {
	matches := r.matcher()
	for name := range r.shortlist {
		if matches(name) {
			names = append(names, name)
		}
	}
	return names
}

// firstNode returns the least of the nodes' names, or "".
func (r reach) firstNode() (first string) {
	matches := r.matcher()
	for name := range r.shortlist {
		if (first == "" || name < first) && matches(name) {
			first = name
		}
	}
	return first
}

func (r reach) matcher() func(node string) bool {
	if r.required == nil {
		return func(string) bool { return true }
	}
	required := nodeaffinity.NewLazyErrorNodeSelector(r.required)
	return func(node string) bool {
		matches, _ := required.Match(r.topologies.nodes.At(node)) // An invalid term matches no node.
		return matches
	}
}

// shortlist yields, for each term, the nodes that have the rarest label it asks for.
func (r reach) shortlist(yield func(node string) bool) {
	terms := []v1.NodeSelectorTerm{{}}
	if r.required != nil {
		terms = r.required.NodeSelectorTerms
	}
	for _, term := range terms {
		var wanted selector.Selector
		for _, e := range term.MatchExpressions {
			if e.Operator == v1.NodeSelectorOpIn {
				wanted = append(wanted, selector.Requirement{Key: e.Key, Values: slices.Compact(slices.Sorted(slices.Values(e.Values)))})
			}
		}
		for name := range r.topologies.nodesByLabel.Shortlist(wanted, r.topologies.nodes.Keys()) {
			if !yield(name) {
				return
			}
		}
	}
}
