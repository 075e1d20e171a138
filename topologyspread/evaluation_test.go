package topologyspread_test

import (
	"errors"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/topologyspread"
)

func TestAnEmptySelectorCountsNoAddedPod(t *testing.T) {
	empty := hardZone()
	empty.LabelSelector = &metav1.LabelSelector{}
	eval := evaluate(t, topologyspread.Objects{Nodes: nodes("a-0", "b-0")}, webPod(empty))
	same(t, "verdict", eval.WithPod(webPod(), "a-0").Filter("a-0"), topologyspread.ReasonFits)
}

func TestATemplateAddedManyTimesStaysWithinMaxSkew(t *testing.T) {
	pod := webPod(hardZone())
	eval := evaluate(t, topologyspread.Objects{Nodes: nodes("a-0", "b-0", "c-0", "d-0", "e-0")}, pod)
	for range 1002 {
		eval = eval.WithPod(pod, eval.Feasible()[0])
	}
	same(t, "minimum", eval.Domains()[0].Minimum, 200)
	same(t, "feasible", eval.Feasible(), []string{"c-0", "d-0", "e-0"})
}

func TestANodeNamedTwiceIsOneCandidate(t *testing.T) {
	objects := topologyspread.Objects{Nodes: nodes("x", "y"), Pods: webPods("x", "x", "x"), Services: webService()}
	same(t, "scores", evaluate(t, objects, webPod()).Score([]string{"x", "y", "x", "x", "x", "unknown"}), []int64{33, 100, 33, 33, 33, 0})
}

func TestTheZeroSnapshotIsEmpty(t *testing.T) {
	eval, err := new(topologyspread.Snapshot).Evaluate(webPod(hardZone()), topologyspread.Options{})
	must(t, err)
	same(t, "verdict", eval.Filter("a-0"), topologyspread.ReasonUnknownNode)
}

func TestOfDuplicatesTheLastWins(t *testing.T) {
	objects := topologyspread.Objects{Nodes: nodes("a-0", "b-0"), Pods: append(webPods("a-0"), webPods("b-0")...)}
	same(t, "feasible", evaluate(t, objects, webPod(hardZone())).Feasible(), []string{"a-0"})
}

func TestFilterDoesNotAllocate(t *testing.T) {
	pod := webPod(hardZone())
	eval := evaluate(t, topologyspread.Objects{Nodes: nodes("a-0", "b-0", "x")}, pod).WithPod(pod, "a-0")
	same(t, "allocations", testing.AllocsPerRun(10, func() {
		for _, node := range [...]string{"a-0", "b-0", "x", "unknown"} {
			eval.Filter(node)
		}
	}), 0)
}

func TestInvalidPods(t *testing.T) {
	for want, spoil := range map[string]func(*v1.TopologySpreadConstraint){
		"[1].maxSkew":           func(c *v1.TopologySpreadConstraint) { c.MaxSkew = 0 },
		"[1].topologyKey":       func(c *v1.TopologySpreadConstraint) { c.TopologyKey = "" },
		"[1].whenUnsatisfiable": func(c *v1.TopologySpreadConstraint) { c.WhenUnsatisfiable = "" },
		"[1]: Duplicate":        func(c *v1.TopologySpreadConstraint) { *c = hardZone() },
		"[1].minDomains: Inv":   func(c *v1.TopologySpreadConstraint) { c.MinDomains = new(int32(0)) },
		"[1].minDomains: Forb": func(c *v1.TopologySpreadConstraint) {
			c.MinDomains, c.WhenUnsatisfiable = new(int32(2)), v1.ScheduleAnyway
		},
		"[1].matchLabelKeys":     func(c *v1.TopologySpreadConstraint) { c.MatchLabelKeys, c.LabelSelector = []string{"app"}, nil },
		"[1].labelSelector":      func(c *v1.TopologySpreadConstraint) { c.LabelSelector.MatchLabels["a b"] = "" },
		"[1].nodeTaintsPolicy":   func(c *v1.TopologySpreadConstraint) { c.NodeTaintsPolicy = new(v1.NodeInclusionPolicy("honor")) },
		"[1].nodeAffinityPolicy": func(c *v1.TopologySpreadConstraint) { c.NodeAffinityPolicy = new(v1.NodeInclusionPolicy("")) },
	} {
		c := spreadWeb("rack", v1.DoNotSchedule)
		spoil(&c)
		_, err := new(topologyspread.Snapshot).Evaluate(webPod(hardZone(), c), topologyspread.Options{})
		if !errors.Is(err, topologyspread.ErrInvalidPod) || !strings.Contains(err.Error(), "spec.topologySpreadConstraints"+want) {
			t.Errorf("got %v, want ErrInvalidPod at %s", err, want)
		}
	}
	_, err := new(topologyspread.Snapshot).Evaluate(nil, topologyspread.Options{})
	same(t, "a nil pod is invalid", errors.Is(err, topologyspread.ErrInvalidPod), true)
	_, err = new(topologyspread.Snapshot).EvaluateSelectorSpread(nil)
	same(t, "a nil pod is invalid for selector spread", errors.Is(err, topologyspread.ErrInvalidPod), true)
}

func TestInvalidOptions(t *testing.T) {
	listed := []v1.TopologySpreadConstraint{{TopologyKey: "rack", MaxSkew: 1, WhenUnsatisfiable: v1.DoNotSchedule}}
	for want, options := range map[string]topologyspread.Options{
		"defaultingType: Unsupported":   {DefaultingType: "list"},
		"they need defaultingType List": {DefaultConstraints: listed},
		"[0].topologyKey: Invalid":      {DefaultingType: topologyspread.ListDefaulting, DefaultConstraints: []v1.TopologySpreadConstraint{{TopologyKey: "a b"}}},
		"[0].labelSelector":             {DefaultingType: topologyspread.ListDefaulting, DefaultConstraints: []v1.TopologySpreadConstraint{hardZone()}},
		"[1]: Duplicate":                {DefaultingType: topologyspread.ListDefaulting, DefaultConstraints: append(listed, listed...)},
	} {
		_, err := new(topologyspread.Snapshot).Evaluate(webPod(), options)
		if !errors.Is(err, topologyspread.ErrInvalidOptions) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want ErrInvalidOptions with %q", err, want)
		}
	}
}

func TestARefusalSaysWhyAClosedDomainCounts(t *testing.T) {
	objects := topologyspread.Objects{Nodes: nodes("a-0", "b-0", "b-1"), Pods: webPods("a-0")}
	pod := webPod(hardZone())
	refusal := func() string { return evaluate(t, objects, pod).Explain([]string{"a-0"})[0].String() }
	const start = "zone a would hold 2, skew 2 > 1; the minimum is 0 in zone b"
	same(t, "open", refusal(), start)

	pod.Spec.NodeSelector = map[string]string{v1.LabelTopologyZone: "a"}
	pod.Spec.TopologySpreadConstraints[0].NodeAffinityPolicy = new(v1.NodeInclusionPolicyIgnore)
	same(t, "by affinity", refusal(), start+", which counts although all its 2 nodes are outside the pod's node affinity, because nodeAffinityPolicy is Ignore")

	objects.Nodes[1].Spec.Taints = []v1.Taint{{Key: "gpu", Effect: v1.TaintEffectNoExecute}}
	same(t, "by both", refusal(), start+", which counts although all its 2 nodes are tainted or outside the pod's node affinity, because nodeTaintsPolicy and nodeAffinityPolicy are Ignore")
}

func TestThePodsOwnCopyIsNeverTakenAway(t *testing.T) {
	objects := topologyspread.Objects{Nodes: nodes("a-0", "b-0"), Pods: webPods("a-0", "a-0")}
	pod := webPod(hardZone())
	pod.Name = objects.Pods[0].Name
	eval := evaluate(t, objects, pod)
	inZoneA := func(eval *topologyspread.Evaluation) int { return eval.Domains()[0].Domains[0].Pods }
	same(t, "without its own copy", inZoneA(eval.WithoutPod(objects.Pods[0], "a-0")), 1)
	same(t, "with it as a template", inZoneA(eval.WithPod(pod, "a-0").WithPod(pod, "a-0").WithoutPod(pod, "a-0")), 2)
}

func TestAnExplanationPointsOutAnIdleSelector(t *testing.T) {
	for want, selector := range map[string]*metav1.LabelSelector{
		"the node would hold 0, skew 0 <= 1 (the labelSelector is empty or missing, so no pods count)": nil,
		"the node would hold 1, skew 1 <= 1 (the labelSelector is empty or missing, so no pods count)": {},
		"the node would hold 0, skew 0 <= 1 (the selector does not select this pod)":                   {MatchLabels: map[string]string{"app": "wbe"}},
	} {
		c := spreadWeb(v1.LabelHostname, v1.DoNotSchedule)
		c.LabelSelector = selector
		eval := evaluate(t, topologyspread.Objects{Nodes: nodes("x"), Pods: webPods("x")}, webPod(c))
		same(t, "text", eval.Explain([]string{"x"})[0].String(), want)
	}
}

func TestCountsTellsWhichPodsMatter(t *testing.T) {
	snap := topologyspread.NewSnapshot(topologyspread.Objects{Services: webService()})
	web, db, elsewhere, finished := webPod(), webPod(), webPod(), webPod()
	db.Labels["app"], elsewhere.Namespace, finished.Status.Phase = "db", "dev", v1.PodFailed
	for _, pod := range []*v1.Pod{webPod(hardZone()), webPod()} {
		var got []bool
		for _, other := range []*v1.Pod{web, db, elsewhere, finished, nil} {
			got = append(got, snap.Counts(pod, other, topologyspread.Options{}))
		}
		same(t, "counts", got, []bool{true, false, false, false, false})
	}
	same(t, "without defaults", snap.Counts(web, web, topologyspread.Options{DefaultingType: topologyspread.ListDefaulting}), false)
}

func TestHasConstraintsNeedsNoNodesOrPods(t *testing.T) {
	snap, db := topologyspread.NewSnapshot(topologyspread.Objects{Services: webService()}), webPod()
	db.Labels["app"] = "db"
	for options, want := range map[topologyspread.DefaultingType][]bool{
		topologyspread.SystemDefaulting: {true, true, false, false},
		topologyspread.ListDefaulting:   {true, false, false, false},
		"invalid":                       {false, false, false, false},
	} {
		var got []bool
		for _, pod := range []*v1.Pod{webPod(hardZone()), webPod(), db, nil} {
			got = append(got, snap.HasConstraints(pod, topologyspread.Options{DefaultingType: options}))
		}
		same(t, string(options), got, want)
	}
}
