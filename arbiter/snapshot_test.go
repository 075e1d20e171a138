package arbiter_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"testing"

	v1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/arbiter"
	"github.com/schedpolicy/schedpolicy/arbiter/arbitertest"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
	"github.com/schedpolicy/schedpolicy/internal/testkit/law"
)

// everything is what scripts see and give on every node that a scenario can have.
func everything(t fixture.Fataler, snap *arbiter.Snapshot, pod *v1.Pod, options arbiter.Options) string {
	options.Debug = true
	encoded, err := json.MarshalIndent(evaluate(t, snap, pod, options).Explain(context.Background(), []string{"n0", "n1", "n2", "n3"}), "", " ")
	if err != nil {
		t.Fatal(err)
	}
	return string(encoded)
}

func TestUpdatesEqualRebuild(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := arbitertest.Scenarios().Draw(t, "scenario")
		first := arbiter.NewSnapshot(s.Objects)
		before, snap, held := everything(t, first, s.Pod, s.Options), first, s.Objects
		for range 4 {
			other := arbitertest.Scenarios().Draw(t, "other").Objects
			switch change := fixture.Some(t, other); rapid.IntRange(0, 2).Draw(t, "operation") {
			case 0:
				snap, held = snap.With(change), fixture.With(held, change)
			case 1:
				snap, held = snap.Without(change), fixture.Without(held, change)
			default:
				node := other.Nodes[0]
				snap = snap.WithNode(node, change.Pods)
				held.Pods = slices.DeleteFunc(slices.Clone(held.Pods), func(pod *v1.Pod) bool { return pod.Spec.NodeName == node.Name })
				for _, pod := range change.Pods {
					pod.Spec.NodeName = node.Name
				}
				held = fixture.With(held, arbiter.Objects{Nodes: other.Nodes[:1], Pods: change.Pods})
			}
		}
		same(t, everything(t, snap, s.Pod, s.Options), everything(t, arbiter.NewSnapshot(held), s.Pod, s.Options))
		same(t, everything(t, first, s.Pod, s.Options), before)
	})
}

func TestParallelismChangesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := arbitertest.Scenarios().Draw(t, "scenario")
		want := everything(t, arbiter.NewSnapshot(s.Objects), s.Pod, s.Options)
		s.Options.Parallelism = 3
		same(t, everything(t, arbiter.NewSnapshot(s.Objects), s.Pod, s.Options), want)
	})
}

func TestUpkeepFollowsTheChange(t *testing.T) {
	objects := realisticCluster(200)
	objects.Scores = []*arbiter.Score{newScore("shop/s", 1, realisticScripts(t)[1][1])}
	snap, nodes := arbiter.NewSnapshot(objects), object.SortedNames(objects.Nodes)
	change := arbiter.Objects{Pods: []*v1.Pod{newPod("shop/bound", nodes[7], nil)}, Indicants: objects.Indicants[:1], Scores: objects.Scores}
	score := func(snap *arbiter.Snapshot) {
		evaluate(t, snap, subject(), arbiter.Options{}).Score(t.Context(), nodes)
	}

	steady := testing.AllocsPerRun(3, func() { score(snap) })
	changed := testing.AllocsPerRun(3, func() { score(snap.With(change)) })
	if extra := changed - steady; extra >= float64(len(nodes)) {
		t.Errorf("one pod and one indicant cost %v more allocations on %d nodes", extra, len(nodes))
	}
}

// Under the race detector, this shows that runs share nothing that they write:
// not the objects, the compiled scripts and their constants, nor the limiter.
func TestManyGoroutinesReadAndFork(t *testing.T) {
	objects := realisticCluster(4)
	for _, script := range append(realisticScripts(t), [2]string{"constants", `
		const long = 'a string that is far longer than sixteen bytes, ' + 'é and is joined to another like it, '.concat('x') + ('` + fmt.Sprintf("%0400d", 0) + `' + '` + fmt.Sprintf("%0400d", 1) + `');
		const tag = parts => parts.raw.length;
		function score() {
			node.raw.status.images.sort((a, b) => b.names[0].localeCompare(a.names[0]));
			return (long.charCodeAt(700) + tag` + "`a${1}b`" + ` + Number(2n ** 70n % 7n) + JSON.stringify([pod, node]).length + Math.random()) % 100;
		}`}, [2]string{"throws", "\n\nthrow new Error('x')"}) {
		objects.Scores = append(objects.Scores, newScore("shop/"+script[0], 1, script[1]))
	}
	nodes, pod := object.SortedNames(objects.Nodes), realisticPod()
	options := arbiter.Options{Now: now, EstimateNewPods: true, Parallelism: 2, Limiter: arbiter.NewLimiter(2)}
	want := texts(evaluate(t, arbiter.NewSnapshot(objects), pod, options).Explain(t.Context(), nodes))

	snap := arbiter.NewSnapshot(objects)
	shared := evaluate(t, snap, pod, options)
	var group sync.WaitGroup
	for i := range 16 {
		group.Go(func() {
			node, added := objects.Nodes[i%4], arbiter.Objects{Pods: []*v1.Pod{newPod(fmt.Sprint("shop/new-", i), nodes[i%4], nil)}}
			fork := snap.With(added).Without(added).WithNode(node, nil).Without(objects).With(objects)
			own, err := fork.Evaluate(pod, patient(options))
			if err != nil {
				t.Error(err)
				return
			}
			for _, eval := range []*arbiter.Evaluation{shared, own} {
				if err := law.Same("the answer changed", want, texts(eval.Explain(t.Context(), nodes))); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
}
