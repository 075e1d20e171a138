package inventory

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
)

// A catalog is the slices of one pool, of all generations. Claims do not change it.
type catalog struct {
	// slices, and each list below, are sorted by name.
	slices []*Slice
	// newest are those of the highest generation.
	newest []*Slice
	// byNode has the slices that name a node, and unnamed those that select nodes in another way.
	byNode  map[string][]*Slice
	unnamed []*Slice
	// selectors are the distinct ones in unnamed.
	selectors  []*reach
	everywhere bool
	// local is set if just one node sees the pool.
	local bool
}

func byName(a, b *Slice) int { return cmp.Compare(a.Name, b.Name) }

func newCatalog(all []*Slice) *catalog {
	slices.SortFunc(all, byName)
	c := &catalog{slices: all, newest: newestOf(all), byNode: map[string][]*Slice{}}
	add := func(list []*Slice, s *Slice) []*Slice {
		if len(list) > 0 && list[len(list)-1] == s {
			return list
		}
		return append(list, s)
	}
	seen := map[string]bool{}
	for _, s := range all {
		for i := range s.reaches {
			switch r := &s.reaches[i]; {
			case r.node != "":
				c.byNode[r.node] = add(c.byNode[r.node], s)
			case r.everywhere:
				c.unnamed, c.everywhere = add(c.unnamed, s), true
			case len(r.selector) > 0:
				c.unnamed = add(c.unnamed, s)
				if text := r.selector.String(); !seen[text] {
					seen[text], c.selectors = true, append(c.selectors, r)
				}
			}
		}
	}
	c.local = len(c.byNode) == 1 && len(c.unnamed) == 0
	return c
}

func generation(s *Slice) int64 { return s.Spec.Pool.Generation }

// newestOf takes a list that is not empty.
func newestOf(list []*Slice) []*Slice {
	highest := generation(slices.MaxFunc(list, func(a, b *Slice) int { return cmp.Compare(generation(a), generation(b)) }))
	return slices.DeleteFunc(slices.Clone(list), func(s *Slice) bool { return generation(s) < highest })
}

// reaching returns the slices that the node sees.
func (c *catalog) reaching(node *v1.Node) []*Slice {
	list := slices.Clone(c.byNode[node.Name])
	for _, s := range c.unnamed {
		if s.reachesNode(node) {
			list = append(list, s)
		}
	}
	slices.SortFunc(list, byName)
	return slices.Compact(list)
}

// A pool is a catalog with its rules and holds at one moment. Its views are made
// when a pod first needs them, and then serve every snapshot that has the pool.
type pool struct {
	// only is the view of a local pool.
	only atomic.Pointer[View]
	id   PoolID
	*catalog
	rules []*Rule
	holds immutable.Groups[string, Hold]

	mutex sync.Mutex
	views map[viewKey]*View
	// whole is the ledger of catalog.newest.
	whole *ledger
}

// Nodes with the same viewKey see the same part of a pool.
type viewKey struct {
	// node is empty unless the pool names it.
	node string
	// matches has a byte for each of catalog.selectors.
	matches string
}

// view takes a node that sees at least one of the pool's slices.
func (p *pool) view(node *v1.Node) *View {
	if v := p.only.Load(); v != nil {
		return v
	}
	matches := make([]byte, 0, 32)
	for _, r := range p.selectors {
		if r.includes(node) {
			matches = append(matches, 1)
		} else {
			matches = append(matches, 0)
		}
	}
	name := ""
	if p.byNode[node.Name] != nil {
		name = node.Name
	}

	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.local {
		p.only.CompareAndSwap(nil, p.newView(node))
		return p.only.Load()
	}
	v := p.views[viewKey{name, string(matches)}]
	if v == nil {
		if p.views == nil {
			p.views = map[viewKey]*View{}
		}
		v = p.newView(node)
		v.Common = name == ""
		p.views[viewKey{name, string(matches)}] = v
	}
	return v
}
