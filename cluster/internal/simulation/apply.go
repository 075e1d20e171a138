package simulation

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/schedpolicy/schedpolicy/cluster/internal/admission"
	"github.com/schedpolicy/schedpolicy/cluster/internal/controllers"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/internal/volumes"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
	"github.com/schedpolicy/schedpolicy/internal/storage/claims"
)

// Apply creates or updates each of the manifests, as kubectl apply or helm upgrade would.
// Of Helm's hooks it takes only those that run afterwards; see [Simulation.RunPreHooks].
func (sim *Simulation) Apply(manifests state.Objects) error {
	r := sim.newRelease(manifests)
	for _, hook := range r.passedOver {
		sim.report(verdict.Finding{Code: verdict.HookSkipped, Object: state.RefOf(hook).String(), Effect: verdict.EffectNone, Message: "this hook does not run, as the release is taken for an " + r.action()})
	}
	ordinary := r.ordinary
	if sim.Mode == Backlog { // Without a scheduler no hook can finish, so all are created at once.
		ordinary = slices.Concat(r.pre, ordinary, r.post)
	} else {
		sim.later = append(sim.later, func() error { return sim.runHooks(r.post) })
	}
	slices.SortStableFunc(ordinary, func(a, b state.Object) int { return cmp.Compare(installOrder(a), installOrder(b)) })
	for _, o := range ordinary {
		if err := sim.ctx.Err(); err != nil {
			return err
		}
		if hookEvents(o) != nil {
			sim.deleteEarlierHook(o)
		}
		sim.applyOne(o, r.upgrade)
	}
	for _, o := range ordinary {
		switch o := o.(type) {
		case *unstructured.Unstructured:
			if err := sim.considerUnknown(o); err != nil {
				return err
			}
		case *batchv1.CronJob:
			sim.later = append(sim.later, func() error { return sim.tryCronJob(o) })
		}
	}
	return nil
}

// installOrder puts first what admission reads, then what pods need, and last the workloads.
// DaemonSets are the first workloads, since each of their pods can go to only one node.
func installOrder(o state.Object) int {
	switch o.(type) {
	case *v1.Namespace, *schedulingv1.PriorityClass, *nodev1.RuntimeClass, *storagev1.StorageClass, *v1.LimitRange, *v1.ResourceQuota:
		return 0
	case *v1.Pod:
		return 2
	case *appsv1.DaemonSet:
		return 3
	case *appsv1.StatefulSet:
		return 4
	}
	if controllers.IsWorkload(o) {
		return 5
	}
	return 1
}

// applyOne reports a manifest that the API server would refuse.
func (sim *Simulation) applyOne(manifest state.Object, upgrade bool) {
	var refusal *verdict.Finding
	if err := admission.CheckVersion(manifest); err != nil {
		refusal = refusalOf(err)
	} else if old := sim.state.Like(manifest); old != nil {
		refusal = sim.update(old, manifest)
	} else {
		sim.noteMissingNamespace(manifest.GetNamespace())
		refusal = sim.create(manifest)
	}
	if refusal == nil {
		sim.evictFromTaintedDevices(manifest)
		return
	}
	refusal.Object, refusal.Message = state.RefOf(manifest).String(), "the API server refuses it: "+refusal.Message
	// A dump has no objects of such a kind, so this one may exist and be counted already.
	if _, isUnread := manifest.(*unstructured.Unstructured); isUnread && upgrade && refusal.Code == verdict.QuotaExceeded {
		refusal.Effect, refusal.Message = verdict.EffectUnknown, "unless it exists already, "+refusal.Message
	}
	sim.report(*refusal)
}

func (sim *Simulation) noteMissingNamespace(name string) {
	if name != "" && state.Has[*v1.Namespace](sim.state) && state.Get[*v1.Namespace](sim.state, "", name) == nil {
		sim.report(verdict.Finding{
			Code: verdict.MissingKind, Object: "Namespace/" + name, Effect: verdict.EffectNone,
			Message: "it does not exist, and is assumed to be created first, as by helm's --create-namespace",
		})
	}
}

func (sim *Simulation) create(manifest state.Object) *verdict.Finding {
	switch o := manifest.(type) {
	case *v1.Pod:
		sim.createRequired(sim.workloadOf(o, affected), o, strictly, nil)
		return nil
	case *v1.PersistentVolumeClaim:
		if !claims.Bound(o) {
			manifest = volumes.NewClaim(o.Namespace, o.Name, o.ObjectMeta, o.Spec)
		}
	case *policyv1.PodDisruptionBudget: // An exported manifest has a status that does not come from this cluster.
		manifest = &policyv1.PodDisruptionBudget{TypeMeta: o.TypeMeta, ObjectMeta: o.ObjectMeta, Spec: o.Spec}
	case *resourcev1.ResourceClaim:
		manifest = &resourcev1.ResourceClaim{TypeMeta: o.TypeMeta, ObjectMeta: o.ObjectMeta, Spec: o.Spec}
	}
	created, refusal := sim.admit(manifest)
	if refusal != nil {
		return refusal
	}
	if earlier := controllers.LikelyEarlier(sim.state, created); earlier != nil {
		sim.state = sim.state.Put(earlier)
		note := verdict.NotChecked(verdict.MissingKind, verdict.EffectNone, "whether the template of "+state.RefOf(created).String()+" changes, so it is rolled out: the input has only its pods")
		note.Object = state.RefOf(created).String()
		sim.report(note)
		return sim.update(earlier, created)
	}
	sim.state = sim.state.Put(created)
	if node, ok := created.(*v1.Node); ok {
		sim.state = withDaemons(sim.state, node, sim.daemonsLike(nil)(node))
	}
	if !controllers.IsWorkload(created) {
		sim.clusterChanged()
		sim.wakeRefused("")
		return nil
	}
	// A workload of that name may have just been deleted, and the new one may adopt its pods.
	sim.workload(controllers.TopOf(created), named).deleted = false
	sim.name(controllers.TopOf(created))
	return nil
}

func (sim *Simulation) update(old, manifest state.Object) *verdict.Finding {
	updated, quotas, err := admission.Update(sim.state, old, manifest)
	sim.state = sim.state.Put(state.AsObjects(quotas)...)
	if err != nil {
		return refusalOf(err)
	}
	for _, f := range admission.UpdateFindings(sim.state, old, manifest) {
		sim.report(f)
	}
	if p, isPod := updated.(*v1.Pod); isPod {
		if p.Spec.NodeName == "" && podstate.Active(p) {
			return refusalOf(sim.Schedule([]*v1.Pod{p}))
		}
		sim.setPod(sim.state.Pod(p.Namespace, p.Name), p)
		sim.clusterChanged()
		return nil
	}
	if !controllers.IsWorkload(old) {
		sim.state = sim.state.Put(updated)
		sim.clusterChanged()
		if node, isNode := old.(*v1.Node); isNode {
			sim.evictTainted(node, sim.state.Node(node.Name))
		}
		sim.wakeRefused("")
		return nil
	}
	w := sim.name(controllers.TopOf(old))
	sim.warnOfOwner(old)
	stored, templateChanged := controllers.Revise(sim.state, old, updated)
	sim.state, w.templateChanged, w.deleted = sim.state.Put(stored...), w.templateChanged || templateChanged, false
	return nil
}

// evictTainted deletes the pods that do not tolerate a node's new NoExecute taints.
func (sim *Simulation) evictTainted(old, node *v1.Node) {
	for _, taint := range node.Spec.Taints {
		if taint.Effect != v1.TaintEffectNoExecute || slices.ContainsFunc(old.Spec.Taints, func(had v1.Taint) bool { return had.MatchTaint(&taint) }) {
			continue
		}
		for _, p := range sim.state.PodsOn(node.Name) {
			if podstate.Active(p) && !controllers.IsMirror(p) && !toleratesForever(p, &taint) {
				sim.disrupt(p, affected, "its node is tainted")
			}
		}
	}
}

// tryCronJob runs one Job from a CronJob's template, once all else has settled.
func (sim *Simulation) tryCronJob(manifest *batchv1.CronJob) error {
	cron, stored := sim.state.Like(manifest).(*batchv1.CronJob)
	if !stored || ptr.Deref(cron.Spec.Suspend, false) || sim.Mode == Backlog || sim.stopped {
		return nil
	}
	trial := controllers.TrialOf(cron)
	w := sim.workload(state.RefOf(trial), named)
	w.shownAs = state.RefOf(cron)
	return sim.runToCompletion(trial)
}
