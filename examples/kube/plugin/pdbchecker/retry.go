package pdbchecker

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
)

// retryInterval also gives the mirror time to see what the retrier has seen.
const retryInterval = 500 * time.Millisecond

// A retrier requeues the preemptors that a budget stopped, once some budget
// loosens. The scheduler heeds the events of filter plugins only.
type retrier struct {
	// loosenings counts the changes to budgets that could help.
	loosenings atomic.Int64

	mu      sync.Mutex
	stopped map[string]stoppedPod // by UID
}

type stoppedPod struct {
	pod *v1.Pod
	// seen is the number of loosenings that its cycle could know of.
	seen int64
}

func startRetrier(ctx context.Context, h fwk.Handle) (*retrier, error) {
	r := &retrier{stopped: map[string]stoppedPod{}}
	loosened := func() { time.AfterFunc(retryInterval, func() { r.loosenings.Add(1) }) }
	_, err := h.SharedInformerFactory().Policy().V1().PodDisruptionBudgets().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		UpdateFunc: func(oldObject, newObject any) {
			before, after := oldObject.(*policyv1.PodDisruptionBudget), newObject.(*policyv1.PodDisruptionBudget)
			if after.Generation != before.Generation || after.Status.DisruptionsAllowed > before.Status.DisruptionsAllowed ||
				after.Status.CurrentHealthy > before.Status.CurrentHealthy {
				loosened()
			}
		},
		DeleteFunc: func(any) { loosened() },
	})
	if err != nil {
		return nil, err
	}
	go wait.UntilWithContext(ctx, func(ctx context.Context) { r.requeue(klog.FromContext(ctx), h) }, retryInterval)
	return r, nil
}

func (r *retrier) remember(pod *v1.Pod, seen int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stopped[string(pod.UID)] = stoppedPod{pod, seen}
}

func (r *retrier) requeue(logger klog.Logger, h fwk.Handle) {
	due, pods := map[string]*v1.Pod{}, h.SharedInformerFactory().Core().V1().Pods().Lister()
	r.mu.Lock()
	for uid, s := range r.stopped {
		now, err := pods.Pods(s.pod.Namespace).Get(s.pod.Name)
		switch {
		case err != nil || now.UID != s.pod.UID || now.Spec.NodeName != "":
			delete(r.stopped, uid)
		case s.seen < r.loosenings.Load():
			due[uid] = now
			delete(r.stopped, uid)
		}
	}
	r.mu.Unlock()
	if len(due) > 0 {
		h.Activate(logger, due)
	}
}
