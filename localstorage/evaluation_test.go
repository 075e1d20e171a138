package localstorage_test

import (
	"errors"
	"fmt"
	"math"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	sf "github.com/schedpolicy/schedpolicy/internal/testkit/storagefixture"
	"github.com/schedpolicy/schedpolicy/localstorage"
)

func TestErrors(t *testing.T) {
	onA, onB, lost := sf.Claim("on-a", "ssd", "1Gi"), sf.Claim("on-b", "ssd", "1Gi"), sf.Bound(sf.Claim("lost", "ssd", "1Gi"))
	classless, groupless := sf.Claim("classless", "deleted", "1Gi"), sf.Claim("groupless", "groupless", "1Gi")
	snap := cluster().With(claims(sf.Bound(onA), sf.Bound(onB), lost, classless, groupless)).
		With(volume(onA, "a", time.Hour)).With(volume(onB, "b", time.Hour)).With(objects{StorageClasses: sf.List(sf.Class("groupless", carina))})
	for _, c := range []struct {
		pod     *v1.Pod
		options localstorage.Options
		kind    error
		text    string
	}{
		{nil, present(), localstorage.ErrInvalidPod, `invalid pod: nil`},
		{sf.Pod("db", onA, onB), present(), localstorage.ErrInvalidPod, `invalid pod: claim "on-a" is bound on node "a", but claim "on-b" on node "b"`},
		{sf.Pod("db", groupless), present(), localstorage.ErrInvalidPod, `invalid pod: claim "groupless": class "groupless": it sets neither carina.storage.io/disk-group-name nor carina.storage.io/backend-disk-group-name`},
		{sf.Pod("db", classless), present(), localstorage.ErrMissingObject, `missing object: StorageClass "deleted", of claim "classless"`},
		{sf.Pod("db", lost), present(), localstorage.ErrMissingObject, `missing object: PersistentVolume "pv-lost", of claim "lost"`},
		{sf.Pod("db"), localstorage.Options{GracePeriod: -time.Second}, localstorage.ErrInvalidOptions, `invalid options: the grace period of -1s is negative`},
	} {
		if _, err := snap.Evaluate(c.pod, c.options); !errors.Is(err, c.kind) || err.Error() != c.text {
			t.Errorf("got %v, want %s", err, c.text)
		}
	}
}

func TestParseConfig(t *testing.T) {
	got, err := localstorage.ParseConfig([]byte("\ufeff{\r\n\"SchedulerStrategy\": \"SpreadOut\", \"diskSelector\": [{\"NAME\": \"x\", \"policy\": \"raw\", \"re\": [\"sd.\"]}]}"))
	sf.Must(t, err)
	sf.Same(t, "config", got, &localstorage.Config{Strategy: "SpreadOut", DiskSelectors: []localstorage.DiskSelector{{Name: "x", Policy: "raw"}}})
	for _, text := range sf.List("", "{", "[]", `{"diskSelector": 1}`) {
		_, err := localstorage.ParseConfig([]byte(text))
		sf.Same(t, text+" is refused", errors.Is(err, localstorage.ErrInvalidOptions), true)
	}
}

func TestConfigIsKeptReplacedAndReset(t *testing.T) {
	spread := objects{Config: &localstorage.Config{Strategy: localstorage.Spreadout}}
	snap := cluster().With(spread).With(report("a", free{"carina-vg-ssd": 10}))
	score := func(snap *localstorage.Snapshot) int64 {
		return evaluate(t, snap, "db", sf.Claim("data", "ssd", "1Gi")).Score(sf.List("a"))[0]
	}
	sf.Same(t, "scores", sf.List(score(snap), score(snap.Without(objects{})), score(snap.Without(spread))), sf.List[int64](90, 90, 10))
}

func TestSizesBeyondInt64BytesDoNotWrapAround(t *testing.T) {
	snap, huge := cluster().With(report("a", free{"ssd": 1 << 35})), sf.Claim("x", "ssd", "8Ei")
	sf.Same(t, "one", evaluate(t, snap, "db", huge).Feasible(), sf.List("a"))
	sf.Same(t, "two", evaluate(t, snap, "db", huge, sf.Claim("y", "ssd", fmt.Sprint(math.MaxInt64))).Filter("a"), localstorage.ReasonTooSmall)
}

func TestBothSpellingsOfSpread(t *testing.T) {
	snap, claim := cluster().With(report("a", free{"ssd": 10})), sf.Claim("data", "ssd", "1Gi")
	for strategy, want := range map[localstorage.Strategy]int64{"spread": 90, "Spreadout": 90, "binpack": 10} {
		configured := snap.With(objects{Config: &localstorage.Config{Strategy: strategy, DiskSelectors: []localstorage.DiskSelector{{Name: "ssd"}}}})
		sf.Same(t, "in a Config", evaluate(t, configured, "db", claim).Score(sf.List("a"))[0], want)
		eval, err := snap.With(claims(claim)).Evaluate(sf.Pod("db", claim), localstorage.Options{Strategy: strategy})
		sf.Must(t, err)
		sf.Same(t, "as an option", eval.Score(sf.List("a"))[0], want)
	}
}

func TestNamesCannotBreakTheLine(t *testing.T) {
	eval := evaluate(t, cluster(), "db", sf.Selected(sf.Claim("data", "ssd", "1Gi"), "\x1b[2J\n"))
	sf.Same(t, "why", why(eval, "a"), `claim data is being provisioned on node \x1b[2J\n`)
}

func TestNoAllocationPerNode(t *testing.T) {
	disks := free{"ssd": 30}
	for i := range 60 {
		disks[fmt.Sprint("raw/sd", i)] = 5
	}
	snap := cluster().With(report("a", disks)).With(capacity("x", "30Gi", "", "a", "b")).With(capacity("y", "30Gi", "", "a"))
	eval := evaluate(t, snap, "db", sf.Claim("p", "ssd", "10Gi"), sf.Claim("q", "whole", "2Gi"), sf.Claim("r", "csi", "1Gi"))
	sf.Same(t, "feasible", eval.Feasible(), sf.List("a"))
	sf.FilterDoesNotAllocate(t, eval, "a", "b", "unknown")
}
