package storagekit

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/localstorage/volume"
)

// A Burst places replicas of a pod on an empty cluster, one after another, while
// their claims are annotated, provisioned, bound and reported in a random order.
type Burst struct {
	// Pod and Claims are the template. Replicas get fresh claims like these.
	Pod    *v1.Pod
	Claims []*v1.PersistentVolumeClaim
	Nodes  []string
	// Reserve is the function under test, and Reference the library's own.
	Reserve, Reference func(w *World, pod *v1.Pod, node string) *volume.Reservation
	// Room returns the bytes in a volume's pool at the start.
	Room func(Use) int64
	// Certain reports whether no other pool on the node could hold the volume. If
	// so, a scheduler can restart and work out the same pool from the annotation.
	Certain func(Use) bool
	// SameSpace, if set, reports whether two pools of different names are one.
	SameSpace func(a, b string) bool
}

// A Use is a volume in its pool on a node.
type Use struct {
	Node string
	volume.Volume
}

// A World is what a scheduler sees of a burst at one moment.
type World struct {
	Now          time.Time
	Claims       []*v1.PersistentVolumeClaim
	Volumes      []Provisioned
	Pods         []*v1.Pod
	Reservations []*volume.Reservation
	// Made is all that exists, and LastMade is when the newest of it was made.
	Made     []Use
	LastMade time.Time
	// Reported is all that had been made by ReportTime. A driver that answers from
	// its last poll has reported only Polled, which is older.
	Reported, Polled []Use
	ReportTime       metav1.Time
}

// A Provisioned volume still lacks its driver and attributes.
type Provisioned struct {
	*v1.PersistentVolume
	Uses []Use
}

func (b Burst) samePool(x, y Use) bool {
	if x.Kind == volume.KindCSICapacity && y.Kind == x.Kind {
		return x.Pool == y.Pool || b.SameSpace != nil && b.SameSpace(x.Pool, y.Pool)
	}
	return x.Kind == y.Kind && x.Pool == y.Pool && x.Node == y.Node
}

// SizeIn returns the bytes that the uses take from one pool.
func (b Burst) SizeIn(uses []Use, pool Use) (bytes int64) {
	for _, u := range uses {
		if b.samePool(u, pool) {
			bytes = amount.Add(bytes, u.Size)
		}
	}
	return bytes
}

// Run returns an error, with the events that led to it, if any pool is promised
// more than it has.
func (b Burst) Run() error {
	const orders, replicas = 3, 8
	for order := range orders {
		r := &run{Burst: b, random: rand.New(rand.NewPCG(uint64(order), uint64(len(b.Claims)+len(b.Nodes))))}
		r.Now, r.ReportTime = Now(), metav1.NewTime(Now())
		for replica := range replicas {
			if err := r.place(fmt.Sprint("replica", replica)); err != nil {
				return fmt.Errorf("%w, after:\n%s", err, strings.Join(r.history, "\n"))
			}
			for range r.random.IntN(2 + 6*order) {
				r.step()
			}
		}
	}
	return nil
}

type run struct {
	Burst
	World
	random   *rand.Rand
	promised []Use
	// due holds the events that can happen next.
	due     []event
	history []string
}

type event struct {
	what   string
	happen func()
}

func (r *run) expect(what string, happen func()) { r.due = append(r.due, event{what, happen}) }

// step lets one event happen. The clock stays well within the grace period.
func (r *run) step() {
	r.Now = r.Now.Add(100 * time.Millisecond)
	i := r.random.IntN(len(r.due) + 1)
	if i == len(r.due) {
		r.history = append(r.history, "the drivers report")
		r.Polled, r.Reported, r.ReportTime = r.Reported, slices.Clone(r.Made), metav1.NewTime(r.Now)
		return
	}
	e := r.due[i]
	r.due, r.history = slices.Delete(r.due, i, i+1), append(r.history, e.what)
	e.happen()
}

// place puts a replica on the first node that takes it, which fills nodes soonest.
func (r *run) place(name string) error {
	pod := r.newReplica(name)
	for _, node := range r.Nodes {
		reservation := r.Reserve(&r.World, pod, node)
		if reservation == nil {
			continue
		}
		r.history = append(r.history, fmt.Sprintf("%s reserves %+v on node %s", name, reservation.Volumes, node))
		if err := r.audit(pod, reservation); err != nil {
			return err
		}
		r.follow(pod, reservation)
		break
	}
	return nil
}

func (r *run) newReplica(name string) *v1.Pod {
	pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: r.Pod.Namespace, Name: name}}
	pod.Spec.Volumes = slices.DeleteFunc(slices.Clone(r.Pod.Spec.Volumes), func(v v1.Volume) bool { return v.CSI == nil })
	for _, template := range r.Burst.Claims {
		claim := &v1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: name + "-" + template.Name}}
		claim.Spec.StorageClassName, claim.Spec.Resources = template.Spec.StorageClassName, template.Spec.Resources
		r.World.Claims = append(r.World.Claims, claim)
		Mount(pod, claim.Name)
	}
	return pod
}

// audit checks a reservation against all that was promised before it.
func (r *run) audit(pod *v1.Pod, reservation *volume.Reservation) error {
	for _, v := range reservation.Volumes {
		u := Use{Node: reservation.Node, Volume: v}
		if slices.ContainsFunc(r.promised, func(other Use) bool { return r.samePool(u, other) && (u.Exclusive || other.Exclusive) }) {
			return fmt.Errorf("pool %s of node %s is shared with an exclusive volume", u.Pool, u.Node)
		}
		r.promised = append(r.promised, u)
		if total, room := r.SizeIn(r.promised, u), r.Room(u); total > room {
			return fmt.Errorf("pool %s of node %s has %s, but was promised %s", u.Pool, u.Node, amount.Format(room), amount.Format(total))
		}
	}
	// Reserving too little would pass all of the above.
	if needed := r.Reference(&r.World, pod, reservation.Node); needed != nil && totalSize(reservation) < totalSize(needed) {
		return fmt.Errorf("%s needs %s, but reserved %s", pod.Name, amount.Format(totalSize(needed)), amount.Format(totalSize(reservation)))
	}
	return nil
}

func totalSize(r *volume.Reservation) (bytes int64) {
	for _, v := range r.Volumes {
		bytes = amount.Add(bytes, v.Size)
	}
	return bytes
}
