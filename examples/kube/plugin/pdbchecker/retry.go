package pdbchecker

import (
	"context"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
)

// retryInterval also gives the mirror time to see what the retrier has seen.
const retryInterval = 500 * time.Millisecond

type budgetSet = sets.Set[types.NamespacedName]

// A retrier requeues a preemptor once a budget that stopped it changes. The
// scheduler reacts to the events of filter plugins only. Other budgets must not
// count: activation skips the backoff, so on a busy cluster the stopped
// preemptors, which go first, would leave no cycles for other pods.
type retrier struct {
	mu         sync.Mutex
	preemptors map[types.UID]*preemptor
}

type preemptor struct {
	pod *v1.Pod
	// stoppedBy is nil until the cycle ends.
	stoppedBy budgetSet
	// changed are the budgets that have changed since the cycle began.
	changed budgetSet
}

func startRetrier(ctx context.Context, h fwk.Handle) (*retrier, error) {
	r := &retrier{preemptors: map[types.UID]*preemptor{}}
	changed := func(budget any) {
		if name, err := cache.DeletionHandlingObjectToName(budget); err == nil {
			time.AfterFunc(retryInterval, func() { r.budgetChanged(name.AsNamespacedName()) })
		}
	}
	_, err := h.SharedInformerFactory().Policy().V1().PodDisruptionBudgets().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		UpdateFunc: func(_, budget any) { changed(budget) },
		DeleteFunc: changed,
	})
	if err != nil {
		return nil, err
	}
	pods := h.SharedInformerFactory().Core().V1().Pods().Lister()
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		if due := r.takeDue(pods); len(due) > 0 {
			h.Activate(klog.FromContext(ctx), due)
		}
	}, retryInterval)
	return r, nil
}

// beginCycle comes before the cycle reads any budget, so that no change is lost.
func (r *retrier) beginCycle(pod *v1.Pod) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.preemptors[pod.UID] = &preemptor{pod: pod, changed: budgetSet{}}
}

func (r *retrier) endCycle(pod *v1.Pod, stoppedBy budgetSet) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if p := r.preemptors[pod.UID]; p != nil && len(stoppedBy) > 0 {
		p.stoppedBy = stoppedBy
	} else {
		delete(r.preemptors, pod.UID)
	}
}

func (r *retrier) budgetChanged(budget types.NamespacedName) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range r.preemptors {
		if p.stoppedBy == nil || p.stoppedBy.Has(budget) {
			p.changed.Insert(budget)
		}
	}
}

// takeDue returns the pods to requeue, by UID. It forgets them, and those that
// are gone or placed.
func (r *retrier) takeDue(pods corelisters.PodLister) map[string]*v1.Pod {
	r.mu.Lock()
	defer r.mu.Unlock()
	due := map[string]*v1.Pod{}
	for uid, p := range r.preemptors {
		now, err := pods.Pods(p.pod.Namespace).Get(p.pod.Name)
		switch {
		case err != nil || now.UID != uid || now.Spec.NodeName != "":
			delete(r.preemptors, uid)
		case p.stoppedBy.Intersection(p.changed).Len() > 0:
			due[string(uid)] = now
			delete(r.preemptors, uid)
		}
	}
	return due
}
