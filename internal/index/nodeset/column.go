package nodeset

import (
	"slices"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
)

// A Column numbers the values that the nodes have for one label. Nodes with
// the same value form a domain. The number of a domain that has lost its last
// node is used again.
type Column struct {
	// byRow holds each row's domain plus one, so that an unwritten row has None.
	byRow   immutable.Vector[int32]
	domains immutable.Vector[domain]
	byValue immutable.Map[string, int32]
	size    int32
	vacant  *vacancy
	nodes   int
}

type domain struct {
	value string
	nodes int32
	// rows is the XOR of its rows. So for a domain of one node, such as a host, it is that row.
	rows int32
}

// A vacancy is the head of a list of unused domain numbers. Forks share the tail.
type vacancy struct {
	domain int32
	next   *vacancy
}

// Len returns the number of nodes that have the label.
func (c Column) Len() int { return c.nodes }

// Size returns the length that an array by domain needs.
func (c *Column) Size() int { return int(c.size) }

// At returns the row's domain, or None.
func (c *Column) At(row int32) int32 { return c.byRow.At(row) - 1 }

// Value returns a domain's value.
func (c *Column) Value(domain int32) string { return c.domains.At(domain).value }

// Nodes returns the number of nodes in a domain.
func (c *Column) Nodes(domain int32) int { return int(c.domains.At(domain).nodes) }

// Values returns the distinct values, sorted.
func (c *Column) Values() []string { return slices.Sorted(c.byValue.Keys()) }

// Domain returns the domain that has this value, or None.
func (c *Column) Domain(value string) int32 {
	if domain, ok := c.byValue.Get(value); ok {
		return domain
	}
	return None
}

// assign sets the row's value, or clears it if the value is empty. That suits the columns
// of zones and taints, but not those of labels, for which empty is a value like any other.
func (c *Column) assign(b *immutable.Batch, row int32, value string) {
	switch value {
	case c.Value(c.At(row)):
	case "":
		c.clear(b, row)
	default:
		c.set(b, row, value)
	}
}

func (c *Column) set(b *immutable.Batch, row int32, value string) {
	c.clear(b, row)
	id := c.Domain(value)
	if id == None {
		id = c.unusedDomain()
		c.byValue.Set(b, value, id)
	}
	d := c.domains.Slot(b, id)
	d.value, d.nodes, d.rows = value, d.nodes+1, d.rows^row
	c.byRow.Set(b, row, id+1)
	c.nodes++
}

func (c *Column) unusedDomain() int32 {
	if first := c.vacant; first != nil {
		c.vacant = first.next
		return first.domain
	}
	c.size++
	return c.size - 1
}

func (c *Column) clear(b *immutable.Batch, row int32) {
	id := c.At(row)
	if id == None {
		return
	}
	c.byRow.Set(b, row, 0)
	c.nodes--
	d := c.domains.Slot(b, id)
	d.nodes, d.rows = d.nodes-1, d.rows^row
	if d.nodes == 0 {
		c.byValue.Delete(b, d.value)
		d.value, c.vacant = "", &vacancy{id, c.vacant}
	}
}
