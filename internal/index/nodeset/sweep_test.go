package nodeset_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
	cf "github.com/schedpolicy/schedpolicy/internal/testkit/clusterfixture"
)

func TestSweepsEqualGoingRowByRow(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for _, v := range history() {
		for _, key := range append(labelKeys(), "unused") {
			table, column := &v.table, v.table.Column(key)
			rows, share := table.All(), 1+random.IntN(4)
			rows.Keep(func(int32) bool { return random.IntN(share) == 0 })
			where := func(passes func(domain int32) bool) []string {
				return table.NamesWhere(func(row int32) bool { return rows.Has(row) && passes(column.At(row)) })
			}
			var some []int32
			for domain := int32(nodeset.None); int(domain) < column.Size(); domain++ {
				if random.IntN(2) == 0 {
					some = append(some, domain)
				}
			}
			inSome := func(domain int32) bool { return slices.Contains(some, domain) }

			kept := slices.Clone(rows)
			column.Keep(kept, inSome)
			cf.Same(t, "kept", table.Names(kept), where(inSome))
			within := column.Within(rows, slices.Values(some))
			cf.Same(t, "within", table.Names(within), where(func(domain int32) bool { return domain != nodeset.None && inSome(domain) }))
			if names := table.Names(rows); len(names) > 0 {
				cf.Same(t, "first", table.Name(table.FirstByName(rows)), names[0])
			}
			checkSamples(t, table, column, rows)
		}
	}
}

func checkSamples(t *testing.T, table *nodeset.Table, column *nodeset.Column, rows nodeset.Rows) {
	samples, values := table.OnePerDomain(rows, column), make([]uint8, table.Size())
	valueOf := map[int32]uint8{}
	for row := range samples.All() {
		if !rows.Has(row) || valueOf[column.At(row)] != 0 {
			t.Fatalf("row %d is a stranger, or the second of its domain", row)
		}
		values[row] = uint8(1 + row%200)
		valueOf[column.At(row)] = values[row]
	}
	column.Broadcast(values, samples)
	for row := range rows.All() {
		if want := valueOf[column.At(row)]; want == 0 || values[row] != want {
			t.Fatalf("row %d got %d, and its domain's sample has %d", row, values[row], want)
		}
	}
}
