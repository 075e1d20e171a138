package priorities

import "github.com/schedpolicy/schedpolicy/internal/storage/placement"

// A Pool is a volume group, a device or a mount point, as it is before the pod is placed.
// Sizes are in bytes.
type Pool struct {
	// Name and Group depend on the [Kind].
	Name  string `json:"name"`
	Kind  Kind   `json:"kind"`
	Group string `json:"group"`
	// Capacity is the size that the node reports. It is negative if that is unreadable.
	Capacity int64 `json:"capacity"`
	// Used is taken by volumes that exist.
	Used int64 `json:"used"`
	// Reserved is promised to volumes that do not exist yet.
	Reserved int64 `json:"reserved"`
	// Inline is the part of those two that belongs to inline volumes, and goes with their pods.
	Inline int64 `json:"inline,omitempty"`
	// Free is what Used and Reserved leave, and at least 0.
	Free int64 `json:"free"`
	// Requested is what the pod puts here, or would have to.
	Requested int64 `json:"requested"`
	// Occupied is set if a volume is known to be here or on its way.
	Occupied bool `json:"occupied,omitempty"`
	// Taken is set if that volume has the pool to itself.
	Taken bool `json:"taken,omitempty"`
}

// A Pin ties a pod to a node, because of one claim.
type Pin struct {
	Claim string `json:"claim"`
	// Node is empty if it is not known, and then no node fits.
	Node string `json:"node"`
	// Cause is for people to read, between the claim's name and the node's.
	Cause string `json:"cause"`
}

func poolFrom(p placement.PoolFinding) Pool {
	return Pool{
		Name: p.Name, Kind: p.Kind, Group: p.Group, Capacity: p.Capacity, Used: p.Used, Inline: p.Inline,
		Reserved: p.Reserved, Free: p.Free, Requested: p.Requested, Occupied: p.Occupied, Taken: p.Taken,
	}
}

func (p Pool) finding() placement.PoolFinding {
	return placement.PoolFinding{Free: p.Free, Requested: p.Requested, Pool: placement.Pool{
		Name: p.Name, Kind: p.Kind, Group: p.Group, Capacity: p.Capacity, Used: p.Used, Inline: p.Inline,
		Reserved: p.Reserved, Occupied: p.Occupied, Taken: p.Taken,
	}}
}

func (x *Explanation) setFindings(f placement.Findings) {
	x.Volumes = f.Volumes
	for _, pin := range f.Pins {
		x.Pins = append(x.Pins, Pin(pin))
	}
	for _, pool := range f.Pools {
		x.Pools = append(x.Pools, poolFrom(pool))
	}
}

func (x *Explanation) findings() placement.Findings {
	f := placement.Findings{Volumes: x.Volumes}
	for _, pin := range x.Pins {
		f.Pins = append(f.Pins, placement.Pin(pin))
	}
	for _, pool := range x.Pools {
		f.Pools = append(f.Pools, pool.finding())
	}
	return f
}
