package arbiter

import (
	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
)

// A nodeIndex holds the nodes, and which update last changed each. That lets a memo
// or a sandbox see that a node is unchanged without comparing its contents.
type nodeIndex struct {
	immutable.Map[string, nodeEntry]
}

// A nodeEntry names an update by its batch: each update has a batch of its own, and
// a batch keeps no object alive.
type nodeEntry struct {
	object *v1.Node
	// objectChanged last replaced the Node. anyChanged last changed the Node, its
	// pods or its metrics.
	objectChanged, anyChanged *immutable.Batch
}

// Has reports whether there is a node of this name.
func (x *nodeIndex) Has(name string) bool { return x.Peek(name) != nil }

func (x *nodeIndex) put(b *immutable.Batch, node *v1.Node) {
	if x.At(node.Name).object != node {
		x.Set(b, node.Name, nodeEntry{node, b, b})
	}
}

// touch notes that the node's pods or metrics changed. The node may be absent.
func (x *nodeIndex) touch(b *immutable.Batch, name string) {
	if x.Has(name) {
		x.Slot(b, name).anyChanged = b
	}
}
