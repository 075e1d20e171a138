package placement_test

import (
	"maps"
	"slices"

	"github.com/schedpolicy/schedpolicy/internal/storage/placement"
	"github.com/schedpolicy/schedpolicy/localstorage/volume"
)

// A world is the naive version of a ledger. It keeps plain maps, and works out every
// answer from all of them.
type world struct {
	zoneOf map[string]string
	// pools are by node or by zone.
	pools map[string][]placement.Pool
	// These are by the name of a claim. Each claim has one volume.
	selected, reserved, made map[string]use
}

type use struct {
	node string
	volume.Volume
}

// A space is a pool with what is left of it.
type space struct {
	placement.Pool
	left        int64
	used, taken bool
}

func (s *space) serves(v volume.Volume) bool {
	return s.Kind == v.Kind && (s.Name == v.Pool || v.Pool == "" && (v.Group == "" || v.Group == s.Group))
}

func (s *space) holds(v volume.Volume) bool {
	return s.serves(v) && !s.taken && v.Size <= s.left && (!v.Exclusive || !s.used)
}

type spaces []*space

func (all spaces) pick(v volume.Volume, spread bool) (best *space) {
	for _, s := range all {
		if !s.holds(v) {
			continue
		}
		roomiest := spread && v.Group == ""
		if best == nil || roomiest && s.left > best.left || !roomiest && s.left < best.left {
			best = s
		}
	}
	return best
}

func (all spaces) take(from *space, v volume.Volume) {
	for _, s := range all {
		if (s == from || s.Backing != "" && s.Backing == from.Backing) && !s.OneAtATime {
			s.left, s.used, s.taken = s.left-v.Size, true, s.taken || v.Exclusive
		}
	}
}

// uses returns one for each claim, by name: its volume, its reservation or its annotation.
func (w *world) uses() (uses []use) {
	byClaim := maps.Clone(w.selected)
	maps.Copy(byClaim, w.reserved)
	for name, u := range w.made {
		if _, exists := w.selected[name]; exists {
			byClaim[name] = u
		} else {
			uses = append(uses, u) // Without the claim, it may be an earlier one's volume.
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byClaim)) {
		uses = append(uses, byClaim[name])
	}
	return uses
}

// spacesOf returns the pools of a node or a zone, less all that is charged to them.
func (w *world) spacesOf(place string, spread bool) (all spaces) {
	for _, pool := range w.pools[place] {
		all = append(all, &space{Pool: pool, left: pool.Capacity})
	}
	var open []use
	for _, u := range w.uses() {
		zonal := u.Kind == volume.KindCSICapacity
		here := !zonal && u.node == place || zonal && (u.Pool != "" || w.zoneOf[u.node] == place)
		candidates := slices.DeleteFunc(slices.Clone(all), func(s *space) bool { return !s.serves(u.Volume) })
		switch {
		case !here || len(candidates) == 0:
		case u.Pool == "" && (len(candidates) > 1 || u.Exclusive):
			open = append(open, u)
		default:
			all.take(candidates[0], u.Volume)
		}
	}
	for _, u := range open {
		best := all.pick(u.Volume, spread)
		for _, s := range all {
			if all.pick(u.Volume, spread) == nil && !u.Exclusive && s.serves(u.Volume) && (best == nil || s.left > best.left) {
				best = s
			}
		}
		if best != nil {
			all.take(best, u.Volume)
		}
	}
	return all
}

// place returns the pool of each volume on the node, or nil if one has none.
func (w *world) place(node string, volumes []volume.Volume, spread bool) (pools []string) {
	all := slices.Concat(w.spacesOf(node, spread), w.spacesOf(w.zoneOf[node], spread))
	for _, v := range volumes {
		s := all.pick(v, spread)
		if s == nil {
			return nil
		}
		all.take(s, v)
		pools = append(pools, s.Name)
	}
	return pools
}
