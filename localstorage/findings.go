package localstorage

import "github.com/schedpolicy/schedpolicy/internal/storage/placement"

// A Pool is an LVM group, a raw disk or a CSIStorageCapacity, as it is before the pod is placed.
// Sizes are in bytes.
type Pool struct {
	// Name and Group depend on the [Kind].
	Name  string `json:"name"`
	Kind  Kind   `json:"kind"`
	Group string `json:"group"`
	// Capacity is the free space that the driver reports. It is negative if that is
	// unreadable, and math.MaxInt64 if the driver gives only a MaxVolumeSize.
	Capacity int64 `json:"capacity"`
	// MaxVolumeSize, if set, limits each volume.
	MaxVolumeSize *int64 `json:"maxVolumeSize,omitempty"`
	// Reserved is promised to volumes that the report may not show yet.
	Reserved int64 `json:"reserved"`
	// Free is what that leaves, and at least 0.
	Free int64 `json:"free"`
	// Requested is what the pod puts here, or would have to.
	Requested int64 `json:"requested"`
	// Occupied is set if a volume is known to be here or on its way.
	Occupied bool `json:"occupied,omitempty"`
	// Taken is set if that volume has the pool to itself.
	Taken bool `json:"taken,omitempty"`
	// Backing is set if other classes report this same space. It names their driver
	// and volume group.
	Backing string `json:"backing,omitempty"`
	// OneAtATime is set if Capacity is not a total, so each volume is checked alone.
	OneAtATime bool `json:"oneAtATime,omitempty"`
}

// A Pin ties a pod to a node, because of one claim.
//
// That claim is bound to a Carina volume, has selected a node, or is reserved by
// another pod.
type Pin struct {
	Claim string `json:"claim"`
	Node  string `json:"node"`
	// Cause is for people to read, between the claim's name and the node's.
	Cause string `json:"cause"`
}

func poolFrom(p placement.PoolFinding) Pool {
	if !p.Shared {
		p.Backing = ""
	}
	return Pool{
		Name: p.Name, Kind: p.Kind, Group: p.Group, Capacity: p.Capacity, MaxVolumeSize: p.MaxVolumeSize,
		Reserved: p.Reserved, Free: p.Free, Requested: p.Requested, Occupied: p.Occupied, Taken: p.Taken,
		Backing: p.Backing, OneAtATime: p.OneAtATime,
	}
}

func (p Pool) finding() placement.PoolFinding {
	return placement.PoolFinding{Free: p.Free, Requested: p.Requested, Pool: placement.Pool{
		Name: p.Name, Kind: p.Kind, Group: p.Group, Capacity: p.Capacity, MaxVolumeSize: p.MaxVolumeSize,
		Reserved: p.Reserved, Occupied: p.Occupied, Taken: p.Taken,
		Backing: p.Backing, Shared: p.Backing != "", OneAtATime: p.OneAtATime,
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
