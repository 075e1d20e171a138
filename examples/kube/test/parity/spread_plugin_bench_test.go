package parity

import (
	"context"
	"sync"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/events"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/latest"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/podtopologyspread"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"

	"github.com/schedpolicy/schedpolicy/examples/kube/plugin/indexedtopologyspread"
	"github.com/schedpolicy/schedpolicy/topologyspread"
)

// BenchmarkSpreadPlugin sets IndexedTopologySpread beside the in-tree plugin:
// first one cycle of each alone, then one pod through the whole scheduler.
func BenchmarkSpreadPlugin(b *testing.B) {
	c := typicalSpreadCluster()
	objects := sync.OnceValue(c.objects)
	b.Run("typical/ours", func(b *testing.B) { benchmarkPluginCycle(b, c, objects(), indexedSpread) })
	b.Run("typical/baseline", func(b *testing.B) { benchmarkPluginCycle(b, c, objects(), inTreeSpread) })
	b.Run("whole-scheduler/ours", func(b *testing.B) { benchmarkScheduler(b, c, objects(), indexedtopologyspread.Name) })
	b.Run("whole-scheduler/baseline", func(b *testing.B) { benchmarkScheduler(b, c, objects(), podtopologyspread.Name) })
}

// indexedSpread runs the plugin's informers on an empty cluster: the benchmark's
// pods have constraints of their own, so neither plugin reads a Service.
func indexedSpread(b *testing.B, handle fwk.Handle) spreadPlugin {
	plugin, err := indexedtopologyspread.New(b.Context(), nil, handle)
	if err != nil {
		b.Fatal(err)
	}
	handle.SharedInformerFactory().Start(b.Context().Done())
	return plugin.(spreadPlugin)
}

// benchmarkScheduler gives a default scheduler one pod at a time, and waits for
// its bind. The pod stays assumed, so later cycles count it.
func benchmarkScheduler(b *testing.B, c spreadCluster, objects topologyspread.Objects, spreadPlugin string) {
	client, bound := fakeCluster(objects), make(chan struct{}, 1)
	client.PrependReactor("create", "pods", func(action clienttesting.Action) (bool, runtime.Object, error) {
		isBind := action.GetSubresource() == "binding"
		if isBind {
			bound <- struct{}{}
		}
		return isBind, nil, nil
	})
	defer runScheduler(b, client, spreadPlugin)()

	submit := func(i int) {
		pod := c.incoming(i)
		pod.Spec.SchedulerName = v1.DefaultSchedulerName
		if _, err := client.CoreV1().Pods(pod.Namespace).Create(b.Context(), pod, metav1.CreateOptions{}); err != nil {
			b.Fatal(err)
		}
	}
	submit(0)
	<-bound // the first cycle copies the whole cache
	loopWithCPU(b, func(i int) {
		submit(i + 1)
		<-bound
	})
}

func fakeCluster(objects topologyspread.Objects) *fake.Clientset {
	var all []runtime.Object
	for _, node := range objects.Nodes {
		all = append(all, node)
	}
	for _, pod := range objects.Pods {
		all = append(all, pod)
	}
	return fake.NewSimpleClientset(all...)
}

func runScheduler(b *testing.B, client *fake.Clientset, spreadPlugin string) (stop func()) {
	defaults, err := latest.Default()
	if err != nil {
		b.Fatal(err)
	}
	profile := defaults.Profiles[0]
	for i, plugin := range profile.Plugins.MultiPoint.Enabled {
		if plugin.Name == podtopologyspread.Name {
			profile.Plugins.MultiPoint.Enabled[i] = config.Plugin{Name: spreadPlugin, Weight: plugin.Weight}
		}
	}
	ctx, cancel := context.WithCancel(b.Context())
	informers := scheduler.NewInformerFactory(client, 0, nil)
	recorders := func(string) events.EventRecorderLogger { return new(events.FakeRecorder) }
	s, err := scheduler.New(ctx, client, informers, nil, recorders, scheduler.WithProfiles(profile),
		scheduler.WithFrameworkOutOfTreeRegistry(frameworkruntime.Registry{indexedtopologyspread.Name: indexedtopologyspread.New}))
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
