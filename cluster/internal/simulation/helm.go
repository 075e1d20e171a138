package simulation

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/schedpolicy/schedpolicy/cluster/internal/admission"
	"github.com/schedpolicy/schedpolicy/cluster/internal/controllers"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// A release is manifests, sorted by when Helm would create them. Hooks that neither an
// install nor an upgrade runs, such as tests, are left out.
type release struct {
	pre, ordinary, post []state.Object
	// passedOver are the hooks that run only on an upgrade if this is an install, or the reverse.
	passedOver []state.Object
	upgrade    bool
}

func (r release) action() string {
	if r.upgrade {
		return "upgrade"
	}
	return "install"
}

// newRelease assumes an upgrade if any of the objects exists, or if the question also deletes a
// workload. An install hook that exists does not count, since a failed install leaves it behind.
func (sim *Simulation) newRelease(manifests state.Objects) (r release) {
	all := manifests.All()
	r.upgrade = sim.Deletes || slices.ContainsFunc(all, func(o state.Object) bool {
		events := hookEvents(o)
		shows := events == nil || slices.Contains(events, "pre-upgrade") || slices.Contains(events, "post-upgrade")
		return shows && o.GetNamespace() != "" && (sim.start.Like(o) != nil || controllers.LikelyEarlier(sim.start, o) != nil)
	})
	action := r.action()
	for _, o := range all {
		events := hookEvents(o)
		if events == nil {
			r.ordinary = append(r.ordinary, o)
		}
		runsOn := func(action string) bool {
			return slices.Contains(events, "pre-"+action) || slices.Contains(events, "post-"+action)
		}
		if kind := state.KindOf(o); (kind == state.KindJob || kind == state.KindPod) && !runsOn(action) && (runsOn("install") || runsOn("upgrade")) {
			r.passedOver = append(r.passedOver, o)
		}
		if slices.Contains(events, "pre-"+action) {
			r.pre = append(r.pre, o)
		}
		if slices.Contains(events, "post-"+action) && (sim.Mode != Backlog || !slices.Contains(events, "pre-"+action)) {
			r.post = append(r.post, o)
		}
	}
	return r
}

// hookEvents returns when Helm runs a hook, or nil for a manifest that is none.
func hookEvents(o state.Object) []string {
	events, isHook := o.GetAnnotations()["helm.sh/hook"]
	if !isHook {
		return nil
	}
	return strings.Split(strings.ReplaceAll(events, " ", ""), ",")
}

// RunPreHooks runs the hooks that Helm waits for before it changes anything else.
func (sim *Simulation) RunPreHooks(manifests state.Objects) error {
	if sim.Mode == Backlog {
		return nil
	}
	return sim.runHooks(sim.newRelease(manifests).pre)
}

// runHooks runs hooks one at a time, by weight and name.
func (sim *Simulation) runHooks(hooks []state.Object) error {
	weight := func(o state.Object) int {
		n, _ := strconv.Atoi(o.GetAnnotations()["helm.sh/hook-weight"]) // Helm also reads any other text as 0.
		return n
	}
	slices.SortStableFunc(hooks, func(a, b state.Object) int {
		return cmp.Or(cmp.Compare(weight(a), weight(b)), cmp.Compare(a.GetName(), b.GetName()))
	})
	for _, hook := range hooks {
		if sim.stopped {
			return nil
		}
		if job, isJob := hook.(*batchv1.Job); isJob && ptr.Deref(job.Spec.Suspend, false) {
			sim.report(verdict.Finding{Code: verdict.Stalled, Object: state.RefOf(job).String(), Effect: verdict.EffectNo, Message: "it is suspended, and Helm waits for this hook to finish"})
		}
		sim.deleteEarlierHook(hook)
		if err := sim.runToCompletion(hook); err != nil {
			return err
		}
	}
	return nil
}

// deleteEarlierHook removes the Job or pod that a hook left when it last ran.
func (sim *Simulation) deleteEarlierHook(hook state.Object) {
	switch old := sim.state.Like(hook).(type) {
	case *v1.Pod:
		sim.remove(old)
	case *batchv1.Job:
		pods := controllers.Pods(sim.state, state.RefOf(old))
		for _, p := range pods {
			sim.remove(p)
		}
		sim.delete(old)
		if w := sim.workloads[state.RefOf(old)]; w != nil && w.result != nil && w.result.Why == "" {
			w.result = nil
		}
	}
}

// runToCompletion applies a manifest. If that is a Job or a pod and it starts, it then finishes,
// and so frees its room for what follows.
func (sim *Simulation) runToCompletion(manifest state.Object) error {
	sim.applyOne(manifest, true)
	if unknown, ok := manifest.(*unstructured.Unstructured); ok {
		return sim.considerUnknown(unknown)
	}
	w := sim.workloads[state.RefOf(manifest)]
	if w == nil || w.ref.Kind != state.KindJob && w.ref.Kind != state.KindPod {
		return nil
	}
	if err := cmp.Or(sim.checkSize(), sim.settle()); err != nil {
		return err
	}
	pods := controllers.Pods(sim.state, w.ref)
	if status, _ := sim.manager.Status(sim.state, w.ref); len(pods) == 0 || w.ready() < max(1, status.Desired) {
		return nil
	}
	if err := sim.judge(w); err != nil {
		return err
	}
	if job, ok := controllers.Find(sim.state, w.ref).(*batchv1.Job); ok {
		sim.state = sim.state.Put(controllers.Completed(job))
	}
	for _, p := range pods {
		if !podstate.Active(p) {
			continue
		}
		finished := *p
		finished.Status = v1.PodStatus{Phase: v1.PodSucceeded}
		sim.state = sim.state.Put(state.AsObjects(admission.Finish(sim.state, p))...)
		sim.setPod(p, &finished)
		sim.free(p)
	}
	return sim.settle()
}
