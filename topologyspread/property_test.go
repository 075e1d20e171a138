package topologyspread_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	v1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
	"github.com/schedpolicy/schedpolicy/internal/testkit/law"
	"github.com/schedpolicy/schedpolicy/topologyspread"
	"github.com/schedpolicy/schedpolicy/topologyspread/topologyspreadtest"
)

func forAll(t *testing.T, property func(*rapid.T, topologyspreadtest.Scenario)) {
	t.Helper()
	rapid.Check(t, func(t *rapid.T) { property(t, topologyspreadtest.Scenarios().Draw(t, "scenario")) })
}

func evaluateBoth(t fixture.Fataler, snap *topologyspread.Snapshot, s topologyspreadtest.Scenario) (*topologyspread.Evaluation, *topologyspread.SelectorSpread) {
	eval, err := snap.Evaluate(s.Pod, s.Options)
	must(t, err)
	spread, err := snap.EvaluateSelectorSpread(s.Pod)
	must(t, err)
	return eval, spread
}

// answers is all that an evaluation can be asked.
type answers struct {
	Feasible       []string
	Scores         []int64
	Explanations   []topologyspread.Explanation
	Domains        []topologyspread.ConstraintDomains
	SelectorSpread []topologyspread.SelectorSpreadExplanation
}

func everyNodeName() []string {
	return []string{"n0", "n1", "n2", "n3", "n4", "n5", "n6", "n7", "gone"}
}

func answersOf(eval *topologyspread.Evaluation) answers {
	return answers{Feasible: eval.Feasible(), Scores: eval.Score(everyNodeName()), Explanations: eval.Explain(everyNodeName()), Domains: eval.Domains()}
}

func allAnswers(t fixture.Fataler, snap *topologyspread.Snapshot, s topologyspreadtest.Scenario) answers {
	eval, spread := evaluateBoth(t, snap, s)
	all := answersOf(eval)
	all.SelectorSpread = spread.Explain(everyNodeName())
	return all
}

func TestFastEqualsNaive(t *testing.T) {
	forAll(t, func(t *rapid.T, s topologyspreadtest.Scenario) {
		if len(s.Objects.Pods) > 0 && rapid.Bool().Draw(t, "already placed") {
			s.Pod.Name = s.Objects.Pods[0].Name
		}
		eval, spread := evaluateBoth(t, topologyspread.NewSnapshot(s.Objects), s)
		for _, node := range s.Objects.Nodes {
			same(t, "verdict on "+node.Name, eval.Filter(node.Name), naive(s).filter(node))
		}
		for _, candidates := range [][]*v1.Node{s.Objects.Nodes, fixture.Some(t, s.Objects).Nodes} {
			names := object.SortedNames(candidates)
			same(t, "scores", eval.Score(names), naive(s).score(candidates))
			same(t, "selector spread", spread.Score(names), naive(s).selectorSpread(candidates))
		}
		for i, c := range naive(s).constraints(v1.DoNotSchedule) {
			counts := map[string]int{}
			for _, domain := range eval.Domains()[i].Domains {
				counts[domain.Value] = domain.Pods
			}
			same(t, "domains", counts, naive(s).domains(c))
		}
	})
}

func TestNoAnswerDependsOnOrderOrChangesItsInput(t *testing.T) {
	forAll(t, func(t *rapid.T, s topologyspreadtest.Scenario) {
		must(t, law.KeepsInput(s, func() {
			must(t, law.IgnoresObjectOrder(s.Objects, func(objects topologyspread.Objects) answers {
				return allAnswers(t, topologyspread.NewSnapshot(objects), s)
			}))
		}))
	})
}

func TestExplainAgreesWithFilterAndScore(t *testing.T) {
	forAll(t, func(t *rapid.T, s topologyspreadtest.Scenario) {
		eval, spread := evaluateBoth(t, topologyspread.NewSnapshot(s.Objects), s)
		scores := law.ByNode(eval.Feasible(), eval.Score(eval.Feasible()))
		for _, x := range eval.Explain(everyNodeName()) {
			_, feasible := scores[x.Node]
			if x.Reason != eval.Filter(x.Node) || x.Fits != feasible || x.Score != scores[x.Node] {
				t.Fatalf("%+v, but Filter says %q and Score %d", x, eval.Filter(x.Node), scores[x.Node])
			}
			for i, check := range x.Hard {
				same(t, "minimum", check.Minimum, eval.Domains()[i].Minimum)
				if check.Reason != topologyspread.ReasonMissingLabel {
					same(t, "skew", check.Skew, check.Pods-check.Minimum)
					same(t, "verdict", check.Reason.Fits(), check.Skew <= check.MaxSkew)
				}
			}
		}
		spreadScores := spread.Score(everyNodeName())
		for i, x := range spread.Explain(everyNodeName()) {
			if x.Score != spreadScores[i] || x.Pods != spread.Count(x.Node) {
				t.Fatalf("%+v, but Score says %d and Count %d", x, spreadScores[i], spread.Count(x.Node))
			}
		}
	})
}

func TestUpdatesEqualARebuildAndLeaveOlderSnapshotsAlone(t *testing.T) {
	type version struct {
		snap    *topologyspread.Snapshot
		objects topologyspread.Objects
	}
	forAll(t, func(t *rapid.T, s topologyspreadtest.Scenario) {
		other := topologyspreadtest.Scenarios().Draw(t, "other objects").Objects
		versions := []version{{topologyspread.NewSnapshot(s.Objects), s.Objects}}
		for range rapid.IntRange(1, 6).Draw(t, "updates") {
			v := versions[rapid.IntRange(0, len(versions)-1).Draw(t, "from")]
			allAnswers(t, v.snap, s) // fills the caches that an update has to drop
			change := fixture.Some(t, other)
			switch kind := rapid.IntRange(0, 2).Draw(t, "kind"); {
			case kind == 0:
				v = version{v.snap.Without(change), fixture.Without(v.objects, change)}
			case kind == 1 && len(change.Nodes) > 0:
				v = version{v.snap.WithNode(change.Nodes[0], change.Pods), withNode(v.objects, change.Nodes[0], change.Pods)}
			default:
				v = version{v.snap.With(change), fixture.With(v.objects, change)}
			}
			versions = append(versions, v)
		}
		for i, v := range versions {
			same(t, fmt.Sprint("version ", i), allAnswers(t, v.snap, s), allAnswers(t, topologyspread.NewSnapshot(v.objects), s))
		}
	})
}

func withNode(objects topologyspread.Objects, node *v1.Node, pods []*v1.Pod) topologyspread.Objects {
	objects.Pods = slices.DeleteFunc(slices.Clone(objects.Pods), func(pod *v1.Pod) bool { return pod.Spec.NodeName == node.Name })
	change := topologyspread.Objects{Nodes: []*v1.Node{node}}
	for _, pod := range pods {
		pod = pod.DeepCopy()
		pod.Spec.NodeName = node.Name
		change.Pods = append(change.Pods, pod)
	}
	return fixture.With(objects, change)
}

func TestWithPodAndWithoutPodEqualARecount(t *testing.T) {
	forAll(t, func(t *rapid.T, s topologyspreadtest.Scenario) {
		if len(s.Objects.Pods) > 0 && rapid.Bool().Draw(t, "already placed") {
			s.Pod.Name = s.Objects.Pods[0].Name
		}
		recount := func() *topologyspread.Evaluation {
			eval, _ := evaluateBoth(t, topologyspread.NewSnapshot(s.Objects), s)
			return eval
		}
		first := recount()
		eval, before := first, answersOf(first)
		for step := range rapid.IntRange(1, 20).Draw(t, "steps") {
			if i := rapid.IntRange(-len(s.Objects.Pods)-1, len(s.Objects.Pods)-1).Draw(t, "remove"); i >= 0 {
				eval = eval.WithoutPod(s.Objects.Pods[i], s.Objects.Pods[i].Spec.NodeName)
				s.Objects.Pods = slices.Delete(s.Objects.Pods, i, i+1)
				continue
			}
			placed := s.Pod.DeepCopy()
			placed.Name, placed.Spec.NodeName = fmt.Sprint("added", step), rapid.SampledFrom(s.NodeNames()).Draw(t, "node")
			eval, s.Objects.Pods = eval.WithPod(placed, placed.Spec.NodeName), append(s.Objects.Pods, placed)
		}
		same(t, "after the updates", answersOf(eval), answersOf(recount()))
		same(t, "the first evaluation", answersOf(first), before)
	})
}

func TestManyGoroutinesReadAndForkOneSnapshot(t *testing.T) {
	for seed := range fixture.Cases(20) {
		s, other := topologyspreadtest.Scenarios().Example(seed), topologyspreadtest.Scenarios().Example(seed+100)
		work := func(snap *topologyspread.Snapshot, eval *topologyspread.Evaluation) []answers {
			return []answers{
				allAnswers(t, snap, other), allAnswers(t, snap.With(other.Objects), s), allAnswers(t, snap.Without(other.Objects), s),
				allAnswers(t, snap.WithNode(s.Objects.Nodes[0], other.Objects.Pods), s), answersOf(eval.WithPod(s.Pod, "n0")),
			}
		}
		shared, got := topologyspread.NewSnapshot(s.Objects), make([][]answers, 8)
		eval, _ := evaluateBoth(t, topologyspread.NewSnapshot(s.Objects), s)
		var wg sync.WaitGroup
		for i := range got {
			wg.Go(func() { got[i] = work(shared, eval) })
		}
		wg.Wait()
		want := work(topologyspread.NewSnapshot(s.Objects), eval)
		for i := range got {
			same(t, "a goroutine's answers", got[i], want)
		}
	}
}
