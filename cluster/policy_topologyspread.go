package cluster

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/schedpolicy/schedpolicy/cluster/internal/controllers"
	"github.com/schedpolicy/schedpolicy/cluster/internal/framework"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/index/core"
	"github.com/schedpolicy/schedpolicy/topologyspread"
)

// The policies of package topologyspread. Selector spread is off by default.
const (
	PolicyTopologySpread = "topologyspread"
	PolicySelectorSpread = "selectorspread"
)

const selectorSpreadPlugin = "DefaultPodTopologySpread"

var spreadIndex = newSharedIndex(new(topologyspread.Snapshot), func(o *Objects) topologyspread.Objects {
	return topologyspread.Objects{
		Services: o.Services, ReplicationControllers: o.ReplicationControllers, ReplicaSets: o.ReplicaSets, StatefulSets: o.StatefulSets,
	}
})

var topologySpread = &builtIn{
	Policy:   framework.Policy{Name: PolicyTopologySpread, Plugins: []framework.Plugin{scoringFilter(byrow.PodTopologySpread)}, Index: spreadIndex},
	evaluate: evaluateTopologySpread,
	validate: func(p *Profile) error { return p.TopologySpread.Validate() },
	readArgs: func(p *Profile, _ string, args []byte) error { return kubejson.Unmarshal(args, &p.TopologySpread) },
}

var selectorSpread = &builtIn{
	Policy:   framework.Policy{Name: PolicySelectorSpread, Plugins: []framework.Plugin{{Name: selectorSpreadPlugin, Scores: true}}, Extra: true},
	evaluate: evaluateSelectorSpread,
}

func evaluateTopologySpread(c *framework.Cycle, p *plan) (framework.Evaluation, error) {
	snapshot, options := core.Over(spreadIndex.in(c.State), &c.State.Core), p.TopologySpread
	e, err := snapshot.Evaluate(c.Pod, options)
	if err != nil {
		return framework.Evaluation{}, err
	}
	findings := func() []verdict.Finding {
		if options.DefaultingType == topologyspread.ListDefaulting && len(options.DefaultConstraints) == 0 {
			return nil
		}
		filters := slices.ContainsFunc(options.DefaultConstraints, func(c v1.TopologySpreadConstraint) bool { return c.WhenUnsatisfiable == v1.DoNotSchedule })
		return missingController(c, "default constraints", unknownIf(filters))
	}
	helps := func(m framework.Move) bool { return snapshot.Counts(c.Pod, m.Pod, options) }
	return framework.Incrementally(e, func(e *topologyspread.Evaluation) framework.Evaluation {
		return framework.Evaluation{
			Plugins:  byrow.Of(e),
			Explain:  framework.ExplainWith(e.Explain, func(x *topologyspread.Explanation) *int64 { return &x.Score }),
			Findings: findings, MayBeHelpedBy: helps,
		}
	}), nil
}

func evaluateSelectorSpread(c *framework.Cycle, _ *plan) (framework.Evaluation, error) {
	e, err := core.Over(spreadIndex.in(c.State), &c.State.Core).EvaluateSelectorSpread(c.Pod)
	if err != nil {
		return framework.Evaluation{}, err
	}
	return framework.Evaluation{
		Plugins:  byrow.Plugins{Scorers: []byrow.Scorer{c.ScorerByName(selectorSpreadPlugin, e.Score)}},
		Explain:  framework.ExplainWith(e.Explain, func(x *topologyspread.SelectorSpreadExplanation) *int64 { return &x.Score }),
		Findings: func() []verdict.Finding { return missingController(c, "the selector to spread by", verdict.EffectNone) },
	}, nil
}

// missingController says if the state lacks the controller from which a pod without
// constraints takes its selector.
func missingController(c *framework.Cycle, what string, effect verdict.Effect) []verdict.Finding {
	owner := state.ControllerOf(c.Pod)
	givesSelector := owner.Kind == state.KindReplicationController || owner.Kind == state.KindReplicaSet || owner.Kind == state.KindStatefulSet
	if !givesSelector || len(c.Pod.Spec.TopologySpreadConstraints) > 0 || controllers.Find(c.State, owner) != nil {
		return nil
	}
	what = fmt.Sprintf("%s, which could not be worked out: the input has no %s %s", what, owner.Kind, owner.Name)
	return []verdict.Finding{verdict.NotChecked(verdict.MissingKind, effect, what)}
}
