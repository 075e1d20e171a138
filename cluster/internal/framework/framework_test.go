package framework_test

import (
	"fmt"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/framework"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/internal/statetest"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
)

// policy has one plugin of its own name. It refuses some nodes, scores others, and
// reserves a Service named after the node. asked counts the calls of its filter.
func policy(name string, refuses []string, scores map[string]int64, asked *int) framework.Evaluator {
	return framework.Evaluator{Policy: &framework.Policy{Name: name}, Evaluate: func(c *framework.Cycle) (framework.Evaluation, error) {
		filter := c.FilterByName(name, func(node string) (string, bool) {
			if *asked++; slices.Contains(refuses, node) {
				return "refused by " + name, true
			}
			return "", true
		})
		filter.Local = true
		scorer := c.ScorerByName(name, func(nodes []string) (list []int64) {
			for _, node := range nodes {
				list = append(list, scores[node])
			}
			return list
		})
		reserve := func(node string) ([]state.Object, error) {
			service := new(v1.Service)
			service.Name = name + "-" + node
			return []state.Object{service}, nil
		}
		return framework.Evaluation{Plugins: byrow.Plugins{Filters: []byrow.Filter{filter}, Scorers: []byrow.Scorer{scorer}}, Reserve: reserve}, nil
	}}
}

// scheduler filters in the reverse order of its policies, and gives "y" twice the weight.
func scheduler(asked *int) *framework.Scheduler {
	profile := &framework.Profile{
		Policies: []framework.Evaluator{policy("x", []string{"n1", "n2"}, map[string]int64{"n3": 30}, asked), policy("y", []string{"n1"}, map[string]int64{"n4": 20}, asked)},
		Filters:  []string{"y", "x"},
		Weight:   func(plugin string) int64 { return map[string]int64{"x": 1, "y": 2}[plugin] },
		Findings: func(*framework.Cycle) []verdict.Finding { return nil },
	}
	return &framework.Scheduler{ProfileOf: func(*v1.Pod) *framework.Profile { return profile }}
}

func decide(t *testing.T, sc *framework.Scheduler, s *state.State, pod string, cache *framework.Cache) *framework.Decision {
	t.Helper()
	d, err := sc.Decide(t.Context(), s, s.Pod("ns", pod), cache)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func cluster(t *testing.T) *state.State {
	return statetest.New(t, "Node n1", "Node n2", "Node n3", "Node n4", "Pod p metadata: {uid: p}", "Pod twin metadata: {uid: q}", "Pod other metadata: {uid: r}, spec: {priority: 1}")
}

func TestACycleFiltersScoresAndReserves(t *testing.T) {
	d := decide(t, scheduler(new(int)), cluster(t), "p", nil)
	statetest.Want(t, "summary", d.Summary(), "2/4 nodes are available: 1 refused by x, 1 refused by y.")
	statetest.Want(t, "totals", fmt.Sprint(d.Totals()), "map[n3:30 n4:40]")
	best, _ := d.Best()
	bound, reserved, err := d.Bind(d.Pod, best)
	statetest.Want(t, "binding", fmt.Sprint(bound.Spec.NodeName, ": ", statetest.Names(reserved), " ", err), "n4: x-n4 y-n4 <nil>")
}

func TestACacheAsksAgainOnlyWhereItMust(t *testing.T) {
	asked, s, cache := 0, cluster(t), new(framework.Cache)
	sc := scheduler(&asked)
	calls := func(pod string) int {
		asked = 0
		decide(t, sc, s, pod, cache)
		return asked
	}
	statetest.Want(t, "at first", calls("p"), 4+3)
	statetest.Want(t, "a replica", calls("twin"), 0)
	cache.Moved("n3")
	statetest.Want(t, "after a move", calls("p"), 2)
	statetest.Want(t, "another pod", calls("other"), 4+3)
}

func TestOnlyRoomOnANodeLiftsALocalRefusal(t *testing.T) {
	s := cluster(t)
	d := decide(t, scheduler(new(int)).Among("n1", "n2"), s, "p", nil)
	move := func(node string, left bool) framework.Move {
		return framework.Move{Pod: state.BoundTo(s.Pod("ns", "other"), node), Left: left}
	}
	got := [3]bool{d.MayBeHelpedBy(move("n1", true)), d.MayBeHelpedBy(move("n1", false)), d.MayBeHelpedBy(move("n3", true))}
	statetest.Want(t, "helped", got, [3]bool{true, false, false})
}
