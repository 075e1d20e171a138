package localstorage

import (
	"bytes"
	"math"
	"time"

	storagev1 "k8s.io/api/storage/v1"

	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/index/selector"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/storage/claims"
	"github.com/schedpolicy/schedpolicy/internal/storage/placement"
)

func poolName(c *storagev1.CSIStorageCapacity) string { return object.Key(c).String() }

// capacities indexes the CSIStorageCapacity objects by the names of their pools.
type capacities struct {
	byName              immutable.Map[string, *capacity]
	byTopology, byClass immutable.Groups[string, string]
}

// A capacity is one CSIStorageCapacity, read.
type capacity struct {
	pool     placement.Pool
	selector selector.Selector
	topology string
}

func readCapacity(c *storagev1.CSIStorageCapacity) *capacity {
	// As in kube-scheduler, a missing or invalid topology selects no node.
	parsed, _ := selector.Parse(c.NodeTopology)
	// A volume alone in the pool gets kube-scheduler's verdict: maximumVolumeSize if
	// that is set, and otherwise capacity, must hold it.
	pool := placement.Pool{Kind: KindCSICapacity, Name: poolName(c), Group: c.StorageClassName, Capacity: amount.Invalid, ReportTime: reportTime(c)}
	if c.MaximumVolumeSize != nil {
		pool.MaxVolumeSize, pool.Capacity = new(amount.Of(*c.MaximumVolumeSize)), math.MaxInt64
	}
	if c.Capacity != nil {
		pool.Capacity = amount.Of(*c.Capacity)
	}
	return &capacity{pool, parsed, parsed.String()}
}

// reportTime is when the capacity was last written. A manager of other fields
// only, such as someone who adds a label, says nothing about that.
func reportTime(c *storagev1.CSIStorageCapacity) time.Time {
	var latest time.Time
	for _, entry := range c.ManagedFields {
		if entry.Time == nil || !entry.Time.After(latest) {
			continue
		}
		if entry.FieldsV1 != nil {
			if fields, err := entry.FieldsV1.MarshalJSON(); err != nil || !bytes.Contains(fields, []byte(`"f:capacity"`)) {
				continue
			}
		}
		latest = entry.Time.Time
	}
	return latest
}

func (u *update) putCapacity(c *capacity) {
	x, name := &u.capacities, c.pool.Name
	if old := x.byName.At(name); old == nil || old.topology != c.topology || old.pool.Group != c.pool.Group {
		u.deleteCapacity(name)
		if x.byTopology.Count(c.topology) == 0 {
			u.addTopology(c.topology, c.selector)
		}
		x.byTopology.Add(u.batch, c.topology, name)
		x.byClass.Add(u.batch, c.pool.Group, name)
		u.changes.RecomputePool(name)
	}
	x.byName.Set(u.batch, name, c)
	u.staleTopologies[c.topology] = true
}

func (u *update) deleteCapacity(name string) {
	x := &u.capacities
	old := x.byName.At(name)
	if old == nil {
		return
	}
	x.byName.Delete(u.batch, name)
	x.byClass.Remove(u.batch, old.pool.Group, name)
	x.byTopology.Remove(u.batch, old.topology, name)
	if x.byTopology.Count(old.topology) == 0 {
		u.deleteTopology(old.topology, old.selector)
	}
	u.changes.RecomputePool(name)
	u.staleTopologies[old.topology] = true
}

// recomputeClass has the class's pools read again, with its new parameters.
func (u *update) recomputeClass(class string) {
	for name := range u.capacities.byClass.Members(class) {
		u.staleTopologies[u.capacities.byName.At(name).topology] = true
	}
}

func (s *Snapshot) topologyOf(pool string) (topology string, ok bool) {
	if c := s.capacities.byName.At(pool); c != nil {
		return c.topology, true
	}
	return "", false
}

// poolsOf returns a topology's pools, with what their classes and drivers say of them.
func (s *Snapshot) poolsOf(topology string) []placement.Pool {
	pools := make([]placement.Pool, 0, s.capacities.byTopology.Count(topology))
	for name := range s.capacities.byTopology.Members(topology) {
		pool := s.capacities.byName.At(name).pool
		if class := s.ledger.Class(pool.Group); class != nil {
			driver := s.drivers.at(class.Provisioner)
			pool.OneAtATime, pool.Backing = driver.checksOneAtATime(class.Parameters), driver.backing(class)
		}
		pools = append(pools, pool)
	}
	return pools
}

// whyUntracked says why the class's volumes are not taken from the pools that its
// driver publishes, or returns "" if they are.
func (s *Snapshot) whyUntracked(class *storagev1.StorageClass) string {
	switch publishes, known := s.publishers.Get(class.Provisioner); {
	case !claims.WaitsForConsumer(class):
		return "its class does not wait for a node to be chosen"
	case !known:
		return "the snapshot has no CSIDriver for its class"
	case !publishes:
		return "its CSIDriver has storageCapacity off"
	default:
		return ""
	}
}
