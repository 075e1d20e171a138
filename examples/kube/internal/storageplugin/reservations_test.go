package storageplugin

import (
	"maps"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/schedpolicy/schedpolicy/examples/kube/internal/adapter"
	"github.com/schedpolicy/schedpolicy/examples/kube/internal/mirror"
)

// held is the plainest snapshot: the reservations, by pod. That of the pod named
// "bound" is spent.
type held map[string]*Reservation

func (h held) With(reservations []*Reservation) held {
	for _, r := range reservations {
		h[r.Pod.Name] = r
	}
	return h
}

func (h held) Without(reservations []*Reservation) held {
	for _, r := range reservations {
		delete(h, r.Pod.Name)
	}
	return h
}

func (h held) SpentReservations() []*Reservation {
	if r := h["bound"]; r != nil {
		return []*Reservation{r}
	}
	return nil
}

func TestWhenAReservationIsReleased(t *testing.T) {
	pod := func(name string, uid types.UID) *v1.Pod {
		return &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, UID: uid}}
	}
	store, reservations := cache.NewIndexer(cache.MetaNamespaceKeyFunc, nil), held{}
	tr := newTracker(Policy[held, []*Reservation]{
		View:         &adapter.View[held, []*Reservation]{Mirror: mirror.New(reservations)},
		Reservations: func(r []*Reservation) []*Reservation { return r },
	}, corelisters.NewPodLister(store))
	for _, name := range []string{"binding", "bound", "deleted", "deleted-while-binding", "missed", "replaced", "successor", "unreserved"} {
		p := pod(name, "1")
		tr.hold(p, &Reservation{Pod: keyOf(p)})
	}
	live := []any{pod("binding", "1"), pod("bound", "1"), pod("replaced", "2"), pod("successor", "1"), pod("unreserved", "1")}
	if err := store.Replace(live, ""); err != nil {
		t.Fatal(err)
	}

	tr.release(pod("unreserved", "1"))
	tr.release(pod("unreserved", "1"))
	tr.release(pod("never-reserved", "1"))
	tr.release(pod("successor", "0")) // a late Unreserve of an earlier pod of that name
	running := pod("deleted", "1")
	running.Spec.NodeName = "a"
	tr.podDeleted(running)
	tr.podDeleted(pod("deleted-while-binding", "1"))
	tr.podDeleted(cache.DeletedFinalStateUnknown{Obj: pod("missed", "1")})
	tr.podUpdated(pod("binding", "1"), pod("binding", "1"))
	tr.podUpdated(pod("replaced", "1"), pod("replaced", "2"))
	tr.releaseFinished()

	want := []string{"binding", "deleted-while-binding", "successor"}
	if got := slices.Sorted(maps.Keys(reservations)); !slices.Equal(got, want) || len(tr.holders) != len(want) {
		t.Errorf("%v are reserved, by %d pods; want %v", got, len(tr.holders), want)
	}
}
