package usage

import (
	"iter"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

// An Index holds what is offered and taken in each row of a node table. It forks
// by assignment, and the zero Index is empty.
type Index struct {
	resources immutable.Map[v1.ResourceName, countedColumn]
	ports     immutable.Map[Port, immutable.Counts[Binding]]
	images    immutable.Map[string, immutable.Map[int32, int64]] // sizes by name and row
	unsized   immutable.Counts[int32]
}

type countedColumn struct {
	Column
	// entries counts the nodes and pods that have added to the column.
	entries int
}

func (c countedColumn) Len() int { return c.entries }

// Resource returns a resource's usage by row. Each pod is one of the resource "pods".
func (x *Index) Resource(name v1.ResourceName) Column { return x.resources.At(name).Column }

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

// Same reports whether two pods take the same resources and ports from a node.
func Same(a, b *v1.Pod) bool {
	differs := func(name v1.ResourceName) bool { return Of(a, name) != Of(b, name) }
	names := Requested(a)
	return slices.Equal(names, Requested(b)) && !slices.ContainsFunc(names, differs) &&
		slices.Equal(slices.Collect(HostPorts(a)), slices.Collect(HostPorts(b)))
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
	immutable.Edit(b, &x.resources, name, func(c *countedColumn) {
		c.Add(b, row, u, sign)
		c.entries += int(sign)
	})
}
