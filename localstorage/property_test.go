package localstorage_test

import (
	"encoding/json"
	"testing"

	v1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
	sf "github.com/schedpolicy/schedpolicy/internal/testkit/storagefixture"
	"github.com/schedpolicy/schedpolicy/localstorage"
	"github.com/schedpolicy/schedpolicy/localstorage/localstoragetest"
)

type evaluateFunc = func(*localstorage.Snapshot, *v1.Pod) (*localstorage.Evaluation, error)

func under(options localstorage.Options) evaluateFunc {
	return func(snap *localstorage.Snapshot, pod *v1.Pod) (*localstorage.Evaluation, error) {
		return snap.Evaluate(pod, options)
	}
}

var suite = sf.Suite[objects, *localstorage.Snapshot, *localstorage.Evaluation, localstorage.Explanation]{
	Draw: func(t *rapid.T) (objects, *v1.Pod, evaluateFunc) {
		s := localstoragetest.Scenarios().Draw(t, "scenario")
		return s.Objects, s.Pod, under(s.Options)
	},
	NewSnapshot: localstorage.NewSnapshot,
	Explain:     (*localstorage.Evaluation).Explain,
}

func TestUpdatesEqualARebuild(t *testing.T)       { rapid.Check(t, suite.UpdatesEqualARebuild) }
func TestReleaseRestoresEveryAnswer(t *testing.T) { rapid.Check(t, suite.ReleaseRestoresEveryAnswer) }
func TestConcurrentForks(t *testing.T)            { rapid.Check(t, suite.ForksConcurrently) }
func TestMalformedObjects(t *testing.T)           { rapid.Check(t, survivesMalformedObjects) }

func FuzzMalformedObjects(f *testing.F) { fixture.Fuzz(f, 4096, survivesMalformedObjects) }

func survivesMalformedObjects(t *rapid.T) {
	s := localstoragetest.Scenarios().Draw(t, "scenario")
	s.Objects.Reservations = sf.List(sf.Forged(t, localstorage.KindDiskGroup, localstorage.KindRawDisk, localstorage.KindCSICapacity, ""))
	sf.Spoil(t, &s)
	if eval, ok := suite.Survives(t, s.Objects, s.Pod, under(s.Options)); ok {
		at, retry := eval.RetryAt()
		sf.Same(t, "a retry has a time", retry, !at.IsZero())
	}
}

func FuzzParsers(f *testing.F) {
	f.Add(`{"schedulerStrategy": "spreadout", "diskSelector": [{"name": "ssd", "policy": "RAW"}]}`)
	f.Add(`{"metadata": {"name": "a"}, "status": {"allocatable": {"carina.storage.io/ssd": "1e-999999999", "carina.storage.io/raw/sdb": 5}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		var change objects
		if config, err := localstorage.ParseConfig([]byte(text)); err == nil {
			change.Config = config
		}
		if report := new(localstorage.NodeStorageResource); json.Unmarshal([]byte(text), report) == nil {
			change.NodeStorageResources = sf.List(report)
		}
		eval := evaluate(t, cluster().With(change), "db", sf.Claim("x", "ssd", "1Gi"), sf.Claim("y", "whole", "1Gi"))
		score := eval.Score(sf.List("a"))[0]
		sf.Same(t, "the score is in range", 0 <= score && score <= 100, true)
	})
}
