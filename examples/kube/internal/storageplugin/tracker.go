package storageplugin

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
)

// A round is followed by a rest of at least this long, and of at least
// restFactor times its own length, which bounds the tracker's share of a core.
const (
	shortestRest = 100 * time.Millisecond
	restFactor   = 4
)

// A tracker does the work between cycles. It releases finished reservations, and
// requeues a refused pod once some node that refused it would not.
//
// The scheduler's own events cannot do the second. They do not cover the end of
// a grace period or of a reservation, may come before the mirror has the change,
// and for a custom resource that is not installed would keep it from starting.
type tracker[S Snapshot[S, Objects], Objects any] struct {
	policy Policy[S, Objects]
	pods   corelisters.PodLister
	wake   chan struct{}

	mu      sync.Mutex
	holders map[types.NamespacedName]holder
	waiting map[types.UID]*refusal
}

type refusal struct {
	pod  *v1.Pod
	eval Evaluation // nil if the pod could not be evaluated
}

func newTracker[S Snapshot[S, Objects], Objects any](policy Policy[S, Objects], pods corelisters.PodLister) *tracker[S, Objects] {
	return &tracker[S, Objects]{
		policy: policy, pods: pods, wake: make(chan struct{}, 1),
		holders: map[types.NamespacedName]holder{}, waiting: map[types.UID]*refusal{},
	}
}

func startTracker[S Snapshot[S, Objects], Objects any](ctx context.Context, policy Policy[S, Objects]) (*tracker[S, Objects], error) {
	pods := policy.View.Handle.SharedInformerFactory().Core().V1().Pods()
	t := newTracker(policy, pods.Lister())
	if _, err := pods.Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{UpdateFunc: t.podUpdated, DeleteFunc: t.podDeleted}); err != nil {
		return nil, err
	}
	go t.run(ctx)
	return t, nil
}

func (t *tracker[S, Objects]) nudge() {
	select {
	case t.wake <- struct{}{}:
	default:
	}
}

func (t *tracker[S, Objects]) retryWhenBetter(pod *v1.Pod, eval Evaluation) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.waiting[pod.UID] = &refusal{pod, eval}
	t.nudge() // the mirror may have moved on since eval
}

func (t *tracker[S, Objects]) run(ctx context.Context) {
	var graceEnds <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-t.policy.View.Mirror.Changed():
		case <-t.wake:
		case <-graceEnds:
		}
		start := time.Now()
		t.releaseFinished()
		graceEnds = nil
		if ends := t.requeueHelped(klog.FromContext(ctx)); len(ends) > 0 {
			graceEnds = time.After(time.Until(slices.MinFunc(ends, time.Time.Compare)))
		}
		time.Sleep(max(shortestRest, restFactor*time.Since(start)))
	}
}

// latest returns the pod as it is now, or nil if it is gone.
func (t *tracker[S, Objects]) latest(pod *v1.Pod) *v1.Pod {
	if now, err := t.pods.Pods(pod.Namespace).Get(pod.Name); err == nil && now.UID == pod.UID {
		return now
	}
	return nil
}

// requeueHelped evaluates each waiting pod again. It returns when the grace
// periods end that keep some of them waiting.
func (t *tracker[S, Objects]) requeueHelped(logger klog.Logger) (graceEnds []time.Time) {
	t.mu.Lock()
	waiting := slices.Collect(maps.Values(t.waiting))
	t.mu.Unlock()

	snap, helped := t.policy.View.Mirror.Current(), map[string]*v1.Pod{}
	for _, before := range waiting {
		pod := t.latest(before.pod)
		if pod == nil || pod.Spec.NodeName != "" {
			t.replace(before, nil)
			continue
		}
		eval, err := t.policy.Evaluate(snap, pod)
		switch {
		case err != nil:
			t.replace(before, &refusal{pod: pod})
		case before.eval == nil || opensANode(before.eval, eval):
			helped[string(pod.UID)] = pod
			t.replace(before, nil)
		default:
			t.replace(before, &refusal{pod, eval})
			if end, waits := graceEndOf(eval); waits {
				graceEnds = append(graceEnds, end)
			}
		}
	}
	if len(helped) > 0 {
		t.policy.View.Handle.Activate(logger, helped)
	}
	return graceEnds
}

// graceEndOf returns when a grace period ends that keeps the pod off some node. Only
// package localstorage has such periods.
func graceEndOf(eval Evaluation) (end time.Time, waits bool) {
	if timed, ok := eval.(interface{ RetryAt() (time.Time, bool) }); ok {
		return timed.RetryAt()
	}
	return time.Time{}, false
}

func opensANode(before, after Evaluation) bool {
	return slices.ContainsFunc(after.Feasible(), func(node string) bool { return !before.Filter(node).Fits() })
}

// replace swaps or, with nil, drops a refusal, unless a cycle has done so first.
func (t *tracker[S, Objects]) replace(old, next *refusal) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch uid := old.pod.UID; {
	case t.waiting[uid] != old:
	case next == nil:
		delete(t.waiting, uid)
	default:
		t.waiting[uid] = next
	}
}
