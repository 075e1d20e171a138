package simulation

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/cluster/internal/admission"
	"github.com/schedpolicy/schedpolicy/cluster/internal/budgets"
	"github.com/schedpolicy/schedpolicy/cluster/internal/controllers"
	"github.com/schedpolicy/schedpolicy/cluster/internal/framework"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/internal/volumes"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// A pod is one that the simulation creates, schedules or starts.
type pod struct {
	key      types.NamespacedName
	workload *workload
	// given is the pod as it came, while it does not exist.
	given *v1.Pod
	// created is set if the simulation made the pod, and asked if the question is about it. required
	// is set if it must run, whatever happens to its workload.
	created, asked, required bool
	// tried is set once it has had its turn, started once a kubelet has started it, and gone
	// once it has been deleted.
	tried, started, gone bool

	// arrival is its position among all pods that came to the queue. turn is the scheduler's turn in which it came.
	arrival, turn int
	// lot is its place among pods of one priority if the order is drawn, and otherwise 0.
	lot     uint64
	retries int
	group   *group
	// trouble is why it does not exist or does not run, unless its group says that.
	trouble *verdict.Finding
	// replaces is the disrupted pod that this one replaces, or nil.
	replaces *disruption
}

func (sim *Simulation) track(p *v1.Pod, w *workload) *pod {
	tracked := &pod{key: object.Key(p), workload: w}
	sim.pods[tracked.key] = tracked
	return tracked
}

// current returns the pod as it is now, or nil.
func (sim *Simulation) current(p *pod) *v1.Pod { return sim.state.Pod(p.key.Namespace, p.key.Name) }

// setPod stores a change to a pod, and tells the actors that it concerns. old is nil for a new
// pod, and changed is nil for one that is removed.
func (sim *Simulation) setPod(old, changed *v1.Pod) {
	either := cmp.Or(changed, old)
	w := sim.workloads[controllers.Responsible(sim.state, either)]
	sim.noteMember(either)
	if changed != nil {
		sim.written[changed] = true
		sim.state = sim.state.With(state.Objects{Pods: []*v1.Pod{changed}})
	} else {
		sim.state = sim.state.Without(state.Objects{Pods: []*v1.Pod{old}})
	}
	sim.countPod(old, -1)
	sim.countPod(changed, +1)
	sim.manager.PodChanged(either)
	for _, key := range budgets.Covering(sim.state, either) {
		sim.staleBudgets[key] = true
	}
	if old != changed {
		defer delete(sim.written, old)
	}
	if w == nil {
		return
	}
	before := w.now
	if old != nil {
		sim.countReady(w, old, -1)
	}
	if changed != nil {
		sim.countReady(w, changed, +1)
	}
	if w.now != before {
		sim.stepped = append(sim.stepped, w)
	}
	if w.now != before || changed == nil || !podstate.Active(changed) {
		sim.wake(w)
	}
}

// admit passes a new object through admission, and charges the quotas for it.
func (sim *Simulation) admit(o state.Object) (admitted state.Object, refusal *verdict.Finding) {
	admitted, quotas, err := admission.Create(sim.state, o)
	sim.state = sim.state.Put(state.AsObjects(quotas)...)
	return admitted, refusalOf(err)
}

// refusalOf returns nil for nil. The finding names no object yet.
func refusalOf(err error) *verdict.Finding {
	if refusal, ok := errors.AsType[*admission.Refusal](err); ok {
		return &verdict.Finding{Code: refusal.Code, Effect: verdict.EffectNo, Message: refusal.Message}
	}
	return nil
}

// createFor creates what a workload's controller wants, or says why it cannot.
func (sim *Simulation) createFor(w *workload, o state.Object) *verdict.Finding {
	if p, ok := o.(*v1.Pod); ok {
		check := strictly
		if !controllers.HasTemplate(sim.state, p) {
			check = asCopy
		}
		_, refusal := sim.createPod(w, p, check)
		return refusal
	}
	if claim, isClaim := o.(*v1.PersistentVolumeClaim); isClaim && volumes.IsLeftOut(sim.start, claim) {
		what := fmt.Sprintf("where the volume of the claim %s is: a running pod uses it, but the input lacks it", claim.Name)
		sim.reportOn(w, []verdict.Finding{verdict.NotChecked(verdict.IncompleteInput, verdict.EffectUnknown, what)})
	}
	admitted, refusal := sim.admit(o)
	if refusal != nil {
		refusal.Message = fmt.Sprintf("its %s %s is refused: %s", state.KindOf(o), o.GetName(), refusal.Message)
		return refusal
	}
	sim.state = sim.state.Put(admitted)
	return nil
}

// A check is how closely admission looks at a pod.
type check int

const (
	strictly check = iota
	// asCopy is for the copy of a pod that exists. That pod was valid, even if the input shows only a part of it.
	asCopy
	// leniently is for a caller's own pod, which may have only the fields that scheduling reads.
	leniently
)

func (sim *Simulation) admitPod(p *v1.Pod, c check) (*v1.Pod, *verdict.Finding) {
	if sim.Mode == Backlog {
		admitted, _ := admission.Pod(sim.state, p) // If admission refuses the pod, its decision says so.
		return admitted, nil
	}
	if c != leniently {
		admitted, refusal := sim.admit(p)
		if refusal == nil {
			p, _ = admitted.(*v1.Pod)
			p.UID = types.UID(fmt.Sprintf("%s-%s-%d", p.Namespace, p.Name, sim.queue.arrivals))
			return p, nil
		}
		if c == strictly || refusal.Code != verdict.Invalid && refusal.Code != verdict.Forbidden {
			return nil, refusal
		}
	}
	p, _ = admission.Pod(sim.state, p) // A pod that admission refuses stays a manifest, and its decision says why.
	quotas, err := admission.Charge(sim.state, p)
	sim.state = sim.state.Put(state.AsObjects(quotas)...)
	return p, refusalOf(err)
}

// createPod admits a pod, and hands it to the scheduler, or to a kubelet if it names its node.
func (sim *Simulation) createPod(w *workload, manifest *v1.Pod, c check) (*pod, *verdict.Finding) {
	number, before := 0, sim.state
	if manifest.Name == "" {
		manifest, number = sim.numbered(manifest)
	}
	refused := func(refusal *verdict.Finding) (*pod, *verdict.Finding) {
		refusal.Message = fmt.Sprintf("the pod %s is refused: %s", manifest.Name, refusal.Message)
		return nil, refusal
	}
	if sim.state.Pod(manifest.Namespace, manifest.Name) != nil {
		return refused(&verdict.Finding{Code: verdict.Forbidden, Effect: verdict.EffectNo, Message: "another pod has that name"})
	}
	p, refusal := sim.admitPod(manifest, c)
	if refusal != nil {
		return refused(refusal)
	}
	w.notePriority(p)
	if p.Spec.NodeName != "" && sim.Mode != Backlog {
		// A pod that its kubelet turns away fails at once, and is made again and again.
		if refusal := whyKubeletRejects(sim.state, p, true); refusal != nil {
			sim.state = before
			return refused(refusal)
		}
	}
	if number > 0 {
		sim.lastNumber[types.NamespacedName{Namespace: p.Namespace, Name: p.GenerateName}] = number
	}
	if w.role > background && c != leniently {
		sim.reportOn(w, admission.Findings(sim.state, manifest))
	}
	tracked := sim.track(p, w)
	tracked.created = true
	w.replace(tracked, p)
	sim.setPod(nil, p)
	if w.role > background {
		sim.ask(tracked)
	}
	if p.Spec.NodeName == "" || sim.Mode == Backlog {
		sim.enqueue(tracked)
	} else {
		sim.bypassScheduler(tracked, p)
	}
	return tracked, nil
}

// numbered names a pod by its generateName and the next number that is free.
func (sim *Simulation) numbered(manifest *v1.Pod) (named *v1.Pod, number int) {
	named = new(*manifest)
	number = sim.lastNumber[types.NamespacedName{Namespace: named.Namespace, Name: named.GenerateName}]
	for named.Name == "" || sim.state.Pod(named.Namespace, named.Name) != nil || sim.start.Pod(named.Namespace, named.Name) != nil {
		number++
		named.Name = named.GenerateName + strconv.Itoa(number)
	}
	return named, number
}

// reportOn reports findings as being about a workload.
func (sim *Simulation) reportOn(w *workload, findings []verdict.Finding) {
	for _, f := range findings {
		f.Object = w.shownAs.String()
		sim.report(f)
	}
}

// delete removes an object. A pod that runs begins to terminate, and its kubelet ends it.
func (sim *Simulation) delete(o state.Object) {
	p, isPod := o.(*v1.Pod)
	if !isPod {
		if claim, ok := o.(*v1.PersistentVolumeClaim); ok {
			sim.releaseVolume(claim)
		}
		sim.releaseQuota(o)
		sim.state = sim.state.Without(state.ObjectsOf(o))
		return
	}
	if p = sim.state.Pod(p.Namespace, p.Name); p == nil || podstate.Terminating(p) {
		return
	}
	sim.noteDeparture(p)
	if p.Spec.NodeName == "" || podstate.Finished(p) {
		sim.remove(p)
		return
	}
	if quotas := admission.Terminate(sim.state, p); len(quotas) > 0 {
		sim.state = sim.state.Put(state.AsObjects(quotas)...)
		sim.wakeRefused(p.Namespace)
	}
	terminating := *p
	terminating.DeletionTimestamp = new(metav1.NewTime(sim.Scheduler.Now))
	sim.setPod(p, &terminating)
	sim.queue.noteMove(framework.Move{Pod: p})
	sim.kubelets.ending = append(sim.kubelets.ending, &terminating)
}

// remove takes a pod out of the cluster, with all that it held.
func (sim *Simulation) remove(p *v1.Pod) {
	sim.noteDeparture(p)
	sim.releaseQuota(p)
	sim.setPod(p, nil)
	delete(sim.pods, object.Key(p))
	sim.free(p)
}

// free gives back the room and the reservations of a pod that has gone or finished.
func (sim *Simulation) free(p *v1.Pod) {
	change := sim.Scheduler.Release(sim.state, p)
	for _, o := range change.Without {
		if _, isClaim := o.(*resourcev1.ResourceClaim); isClaim && state.Has[*v1.ResourceQuota](sim.state) {
			// What a quota charged for it depends on its pod, which may be gone by now.
			sim.state = sim.state.Put(state.AsObjects(admission.Release(sim.state.Put(p), o))...).Without(state.ObjectsOf(o))
		} else {
			sim.delete(o)
		}
	}
	sim.state = sim.state.Put(change.With...)
	if node := cmp.Or(p.Spec.NodeName, p.Status.NominatedNodeName); node != "" {
		sim.queue.noteMove(framework.Move{Pod: state.BoundTo(p, node), Left: true})
		sim.kubelets.retryBlocked = true
	}
	sim.wakeRefused(p.Namespace)
}

func (sim *Simulation) releaseQuota(o state.Object) {
	sim.state = sim.state.Put(state.AsObjects(admission.Release(sim.state, o))...)
}

// noteDeparture takes a terminating pod off every list.
func (sim *Simulation) noteDeparture(p *v1.Pod) {
	tracked := sim.pods[object.Key(p)]
	if tracked == nil || tracked.gone {
		return
	}
	tracked.gone = true
	if d := tracked.replaces; d != nil {
		d.replacement, tracked.workload.lost = nil, append(tracked.workload.lost, d)
	}
}
