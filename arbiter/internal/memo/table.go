// Package memo remembers the outcomes of runs by what they read.
//
// Outcomes are filed in two levels. A group holds those of one script that read the
// same values of the pod, so in practice there is a group for each workload. Within a
// group, they are filed by what they read of the node. A call replays the pod's reads
// once to find its groups. It replays a node's reads only if the node has changed.
package memo

import (
	"container/list"
	"slices"
	"sync"

	"github.com/schedpolicy/schedpolicy/arbiter/internal/reads"
	"github.com/schedpolicy/schedpolicy/arbiter/internal/runner"
)

// maxPodShapes bounds the replays with which a call starts. Workloads share a shape
// unless the script takes another path through their pods.
const maxPodShapes = 128

// A Table holds the groups. The zero Table is empty.
type Table struct {
	mu     sync.Mutex
	groups map[groupKey]*group
	// podShapes are the ways in which each script has read pods, the latest last.
	podShapes map[scriptKey][]*podShape
	// byUse lists the groups, with the next to be forgotten at the back.
	byUse list.List
	bytes int64
}

// A scriptKey is all that decides an outcome, other than reads.
type scriptKey struct {
	id             runner.ScriptID
	keepLog, debug bool
}

type groupKey struct {
	script scriptKey
	pod    reads.Digest
}

type podShape struct {
	shape reads.Shape
	// groups counts those that have this shape. It is dropped with the last.
	groups    int
	singleUse *group
}

// Bytes returns about how much memory the table holds.
func (t *Table) Bytes() int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.bytes
}

// addGroup keeps only the latest single-use group of each shape, so that a stream of
// them cannot push the useful groups out.
func (t *Table) addGroup(key groupKey, shape reads.Shape, singleUse bool) *group {
	if t.groups == nil {
		t.groups, t.podShapes = map[groupKey]*group{}, map[scriptKey][]*podShape{}
	}
	g := newGroup(key, t.holdShape(key.script, shape))
	if singleUse {
		if previous := g.podShape.singleUse; previous != nil && !previous.forgotten() {
			t.forget(previous)
		}
		g.podShape.singleUse = g
	}
	g.place = t.byUse.PushFront(g)
	t.groups[key] = g
	t.bytes += g.bytes
	return g
}

func (t *Table) holdShape(script scriptKey, shape reads.Shape) *podShape {
	shapes := t.podShapes[script]
	if at := slices.IndexFunc(shapes, func(s *podShape) bool { return s.shape == shape }); at >= 0 {
		shapes[at].groups++
		return shapes[at]
	}
	if len(shapes) == maxPodShapes {
		shapes = slices.Delete(shapes, 0, 1)
	}
	held := &podShape{shape: shape, groups: 1}
	t.podShapes[script] = append(shapes, held)
	return held
}

// shrink forgets groups until the table is within its size.
func (t *Table) shrink(maxBytes int64) {
	for t.bytes > maxBytes {
		t.forget(t.byUse.Back().Value.(*group))
	}
}

func (t *Table) forget(g *group) {
	t.byUse.Remove(g.place)
	delete(t.groups, g.key)
	t.bytes -= g.bytes
	g.podShape.groups--
	if g.podShape.groups == 0 {
		t.dropShape(g.key.script, g.podShape)
	}
	// A cursor may still have the group. It will find it empty.
	g.byNode, g.byReads, g.sharedShapes = nil, nil, nil
}

func (t *Table) dropShape(script scriptKey, shape *podShape) {
	rest := slices.DeleteFunc(t.podShapes[script], func(s *podShape) bool { return s == shape })
	if len(rest) == 0 {
		delete(t.podShapes, script)
	} else {
		t.podShapes[script] = rest
	}
}
