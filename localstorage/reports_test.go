package localstorage_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	sf "github.com/schedpolicy/schedpolicy/internal/testkit/storagefixture"
	"github.com/schedpolicy/schedpolicy/localstorage"
)

// Each test here is a fault that users of local storage have reported.

type roomFunc = func(node string, gib int64, at metav1.Time) objects

// carina-io/carina#7 and hwameistor/hwameistor#1425
func TestPodsScheduledTogetherDoNotShareFreeSpace(t *testing.T) {
	forBothDrivers(t, func(t *testing.T, class string, room roomFunc) {
		snap := cluster().With(room("a", 20, never)).With(room("b", 20, never))
		var nodes []string
		var held []objects
		for i := range 4 {
			name := fmt.Sprint("pod", i)
			eval := evaluate(t, snap, name, sf.Claim(name, class, "6Gi"))
			nodes = append(nodes, eval.Feasible()[0])
			held = append(held, reserve(t, eval, nodes[i]))
			snap = snap.With(held[i])
		}
		sf.Same(t, "nodes", nodes, sf.List("a", "a", "a", "b"))
		sf.Same(t, "free after one release", freeGiB(t, snap.Without(held[0]), class, "a"), sf.List[int64](8))
	})
}

// alibaba/open-local#158
func TestAllOfAPodsClaimsAreReservedAtOnce(t *testing.T) {
	forBothDrivers(t, func(t *testing.T, class string, room roomFunc) {
		snap := cluster().With(room("a", 15, never)).With(room("b", 15, never))
		snap = snap.With(reserve(t, evaluate(t, snap, "db-0", sf.Claim("data-0", class, "5Gi"), sf.Claim("log-0", class, "5Gi")), "a"))
		sf.Same(t, "feasible", evaluate(t, snap, "db-1", sf.Claim("data-1", class, "5Gi"), sf.Claim("log-1", class, "5Gi")).Feasible(), sf.List("b"))
	})
}

// kubernetes/kubernetes#111755
func TestClaimsMustFitTogether(t *testing.T) {
	forBothDrivers(t, func(t *testing.T, class string, room roomFunc) {
		snap := cluster().With(room("a", 10, never)).With(room("b", 12, never))
		sf.Same(t, "feasible", evaluate(t, snap, "db", sf.Claim("data", class, "6Gi"), sf.Claim("log", class, "6Gi")).Feasible(), sf.List("b"))
	})
}

// kubernetes/kubernetes#133121
func TestEphemeralVolumesCountWithClaims(t *testing.T) {
	forBothDrivers(t, func(t *testing.T, class string, room roomFunc) {
		data := sf.Claim("data", class, "6Gi")
		pod := sf.Pod("db", data)
		pod.Spec.Volumes = append(pod.Spec.Volumes, v1.Volume{Name: "tmp", VolumeSource: v1.VolumeSource{Ephemeral: &v1.EphemeralVolumeSource{}}})
		eval, err := cluster().With(room("a", 10, never)).With(room("b", 12, never)).With(claims(data, sf.Claim("db-tmp", class, "6Gi"))).Evaluate(pod, present())
		sf.Must(t, err)
		sf.Same(t, "feasible", eval.Feasible(), sf.List("b"))
	})
}

// hwameistor/hwameistor#1554
func TestBoundClaimsAddNoDemand(t *testing.T) {
	forBothDrivers(t, func(t *testing.T, class string, room roomFunc) {
		old := sf.Claim("old", class, "100Gi")
		snap := cluster().With(room("a", 5, never)).With(volume(old, "a", time.Hour))
		sf.Same(t, "feasible", evaluate(t, snap, "db", sf.Bound(old), sf.Claim("new", class, "5Gi")).Feasible(), sf.List("a"))
	})
}

// alibaba/open-local#262
func TestASharedClaimIsChargedOnce(t *testing.T) {
	forBothDrivers(t, func(t *testing.T, class string, room roomFunc) {
		shared := sf.Claim("shared", class, "6Gi")
		snap := cluster().With(room("a", 10, never)).With(room("b", 10, never)).With(claims(shared))
		first := reserve(t, evaluate(t, snap, "first", shared), "a")
		second := evaluate(t, snap.With(first), "second", shared)
		sf.Same(t, "the other node", why(second, "b"), "claim shared is reserved for another pod on node a")
		snap = snap.With(first).With(reserve(t, second, "a"))
		sf.Same(t, "free with both", freeGiB(t, snap, class, "a"), sf.List[int64](4))
		sf.Same(t, "free with the second", freeGiB(t, snap.Without(first), class, "a"), sf.List[int64](4))
	})
}

// openebs/lvm-localpv#174 and hwameistor/hwameistor#182
func TestRefusalsAreToldApartAndConcernOneNode(t *testing.T) {
	snap := cluster().With(objects{Nodes: sf.Nodes("c", "d", "e")}).
		With(report("b", free{"hdd": 100})).With(report("c", free{"ssd": 12})).With(report("d", free{"ssd": -1})).With(report("e", free{"ssd": 16})).
		With(claims(sf.Selected(sf.Claim("other", "ssd", "5Gi"), "c")))
	var got [][2]string
	for _, x := range evaluate(t, snap, "db", sf.Claim("data", "ssd", "8Gi")).Explain(sf.List("a", "b", "c", "d", "e", "f")) {
		got = append(got, [2]string{x.Reason.String(), x.String()})
		sf.Same(t, "resolvable", x.Reason.Resolvable(), false)
	}
	const needs = "claim data needs 8Gi in disk group ssd"
	sf.Same(t, "verdicts", got, [][2]string{
		{"node(s) had no storage report", needs + ", but the node has no storage report"},
		{"node(s) did not have the requested storage pool", needs + ", which the node lacks"},
		{"node(s) did not have enough free storage", needs + "; ssd: 8Gi requested, 7Gi free, 5Gi reserved"},
		{"node(s) did not have enough free storage", needs + "; ssd: 8Gi requested, no valid size reported"},
		{"", "ssd: 8Gi requested, 16Gi free"},
		{"node(s) were not in the snapshot", "the node is not in the snapshot"},
	})
}

// topolvm/topolvm#97
func TestDemandFollowsTheClaim(t *testing.T) {
	forBothDrivers(t, func(t *testing.T, class string, room roomFunc) {
		snap, claim := cluster().With(room("a", 10, never)), sf.Claim("data", class, "20Gi")
		_, err := snap.Evaluate(sf.Pod("db", claim), present())
		sf.Same(t, "the claim is missing", errors.Is(err, localstorage.ErrMissingObject), true)
		sf.Same(t, "once it is there", evaluate(t, snap, "db", claim).Filter("a"), localstorage.ReasonTooSmall)
		sf.Same(t, "once it is smaller", evaluate(t, snap.With(claims(claim)), "db", sf.Claim("data", class, "10Gi")).Filter("a"), localstorage.ReasonFits)
	})
}
