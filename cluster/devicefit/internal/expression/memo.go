package expression

import (
	"sync/atomic"

	resourcev1 "k8s.io/api/resource/v1"
)

// A Verdict is what an expression says of a device.
type Verdict uint32

// The verdicts. Zero stands for a device that was not judged yet.
const (
	False Verdict = iota + 1
	True
	Fails
)

// maxRemembered is how many expressions a Memo knows. The oldest makes room.
const maxRemembered = 64

// A Memo holds the verdicts on the devices of one ResourceSlice. A slice never
// changes, so they hold for every snapshot that has it. The zero Memo is empty,
// and a Memo is safe for concurrent use.
type Memo struct{ columns atomic.Pointer[[]column] }

type column struct {
	expression Expression
	verdicts   []atomic.Uint32
}

// Judge returns the verdict on the slice's device at this index.
func (m *Memo) Judge(e Expression, slice *resourcev1.ResourceSlice, index int) Verdict {
	known := &m.verdicts(e, len(slice.Spec.Devices))[index]
	if verdict := known.Load(); verdict != 0 {
		return Verdict(verdict)
	}
	verdict := False
	if matches, err := e.Run(slice.Spec.Driver, &slice.Spec.Devices[index]); err != nil {
		verdict = Fails
	} else if matches {
		verdict = True
	}
	known.Store(uint32(verdict))
	return verdict
}

func (m *Memo) verdicts(e Expression, devices int) []atomic.Uint32 {
	for {
		old := m.columns.Load()
		var columns []column
		if old != nil {
			columns = *old
		}
		for i := range columns {
			if columns[i].expression == e {
				return columns[i].verdicts
			}
		}
		next := append([]column{{e, make([]atomic.Uint32, devices)}}, columns[:min(len(columns), maxRemembered-1)]...)
		m.columns.CompareAndSwap(old, &next)
	}
}
