package inventory

import (
	"slices"
	"sync"

	"github.com/schedpolicy/schedpolicy/cluster/devicefit/internal/expression"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
)

// A Finder finds the pools that the nodes of a table see. It is safe for concurrent use.
type Finder struct {
	index *Index
	nodes *nodeset.Table

	once       sync.Once
	everywhere []*pool
	// selected has, by row, the pools whose node selectors match. It is nil if there are none.
	selected [][]*pool
}

// On returns a Finder for these nodes.
func (x *Index) On(nodes *nodeset.Table) *Finder { return &Finder{index: x, nodes: nodes} }

func (f *Finder) matchSelectors() {
	var finder *nodeset.Finder
	for p := range f.index.unnamed.Values() {
		if p.everywhere {
			f.everywhere = append(f.everywhere, p)
			continue
		}
		if finder == nil {
			finder, f.selected = f.nodes.NewFinder(), make([][]*pool, f.nodes.Size())
		}
		for _, r := range p.selectors {
			for row := range finder.Rows(r.selector) {
				if list := f.selected[row]; len(list) == 0 || list[len(list)-1] != p {
					f.selected[row] = append(list, p)
				}
			}
		}
	}
}

// pools returns those of which the node sees a slice. The result may use the buffer, and must not be changed.
func (f *Finder) pools(buffer []*pool, row int32) []*pool {
	named := f.index.named.At(f.nodes.Name(row))
	if f.index.unnamed.Len() == 0 {
		return named
	}
	f.once.Do(f.matchSelectors)
	pools := buffer
	pools = append(pools, f.everywhere...)
	if f.selected != nil {
		pools = append(pools, f.selected[row]...)
	}
	unnamed := pools
	for _, p := range named {
		if !slices.Contains(unnamed, p) {
			pools = append(pools, p)
		}
	}
	return pools
}

// usualPools is how many pools a node can see before finding them allocates.
const usualPools = 16

// Views writes what the node sees over the buffer, in the order in which the pools are tried.
func (f *Finder) Views(buffer []*View, row int32) []*View {
	views, node := buffer[:0], f.nodes.Node(row)
	for _, p := range f.pools(make([]*pool, 0, usualPools), row) {
		if v := p.view(node); !v.outdated {
			views = append(views, v)
		}
	}
	if len(views) > 1 {
		slices.SortFunc(views, inOrderOfTrial)
	}
	return views
}

// inOrderOfTrial puts last the pools whose devices make a pod wait to be bound.
func inOrderOfTrial(a, b *View) int {
	switch {
	case a.waits == b.waits:
		return a.Pool.compare(b.Pool)
	case a.waits:
		return +1
	default:
		return -1
	}
}

// Count returns how many devices that the node can use pass the selectors, and how
// many of those claims hold. Like the scores of resources in kube-scheduler, it counts
// every slice, whatever the state of its pool, and nothing if a selector fails.
func (f *Finder) Count(row int32, selectors []expression.Expression) (total, held int64) {
	node := f.nodes.Node(row)
	for _, p := range f.pools(make([]*pool, 0, usualPools), row) {
		for _, s := range p.reaching(node) {
			for i, d := range s.listed() {
				if s.perDevice && !s.reaches[i].includes(node) {
					continue
				}
				switch verdict, _ := d.Judge(selectors); verdict {
				case expression.Fails:
					return 0, 0
				case expression.True:
					total, held = total+1, held+int64(min(p.holds.Count(d.Name), 1))
				case expression.False:
				}
			}
		}
	}
	return total, held
}
