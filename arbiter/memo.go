package arbiter

import (
	"github.com/schedpolicy/schedpolicy/arbiter/internal/memo"
	"github.com/schedpolicy/schedpolicy/arbiter/internal/reads"
	"github.com/schedpolicy/schedpolicy/arbiter/internal/runner"
)

const defaultMemoSize = 64 << 20

// A Memo remembers what scripts gave, across calls, for [Options.Memo].
//
// A run depends on nothing but the values that it reads. The memo files each result
// under those values, and gives it again, with its log and its failure, wherever the
// same script would read the same values. So the replicas of a workload share
// results, unless the script reads what tells them apart: see
// [ScriptResult.SpoilsReuse]. Timeouts and crashes are never remembered.
//
// One memo can serve any snapshots and options, and is safe for concurrent use. The
// zero Memo holds up to 64 MiB.
type Memo struct {
	maxBytes int64
	table    memo.Table
}

// NewMemo returns a memo that holds up to about this many bytes, or 64 MiB if that
// is not positive. One result takes about 400 bytes and its log. When the memo is
// full, it forgets the workload that was scored longest ago.
//
// 64 MiB holds the results of about 30 workloads on 5,000 nodes.
func NewMemo(maxBytes int64) *Memo { return &Memo{maxBytes: maxBytes} }

// open returns nil, which remembers nothing, for a nil memo.
func (m *Memo) open(job *runner.Job) *memo.Cursor {
	if m == nil {
		return nil
	}
	maxBytes := m.maxBytes
	if maxBytes <= 0 {
		maxBytes = defaultMemoSize
	}
	return m.table.Open(job, maxBytes, func(podReads reads.Shape) bool { return len(podSpoilers(podReads, job.Pod)) > 0 })
}
