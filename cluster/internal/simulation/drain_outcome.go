package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/cluster/internal/budgets"
	"github.com/schedpolicy/schedpolicy/cluster/internal/controllers"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// A DrainResult is how the drains of a simulation end.
type DrainResult struct {
	Evictions []EvictionResult
	Skipped   []*v1.Pod
	// Budgets are as the first wave found them.
	Budgets *budgets.View
}

// An EvictionResult is what becomes of one pod of a drained node.
type EvictionResult struct {
	// Eviction is the Eviction API's first answer.
	budgets.Eviction
	Workload state.Ref
	// Wave is 0 for a pod that stays.
	Wave int
	// Retryable is set if the pod goes later, or would if unhealthy pods recovered.
	Retryable bool
	// WaitsFor is the pod whose replacement has no node, so that their budget allows no more evictions. It may be nil.
	WaitsFor *v1.Pod
	// Replacement is nil if none exists. WhyPending is set if one is wanted and has no node.
	Replacement *v1.Pod
	WhyPending  string
	JobFails    bool
}

// has reports whether the node is being drained. The drain may be nil.
func (d *drain) has(node string) bool { return d != nil && d.nodes[node] }

// judgeDrain reports what keeps kubectl drain from finishing, and what is lost with the nodes that are removed.
func (sim *Simulation) judgeDrain() {
	d := sim.drain
	if d == nil {
		return
	}
	sim.reportLostVolumes(d.removed)
	sim.doubtControlPlane(d.removed)
	for _, e := range d.waiting {
		f := verdict.Finding{Code: verdict.EvictionBlocked, Object: state.RefOf(e.pod).String(), Effect: verdict.EffectNo}
		f.Message = fmt.Sprintf("it is never evicted from %s: %s (%s)", e.pod.Spec.NodeName, e.first.Reason, joinKeys(e.first.Budgets))
		// An operator can move its primary away on seeing the cordon, if it has another pod to turn to.
		if owner := state.ControllerOf(e.pod); owner.Kind != "" && !owner.IsBuiltIn() && sim.state.CountPodsOf(owner) > 1 && e.first.Reason.Retryable() && !sim.waitsForStranded(e) {
			f.Code, f.Effect = verdict.Operator, verdict.EffectUnknown
			f.Message = fmt.Sprintf("its budget lets it go only if the operator of the %s %s reacts to the cordon (%s)", owner.Kind, owner.Name, joinKeys(e.first.Budgets))
		}
		sim.report(f)
	}
	for _, e := range d.evictions {
		if left := sim.state.Pod(e.pod.Namespace, e.pod.Name); left != nil && podstate.Terminating(left) {
			if why := sim.whyNotEnded(left); why != nil && why.Code == verdict.Finalizer {
				why.Object, why.Message = state.RefOf(left).String(), why.Message+", so kubectl drain does not finish"
				sim.report(*why)
			}
		}
		if node := e.pod.Spec.NodeName; e.wave > 0 && !podstate.Finished(e.pod) && isUnreachable(sim.state.Node(node)) {
			sim.report(verdict.Finding{
				Code: verdict.DrainHangs, Object: state.Ref{Kind: "Node", Name: node}.String(), Effect: verdict.EffectNo,
				Message: node + " is unreachable, so its pods stay Terminating and kubectl drain does not finish; delete the node, or taint it as out of service",
			})
		}
	}
}

// waitsForStranded reports whether the pod's own workload has a replacement without a node.
func (sim *Simulation) waitsForStranded(e *eviction) bool {
	w := sim.workloads[controllers.Responsible(sim.state, e.pod)]
	return w != nil && slices.ContainsFunc(w.evicted, sim.isStranded)
}

func joinKeys(keys []types.NamespacedName) string {
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = key.String()
	}
	return strings.Join(names, ", ")
}

func (sim *Simulation) describeDrain() (*DrainResult, error) {
	d := sim.drain
	if d == nil {
		return nil, nil //nolint:nilnil // there was no drain
	}
	last := budgets.NewView(sim.state, sim.Scheduler.Now)
	result := &DrainResult{Skipped: d.skipped, Budgets: cmp.Or(d.first, last)}
	// strandedUnder names, by budget, the first pod whose replacement has no node.
	strandedUnder, awaited := map[types.NamespacedName]*v1.Pod{}, map[types.NamespacedName]bool{}
	for _, e := range d.evictions {
		r := EvictionResult{Eviction: e.first, Workload: controllers.Responsible(sim.start, e.pod), Wave: e.wave, Retryable: e.wave > 1}
		if r.Pod = e.pod; sim.start.Pod(e.pod.Namespace, e.pod.Name) != nil { // An earlier change may have deleted it.
			r.Pod = sim.start.Pod(e.pod.Namespace, e.pod.Name)
		}
		if err := sim.describeReplacement(&r, e.disruption); err != nil {
			return nil, err
		}
		for _, key := range d.first.Covering(e.pod) {
			awaited[key] = awaited[key] || e.wave > 1
			if r.WhyPending != "" && strandedUnder[key] == nil {
				strandedUnder[key] = e.pod
			}
		}
		result.Evictions = append(result.Evictions, r)
	}
	for i := range result.Evictions {
		r := &result.Evictions[i]
		if r.Wave == 0 && r.Reason.Retryable() {
			r.WaitsFor = strandedUnder[r.Budgets[0]]
			r.Retryable = !slices.ContainsFunc(r.Budgets, func(key types.NamespacedName) bool { return !last.CouldReopen(d.first, key) })
		}
		sim.warnAbout(r, slices.ContainsFunc(d.first.Covering(r.Pod), func(key types.NamespacedName) bool { return awaited[key] }))
	}
	return result, nil
}

// describeReplacement takes nil for a pod that was not evicted.
func (sim *Simulation) describeReplacement(r *EvictionResult, d *disruption) error {
	if d == nil {
		return nil
	}
	w := d.workload
	switch {
	case d.replacement != nil:
		if r.Replacement = sim.current(d.replacement); r.Replacement.Spec.NodeName == "" {
			trouble, err := sim.troubleOf(r.Replacement)
			if err != nil {
				return err
			}
			r.WhyPending = trouble.Message
		}
	case w.result.Cause == verdict.JobFails:
		r.JobFails = podstate.Active(d.pod)
	case !slices.Contains(w.lost, d) || !controllers.IsCopied(d.pod) || w.result.Ready >= w.result.Desired:
	case w.refusal != nil:
		r.WhyPending = "not created: " + w.refusal.Message
	case isUnreachable(sim.state.Node(d.pod.Spec.NodeName)) && sim.state.Pod(d.pod.Namespace, d.pod.Name) != nil && w.result.Why != "":
		r.WhyPending = fmt.Sprintf("not created, as the old pod cannot terminate while %s is unreachable", d.pod.Spec.NodeName)
	default:
		if earlier := controllers.Predecessor(sim.state, d.pod); earlier != nil {
			r.WhyPending = notCreatedWhile(earlier)
		}
	}
	return nil
}

// warnAbout says why a real drain may end worse than this one. awaited is set if a later wave
// needs one of the pod's budgets to allow evictions again.
func (sim *Simulation) warnAbout(r *EvictionResult, awaited bool) {
	if r.Replacement == nil || r.WhyPending != "" {
		return
	}
	note := func(code verdict.Code, message string) {
		sim.report(verdict.Finding{Code: code, Object: state.RefOf(r.Pod).String(), Effect: verdict.EffectNone, Message: message})
	}
	if node := r.Replacement.Spec.NodeName; sim.drain.has(node) {
		note(verdict.PodReturns, fmt.Sprintf("the replacement of %s comes back to %s in spite of the cordon", object.Key(r.Pod), node))
	}
	if failing := controllers.WhyFailing(r.Pod); failing != "" && awaited {
		note(verdict.MayNotRecover, fmt.Sprintf("%s is in %s; if its replacement does not become ready either, later waves stay blocked", object.Key(r.Pod), failing))
	}
}
