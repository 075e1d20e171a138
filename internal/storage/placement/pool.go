// Package placement puts a pod's volumes into storage pools without promising
// any space twice. It knows no driver: the storage policies read their drivers'
// objects, and do the scoring.
//
// A [Pool] is space that a driver reports. A [Charge] is space that the report does
// not show. A [Ledger] files the two together, in one inventory for each node and for
// each topology, and keeps the charges up to date as claims, volumes and reservations
// come and go. An [Evaluation] tries nodes for one pod against what is left.
package placement

import (
	"math"
	"time"
	"unique"

	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/localstorage/volume"
)

// A Pool is storage that volumes are taken from. Sizes are in bytes. A policy fills
// in what the driver reports; the rest follows from the charges.
type Pool struct {
	// What a trial reads comes first, so that it shares a cache line.
	key poolKey
	// room is what the charges leave. It is negative if they exceed the capacity.
	room int64
	// Capacity is the room before any charge, or amount.Invalid.
	Capacity int64
	// MaxVolumeSize, if set, limits each volume. One that is alone in the pool may
	// reach it whatever Capacity says.
	MaxVolumeSize *int64
	// Backing names the driver's volume group. Pools of one topology that have the same
	// Backing report the same space, so a volume in one takes from all. They are Shared.
	Backing  string
	topology int32
	Shared   bool
	// OneAtATime is set if Capacity is not a total, so that volumes do not add up.
	OneAtATime bool
	// Occupied is set if a volume is here, and Taken if it is an exclusive one.
	Occupied, Taken bool

	// Kind and Group are what a volume asks for. The Group of a CSIStorageCapacity is
	// its StorageClass.
	Kind        volume.Kind
	Group, Name string
	// ReportTime is when the figures were taken, if that is known.
	ReportTime time.Time

	// Used is taken by volumes that exist, and Reserved by those that the report
	// may not show yet. Inline is the part of both that goes with its pod.
	Used, Reserved, Inline int64
	// Expiry is when the first charge for a young volume ends, if there is one.
	Expiry time.Time
}

// A poolKey is a kind and a group, interned so that it compares as two pointers.
type poolKey struct{ kind, group unique.Handle[string] }

func keyOf(kind volume.Kind, group string) poolKey {
	return poolKey{unique.Make(string(kind)), unique.Make(group)}
}

// noRoom is the room of a pool that an exclusive volume holds.
const noRoom = math.MinInt64

// Free returns what the charges leave, and at least 0.
func (p *Pool) Free() int64 { return max(p.room, 0) }

// Serves reports whether the pool is of the kind and group that d asks for.
func (p *Pool) Serves(d *Demand) bool {
	return p.key.kind == d.key.kind && (p.key.group == d.key.group || d.Group == "")
}

// isCandidate reports whether d may go here, space aside.
func (p *Pool) isCandidate(d *Demand) bool {
	if d.Pool != "" {
		return p.key.kind == d.key.kind && p.Name == d.Pool
	}
	return p.Serves(d)
}

// holds reports whether the pool takes d, once the pod's earlier volumes have left
// it this much room.
func (p *Pool) holds(d *Demand, room int64) bool {
	switch {
	case p.MaxVolumeSize != nil:
		alone := room == p.Capacity
		return d.Size <= *p.MaxVolumeSize && (d.Size <= room || alone)
	case d.Exclusive:
		unused := !p.Occupied && room == p.room
		return d.Size <= room && unused
	default:
		return d.Size <= room
	}
}

// paysFor reports whether a volume in the other pool takes space from this one.
func (p *Pool) paysFor(other *Pool) bool {
	return p == other || p.Shared && p.topology == other.topology && p.Backing == other.Backing
}

// after returns what d leaves of this much room in the pool.
func (p *Pool) after(d *Demand, room int64) int64 {
	switch {
	case p.OneAtATime:
		return room
	case d.Exclusive:
		return noRoom
	default:
		return max(room, noRoom+d.Size) - d.Size
	}
}

// charge takes one of the charge's volumes out of the pool.
func (p *Pool) charge(c *Charge, d *Demand) {
	if p.OneAtATime {
		return
	}
	p.room, p.Occupied, p.Taken = p.after(d, p.room), true, p.Taken || d.Exclusive
	if c.Stage == Existing {
		p.Used = amount.Add(p.Used, d.Size)
	} else {
		p.Reserved = amount.Add(p.Reserved, d.Size)
	}
	if d.Inline {
		p.Inline = amount.Add(p.Inline, d.Size)
	}
	if c.Stage == Young && (p.Expiry.IsZero() || c.Expiry.Before(p.Expiry)) {
		p.Expiry = c.Expiry
	}
}

// A Demand is a volume to be placed. One that has a Pool can go nowhere else.
type Demand struct {
	volume.Volume
	// Roomiest is set if the driver takes the roomiest pool instead of the tightest.
	Roomiest bool
	// Backing is that of the volume's pool, even where that pool is not reported.
	Backing string
	key     poolKey
}

// NewDemand returns the demand for a volume. A negative size counts as 0.
func NewDemand(v volume.Volume) Demand {
	v.Size = max(v.Size, 0)
	return Demand{Volume: v, key: keyOf(v.Kind, v.Group)}
}

// inTopology reports whether the volume's pool stands apart from any one node.
func (d *Demand) inTopology() bool { return d.Kind == volume.KindCSICapacity }

// none stands for the index of no pool.
const none = -1

// choose returns the index of the tightest pool that holds d, or of the roomiest.
// rooms has what is left of each. Pools are in name order, and the first wins a tie.
func choose(pools []*Pool, rooms []int64, d *Demand, roomiest bool) int {
	best := none
	prefers := func(room, other int64) bool {
		if roomiest {
			return room > other
		}
		return room < other
	}
	for i, p := range pools {
		if !p.isCandidate(d) || !p.holds(d, rooms[i]) {
			continue
		}
		if best == none || prefers(rooms[i], rooms[best]) {
			best = i
		}
	}
	return best
}

// take reduces the room of the pool at this index, and of those that share its space.
func take(pools []*Pool, rooms []int64, d *Demand, at int) {
	if !pools[at].Shared {
		rooms[at] = pools[at].after(d, rooms[at])
		return
	}
	for i, p := range pools {
		if p.paysFor(pools[at]) {
			rooms[i] = p.after(d, rooms[i])
		}
	}
}

func appendRooms(rooms []int64, pools []*Pool) []int64 {
	for _, p := range pools {
		rooms = append(rooms, p.room)
	}
	return rooms
}
