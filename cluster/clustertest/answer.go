package clustertest

import (
	"context"
	"fmt"
	"reflect"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/internal/testkit/law"
)

// PolicyName is the name under which the laws add a policy. Use it in
// [Scenario.Options] to give the policy a weight, or to run it alone.
const PolicyName = "tested"

// snapshotOf indexes the objects, with the policy added unless it is nil.
func snapshotOf(objects cluster.Objects, policy cluster.Policy) *cluster.Snapshot {
	return cluster.NewSnapshot(objects).WithPolicy(PolicyName, policy)
}

func (s Scenario) decideOn(snapshot *cluster.Snapshot) (*cluster.Decision, error) {
	return snapshot.Decide(context.Background(), s.Pod, s.Options)
}

// An answer is all that a decision says, in a form that can be compared.
type answer struct {
	Error         string
	Summary, Best string
	Feasible      []string
	Totals        map[string]int64
	NotChecked    []string
	Explanations  []cluster.Explanation
}

// words stand in for a policy's details, which may be of any type.
type words string

func (w words) String() string { return string(w) }

// answerOn decides the scenario's pod on any snapshot, and asks about the
// scenario's nodes.
func (s Scenario) answerOn(snapshot *cluster.Snapshot) answer {
	d, err := s.decideOn(snapshot)
	if err != nil {
		return answer{Error: err.Error()}
	}
	a := answer{Summary: d.Summary(), Feasible: d.Feasible(), Totals: d.Totals(), NotChecked: d.NotChecked(), Explanations: d.Explain(s.NodeNames())}
	a.Best, _ = d.Best()
	for _, x := range a.Explanations {
		for i, v := range x.Verdicts {
			if v.Details != nil {
				x.Verdicts[i].Details = words(v.Details.String())
			}
		}
	}
	return a
}

// firstAnswer is the answer that a law compares others with. An error is no such
// answer, or a policy that always failed would obey every law.
func (s Scenario) firstAnswer(policy cluster.Policy) (answer, error) {
	a := s.answerOn(snapshotOf(s.Objects, policy))
	if a.Error != "" {
		return a, fmt.Errorf("there was no decision: %s", a.Error)
	}
	return a, nil
}

// sameAnswer checks that the snapshot gives this answer. what opens the message.
func (s Scenario) sameAnswer(what string, want answer, snapshot *cluster.Snapshot) error {
	got := s.answerOn(snapshot)
	if reflect.DeepEqual(want, got) { // far quicker than an empty diff
		return nil
	}
	return law.Same(what, want, got)
}
