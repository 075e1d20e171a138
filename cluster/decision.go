package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/framework"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// A Decision says where one pod fits, and how well. It holds the verdicts and
// scores; the reasons and their words are worked out only when asked for.
type Decision struct {
	cycle         *framework.Decision
	inputFindings []verdict.Finding
}

// Decide filters every node for the pod, in kube-scheduler's order, and scores those that pass.
// The pod's own copy in the snapshot is not counted. A pod whose spec.nodeName is set can fit only
// that node, so clear the field to ask where else the pod could go. A manifest is first admitted,
// as by [Snapshot.Admit].
//
// A pod that no node can take, for example because its claim is missing, gets a decision too. An
// error is the context's or that of a policy of your own, or wraps [ErrInvalidPod] or
// [ErrInvalidOptions].
func (s *Snapshot) Decide(ctx context.Context, pod *v1.Pod, options Options) (*Decision, error) {
	if pod == nil {
		return nil, fmt.Errorf("%w: nil", ErrInvalidPod)
	}
	if err := cmp.Or(asInvalidOptions(new(options.profileOf(schedulerOf(pod))).validate()), s.checkPolicies(options.Policies)); err != nil {
		return nil, err
	}
	cycle, err := s.scheduler(&options).Decide(ctx, s.state(), pod, nil)
	if err != nil {
		return nil, err
	}
	return &Decision{cycle, s.inputFindings(&options)}, nil
}

func (s *Snapshot) checkPolicies(names []string) error {
	for _, name := range names {
		if !slices.ContainsFunc(builtIns, func(p *builtIn) bool { return p.Name == name }) && customIn(s.state(), name) == nil {
			return fmt.Errorf("%w: there is no policy %q", ErrInvalidOptions, name)
		}
	}
	return nil
}

// Best returns the node with the highest total, and of several the first by name.
// As in kube-scheduler, a pod goes to the node nominated for it if it fits there.
func (d *Decision) Best() (node string, ok bool) { return d.cycle.Best() }

// Feasible returns the names of the nodes that pass every filter, sorted.
func (d *Decision) Feasible() []string { return d.cycle.Feasible() }

// Totals returns the weighted sum of the plugins' scores for each feasible node.
func (d *Decision) Totals() map[string]int64 { return d.cycle.Totals() }

// A Refusal is why a node cannot take the pod.
type Refusal struct {
	// Policy and Plugin are the first to refuse. They are empty for a node that is
	// not among the snapshot's candidates.
	Policy string `json:"policy"`
	Plugin string `json:"plugin"`
	// Messages are in kube-scheduler's words, such as "Insufficient cpu".
	Messages []string `json:"messages"`
	// Resolvable is set if preempting pods could help.
	Resolvable bool `json:"resolvable"`
}

// Refusal returns why the node cannot take the pod, or nil if it can.
func (d *Decision) Refusal(node string) *Refusal { return (*Refusal)(d.cycle.Refusal(node)) }

// Rejection returns the first policy that admits no node at all, and its error.
// That wraps an error of the policy's package, so [errors.Is] can tell a missing
// claim from an invalid pod. It is nil if the nodes were judged one by one.
func (d *Decision) Rejection() (policy string, cause error) { return d.cycle.Rejection() }

// Summary counts each node under its first refusal, in the words of
// kube-scheduler's FailedScheduling event:
//
//	0/3 nodes are available: 1 Insufficient cpu, 2 node(s) had untolerated taint(s).
func (d *Decision) Summary() string { return d.cycle.Summary() }

// Verdict is no if the pod fits nowhere, and unknown if it fits but something that could
// change that was not judged.
func (d *Decision) Verdict() verdict.Verdict {
	if !d.cycle.Fits() && !d.cycle.Undecided() {
		return verdict.No
	}
	return verdict.Of(d.unjudged())
}

// Findings returns the reasons for the verdict. For most pods that fit there are none.
func (d *Decision) Findings() []verdict.Finding {
	if d.cycle.Fits() {
		return d.unjudged()
	}
	unschedulable := verdict.Finding{Code: verdict.Unschedulable, Object: state.RefOf(d.cycle.Pod).String(), Message: d.Summary(), Effect: d.cycle.NoNode()}
	return append(d.unjudged(), unschedulable)
}

// NotChecked names what a real scheduler would consider for this pod, and the decision did not:
// features that no policy here covers, and kinds of object that the snapshot lacks. It is a view
// of [Decision.Findings].
func (d *Decision) NotChecked() []string { return verdict.Unjudged(d.unjudged()) }

func (d *Decision) unjudged() []verdict.Finding {
	findings := d.cycle.Findings()
	for i := range findings {
		findings[i].Object = state.RefOf(d.cycle.Pod).String()
	}
	return slices.Concat(d.inputFindings, findings)
}
