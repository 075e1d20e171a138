package localstoragetest_test

import (
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
	sf "github.com/schedpolicy/schedpolicy/internal/testkit/storagefixture"
	"github.com/schedpolicy/schedpolicy/localstorage"
	kit "github.com/schedpolicy/schedpolicy/localstorage/localstoragetest"
)

func TestMain(m *testing.M) { fixture.RunSeeded(m, 40) }

// hoarder returns a function that gives each scenario every reservation that it has
// been shown for the same pod.
func hoarder() func(kit.Scenario) kit.Scenario {
	held := map[*v1.Pod][]*localstorage.Reservation{}
	return func(s kit.Scenario) kit.Scenario {
		held[s.Pod] = append(held[s.Pod], s.Objects.Reservations...)
		s.Objects.Reservations = held[s.Pod]
		return s
	}
}

func TestFilterLaws(t *testing.T) {
	hoard := hoarder()
	for name, c := range map[string]struct {
		law   func(kit.Scenario, kit.FilterFunc) error
		wrong kit.FilterFunc
	}{
		"IgnoresOrder":      {kit.FilterIgnoresOrder, func(s kit.Scenario) []string { return sf.List(s.Objects.Nodes[0].Name) }},
		"KeepsInput":        {kit.FilterKeepsInput, func(s kit.Scenario) []string { clear(s.Objects.Nodes[0].Labels); return nil }},
		"RecoversOnRelease": {kit.FilterRecoversOnRelease, func(s kit.Scenario) []string { return kit.Filter(hoard(s)) }},
		"IgnoresOwnReservation": {kit.FilterIgnoresOwnReservation, func(s kit.Scenario) []string {
			s.Pod = s.Pod.DeepCopy()
			s.Pod.Name += "-again"
			return kit.Filter(s)
		}},
		"RelaxesWithFreeSpace": {kit.FilterRelaxesWithFreeSpace, func(s kit.Scenario) []string {
			return slices.DeleteFunc(s.NodeNames(), func(node string) bool { return kit.Reserve(s, node) != nil })
		}},
	} {
		t.Run(name, func(t *testing.T) { sf.CheckLaw(t, kit.Scenarios(), c.law, kit.Filter, c.wrong) })
	}
}

func TestScoreLaws(t *testing.T) {
	hoard := hoarder()
	for name, c := range map[string]struct {
		law   func(kit.Scenario, kit.ScoreFunc) error
		wrong kit.ScoreFunc
	}{
		"InRange":           {kit.ScoreInRange, func(_ kit.Scenario, nodes []string) []int64 { return slices.Repeat([]int64{-1}, len(nodes)) }},
		"IgnoresOrder":      {kit.ScoreIgnoresOrder, func(s kit.Scenario, _ []string) []int64 { return kit.Score(s, s.NodeNames()) }},
		"KeepsInput":        {kit.ScoreKeepsInput, func(s kit.Scenario, _ []string) []int64 { slices.Reverse(s.Objects.Nodes); return nil }},
		"RecoversOnRelease": {kit.ScoreRecoversOnRelease, func(s kit.Scenario, nodes []string) []int64 { return kit.Score(hoard(s), nodes) }},
	} {
		t.Run(name, func(t *testing.T) { sf.CheckLaw(t, kit.Scenarios(), c.law, kit.Score, c.wrong) })
	}
}

func TestFilterAgrees(t *testing.T) {
	holds := func(s kit.Scenario, filter kit.FilterFunc) error { return kit.FilterAgrees(s, filter, kit.Filter) }
	sf.CheckLaw(t, kit.Scenarios(), holds, kit.Filter, func(s kit.Scenario) []string {
		s.Pod = s.Pod.DeepCopy()
		s.Pod.Spec.Volumes = s.Pod.Spec.Volumes[:min(1, len(s.Pod.Spec.Volumes))]
		return kit.Filter(s)
	})
}

func TestScoreAgrees(t *testing.T) {
	holds := func(s kit.Scenario, score kit.ScoreFunc) error { return kit.ScoreAgrees(s, score, kit.Score) }
	sf.CheckLaw(t, kit.Scenarios(), holds, kit.Score, func(_ kit.Scenario, nodes []string) []int64 { return make([]int64, len(nodes)) })
}

func TestReserveMatchesFilter(t *testing.T) {
	holds := func(s kit.Scenario, reserve kit.ReserveFunc) error {
		return kit.ReserveMatchesFilter(s, reserve, kit.Filter)
	}
	sf.CheckLaw(t, kit.Scenarios(), holds, kit.Reserve, func(_ kit.Scenario, node string) *localstorage.Reservation {
		return &localstorage.Reservation{Node: node}
	})
}

func TestReserveNeverOvercommits(t *testing.T) {
	sf.CheckLaw(t, kit.Scenarios(), kit.ReserveNeverOvercommits, kit.Reserve, func(_ kit.Scenario, node string) *localstorage.Reservation {
		return &localstorage.Reservation{Node: node}
	})
}

func TestABurstNeedsEverySourceOfUnreportedUse(t *testing.T) {
	for name, forget := range map[string]func(*kit.Scenario){
		"reservations": func(s *kit.Scenario) { s.Objects.Reservations = nil },
		"annotations": func(s *kit.Scenario) {
			s.Objects.PersistentVolumeClaims = sf.Unselected(s.Objects.PersistentVolumeClaims)
		},
		"shared groups": func(s *kit.Scenario) { s.Objects.Drivers = map[string]localstorage.Driver{"topolvm.io": {}} },
		"a stale poll": func(s *kit.Scenario) {
			s.Objects.Drivers = localstorage.DefaultDrivers()
			openEBS := s.Objects.Drivers["local.csi.openebs.io"]
			openEBS.Lag = 0
			s.Objects.Drivers["local.csi.openebs.io"] = openEBS
		},
		"young volumes": func(s *kit.Scenario) { s.Options.GracePeriod = time.Nanosecond },
	} {
		t.Run(name, func(t *testing.T) {
			sf.CheckLawFails(t, kit.Scenarios(), kit.ReserveNeverOvercommits, func(s kit.Scenario, node string) *localstorage.Reservation {
				forget(&s)
				return kit.Reserve(s, node)
			})
		})
	}
}

func TestADumpReadsBackAsTheSameScenario(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := kit.Scenarios().Draw(t, "scenario")
		rest := fixture.Parse[struct {
			Pods       []*v1.Pod
			ConfigMaps []*v1.ConfigMap
		}](t, want.Dump())
		got := kit.Scenario{Objects: fixture.Parse[localstorage.Objects](t, want.Dump()), Pod: rest.Pods[0], Options: want.Options}
		var err error
		got.Objects.Config, err = localstorage.ParseConfig([]byte(rest.ConfigMaps[0].Data[localstorage.ConfigMapKey]))
		sf.Must(t, err)
		sf.Same(t, "dump", got.GoString(), want.GoString())
		sf.Same(t, "scores", kit.Score(got, got.NodeNames()), kit.Score(want, want.NodeNames()))
	})
}
