package framework

import (
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
)

// A column is one plugin's scores, by row.
type column struct {
	*byrow.Scorer
	result int
	weight int64
	// scores is nil until someone needs them kept.
	scores []uint8
}

func total(columns []column, row int32) (total int64) {
	for _, c := range columns {
		total += c.weight * int64(c.scores[row])
	}
	return total
}

// score finds the best row. Most callers ask for nothing else, and in a large cluster an array
// for each plugin would be most of a decision's garbage. So the scores are dropped, and
// worked out again if someone does ask.
func (d *Decision) score(cache *Cache, seed uint64) {
	if !d.Fits() {
		return
	}
	columns, size := d.listColumns(), d.nodes().Size()
	d.best = d.findBest(columns, cache, seed)
	d.columns = sync.OnceValue(func() []column {
		for i := range columns {
			if c := &columns[i]; c.scores == nil {
				c.scores = make([]uint8, size)
				c.Score(d.feasible, c.scores)
			}
		}
		return columns
	})
}

func (d *Decision) listColumns() []column {
	columns := make([]column, 0, len(d.chain.results))
	for i := range d.chain.results {
		scorers := d.chain.results[i].Scorers
		for j := range scorers {
			if weight := d.profile.Weight(scorers[j].Plugin); weight > 0 {
				columns = append(columns, column{Scorer: &scorers[j], result: i, weight: weight})
			}
		}
	}
	return columns
}

// findBest returns one of the feasible rows with the highest total. The plugins
// that can make only a small difference come last, and score only the rows near the lead.
func (d *Decision) findBest(columns []column, cache *Cache, seed uint64) int32 {
	w := takeWorkspace(d.feasible, d.nodes().Size())
	defer workspaces.Put(w)
	add := func(c *column) {
		scores := cache.scores(c.Scorer, d.chain.results[c.result].Signature, w.contenders)
		if scores == nil {
			scores = w.scores
			clear(scores)
			c.Score(w.contenders, scores)
		}
		if c.Once {
			c.scores = slices.Clone(scores)
		}
		w.add(scores, c.weight)
	}
	var margin int64
	for i := range columns {
		if c := &columns[i]; c.Span > 0 {
			margin += c.weight * c.Span
		} else if !c.Uniform {
			add(c)
		}
	}
	w.keepLeaders(margin)
	for i := range columns {
		if c := &columns[i]; c.Span > 0 {
			add(c)
		}
	}
	w.keepLeaders(0)
	return d.breakTie(w.contenders, seed)
}

// breakTie takes the first row by name, or with a seed any, as kube-scheduler does.
func (d *Decision) breakTie(rows nodeset.Rows, seed uint64) int32 {
	if seed == 0 || rows.Len() == 1 {
		return d.nodes().FirstByName(rows)
	}
	names, pod := d.nodes().Names(rows), crc32.ChecksumIEEE([]byte(d.Pod.Namespace+"/"+d.Pod.Name))
	return d.nodes().Row(names[rand.New(rand.NewPCG(seed, uint64(pod))).IntN(len(names))])
}
