package parity

import (
	"context"

	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/informers"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/events"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/backend/cache"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/schedpolicy/schedpolicy/cluster"
)

// An idleScheduler is a real kube-scheduler that is asked rather than run. Its
// informers are filled by hand.
type idleScheduler struct {
	*scheduler.Scheduler
	snapshot  *cache.Snapshot
	informers informers.SharedInformerFactory
	devices   deviceInformers
}

func newIdleScheduler(ctx context.Context, options ...scheduler.Option) (*idleScheduler, error) {
	s := &idleScheduler{snapshot: cache.NewEmptySnapshot(), informers: scheduler.NewInformerFactory(idleClient, 0, nil)}
	s.devices = newDeviceInformers(s.informers)
	recorders := func(string) events.EventRecorderLogger { return new(events.FakeRecorder) }
	var err error
	s.Scheduler, err = scheduler.New(ctx, idleClient, s.informers, nil, recorders, append(options, scheduler.WithNodeInfoSnapshot(s.snapshot))...)
	return s, err
}

// setListed replaces the objects that plugins read from listers.
func (s *idleScheduler) setListed(t fataler, o cluster.Objects) {
	core, apps, storage := s.informers.Core().V1(), s.informers.Apps().V1(), s.informers.Storage().V1()
	refillStore(t, core.Namespaces().Informer(), o.Namespaces)
	refillStore(t, core.Services().Informer(), o.Services)
	refillStore(t, core.ReplicationControllers().Informer(), o.ReplicationControllers)
	refillStore(t, apps.ReplicaSets().Informer(), o.ReplicaSets)
	refillStore(t, apps.StatefulSets().Informer(), o.StatefulSets)
	refillStore(t, core.PersistentVolumeClaims().Informer(), o.PersistentVolumeClaims)
	refillStore(t, core.PersistentVolumes().Informer(), o.PersistentVolumes)
	refillStore(t, storage.StorageClasses().Informer(), o.StorageClasses)
	refillStore(t, storage.CSIDrivers().Informer(), o.CSIDrivers)
	refillStore(t, storage.CSIStorageCapacities().Informer(), o.CSIStorageCapacities)
	refillStore(t, storage.CSINodes().Informer(), o.CSINodes)
	refillStore(t, storage.VolumeAttachments().Informer(), o.VolumeAttachments)
	s.devices.replace(t, o)
}

func refillStore[T any](t fataler, informer toolscache.SharedIndexInformer, objects []*T) {
	if err := informer.GetStore().Replace(nil, ""); err != nil {
		t.Fatal(err)
	}
	fillStore(t, informer, objects)
}

// schedule chooses a node as a scheduling cycle does.
func (s *idleScheduler) schedule(ctx context.Context, pod *v1.Pod) (node string, err error) {
	info, err := framework.NewPodInfo(pod)
	if err != nil {
		return "", err
	}
	profile := s.Profiles[pod.Spec.SchedulerName]
	queued := &framework.QueuedPodInfo{PodInfo: info, PodSignature: profile.SignPod(ctx, pod)}
	result, err := s.SchedulePod(ctx, profile, framework.NewCycleState(), queued)
	return result.SuggestedHost, err
}
