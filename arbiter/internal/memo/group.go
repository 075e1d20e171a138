package memo

import (
	"container/list"
	"slices"
	"strings"

	"github.com/schedpolicy/schedpolicy/arbiter/internal/reads"
	"github.com/schedpolicy/schedpolicy/arbiter/internal/runner"
)

// About how many bytes each thing takes, with its share of a map and without its text.
const (
	groupBytes  = 1024
	nodeBytes   = 104
	resultBytes = 168
	faultBytes  = 48
	lineBytes   = 24
)

// maxSharedShapes bounds the replays for a node that the group does not know.
const maxSharedShapes = 4

// A group holds the outcomes of one script that read the same values of the pod.
type group struct {
	key      groupKey
	podShape *podShape
	place    *list.Element
	bytes    int64

	// byNode has the latest result of each node, and byReads the same results by what
	// they read of the node. A result that no node has any longer is dropped.
	byNode  map[string]nodeResult
	byReads map[reads.Digest]*result
	// sharedShapes have given the same values on two nodes, as the reads of a zone
	// label do. Only those are worth replaying on other nodes.
	sharedShapes []reads.Shape
}

type nodeResult struct {
	version runner.Version
	result  *result
}

type result struct {
	runner.Outcome
	nodes int32 // that have this result
}

func newGroup(key groupKey, shape *podShape) *group {
	return &group{
		key: key, podShape: shape, bytes: groupBytes + int64(len(shape.shape)),
		byNode: map[string]nodeResult{}, byReads: map[reads.Digest]*result{},
	}
}

func (g *group) forgotten() bool { return g.byNode == nil }

// findByReads replays the reads that the node's last run made, and then the shared ones.
func (g *group) findByReads(node runner.Node, replayer *reads.Replayer) *result {
	var own reads.Shape
	if last := g.byNode[node.Name()].result; last != nil {
		own = last.NodeReads.Shape
		if r := g.byReads[replayer.Replay(own, runner.NodeRoot{Node: node})]; r != nil {
			return r
		}
	}
	for _, shape := range g.sharedShapes {
		if shape == own {
			continue
		}
		if r := g.byReads[replayer.Replay(shape, runner.NodeRoot{Node: node})]; r != nil {
			return r
		}
	}
	return nil
}

// add files a run's outcome, and returns by how many bytes the group grew.
func (g *group) add(node string, version runner.Version, outcome *runner.Outcome) int64 {
	r := g.byReads[outcome.NodeReads.Digest]
	switch {
	case r == nil:
		r = newResult(outcome, g.podShape.shape)
	case g.byNode[node].result != r:
		g.share(r.NodeReads.Shape)
	}
	return g.assign(node, version, r)
}

func (g *group) share(shape reads.Shape) {
	if !slices.Contains(g.sharedShapes, shape) {
		g.sharedShapes = slices.Insert(g.sharedShapes[:min(len(g.sharedShapes), maxSharedShapes-1)], 0, shape)
	}
}

// assign makes r the node's result, and returns by how many bytes the group grew.
func (g *group) assign(node string, version runner.Version, r *result) (growth int64) {
	r.nodes++
	if r.nodes == 1 {
		g.byReads[r.NodeReads.Digest] = r
		growth += r.bytes()
	}
	if old := g.byNode[node].result; old == nil {
		growth += nodeBytes
	} else {
		growth -= g.release(old)
	}
	g.byNode[node] = nodeResult{version, r}
	g.bytes += growth
	return growth
}

// release takes a result from one node, and returns the bytes that this frees.
func (g *group) release(r *result) int64 {
	r.nodes--
	if r.nodes > 0 {
		return 0
	}
	delete(g.byReads, r.NodeReads.Digest)
	return r.bytes()
}

// newResult copies the outcome's texts, which may be small parts of large strings.
func newResult(outcome *runner.Outcome, podShape reads.Shape) *result {
	r := &result{Outcome: *outcome}
	r.PodReads.Shape = podShape
	r.Log = slices.Clone(r.Log)
	for i, line := range r.Log {
		r.Log[i] = strings.Clone(line)
	}
	if r.Fault != nil {
		r.Fault = new(*r.Fault)
		r.Fault.Message = strings.Clone(r.Fault.Message)
	}
	return r
}

func (r *result) bytes() int64 {
	size := resultBytes + len(r.NodeReads.Shape)
	for _, line := range r.Log {
		size += lineBytes + len(line)
	}
	if r.Fault != nil {
		size += faultBytes + len(r.Fault.Message)
	}
	return int64(size)
}
