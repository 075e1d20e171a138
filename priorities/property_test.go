package priorities_test

import (
	"encoding/json"
	"testing"

	v1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
	"github.com/schedpolicy/schedpolicy/internal/testkit/law"
	sf "github.com/schedpolicy/schedpolicy/internal/testkit/storagefixture"
	"github.com/schedpolicy/schedpolicy/priorities"
	"github.com/schedpolicy/schedpolicy/priorities/prioritiestest"
)

type evaluateFunc = func(*priorities.Snapshot, *v1.Pod) (*priorities.Evaluation, error)

func under(options priorities.Options) evaluateFunc {
	return func(snap *priorities.Snapshot, pod *v1.Pod) (*priorities.Evaluation, error) {
		return snap.Evaluate(pod, options)
	}
}

var suite = sf.Suite[objects, *priorities.Snapshot, *priorities.Evaluation, priorities.Explanation]{
	Draw: func(t *rapid.T) (objects, *v1.Pod, evaluateFunc) {
		s := prioritiestest.Scenarios().Draw(t, "scenario")
		s.Options.ScoreByFreeSpace = rapid.Bool().Draw(t, "by free space")
		return s.Objects, s.Pod, under(s.Options)
	},
	NewSnapshot: priorities.NewSnapshot,
	Explain:     (*priorities.Evaluation).Explain,
}

func TestUpdatesEqualARebuild(t *testing.T)       { rapid.Check(t, suite.UpdatesEqualARebuild) }
func TestReleaseRestoresEveryAnswer(t *testing.T) { rapid.Check(t, suite.ReleaseRestoresEveryAnswer) }
func TestConcurrentForks(t *testing.T)            { rapid.Check(t, suite.ForksConcurrently) }
func TestMalformedObjects(t *testing.T)           { rapid.Check(t, survivesMalformedObjects) }

func FuzzMalformedObjects(f *testing.F) { fixture.Fuzz(f, 4096, survivesMalformedObjects) }

func survivesMalformedObjects(t *rapid.T) {
	s := prioritiestest.Scenarios().Draw(t, "scenario")
	s.Objects.Reservations = sf.List(sf.Forged(t, priorities.KindLVM, priorities.KindDevice, priorities.KindMountPoint, ""))
	sf.Spoil(t, &s)
	suite.Survives(t, s.Objects, s.Pod, func(snap *priorities.Snapshot, pod *v1.Pod) (*priorities.Evaluation, error) {
		return snap.WithNode(sf.Nodes("n0")[0], s.Objects.Pods).Evaluate(pod, s.Options)
	})
}

func FuzzParsers(f *testing.F) {
	f.Add("MountPoint=8,Device")
	f.Add("1e-999999999")
	f.Add(`{"metadata": {"name": "a"}, "status": {"filteredStorageInfo": {"volumeGroups": ["vg0"]}, "nodeStorageInfo": {"volumeGroups": [{"name": "vg0", "allocatable": 1e30}]}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		strategy, _ := priorities.ParseStrategy(text)
		weights, _ := priorities.ParseAntiAffinityWeights(text)
		snap := cluster().With(on("a", withInline(sf.Pod("other"), text)))
		if report := new(priorities.NodeLocalStorage); json.Unmarshal([]byte(text), report) == nil {
			snap = snap.With(objects{NodeLocalStorages: sf.List(report)})
		}
		eval := evaluatePod(t, snap, withInline(sf.Pod("db"), "1Gi"), priorities.Options{Strategy: strategy, AntiAffinityWeights: weights})
		sf.Must(t, law.InRange(sf.List("a", "b"), eval.Score(sf.List("a", "b"))))
	})
}
