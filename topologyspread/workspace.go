package topologyspread

import "sync"

// A workspace holds the array that scoring needs for a moment. In a large cluster,
// collecting it as garbage would cost more than the scoring does.
type workspace struct {
	penalties []int64 // by row, and not cleared
}

var workspaces sync.Pool

func takeWorkspace(rows int) *workspace {
	if w, ok := workspaces.Get().(*workspace); ok && len(w.penalties) >= rows {
		return w
	}
	return &workspace{make([]int64, rows)}
}
