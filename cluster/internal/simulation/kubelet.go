package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/controllers"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/internal/volumes"
	"github.com/schedpolicy/schedpolicy/cluster/nodefit"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/index/core"
	"github.com/schedpolicy/schedpolicy/internal/index/usage"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
	"github.com/schedpolicy/schedpolicy/internal/taints"
)

// kubelets is the work of all nodes' kubelets.
type kubelets struct {
	// starting have just been bound, and blocked could not start when they were last tried.
	starting, blocked []*pod
	// retryBlocked is set when a pod has gone, since that may have freed a disk.
	retryBlocked bool
	ending       []*v1.Pod
}

func (sim *Simulation) handToKubelet(p *pod) {
	sim.kubelets.starting = append(sim.kubelets.starting, p)
}

// runKubelets ends the pods that are deleted, and starts those that are bound.
func (sim *Simulation) runKubelets() (moved bool, err error) {
	k := &sim.kubelets
	ending := k.ending
	k.ending = nil
	for _, p := range ending {
		p = sim.state.Pod(p.Namespace, p.Name)
		if p != nil && podstate.Terminating(p) && sim.whyNotEnded(p) == nil {
			sim.remove(p)
			moved = true
		}
	}
	if sim.Mode == Backlog {
		return moved, sim.ctx.Err()
	}
	starting := k.starting
	if k.retryBlocked {
		starting, k.blocked = append(k.blocked, starting...), nil
	}
	k.starting, k.retryBlocked = nil, false
	for _, p := range starting {
		if err := sim.ctx.Err(); err != nil {
			return false, err
		}
		if p.gone {
			continue
		}
		if p.trouble = whyNotStarted(sim.state, sim.current(p), p.tried); p.trouble != nil {
			k.blocked = append(k.blocked, p)
			continue
		}
		sim.startPod(p)
		moved = true
	}
	return moved, sim.ctx.Err()
}

// whyNotEnded says why a deleted pod never goes, or returns nil. A finalizer is assumed to finish,
// unless the pod should have gone long ago.
func (sim *Simulation) whyNotEnded(p *v1.Pod) *verdict.Finding {
	const patience = 10 * time.Minute
	stays := func(code verdict.Code, why string) *verdict.Finding {
		return &verdict.Finding{Code: code, Effect: verdict.EffectNo, Message: "it stays Terminating " + why}
	}
	switch now := sim.Scheduler.Now; {
	case isUnreachable(sim.state.Node(p.Spec.NodeName)):
		return stays(verdict.NodeUnreachable, "while "+p.Spec.NodeName+" is unreachable")
	case len(p.Finalizers) > 0 && !now.IsZero() && now.Sub(p.DeletionTimestamp.Time) > patience:
		return stays(verdict.Finalizer, "until its finalizer "+p.Finalizers[0]+" is removed")
	default:
		return nil
	}
}

func whyNotStarted(s *state.State, p *v1.Pod, isNew bool) *verdict.Finding {
	if isNew || controllers.IsDown(s.Node(p.Spec.NodeName)) {
		if refusal := whyKubeletRejects(s, p, false); refusal != nil {
			return refusal
		}
	}
	return volumes.WhyNotMounted(s, p)
}

// startPod makes a pod run. It becomes ready unless its siblings show that it will not.
func (sim *Simulation) startPod(p *pod) {
	bound := sim.current(p)
	running, ready := *bound, v1.ConditionTrue
	p.started = true
	if sibling := sim.manager.UnreadySibling(p.workload.ref, bound); sibling != nil {
		ready, p.trouble = v1.ConditionFalse, &verdict.Finding{
			Code: verdict.NotReady, Effect: verdict.EffectNo,
			Message: fmt.Sprintf("it is taken never to become ready, as no pod like it is: %s %s", sibling.Name, describeUnready(sibling)),
		}
	} else if sibling := sim.manager.UnprovenSibling(p.workload.ref, bound); sibling != nil {
		sim.later = append(sim.later, func() error {
			if !p.gone && p.workload.role > background {
				what := fmt.Sprintf("whether its pods become ready: %s is young and not ready yet, and no pod like it is", sibling.Name)
				sim.reportOn(p.workload, []verdict.Finding{verdict.NotChecked(verdict.NotReady, verdict.EffectUnknown, what)})
			}
			return nil
		})
	}
	running.Status.Phase, running.Status.Conditions = v1.PodRunning, []v1.PodCondition{{Type: v1.PodReady, Status: ready}}
	sim.setPod(bound, &running)
}

func describeUnready(p *v1.Pod) string {
	if reason := controllers.WhyFailing(p); reason != "" {
		return "is in " + reason
	}
	return "is not ready"
}

// systemCritical is the lowest priority of a pod that a kubelet under pressure still takes.
const systemCritical = 2_000_000_000

// whyKubeletRejects says why a pod's node turns it away. For a pod that the scheduler
// has not seen, the kubelet also checks its resources, ports, affinity and NoExecute taints.
func whyKubeletRejects(s *state.State, p *v1.Pod, unscheduled bool) *verdict.Finding {
	name := p.Spec.NodeName
	rejects := func(why string) *verdict.Finding {
		return &verdict.Finding{Code: verdict.KubeletRejects, Effect: verdict.EffectNo, Message: "the kubelet of " + name + " turns it away: " + why}
	}
	node := s.Node(name)
	switch {
	case node == nil:
		return &verdict.Finding{Code: verdict.KubeletRejects, Effect: verdict.EffectNo, Message: "its node " + name + " does not exist"}
	case controllers.IsDown(node):
		return &verdict.Finding{Code: verdict.NodeUnreachable, Effect: verdict.EffectNo, Message: "its node " + name + " is not ready"}
	case p.Spec.OS != nil && cmp.Or(node.Labels[v1.LabelOSStable], string(p.Spec.OS.Name)) != string(p.Spec.OS.Name):
		return rejects("the node does not run " + string(p.Spec.OS.Name))
	}
	if pressure := pressureAgainst(node, p); pressure != "" {
		return rejects("the node has " + string(pressure))
	}
	if !unscheduled {
		return nil
	}
	for i := range node.Spec.Taints {
		if taint := &node.Spec.Taints[i]; taint.Effect == v1.TaintEffectNoExecute && !taints.Tolerated(taint, p.Spec.Tolerations) {
			return rejects("it does not tolerate the taint " + taint.ToString())
		}
	}
	options := nodefit.Options{DisabledFilters: []string{byrow.NodeUnschedulable, byrow.TaintToleration}}
	e, err := core.Over(new(nodefit.Snapshot), &s.Core).Evaluate(p, options)
	switch {
	case err != nil:
		return rejects(err.Error())
	case e.Filter(name) != "":
		return rejects(e.Explain([]string{name})[0].String())
	default:
		return nil
	}
}

// pressureAgainst returns the condition for which the node takes no such pod, or "". A
// node that is only short of memory turns away just the pods that ask for none.
func pressureAgainst(node *v1.Node, p *v1.Pod) v1.NodeConditionType {
	if podstate.Priority(p) >= systemCritical {
		return ""
	}
	for _, c := range node.Status.Conditions {
		switch {
		case c.Status != v1.ConditionTrue:
		case c.Type == v1.NodeDiskPressure, c.Type == v1.NodePIDPressure:
			return c.Type
		case c.Type == v1.NodeMemoryPressure:
			bestEffort := usage.Of(p, v1.ResourceCPU).Requested+usage.Of(p, v1.ResourceMemory).Requested == 0
			if bestEffort && !taints.Tolerated(&v1.Taint{Key: v1.TaintNodeMemoryPressure, Effect: v1.TaintEffectNoSchedule}, p.Spec.Tolerations) {
				return c.Type
			}
		}
	}
	return ""
}

// isUnreachable reports whether no kubelet is there to confirm that a pod has ended, and nobody
// has declared the node out of service. The node may be nil.
func isUnreachable(node *v1.Node) bool {
	silent := func(c v1.NodeCondition) bool { return c.Type == v1.NodeReady && c.Status == v1.ConditionUnknown }
	outOfService := func(t v1.Taint) bool { return t.Key == v1.TaintNodeOutOfService }
	return node != nil && slices.ContainsFunc(node.Status.Conditions, silent) && !slices.ContainsFunc(node.Spec.Taints, outOfService)
}
