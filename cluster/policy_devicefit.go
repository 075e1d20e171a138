package cluster

import (
	"errors"
	"slices"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/schedpolicy/schedpolicy/cluster/devicefit"
	"github.com/schedpolicy/schedpolicy/cluster/internal/devices"
	"github.com/schedpolicy/schedpolicy/cluster/internal/framework"
	"github.com/schedpolicy/schedpolicy/cluster/internal/schedconfig"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/index/usage"
)

// PolicyDeviceFit names the policy of package devicefit.
const PolicyDeviceFit = "devicefit"

var deviceFit = &builtIn{
	Policy: framework.Policy{
		Name:    PolicyDeviceFit,
		Plugins: []framework.Plugin{scoringFilter(byrow.DynamicResources)},
		Index:   new(devices.Index),
		Prepare: devices.CreateClaims,
		Release: devices.Release,
		NewNode: func(s *state.State, t *framework.NodeTemplate) func(string) []state.Object {
			snapshot := devices.Snapshot(s)
			return func(name string) []state.Object { return state.AsObjects(snapshot.SlicesLike(t.Node.Name, name)) }
		},
	},
	evaluate: evaluateDeviceFit,
	validate: func(p *Profile) error { return p.DeviceFit.Validate() },
	configure: func(p *Profile, from *schedconfig.Profile) {
		p.neverDeallocates = !from.Plugins.RunsPostFilter(byrow.DynamicResources)
	},
	readArgs: func(p *Profile, _ string, text []byte) error {
		var args struct {
			BindingTimeout metav1.Duration `json:"bindingTimeout"`
		}
		err := kubejson.Unmarshal(text, &args)
		p.DeviceFit.BindingTimeout = args.BindingTimeout.Duration
		return err
	},
}

// allocatesDevices reports whether the filter for devices is on.
func (p *plan) allocatesDevices() bool {
	return p.allows(PolicyDeviceFit) && slices.Contains(p.Filters, byrow.DynamicResources)
}

func evaluateDeviceFit(c *framework.Cycle, p *plan) (framework.Evaluation, error) {
	if !devices.MayNeed(c.State, c.Pod) && !slices.Contains(p.policies, PolicyDeviceFit) || !p.allocatesDevices() {
		return framework.Evaluation{}, framework.ErrSkip
	}
	options := p.DeviceFit
	options.Now = c.Now
	e, err := devices.Snapshot(c.State).Evaluate(c.Pod, options)
	if err != nil {
		return framework.Evaluation{}, err
	}
	// There is no After: devices belong to claims, so kube-scheduler counts on no victim to free one.
	described := framework.Evaluation{
		Plugins:       byrow.Of(e),
		Explain:       framework.ExplainWith(e.Explain, func(x *devicefit.Explanation) *int64 { return &x.Score }),
		Findings:      func() []verdict.Finding { return deviceFindings(c.State, e) },
		MayBeHelpedBy: func(m framework.Move) bool { return m.Left && mayHoldDevices(m.Pod) },
	}
	if !e.HasFilter() {
		return described, nil
	}
	described.Reserve = func(node string) ([]state.Object, error) {
		claims, err := e.Reserve(node)
		if errors.Is(err, devicefit.ErrClaimNotUsable) {
			return nil, &byrow.Rejection{Plugin: byrow.DynamicResources, Message: err.Error(), Kind: ErrDoesNotFit}
		}
		// The pod's status names the claims that were made for it.
		return append(state.AsObjects(claims), &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: c.Pod.Namespace, Name: c.Pod.Name}, Status: c.Pod.Status}), err
	}
	if !p.neverDeallocates {
		described.PostFilter = func(refused []string) state.Change { return devices.ChangeOf(e.PostFilter(refused)) }
	}
	return described, nil
}

func deviceFindings(s *state.State, e *devicefit.Evaluation) []verdict.Finding {
	code := verdict.Unsupported
	if !e.HasFilter() {
		code = verdict.MissingKind
	}
	findings := notChecked(code, e.NotChecked())
	if e.HasFilter() && !state.Has[*resourcev1.ResourceSlice](s) { // The same is true while a pool of GPU nodes is empty.
		findings = append(findings, verdict.NotChecked(verdict.MissingKind, verdict.EffectNone, "the nodes' devices, as there are no ResourceSlices"))
	}
	return findings
}

func mayHoldDevices(pod *v1.Pod) bool {
	return len(pod.Spec.ResourceClaims) > 0 || slices.ContainsFunc(usage.Requested(pod), func(name v1.ResourceName) bool { return !usage.Basic(name) })
}
