package framework

import (
	"slices"
	"sync"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
)

// A workspace holds the arrays by row that scoring needs for a moment.
type workspace struct {
	scores []uint8
	totals []int64
	// contenders are the rows that may still be the best. The totals of others mean nothing.
	contenders nodeset.Rows
}

var workspaces sync.Pool

// takeWorkspace returns a workspace whose totals are zero.
func takeWorkspace(contenders nodeset.Rows, rows int) *workspace {
	w, ok := workspaces.Get().(*workspace)
	if !ok {
		w = new(workspace)
	}
	w.scores, w.totals = slices.Grow(w.scores[:0], rows)[:rows], slices.Grow(w.totals[:0], rows)[:rows]
	clear(w.totals)
	w.contenders = append(w.contenders[:0], contenders...)
	return w
}

func (w *workspace) add(scores []uint8, weight int64) {
	for n, totals := range nodeset.Chunks(w.totals) {
		if w.contenders[n] != 0 {
			addWeighted(totals, scores[n*immutable.ChunkSize:], weight)
		}
	}
}

func addWeighted(totals []int64, scores []uint8, weight int64) {
	for i, score := range scores[:len(totals)] {
		totals[i] += weight * int64(score)
	}
}

// keepLeaders drops the contenders whose total is more than this margin below the highest.
func (w *workspace) keepLeaders(margin int64) {
	var enough int64
	lastRaised := 0 // the chunks up to this one were compared with a threshold that has since risen
	for n, totals := range nodeset.Chunks(w.totals) {
		if w.contenders[n] == 0 {
			continue
		}
		before := enough
		if w.contenders[n], enough = reaching(totals, w.contenders[n], enough, margin); enough > before {
			lastRaised = n
		}
	}
	w.contenders[:lastRaised+1].Keep(func(row int32) bool { return w.totals[row] >= enough })
}

// reaching returns the rows of a chunk whose total reaches the threshold. It raises the threshold
// when it finds a higher total.
func reaching(totals []int64, rows uint64, enough, margin int64) (found uint64, raised int64) {
	for i, total := range totals {
		if total < enough {
			continue
		}
		if bit := uint64(1) << i; rows&bit != 0 {
			found, enough = found|bit, max(enough, total-margin)
		}
	}
	return found, enough
}
