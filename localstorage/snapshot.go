package localstorage

import (
	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/storage/placement"
)

// Objects is what a snapshot is made of. The objects are neither copied nor
// changed, and the caller must not change them afterwards. Nil entries are
// skipped, and of two with one namespace and name the last wins.
type Objects struct {
	Nodes                  []*v1.Node
	PersistentVolumeClaims []*v1.PersistentVolumeClaim
	PersistentVolumes      []*v1.PersistentVolume
	StorageClasses         []*storagev1.StorageClass
	// Reservations are keyed by pod: With holds them, and Without releases them.
	Reservations []*Reservation

	// These matter only to Carina's classes.
	NodeStorageResources []*NodeStorageResource
	LogicVolumes         []*LogicVolume

	// These matter only to other drivers' classes.
	CSIDrivers           []*storagev1.CSIDriver
	CSIStorageCapacities []*storagev1.CSIStorageCapacity

	// Drivers, by provisioner, add to [DefaultDrivers] or replace its rows. In
	// Without, they bring the default rows back.
	Drivers map[string]Driver
	// Config, unless nil, replaces the snapshot's in With, and resets it to the
	// zero Config in Without.
	Config *Config
}

func (o Objects) common() placement.Objects {
	return placement.Objects{Nodes: o.Nodes, Claims: o.PersistentVolumeClaims, Volumes: o.PersistentVolumes, Classes: o.StorageClasses, Reservations: o.Reservations}
}

// A Snapshot is an immutable index of a cluster's storage. The zero Snapshot is
// empty.
type Snapshot struct {
	ledger     placement.Ledger
	config     Config
	drivers    drivers
	topologies topologies
	capacities capacities
	ages       ageIndex

	rawVolumes immutable.Map[string, *LogicVolume]
	// publishers tells whether each CSI driver publishes its capacity.
	publishers immutable.Map[string, bool]
	// available lists each class's volumes that wait for a claim.
	available immutable.Groups[string, *v1.PersistentVolume]
}

// NewSnapshot indexes the objects.
func NewSnapshot(objects Objects) *Snapshot {
	return new(Snapshot).With(objects)
}

// With returns a snapshot in which the objects are added, or replace those of the same
// namespace and name. It shares the rest with s, so its cost depends on the size of the
// change.
func (s *Snapshot) With(objects Objects) *Snapshot {
	return s.updated(func(u *update) { u.put(objects) })
}

// Without returns a snapshot without the objects of these namespaces and names.
// What refers to a removed object stays, and counts again if that returns.
func (s *Snapshot) Without(objects Objects) *Snapshot {
	return s.updated(func(u *update) { u.delete(objects) })
}

// SpentReservations returns the reservations that hold nothing any more, because
// all their claims are bound and the volumes are in the snapshot. Pass them to
// [Snapshot.Without]: one that is kept holds space again when its claim goes.
func (s *Snapshot) SpentReservations() []*Reservation { return s.ledger.Spent() }

// policy has no Volume, since every report here has already subtracted the volumes that it knows.
func (s *Snapshot) policy() placement.Policy {
	return placement.Policy{Claim: s.takenByClaim, Topology: s.topologyOf}
}
