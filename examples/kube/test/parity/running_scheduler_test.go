package parity

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/events"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/latest"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/examples/kube/plugin/indexedinterpodaffinity"
	"github.com/schedpolicy/schedpolicy/examples/kube/plugin/indexedtopologyspread"
)

// defaultProfileWith returns the default profile, with these indexed plugins in
// place of their originals.
func defaultProfileWith(t fataler, plugins ...string) config.KubeSchedulerProfile {
	defaults, err := latest.Default()
	if err != nil {
		t.Fatal(err)
	}
	originals := map[string]string{indexedtopologyspread.Name: names.PodTopologySpread, indexedinterpodaffinity.Name: names.InterPodAffinity}
	profile := defaults.Profiles[0]
	enabled := profile.Plugins.MultiPoint.Enabled
	for _, name := range plugins {
		i := slices.IndexFunc(enabled, func(plugin config.Plugin) bool { return plugin.Name == originals[name] })
		enabled[i].Name = name
	}
	return profile
}

// benchmarkScheduler gives a running scheduler one pod at a time, and waits for its
// bind. The bound pod comes back through the informers, as from an API server.
func benchmarkScheduler(b *testing.B, objects cluster.Objects, profile config.KubeSchedulerProfile, incoming func(i int) *v1.Pod) {
	client, bound := fakeCluster(objects), make(chan error, 1)
	client.PrependReactor("create", "pods", func(action clienttesting.Action) (bool, runtime.Object, error) {
		binding, isBind := action.(clienttesting.CreateAction).GetObject().(*v1.Binding)
		if isBind {
			bound <- applyBinding(client.Tracker(), binding)
		}
		return isBind, nil, nil
	})
	defer runScheduler(b, client, profile)()

	schedule := func(i int) {
		pod := incoming(i)
		pod.Spec.SchedulerName = v1.DefaultSchedulerName
		err := client.Tracker().Add(pod)
		if err != nil {
			b.Fatal(err)
		}
		select {
		case err = <-bound:
		case <-time.After(time.Minute):
			b.Fatal("pod ", pod.Name, " was not bound")
		}
		if err != nil {
			b.Fatal(err)
		}
	}
	schedule(0) // the first cycle copies the whole cache
	loopWithCPU(b, func(i int) { schedule(i + 1) })
}

func applyBinding(tracker clienttesting.ObjectTracker, binding *v1.Binding) error {
	pods := v1.SchemeGroupVersion.WithResource("pods")
	pod, err := tracker.Get(pods, binding.Namespace, binding.Name)
	if err != nil {
		return err
	}
	return tracker.Update(pods, assigned(pod.(*v1.Pod), binding.Target.Name), binding.Namespace)
}

func fakeCluster(o cluster.Objects) *fake.Clientset {
	all := slices.Concat(asObjects(o.Nodes), asObjects(o.Pods), asObjects(o.Namespaces), asObjects(o.Services), asObjects(o.ReplicaSets))
	return fake.NewSimpleClientset(all...)
}

func asObjects[T runtime.Object](typed []T) []runtime.Object {
	objects := make([]runtime.Object, len(typed))
	for i, object := range typed {
		objects[i] = object
	}
	return objects
}

func runScheduler(b *testing.B, client *fake.Clientset, profile config.KubeSchedulerProfile) (stop func()) {
	ctx, cancel := context.WithCancel(b.Context())
	informers := scheduler.NewInformerFactory(client, 0, nil)
	recorders := func(string) events.EventRecorderLogger { return new(events.FakeRecorder) }
	registry := frameworkruntime.Registry{indexedtopologyspread.Name: indexedtopologyspread.New, indexedinterpodaffinity.Name: indexedinterpodaffinity.New}
	s, err := scheduler.New(ctx, client, informers, nil, recorders, scheduler.WithProfiles(profile), scheduler.WithFrameworkOutOfTreeRegistry(registry))
	if err != nil {
		b.Fatal(err)
	}
	informers.Start(ctx.Done())
	informers.WaitForCacheSync(ctx.Done())
	if err := s.WaitForHandlersSync(ctx); err != nil {
		b.Fatal(err)
	}
	var running sync.WaitGroup
	running.Go(func() { s.Run(ctx) })
	return func() { cancel(); running.Wait(); informers.Shutdown() }
}
