package e2e

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/latest"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"
)

// newScheduler returns kube-scheduler with its default profile. It does not run by
// itself: settle gives it one cycle at a time.
func (c *liveCluster) newScheduler() *scheduler.Scheduler {
	ctx := c.t.Context()
	profile := must(latest.Default()).Profiles[0]
	plugins := &profile.Plugins.MultiPoint.Enabled
	for i := range *plugins {
		// One point of a default plugin then outweighs all of firstByName's.
		(*plugins)[i].Weight *= int32(fwk.MaxScore) + 1
	}
	*plugins = append(*plugins, config.Plugin{Name: firstByName{}.Name(), Weight: 1})

	factory := scheduler.NewInformerFactory(c.client, 0, nil)
	sched := must(scheduler.New(ctx, c.client, factory, nil, func(string) events.EventRecorderLogger { return &events.FakeRecorder{} },
		scheduler.WithProfiles(profile), scheduler.WithParallelism(1), scheduler.WithPodInitialBackoffSeconds(0), scheduler.WithPodMaxBackoffSeconds(0),
		scheduler.WithFrameworkOutOfTreeRegistry(frameworkruntime.Registry{
			firstByName{}.Name(): func(context.Context, runtime.Object, fwk.Handle) (fwk.Plugin, error) { return firstByName{}, nil },
		})))
	factory.Start(ctx.Done())
	factory.WaitForCacheSync(ctx.Done())
	c.check(sched.WaitForHandlersSync(ctx))
	sched.SchedulingQueue.Run(klog.FromContext(ctx))
	c.t.Cleanup(func() { sched.SchedulingQueue.Close(); factory.Shutdown() })
	return sched
}

// scheduleOne runs one cycle, and reports whether a pod was ready for one.
func (c *liveCluster) scheduleOne() bool {
	queue := c.scheduler.SchedulingQueue
	if len(queue.PodsInActiveQ())+len(queue.PodsInBackoffQ()) == 0 {
		return false
	}
	if !c.inCycle.CompareAndSwap(false, true) {
		return true
	}
	// If the pod was deleted just now, the cycle blocks until another comes.
	go func() {
		defer c.inCycle.Store(false)
		c.scheduler.ScheduleOne(c.ctx)
	}()
	return true
}

// binding reports whether the scheduler has chosen a node for a pod, and waits for its volumes.
func (c *liveCluster) binding() bool {
	return slices.ContainsFunc(c.allPods(), func(pod *v1.Pod) bool { return must(c.scheduler.Cache.IsAssumedPod(pod)) })
}

// firstByName settles a tie between the best nodes, where kube-scheduler may take any.
type firstByName struct{}

func (firstByName) Name() string { return "FirstByName" }

func (firstByName) Score(context.Context, fwk.CycleState, *v1.Pod, fwk.NodeInfo) (int64, *fwk.Status) {
	return 0, nil
}

func (p firstByName) ScoreExtensions() fwk.ScoreExtensions { return p }

func (firstByName) NormalizeScore(_ context.Context, _ fwk.CycleState, _ *v1.Pod, scores fwk.NodeScoreList) *fwk.Status {
	for i := range scores {
		for _, other := range scores {
			if scores[i].Name < other.Name {
				scores[i].Score++
			}
		}
	}
	return nil
}
