package clustertest_test

import (
	"context"
	"errors"
	"testing"

	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/cluster"
	kit "github.com/schedpolicy/schedpolicy/cluster/clustertest"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
	"github.com/schedpolicy/schedpolicy/internal/testkit/law"
)

func TestMain(m *testing.M) { fixture.RunSeeded(m, 60) }

func decide(t fixture.Fataler, s kit.Scenario) *cluster.Decision {
	d, err := cluster.NewSnapshot(s.Objects).Decide(context.Background(), s.Pod, s.Options)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestScenariosExerciseEveryPlugin(t *testing.T) {
	scenarios := fixture.Cases(2000)
	seen := map[string]int{}
	for seed := range scenarios {
		s := kit.Scenarios().Example(seed)
		for event := range eventsIn(decide(t, s).Explain(s.NodeNames())) {
			seen[event]++
		}
	}
	t.Log(seen)
	wanted := []string{"a nominee counts"}
	for _, plugin := range []string{
		"NodeName", "NodeUnschedulable", "TaintToleration", "NodeAffinity", "NodePorts", "NodeResourcesFit",
		"VolumeRestrictions", "NodeVolumeLimits", "VolumeBinding", "VolumeZone", "PodTopologySpread", "InterPodAffinity",
	} {
		wanted = append(wanted, plugin+" refuses")
	}
	for _, plugin := range []string{
		"TaintToleration", "NodeAffinity", "NodeResourcesFit", "VolumeBinding", "PodTopologySpread", "InterPodAffinity",
		"NodeResourcesBalancedAllocation", "ImageLocality",
	} {
		wanted = append(wanted, plugin+" tells nodes apart")
	}
	for _, event := range wanted {
		if seen[event] < scenarios/201 {
			t.Errorf("%s in only %d of %d scenarios", event, seen[event], scenarios)
		}
	}
}

func eventsIn(explanations []cluster.Explanation) map[string]bool {
	events, firstScores := map[string]bool{}, map[string]int64{}
	for _, x := range explanations {
		if x.Refusal != nil {
			events[x.Refusal.Plugin+" refuses"] = true
		}
		if len(x.Nominees) > 0 {
			events["a nominee counts"] = true
		}
		for plugin, score := range x.Scores {
			if first, ok := firstScores[plugin]; !ok {
				firstScores[plugin] = score
			} else if score != first {
				events[plugin+" tells nodes apart"] = true
			}
		}
	}
	return events
}

func TestADumpReadsBackAsTheSameScenario(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := kit.Scenarios().Draw(t, "scenario")
		got := kit.Scenario{Objects: fixture.Parse[cluster.Objects](t, want.Dump())}
		last := len(got.Objects.Pods) - 1
		got.Pod, got.Objects.Pods = got.Objects.Pods[last], got.Objects.Pods[:last]
		if err := errors.Join(
			law.Same("summary", decide(t, want).Summary(), decide(t, got).Summary()),
			law.Same("totals", decide(t, want).Totals(), decide(t, got).Totals()),
			law.Same("dump", want.Dump(), got.Dump()),
		); err != nil {
			t.Fatal(err)
		}
	})
}
