package topologyspreadtest

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/internal/manifest"
	"github.com/schedpolicy/schedpolicy/internal/testkit/law"
	"github.com/schedpolicy/schedpolicy/topologyspread"
)

// FilterIgnoresOrder checks that the same nodes pass whatever the order of the
// objects.
func FilterIgnoresOrder(s Scenario, filter FilterFunc) error {
	return law.IgnoresObjectOrder(s.Objects, func(objects topologyspread.Objects) []string {
		return filter.sorted(Scenario{objects, s.Pod, s.Options})
	})
}

// FilterKeepsInput checks that the filter changes nothing in the scenario.
func FilterKeepsInput(s Scenario, filter FilterFunc) error {
	return law.KeepsInput(s, func() { filter(s) })
}

// FilterIgnoresBystanders checks that the same nodes pass when a node gains
// a pod that does not count: one that is terminating, finished, in another
// namespace or not selected.
func FilterIgnoresBystanders(s Scenario, filter FilterFunc) error {
	return ignoresBystanders(s, filter.sorted)
}

// FilterRelaxesWithMaxSkew checks that raising every maxSkew refuses no node
// that passed.
func FilterRelaxesWithMaxSkew(s Scenario, filter FilterFunc) error {
	relax := func(constraints []v1.TopologySpreadConstraint) []v1.TopologySpreadConstraint {
		constraints = slices.Clone(constraints)
		for i := range constraints {
			constraints[i].MaxSkew++
		}
		return constraints
	}
	relaxed := Scenario{s.Objects, s.Pod.DeepCopy(), s.Options}
	relaxed.Pod.Spec.TopologySpreadConstraints = relax(s.Pod.Spec.TopologySpreadConstraints)
	relaxed.Options.DefaultConstraints = relax(s.Options.DefaultConstraints)
	after := filter(relaxed)
	for _, node := range filter(s) {
		if !slices.Contains(after, node) {
			return fmt.Errorf("node %s passes, but not once each maxSkew is raised by 1", node)
		}
	}
	return nil
}

// FilterAgrees checks that the same nodes pass as with a reference, such as
// [Filter].
func FilterAgrees(s Scenario, filter, reference FilterFunc) error {
	return law.Same("the nodes that pass differ from the reference's", reference.sorted(s), filter.sorted(s))
}

// ScoreInRange checks that each node gets one score, from 0 to 100.
func ScoreInRange(s Scenario, score ScoreFunc) error {
	return law.InRange(s.NodeNames(), score(s, s.NodeNames()))
}

// ScoreIgnoresOrder checks that each node keeps its score whatever the order of
// the objects and of the nodes asked about.
func ScoreIgnoresOrder(s Scenario, score ScoreFunc) error {
	if err := law.IgnoresNodeOrder(s.NodeNames(), func(nodes []string) []int64 { return score(s, nodes) }); err != nil {
		return err
	}
	return law.IgnoresObjectOrder(s.Objects, func(objects topologyspread.Objects) map[string]int64 {
		return score.byNode(Scenario{objects, s.Pod, s.Options})
	})
}

// ScoreKeepsInput checks that scoring changes neither the scenario nor the list
// of nodes.
func ScoreKeepsInput(s Scenario, score ScoreFunc) error {
	return law.ScoreKeepsInput(s, s.NodeNames(), func(nodes []string) []int64 { return score(s, nodes) })
}

// ScoreIgnoresBystanders checks that no score moves when a node gains a pod that
// does not count: one that is terminating, finished, in another namespace or not
// selected.
func ScoreIgnoresBystanders(s Scenario, score ScoreFunc) error {
	return ignoresBystanders(s, score.byNode)
}

// ScorePrefersEmptierTwin checks that the score spreads. It gives each node in turn an
// empty copy, with the same labels and taints, and the copy must not score less than
// the node.
func ScorePrefersEmptierTwin(s Scenario, score ScoreFunc) error {
	for _, node := range s.Objects.Nodes {
		twin := node.DeepCopy()
		twin.Name += "-twin"
		if _, ok := twin.Labels[v1.LabelHostname]; ok {
			twin.Labels[v1.LabelHostname] = twin.Name
		}
		twinned := s
		twinned.Objects.Nodes = append(slices.Clone(s.Objects.Nodes), twin)
		if scores := score.byNode(twinned); scores[twin.Name] < scores[node.Name] {
			err := fmt.Errorf("node %s scores %d, but an empty node just like it only %d", node.Name, scores[node.Name], scores[twin.Name])
			return withAddition(err, topologyspread.Objects{Nodes: []*v1.Node{twin}})
		}
	}
	return nil
}

// ScoreAgrees checks that each node gets the same score as from a reference, such as
// [Score]. A score that is always 0 obeys all the other laws.
func ScoreAgrees(s Scenario, score, reference ScoreFunc) error {
	return law.Same("the scores differ from the reference's", reference.byNode(s), score.byNode(s))
}

func withAddition(err error, added topologyspread.Objects) error {
	return fmt.Errorf("%w\nto see it, append this to the scenario's dump:\n%s", err, manifest.Format(added))
}

func (filter FilterFunc) sorted(s Scenario) []string {
	return slices.Sorted(slices.Values(filter(s)))
}

func (score ScoreFunc) byNode(s Scenario) map[string]int64 {
	return law.ByNode(s.NodeNames(), score(s, s.NodeNames()))
}

func ignoresBystanders[Answer any](s Scenario, answer func(Scenario) Answer) error {
	bystanders := []struct {
		what  string
		alter func(*v1.Pod)
	}{
		{"terminating", func(pod *v1.Pod) { pod.DeletionTimestamp = new(metav1.Unix(1, 0)) }},
		{"succeeded", func(pod *v1.Pod) { pod.Status.Phase = v1.PodSucceeded }},
		{"failed", func(pod *v1.Pod) { pod.Status.Phase = v1.PodFailed }},
		{"in another namespace", func(pod *v1.Pod) { pod.Namespace += "-other" }},
		{"with other labels", func(pod *v1.Pod) { pod.Labels = map[string]string{"bystander": ""} }},
	}
	// With the zero options, the defaults count what selector spread does.
	snap, want := topologyspread.NewSnapshot(s.Objects), answer(s)
	for _, node := range s.NodeNames() {
		for _, bystander := range bystanders {
			pod := s.Pod.DeepCopy()
			pod.Name, pod.Spec.NodeName = pod.Name+"-bystander", node
			bystander.alter(pod)
			if snap.Counts(s.Pod, pod, topologyspread.Options{}) {
				continue
			}
			crowded := s
			crowded.Objects.Pods = append(slices.Clone(s.Objects.Pods), pod)
			what := fmt.Sprintf("the answer changed when node %s gained a copy of the pod, %s", node, bystander.what)
			if err := law.Same(what, want, answer(crowded)); err != nil {
				return withAddition(err, topologyspread.Objects{Pods: []*v1.Pod{pod}})
			}
		}
	}
	return nil
}
