package clustertest_test

import (
	"errors"
	"testing"

	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/cluster"
	kit "github.com/schedpolicy/schedpolicy/cluster/clustertest"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
	"github.com/schedpolicy/schedpolicy/internal/testkit/storagefixture"
)

// decidesSpoiled checks that objects which no API server would admit still get a
// decision that holds together, and the same one once the pods have left and returned.
func decidesSpoiled(t *rapid.T) {
	s := kit.Scenarios().Draw(t, "scenario")
	storagefixture.Spoil(t, &s.Objects)
	storagefixture.Spoil(t, s.Pod)
	if err := errors.Join(kit.ExplanationsAgree(s, nil), kit.ScoresInRange(s, nil)); err != nil {
		t.Fatal(err)
	}
	again := cluster.NewSnapshot(s.Objects).Without(cluster.Objects{Pods: s.Objects.Pods}).With(cluster.Objects{Pods: s.Objects.Pods})
	d, err := again.Decide(t.Context(), s.Pod, s.Options)
	if want := decide(t, s).Summary(); err != nil || d.Summary() != want {
		t.Fatalf("with its pods removed and added again, the snapshot does not say %q (error %v)", want, err)
	}
}

func TestSpoiledObjectsGetADecision(t *testing.T) { rapid.Check(t, decidesSpoiled) }

func FuzzDecide(f *testing.F) { fixture.Fuzz(f, 8000, decidesSpoiled) }
