package localstoragetest

import (
	"math"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/internal/index/selector"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/testkit/storagekit"
	"github.com/schedpolicy/schedpolicy/localstorage"
)

// ReserveNeverOvercommits checks that replicas of the pod, placed one after another,
// are never promised more than a pool has. Meanwhile their claims are annotated,
// provisioned, bound and reported in random orders, all within the grace period.
// Classes on one volume group share its space, and OpenEBS reports from a stale poll.
// Reservations are dropped once spent or, as in a restart, once the annotations leave
// no doubt about the pools. The scenario's other claims and volumes are ignored.
func ReserveNeverOvercommits(s Scenario, reserve ReserveFunc) error {
	in := func(reserve ReserveFunc) func(*storagekit.World, *v1.Pod, string) *localstorage.Reservation {
		return func(w *storagekit.World, pod *v1.Pod, node string) *localstorage.Reservation {
			return reserve(s.during(w, pod), node)
		}
	}
	return storagekit.Burst{
		Pod: s.Pod, Claims: storagekit.ClaimsOf(s.Pod, s.Objects.PersistentVolumeClaims), Nodes: s.NodeNames(),
		Reserve: in(reserve), Reference: in(Reserve), Room: s.room, SameSpace: s.sameSpace,
		Certain: func(u storagekit.Use) bool {
			return u.Kind == localstorage.KindDiskGroup || u.Kind == localstorage.KindCSICapacity && s.onlyChoice(u.Pool)
		},
	}.Run()
}

// during returns the scenario at one moment of a burst.
func (s Scenario) during(w *storagekit.World, pod *v1.Pod) Scenario {
	s = s.withRoom(func(node string, kind localstorage.Kind, pool string) int64 {
		shown := w.Reported
		if kind != localstorage.KindCSICapacity {
			shown = w.Made // Carina reports each volume before it hands it over.
		} else if s.classOf(pool).Provisioner == openEBS {
			shown = w.Polled
		}
		return -storagekit.Burst{SameSpace: s.sameSpace}.SizeIn(shown, storagekit.Use{Node: node, Volume: localstorage.Volume{Kind: kind, Pool: pool}})
	})
	s.Pod, s.Options = pod, localstorage.Options{Now: w.Now}
	o := &s.Objects
	for _, report := range o.NodeStorageResources {
		report.Status.SyncTime = metav1.NewTime(w.LastMade.Add(-time.Second))
	}
	for _, c := range o.CSIStorageCapacities {
		c.ManagedFields = writtenAt(w.ReportTime)
		// A driver that offers one volume more than it has is taken at its word.
		if c.Capacity != nil && c.MaximumVolumeSize != nil && c.MaximumVolumeSize.Cmp(*c.Capacity) > 0 {
			c.MaximumVolumeSize = c.Capacity
		}
	}
	o.PersistentVolumeClaims, o.Reservations, o.PersistentVolumes, o.LogicVolumes = w.Claims, w.Reservations, nil, nil
	for _, volume := range w.Volumes {
		addVolume(o, volume.PersistentVolume, volume.Uses[0].Node)
		for i, u := range volume.Uses {
			if u.Kind == localstorage.KindRawDisk {
				o.LogicVolumes = append(o.LogicVolumes, logicVolume(strings.Repeat("cache-", i)+volume.Name, u.Node, u.Pool, u.Exclusive))
			}
		}
	}
	return s
}

func (s Scenario) room(u storagekit.Use) int64 {
	if u.Kind != localstorage.KindCSICapacity {
		for _, report := range s.Objects.NodeStorageResources {
			if report.Name == u.Node {
				return amount.Scale(int64(report.Status.Allocatable[prefix+u.Pool]), amount.GiB)
			}
		}
		return 0
	}
	switch c := s.capacity(u.Pool); {
	case c == nil:
		return 0
	case c.Capacity == nil:
		return math.MaxInt64
	default:
		return amount.Of(*c.Capacity)
	}
}

func poolName(c *storagev1.CSIStorageCapacity) string { return object.Key(c).String() }

func (s Scenario) capacity(pool string) *storagev1.CSIStorageCapacity {
	for _, c := range s.Objects.CSIStorageCapacities {
		if poolName(c) == pool {
			return c
		}
	}
	return nil
}

// classOf returns an empty class if the pool's is not in the scenario.
func (s Scenario) classOf(pool string) *storagev1.StorageClass {
	name := s.capacity(pool).StorageClassName
	if i := slices.IndexFunc(s.Objects.StorageClasses, func(c *storagev1.StorageClass) bool { return c.Name == name }); i >= 0 {
		return s.Objects.StorageClasses[i]
	}
	return new(storagev1.StorageClass)
}

// sameSpace reports whether two pools are one volume group of TopoLVM's or OpenEBS's.
func (s Scenario) sameSpace(a, b string) bool {
	if s.capacity(a) == nil || s.capacity(b) == nil || !equality.Semantic.DeepEqual(s.capacity(a).NodeTopology, s.capacity(b).NodeTopology) {
		return false
	}
	first, second := s.classOf(a), s.classOf(b)
	key, shares := groupParameters()[first.Provisioner]
	return shares && first.Provisioner == second.Provisioner && first.Parameters[key] == second.Parameters[key]
}

// onlyChoice reports whether no node reaches two pools of this pool's class.
func (s Scenario) onlyChoice(pool string) bool {
	class := s.capacity(pool).StorageClassName
	return !slices.ContainsFunc(s.Objects.Nodes, func(node *v1.Node) bool {
		reached := 0
		for _, c := range s.Objects.CSIStorageCapacities {
			if topology, _ := selector.Parse(c.NodeTopology); c.StorageClassName == class && topology.Matches(node.Labels) {
				reached++
			}
		}
		return reached > 1
	})
}
