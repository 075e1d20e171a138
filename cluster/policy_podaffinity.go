package cluster

import (
	v1 "k8s.io/api/core/v1"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/schedpolicy/schedpolicy/cluster/internal/framework"
	"github.com/schedpolicy/schedpolicy/cluster/podaffinity"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/index/core"
)

// PolicyPodAffinity names the policy of package podaffinity.
const PolicyPodAffinity = "podaffinity"

var podAffinityIndex = newSharedIndex(new(podaffinity.Snapshot), func(o *Objects) podaffinity.Objects {
	return podaffinity.Objects{Namespaces: o.Namespaces}
})

var podAffinity = &builtIn{
	Policy:   framework.Policy{Name: PolicyPodAffinity, Plugins: []framework.Plugin{scoringFilter(byrow.InterPodAffinity)}, Index: podAffinityIndex},
	evaluate: evaluatePodAffinity,
	validate: func(p *Profile) error { return p.PodAffinity.Validate() },
	readArgs: func(p *Profile, _ string, args []byte) error { return kubejson.Unmarshal(args, &p.PodAffinity) },
}

func evaluatePodAffinity(c *framework.Cycle, p *plan) (framework.Evaluation, error) {
	snapshot := core.Over(podAffinityIndex.in(c.State), &c.State.Core)
	e, err := snapshot.Evaluate(c.Pod, p.PodAffinity)
	if err != nil {
		return framework.Evaluation{}, err
	}
	mayNeed := func([]*v1.Pod) bool {
		affinity := c.Pod.Spec.Affinity
		return affinity != nil && affinity.PodAffinity != nil && len(affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0
	}
	helps := func(m framework.Move) bool {
		if m.Left {
			return snapshot.PodChangeMayHelp(c.Pod, m.Pod, nil)
		}
		return snapshot.PodChangeMayHelp(c.Pod, nil, m.Pod)
	}
	return framework.Incrementally(e, func(e *podaffinity.Evaluation) framework.Evaluation {
		return framework.Evaluation{
			Plugins: byrow.Of(e),
			Explain: framework.ExplainWith(e.Explain, func(x *podaffinity.Explanation) *int64 { return &x.Score }),
			Findings: func() []verdict.Finding {
				return notChecked(verdict.MissingKind, e.NotChecked())
			},
			MayNeed: mayNeed, MayBeHelpedBy: helps,
		}
	}), nil
}
