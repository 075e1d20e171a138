package pdb

import "sync"

// A CallLimit is one bound on the searches of many nodes, for callers that try
// nodes in parallel. kube-scheduler's procedure still runs on all of them at once.
// The searches that some of them need take turns, so the bound holds exactly.
type CallLimit struct {
	mu   sync.Mutex
	left int
}

// NewCallLimit returns a limit of this many calls of a [FitsFunc]. Zero or less
// means no search.
func NewCallLimit(calls int) *CallLimit { return &CallLimit{left: max(0, calls)} }

// spend runs a search that may make up to maxCalls calls, or as many as are left,
// and takes off those that it used. A nil limit adds no bound.
func (l *CallLimit) spend(maxCalls int, search func(maxCalls int) (used int)) {
	if l == nil {
		search(maxCalls)
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.left -= search(min(maxCalls, l.left))
}
