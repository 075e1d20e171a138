package usage

import (
	"iter"
	"maps"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

// A Usage is one resource on one node.
type Usage struct {
	Allocatable int64
	Requested   int64
	// NonZero is Requested with the assumed requests of heldOrAssumed.
	NonZero int64
}

// Plus returns u with the other's amounts added, or for sign -1 taken off.
func (u Usage) Plus(other Usage, sign int32) Usage {
	n := int64(sign)
	return Usage{u.Allocatable + n*other.Allocatable, u.Requested + n*other.Requested, u.NonZero + n*other.NonZero}
}

// An Index holds what is offered and taken in each row of a node table. It forks
// by assignment, and the zero Index is empty.
type Index struct {
	resources immutable.Map[v1.ResourceName, column]
	ports     immutable.Map[Port, immutable.Counts[Binding]]
	images    immutable.Map[string, immutable.Map[int32, int64]] // sizes by name and row
	unsized   immutable.Counts[int32]
}

type column struct {
	byRow immutable.Vector[Usage]
	// entries counts the nodes and pods that have added to the column.
	entries int
}

func (c column) Len() int { return c.entries }

// Resource returns a resource's usage by row. Each pod is one of the resource "pods".
func (x *Index) Resource(name v1.ResourceName) immutable.Vector[Usage] {
	return x.resources.At(name).byRow
}

// Unsized reports whether the node was written by hand without a status, so that
// its room is unknown.
func (x *Index) Unsized(row int32) bool { return x.unsized.At(row) > 0 }

// HasUnsized reports whether any node is [Index.Unsized].
func (x *Index) HasUnsized() bool { return x.unsized.Len() > 0 }

// Bindings yields the uses of a host port, each with its number.
func (x *Index) Bindings(port Port) iter.Seq2[Binding, int32] { return x.ports.At(port).All() }

// Image returns the image's size in each row that has it.
func (x *Index) Image(name string) immutable.Map[int32, int64] { return x.images.At(name) }

// CountPod adds a pod to a row, or for sign -1 takes it off.
func (x *Index) CountPod(b *immutable.Batch, row int32, pod *v1.Pod, sign int32) {
	for _, name := range append(Requested(pod), v1.ResourcePods) {
		x.add(b, name, row, Of(pod, name), sign)
	}
	for port := range HostPorts(pod) {
		immutable.Edit(b, &x.ports, port.Port, func(uses *immutable.Counts[Binding]) { uses.Add(b, Binding{row, port.IP}, sign) })
	}
}

// ReplaceNode follows a change of a row's node. Either may be nil.
func (x *Index) ReplaceNode(b *immutable.Batch, row int32, old, node *v1.Node) {
	if old == nil || node == nil || !sameOffer(old, node) {
		x.countOffer(b, row, old, -1)
		x.countOffer(b, row, node, +1)
	}
	x.replaceImages(b, row, imagesOf(old), imagesOf(node))
}

func sameOffer(a, b *v1.Node) bool {
	return unsized(a) == unsized(b) && maps.EqualFunc(Offered(a), Offered(b), func(p, q resource.Quantity) bool { return p == q })
}

func unsized(node *v1.Node) bool { return Offered(node) == nil && object.IsManifest(node) }

func (x *Index) countOffer(b *immutable.Batch, row int32, node *v1.Node, sign int32) {
	if node == nil {
		return
	}
	if unsized(node) {
		x.unsized.Add(b, row, sign)
	}
	for name := range Offered(node) {
		if Tracked(name) || name == v1.ResourcePods {
			x.add(b, name, row, Usage{Allocatable: Allocatable(node, name)}, sign)
		}
	}
}

func (x *Index) add(b *immutable.Batch, name v1.ResourceName, row int32, u Usage, sign int32) {
	if u == (Usage{}) {
		return
	}
	immutable.Edit(b, &x.resources, name, func(c *column) {
		c.byRow.Set(b, row, c.byRow.At(row).Plus(u, sign))
		c.entries += int(sign)
	})
}
