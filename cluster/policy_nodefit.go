package cluster

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/schedpolicy/schedpolicy/cluster/internal/devices"
	"github.com/schedpolicy/schedpolicy/cluster/internal/framework"
	"github.com/schedpolicy/schedpolicy/cluster/internal/schedconfig"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/nodefit"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/index/core"
)

// PolicyNodeFit names the policy of package nodefit.
const PolicyNodeFit = "nodefit"

var nodeFitIndex = newSharedIndex(new(nodefit.Snapshot), func(o *Objects) nodefit.Objects {
	return nodefit.Objects{DeviceClasses: o.DeviceClasses}
})

var nodeFit = &builtIn{
	Policy: framework.Policy{
		Name: PolicyNodeFit,
		Plugins: []framework.Plugin{
			{Name: byrow.NodeName, Filters: true},
			{Name: byrow.NodeUnschedulable, Filters: true},
			scoringFilter(byrow.TaintToleration),
			scoringFilter(byrow.NodeAffinity),
			{Name: byrow.NodePorts, Filters: true},
			scoringFilter(byrow.NodeResourcesFit),
			{Name: byrow.BalancedAllocation, Scores: true, Weight: byrow.DefaultWeight(byrow.BalancedAllocation)},
			{Name: byrow.ImageLocality, Scores: true, Weight: byrow.DefaultWeight(byrow.ImageLocality)},
			{Name: byrow.DeclaredFeatures, Filters: true, Last: true},
		},
		Index: nodeFitIndex,
	},
	evaluate:  evaluateNodeFit,
	validate:  func(p *Profile) error { return p.NodeFit.Validate() },
	configure: func(p *Profile, _ *schedconfig.Profile) { byrow.SetPreFilters(&p.NodeFit, p.preFilters) },
	readArgs:  readNodeFitArgs,
	disableFilter: func(p *Profile, plugin string) {
		p.NodeFit.DisabledFilters = append(slices.Clip(p.NodeFit.DisabledFilters), plugin)
	},
}

func evaluateNodeFit(c *framework.Cycle, p *plan) (framework.Evaluation, error) {
	options, countsDevices := p.NodeFit, false
	if state.Has[*resourcev1.DeviceClass](c.State) {
		byrow.SetDevices(&options, byrow.Devices{Allocated: p.allocatesDevices(), Counter: func(name v1.ResourceName) func(string) (int64, int64) {
			counter := devices.Snapshot(c.State).DeviceCounter(name)
			countsDevices = countsDevices || counter != nil
			return counter
		}})
	}
	e, err := core.Over(nodeFitIndex.in(c.State), &c.State.Core).Evaluate(c.Pod, options)
	if err != nil {
		return framework.Evaluation{}, err
	}
	described := framework.Incrementally(e, func(e *nodefit.Evaluation) framework.Evaluation {
		return framework.Evaluation{
			Plugins: byrow.Of(e),
			Explain: framework.ExplainWith(e.Explain, func(x *nodefit.Explanation) *int64 { return &x.Score }),
			Findings: func() []verdict.Finding {
				return notChecked(verdict.Unsupported, e.NotChecked())
			},
		}
	})
	if countsDevices {
		described.WithReplica = nil // A placed pod takes devices, and an evaluation cannot be updated for that.
	}
	return described, nil
}

func readNodeFitArgs(p *Profile, plugin string, args []byte) error {
	// These two args are not at the same path in the options.
	var apart struct {
		Resources       []nodefit.ResourceWeight `json:"resources"`
		ScoringStrategy struct {
			RequestedToCapacityRatio struct {
				Shape []nodefit.ShapePoint `json:"shape"`
			} `json:"requestedToCapacityRatio"`
		} `json:"scoringStrategy"`
	}
	switch plugin {
	case byrow.NodeAffinity:
		return kubejson.Unmarshal(args, &p.NodeFit)
	case byrow.NodeResourcesFit:
		err := cmp.Or(kubejson.Unmarshal(args, &p.NodeFit), kubejson.Unmarshal(args, &apart))
		if p.NodeFit.ScoringStrategy.Type == nodefit.RequestedToCapacityRatio {
			p.NodeFit.ScoringStrategy.Shape = apart.ScoringStrategy.RequestedToCapacityRatio.Shape
		}
		return err
	case byrow.BalancedAllocation:
		err := kubejson.Unmarshal(args, &apart)
		for _, r := range apart.Resources {
			p.NodeFit.BalancedResources = append(p.NodeFit.BalancedResources, r.Name)
		}
		return err
	default:
		return nil
	}
}
