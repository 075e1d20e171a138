package volumefit

import (
	"math"
	"slices"

	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
)

// Score rates each node by itself, from 0 to 100, by how full the pod's unbound claims
// would make the volumes that they are matched to there. If none is matched, it uses
// the capacity that they would be provisioned from. A node that is unknown, or cannot
// serve the claims, scores 0.
func (e *Evaluation) Score(nodes []string) []int64 {
	if !e.HasScore() {
		return make([]int64, len(nodes))
	}
	return byrow.ScoreNames(e.nodes, nodes, e.scoreRows)
}

// A load is what the claims of one class ask for, and what it is measured against.
type load struct {
	class               string
	requested, capacity int64
}

func (e *Evaluation) scoreRows(rows nodeset.Rows, scores []uint8) {
	matched, loads := make([]*volume, 0, len(e.unbound)), make([]load, 0, len(e.unbound))
	for row := range rows.All() {
		if !e.filterBinding(row).Fits() {
			continue
		}
		loads = e.appendLoads(loads[:0], row, e.match(row, matched[:0]))
		var sum int64
		for _, l := range loads {
			sum += e.line.At(l.requested, l.capacity)
		}
		scores[row] = uint8(math.Round(float64(sum) / float64(max(len(loads), 1))))
	}
}

func (n *needs) appendLoads(loads []load, row int32, matched []*volume) []load {
	loadOf := func(class string) *load {
		i := slices.IndexFunc(loads, func(l load) bool { return l.class == class })
		if i < 0 {
			i, loads = len(loads), append(loads, load{class: class})
		}
		return &loads[i]
	}
	for i, v := range matched {
		if v != nil {
			l := loadOf(v.Spec.StorageClassName)
			l.requested, l.capacity = amount.Add(l.requested, n.unbound[i].size), amount.Add(l.capacity, v.size)
		}
	}
	if len(loads) > 0 {
		return loads
	}
	for _, c := range n.unbound {
		if c.capacities != nil {
			// The claims of a class come from one pool, which counts once.
			l := loadOf(c.class.Name)
			l.requested, l.capacity = amount.Add(l.requested, c.size), c.capacities[row].free
		}
	}
	return loads
}
