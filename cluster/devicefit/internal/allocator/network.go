package allocator

// A network finds maximum flows. The flows here are small, so it augments by one
// unit at a time, along any path.
type network struct {
	// first has, for each vertex, one more than the index of its latest edge.
	first []int32
	// edges come in pairs, so the reverse of edge i is edge i^1.
	edges   []edge
	visited []bool
}

type edge struct{ to, room, next int32 }

// The vertices that every network has.
const (
	source = iota
	sink
	firstFree
)

func (n *network) reset(vertices int) {
	n.first, n.visited, n.edges = zeroed(n.first, vertices), zeroed(n.visited, vertices), n.edges[:0]
}

func (n *network) link(from, to, room int) {
	n.edges = append(n.edges, edge{int32(to), int32(room), n.first[from]}, edge{int32(from), 0, n.first[to]})
	n.first[from], n.first[to] = int32(len(n.edges)-1), int32(len(n.edges))
}

// carries reports whether this much can flow from the source to the sink, and adds its steps to work.
func (n *network) carries(amount int, work *int) bool {
	steps := len(n.edges)
	for amount > 0 {
		clear(n.visited)
		if !n.augment(source, &steps) {
			break
		}
		amount--
	}
	const stepsPerLook = 4 // A step here is much cheaper than a look at a device.
	*work += steps / stepsPerLook
	return amount == 0
}

func (n *network) augment(vertex int32, steps *int) bool {
	n.visited[vertex] = true
	for i := n.first[vertex] - 1; i >= 0; i = n.edges[i].next - 1 {
		*steps++
		if e := &n.edges[i]; e.room > 0 && !n.visited[e.to] && (e.to == sink || n.augment(e.to, steps)) {
			e.room--
			n.edges[i^1].room++
			return true
		}
	}
	return false
}
