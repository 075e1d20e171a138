package nodeset

import (
	"iter"
	"math"
	"slices"

	v1 "k8s.io/api/core/v1"
)

// Match returns a new set of the rows that the selector matches. It judges each
// distinct label value once, and reads no node's labels.
func (t *Table) Match(s Selector) Rows {
	matching := t.NoRows()
	for _, term := range s {
		rows := t.All()
		for i := range term {
			t.narrow(rows, &term[i])
		}
		matching.Unite(rows)
	}
	return matching
}

// narrow removes the rows that do not meet the requirement.
func (t *Table) narrow(rows Rows, r *Requirement) {
	if r.Field {
		rows.Keep(func(row int32) bool { return r.accepts(r.valueOn(t.Node(row))) })
		return
	}
	column := t.Column(r.Key)
	if r.Operator != v1.NodeSelectorOpIn {
		column.Keep(rows, func(domain int32) bool { return r.accepts(column.Value(domain), domain != None) })
		return
	}
	named := make([]int32, len(r.Values))
	for i, value := range r.Values {
		named[i] = column.Domain(value)
	}
	copy(rows, column.Within(rows, slices.Values(named)))
}

// A Finder matches many selectors against one table. Where [Table.Match] sweeps
// all rows for each, a Finder visits only the domains that the selector names.
// That keeps a volume on each of n nodes from costing n². It is not safe for
// concurrent use.
type Finder struct {
	table    *Table
	inverted map[*Column]*rowsByDomain
}

// rowsByDomain links the rows of each domain into a list that ends in None.
type rowsByDomain struct {
	first []int32 // by domain
	next  []int32 // by row
}

// NewFinder returns a Finder for the table.
func (t *Table) NewFinder() *Finder { return &Finder{t, map[*Column]*rowsByDomain{}} }

// Rows yields the rows that the selector matches. One may come more than once.
func (f *Finder) Rows(s Selector) iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for _, term := range s {
			if !f.yieldTerm(term, yield) {
				return
			}
		}
	}
}

func (f *Finder) yieldTerm(term Term, yield func(int32) bool) bool {
	anchor := f.narrowest(term)
	if anchor == nil {
		for row := range f.table.Match(Selector{term}).All() {
			if !yield(row) {
				return false
			}
		}
		return true
	}
	column := f.table.Column(anchor.Key)
	for _, value := range anchor.Values {
		domain := column.Domain(value)
		if domain == None {
			continue
		}
		lists := f.invert(column)
		for row := lists.first[domain]; row != None; row = lists.next[row] {
			matches := len(term) == 1 || term.FirstUnmet(f.table.Node(row)) == nil
			if matches && !yield(row) {
				return false
			}
		}
	}
	return true
}

// narrowest returns the In requirement that the fewest nodes meet, or nil.
func (f *Finder) narrowest(term Term) *Requirement {
	var best *Requirement
	fewest := math.MaxInt
	for i := range term {
		r := &term[i]
		if r.Field || r.Operator != v1.NodeSelectorOpIn {
			continue
		}
		if len(term) == 1 {
			return r
		}
		column, nodes := f.table.Column(r.Key), 0
		for _, value := range r.Values {
			nodes += column.Nodes(column.Domain(value))
		}
		if nodes < fewest {
			best, fewest = r, nodes
		}
	}
	return best
}

func (f *Finder) invert(column *Column) *rowsByDomain {
	if lists := f.inverted[column]; lists != nil {
		return lists
	}
	lists := &rowsByDomain{first: slices.Repeat([]int32{None}, column.Size()), next: make([]int32, f.table.Size())}
	for row := range f.table.occupied.All() {
		if domain := column.At(row); domain != None {
			lists.next[row], lists.first[domain] = lists.first[domain], row
		}
	}
	f.inverted[column] = lists
	return lists
}
