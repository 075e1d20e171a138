package memo

import (
	"github.com/schedpolicy/schedpolicy/arbiter/internal/reads"
	"github.com/schedpolicy/schedpolicy/arbiter/internal/runner"
)

// maxGroupsOfJob bounds the search for each node. Without it, a script that reads the
// pod differently on every node would be slower to look up than to run.
const maxGroupsOfJob = 16

// A Cursor is one job's access to a table. It serves one goroutine, and holds the
// table's lock only during each method. A nil Cursor remembers nothing.
type Cursor struct {
	table     *Table
	maxBytes  int64
	script    scriptKey
	singleUse func(podReads reads.Shape) bool
	// groups are those whose reads of the pod give the same values for this job.
	// There are several if the script reads the pod differently on different nodes.
	groups   []*group
	replayer reads.Replayer
}

// Open returns a cursor that keeps the table within maxBytes. singleUse reports
// whether some reads of the pod are unlikely to give the same values in another job.
func (t *Table) Open(job *runner.Job, maxBytes int64, singleUse func(podReads reads.Shape) bool) *Cursor {
	c := &Cursor{table: t, maxBytes: maxBytes, script: scriptKey{job.Script.ID(), job.KeepLog, job.Debug}, singleUse: singleUse}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range t.podShapes[c.script] {
		if g := t.groups[groupKey{c.script, c.replayer.Replay(s.shape, job.PodRoot())}]; g != nil {
			c.use(g)
		}
	}
	return c
}

// Get returns what a run on the node would give, or nil if that is not known. The
// outcome must not be changed.
func (c *Cursor) Get(node runner.Node) *runner.Outcome {
	if c == nil || len(c.groups) == 0 {
		return nil
	}
	name, version := node.Name(), node.Version()
	t := c.table
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, g := range c.groups {
		if last := g.byNode[name]; last.result != nil && last.version == version {
			return &last.result.Outcome
		}
	}
	for _, g := range c.groups {
		if r := g.findByReads(node, &c.replayer); r != nil {
			t.bytes += g.assign(name, version, r)
			t.shrink(c.maxBytes)
			return &r.Outcome
		}
	}
	return nil
}

// Put remembers what a traced run of the job gave on the node.
func (c *Cursor) Put(node runner.Node, outcome *runner.Outcome) {
	if c == nil || outcome.TooManyReads {
		return
	}
	version := node.Version()
	t := c.table
	t.mu.Lock()
	defer t.mu.Unlock()
	g := c.groupFor(outcome.PodReads)
	if g.forgotten() {
		return
	}
	t.bytes += g.add(node.Name(), version, outcome)
	t.shrink(c.maxBytes)
}

func (c *Cursor) groupFor(podReads reads.Trace) *group {
	for _, g := range c.groups {
		if g.key.pod == podReads.Digest {
			return g
		}
	}
	key := groupKey{c.script, podReads.Digest}
	g := c.table.groups[key]
	if g == nil {
		g = c.table.addGroup(key, podReads.Shape, c.singleUse(podReads.Shape))
	}
	c.use(g)
	return g
}

func (c *Cursor) use(g *group) {
	c.table.byUse.MoveToFront(g.place)
	if len(c.groups) < maxGroupsOfJob {
		c.groups = append(c.groups, g)
	}
}
