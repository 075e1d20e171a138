package placement_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/storage/placement"
	"github.com/schedpolicy/schedpolicy/internal/testkit/draw"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
	sf "github.com/schedpolicy/schedpolicy/internal/testkit/storagefixture"
	"github.com/schedpolicy/schedpolicy/internal/testkit/storagekit"
	"github.com/schedpolicy/schedpolicy/localstorage/volume"
)

func TestMain(m *testing.M) { fixture.RunSeeded(m, 100) }

// nodeCount passes the 64 rows of one word of a node set, and of one leaf of a vector.
const nodeCount = 70

// A pair is a ledger and its naive version, which every change is made to.
type pair struct {
	world
	ledger placement.Ledger
}

func (p *pair) policy() placement.Policy {
	return placement.Policy{
		Claim: func(claim *v1.PersistentVolumeClaim) []placement.Demand {
			return sf.List(placement.NewDemand(p.selected[claim.Name].Volume))
		},
		Volume: func(pv *v1.PersistentVolume) *placement.Charge {
			u := p.made[pv.Spec.ClaimRef.Name]
			return &placement.Charge{Node: u.node, Volumes: sf.List(placement.NewDemand(u.Volume)), Stage: placement.Existing}
		},
		Topology: func(pool string) (string, bool) {
			zone, _, _ := strings.Cut(pool, "/")
			return zone, true
		},
	}
}

// busyNode draws from a few nodes at both ends of the table, so that charges meet.
func busyNode(t *rapid.T) string { return fmt.Sprint("n", draw.Pick(t, "node", 0, 1, 64, nodeCount-1)) }

func drawVolume(t *rapid.T, name string) volume.Volume {
	v := draw.Pick(t, "sort",
		volume.Volume{Kind: volume.KindLVM, Group: "vg0"}, volume.Volume{Kind: volume.KindLVM},
		volume.Volume{Kind: volume.KindDevice, Group: "ssd", Exclusive: true},
		volume.Volume{Kind: volume.KindCSICapacity, Group: "xfs"}, volume.Volume{Kind: volume.KindCSICapacity, Group: "ext4"},
		volume.Volume{Kind: volume.KindCSICapacity, Group: "thin"})
	v.Name, v.Size = name, rapid.Int64Range(1, 8).Draw(t, "size")
	return v
}

// drawUse names the pool, as a reservation or a volume does.
func drawUse(t *rapid.T, name string) use {
	u := use{busyNode(t), drawVolume(t, name)}
	u.Pool = map[volume.Kind]string{
		volume.KindLVM: draw.Pick(t, "group", "vg0", "vg1"), volume.KindDevice: draw.Pick(t, "device", "sdb", "sdc"),
		volume.KindCSICapacity: draw.Pick(t, "zone", "east/", "west/") + u.Group,
	}[u.Kind]
	return u
}

func drawRoom(t *rapid.T) int64 { return draw.Pick[int64](t, "room", 10, 20, 6, 0) }

func (p *pair) putNode(u *placement.Update, name, zone string) {
	p.deleteNode(u, name)
	p.zoneOf[name] = zone
	u.Put(placement.Objects{Nodes: sf.Nodes(name)})
	u.Link(name, zone)
}

func (p *pair) deleteNode(u *placement.Update, name string) {
	if zone, known := p.zoneOf[name]; known {
		delete(p.zoneOf, name)
		u.Unlink(name, zone)
		u.Delete(placement.Objects{Nodes: sf.Nodes(name)})
	}
}

func (p *pair) reportNode(t *rapid.T, u *placement.Update, node string) {
	p.pools[node] = []placement.Pool{
		{Kind: volume.KindDevice, Name: "sdb", Group: "ssd", Capacity: drawRoom(t)}, {Kind: volume.KindDevice, Name: "sdc", Group: "ssd", Capacity: drawRoom(t)},
		{Kind: volume.KindLVM, Name: "vg0", Group: "vg0", Capacity: drawRoom(t)}, {Kind: volume.KindLVM, Name: "vg1", Group: "vg1", Capacity: drawRoom(t)},
	}
	u.PutReport(node, slices.Clone(p.pools[node]))
}

func (p *pair) reportZone(t *rapid.T, u *placement.Update, zone string) {
	p.pools[zone] = []placement.Pool{
		{Kind: volume.KindCSICapacity, Name: zone + "/ext4", Group: "ext4", Capacity: drawRoom(t), Backing: "vg"},
		{Kind: volume.KindCSICapacity, Name: zone + "/thin", Group: "thin", Capacity: drawRoom(t), OneAtATime: true},
		{Kind: volume.KindCSICapacity, Name: zone + "/xfs", Group: "xfs", Capacity: drawRoom(t), Backing: "vg"},
	}
	u.SetTopology(zone, slices.Clone(p.pools[zone]))
}

// change makes one change of any sort.
func (p *pair) change(t *rapid.T, u *placement.Update) {
	name := fmt.Sprint("claim", rapid.IntRange(0, 7).Draw(t, "claim"))
	claim, pod := sf.Claim(name, "", "1"), types.NamespacedName{Namespace: storagekit.Namespace, Name: "of-" + name}
	made := placement.Objects{Volumes: sf.List(storagekit.Provision(claim, "", metav1.Time{}))}
	switch draw.Pick(t, "change", "select", "select", "reserve", "reserve", "provision", "unselect", "release", "delete", "move", "remove", "report", "silence", "zone") {
	case "select":
		p.selected[name] = use{busyNode(t), drawVolume(t, name)}
		u.Put(placement.Objects{Claims: sf.List(sf.Selected(claim, p.selected[name].node))})
	case "unselect":
		delete(p.selected, name)
		u.Delete(placement.Objects{Claims: sf.List(claim)})
	case "reserve":
		p.reserved[name] = drawUse(t, name)
		u.Put(placement.Objects{Reservations: sf.List(&volume.Reservation{Pod: pod, Node: p.reserved[name].node, Volumes: sf.List(p.reserved[name].Volume)})})
	case "release":
		delete(p.reserved, name)
		u.Delete(placement.Objects{Reservations: sf.List(&volume.Reservation{Pod: pod})})
	case "provision":
		p.made[name] = drawUse(t, name)
		u.Put(made)
	case "delete":
		delete(p.made, name)
		u.Delete(made)
	case "move":
		p.putNode(u, busyNode(t), draw.Pick(t, "zone", "east", "west"))
	case "remove":
		p.deleteNode(u, busyNode(t))
	case "report":
		p.reportNode(t, u, busyNode(t))
	case "silence":
		node := busyNode(t)
		delete(p.pools, node)
		u.DeleteReport(node)
	case "zone":
		p.reportZone(t, u, draw.Pick(t, "zone", "east", "west"))
	}
}

func newPair(t *rapid.T) *pair {
	p := &pair{world: world{map[string]string{}, map[string][]placement.Pool{}, map[string]use{}, map[string]use{}, map[string]use{}}}
	p.ledger.Update(new(immutable.Batch), p.policy(), func(u *placement.Update) {
		for i := range nodeCount {
			p.putNode(u, fmt.Sprint("n", i), sf.List("east", "west")[i%2])
			p.reportNode(t, u, fmt.Sprint("n", i))
		}
		p.reportZone(t, u, "east")
	})
	return p
}

// placements returns the pools that the volumes take on each node where they fit.
func placements(t *rapid.T, e *placement.Evaluation) map[string][]string {
	found := map[string][]string{}
	for _, node := range e.Feasible() {
		r, err := e.Reserve(node)
		sf.Must(t, err)
		for _, v := range r.Volumes {
			found[node] = append(found[node], v.Pool)
		}
	}
	return found
}

func TestALedgerAgreesWithItsNaiveVersion(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := newPair(t)
		for range 8 {
			request := placement.Request{Mode: placement.Mode{Spread: rapid.Bool().Draw(t, "spread")}}
			var volumes []volume.Volume
			for i := range rapid.IntRange(1, 3).Draw(t, "volumes") {
				v := drawVolume(t, fmt.Sprint("new", i))
				v.Inline = true // so that it needs no claim
				volumes, request.Demands = append(volumes, v), append(request.Demands, placement.NewDemand(v))
			}
			fork := p.ledger
			before := placements(t, fork.Evaluate(p.policy(), request))
			p.ledger.Update(new(immutable.Batch), p.policy(), func(u *placement.Update) {
				for range rapid.IntRange(1, 6).Draw(t, "changes") {
					p.change(t, u)
				}
			})
			e, want := p.ledger.Evaluate(p.policy(), request), map[string][]string{}
			for node := range maps.Keys(p.zoneOf) {
				if pools := p.place(node, volumes, request.Mode.Spread); pools != nil {
					want[node] = pools
				}
				sf.Same(t, "the filter on "+node, e.Filter(node).Fits(), want[node] != nil)
			}
			sf.Same(t, "the placements", placements(t, e), want)
			sf.Same(t, "the fork", placements(t, fork.Evaluate(p.policy(), request)), before)
		}
	})
}
