package nodeset

import (
	"iter"
	"slices"
)

// These go over all rows of a column, a chunk at a time. That is several times quicker
// than asking [Column.At] about each row.

// A domainSet has a bit for each domain of a column, after one for None.
type domainSet Rows

func (c *Column) noDomains() domainSet { return domainSet(Rows{}.grownTo(1 + c.Size())) }

func (s domainSet) add(domain int32)      { Rows(s).Add(domain + 1) }
func (s domainSet) has(domain int32) bool { return Rows(s).Has(domain + 1) }

// keepIn removes the rows whose domain is not in the set.
func (c *Column) keepIn(rows Rows, domains domainSet) {
	for n, word := range rows {
		switch chunk := c.byRow.Chunk(n); {
		case word == 0:
		case chunk != nil:
			var inside uint64
			for _, bit := range chunk {
				inside = inside>>1 | domains[uint32(bit)/wordBits]>>(uint32(bit)%wordBits)<<(wordBits-1)
			}
			rows[n] &= inside
		case !domains.has(None):
			rows[n] = 0
		}
	}
}

// Keep removes the rows whose domain, which may be None, does not pass. It may also ask
// about a domain that has no node.
func (c *Column) Keep(rows Rows, passes func(domain int32) bool) {
	if rows.Len() <= c.Size() {
		rows.Keep(func(row int32) bool { return passes(c.At(row)) })
		return
	}
	passing := c.noDomains()
	for domain := int32(None); domain < c.size; domain++ {
		if passes(domain) {
			passing.add(domain)
		}
	}
	c.keepIn(rows, passing)
}

// Within returns a new set of those of the rows that are in one of the domains. None is ignored.
func (c *Column) Within(rows Rows, domains iter.Seq[int32]) Rows {
	found := make(Rows, len(rows))
	var larger domainSet // the domains with several nodes
	for id := range domains {
		switch d := c.domains.At(id); {
		case d.nodes == 1:
			found.Add(d.rows)
		case d.nodes > 1:
			if larger == nil {
				larger = c.noDomains()
			}
			larger.add(id)
		}
	}
	if larger != nil {
		more := slices.Clone(rows)
		c.keepIn(more, larger)
		found.Unite(more)
	}
	found.Intersect(rows)
	return found
}

// Labelled returns the rows that are in some domain of the column, for reading only.
func (t *Table) Labelled(c *Column) Rows {
	if c.Len() == t.Len() {
		return t.Occupied()
	}
	rows := t.All()
	c.Keep(rows, func(domain int32) bool { return domain != None })
	return rows
}

// OnePerDomain returns a new set with one of the rows from each domain that has any.
// The rows that are in no domain count as one more.
func (t *Table) OnePerDomain(rows Rows, c *Column) Rows {
	left := c.byValue.Len()
	if left == t.Len() {
		return slices.Clone(rows)
	}
	if c.Len() < t.Len() {
		left++
	}
	found, seen := t.NoRows(), c.noDomains()
	for row := range rows.All() {
		if domain := c.At(row); !seen.has(domain) {
			seen.add(domain)
			found.Add(row)
			if left--; left == 0 {
				break
			}
		}
	}
	return found
}

// Broadcast copies the value of each of the samples to all rows of its domain, as
// [Table.OnePerDomain] counts them. The rows of other domains get 0.
func (c *Column) Broadcast(byRow []uint8, samples Rows) {
	byDomain := make([]uint8, 1+c.Size())
	for row := range samples.All() {
		byDomain[c.byRow.At(row)] = byRow[row]
	}
	var unwritten [wordBits]int32
	for n, values := range Chunks(byRow) {
		chunk := c.byRow.Chunk(n)
		if chunk == nil {
			chunk = &unwritten
		}
		for i, place := range chunk[:len(values)] {
			values[i] = byDomain[place]
		}
	}
}

// Chunks cuts an array by row into the parts that each word of [Rows] covers.
func Chunks[T any](byRow []T) iter.Seq2[int, []T] {
	return func(yield func(int, []T) bool) {
		for first := 0; first < len(byRow); first += wordBits {
			if !yield(first/wordBits, byRow[first:min(first+wordBits, len(byRow))]) {
				return
			}
		}
	}
}
