package e2e

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/quota/v1/generic"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/scale"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/kubernetes/pkg/controller"
	"k8s.io/kubernetes/pkg/controller/daemon"
	"k8s.io/kubernetes/pkg/controller/deployment"
	"k8s.io/kubernetes/pkg/controller/disruption"
	"k8s.io/kubernetes/pkg/controller/garbagecollector"
	"k8s.io/kubernetes/pkg/controller/job"
	"k8s.io/kubernetes/pkg/controller/replicaset"
	"k8s.io/kubernetes/pkg/controller/resourcequota"
	"k8s.io/kubernetes/pkg/controller/statefulset"
	"k8s.io/kubernetes/pkg/controller/tainteviction"
	"k8s.io/kubernetes/pkg/controller/volume/attachdetach"
	"k8s.io/kubernetes/pkg/controller/volume/ephemeral"
	"k8s.io/kubernetes/pkg/controller/volume/persistentvolume"
	quotainstall "k8s.io/kubernetes/pkg/quota/v1/install"
	"k8s.io/kubernetes/pkg/volume/csi"
)

// attachPeriod is how often the attach-detach controller looks for work.
const attachPeriod = 20 * time.Millisecond

// startControllers runs the controllers of kube-controller-manager that act on pods and their volumes.
func (c *liveCluster) startControllers(running *sync.WaitGroup) {
	// These delays only put off what happens anyway.
	job.SyncJobBatchPeriod, job.DefaultJobPodFailureBackOff, job.DefaultJobApiBackOff = 0, time.Nanosecond, time.Millisecond

	ctx, client, factory := c.t.Context(), c.client, c.informers
	core, apps, storage := factory.Core().V1(), factory.Apps().V1(), factory.Storage().V1()
	pods, claims, nodes := core.Pods(), core.PersistentVolumeClaims(), core.Nodes()
	scales := must(scale.NewForConfig(rest.CopyConfig(c.admin), c.mapper, dynamic.LegacyAPIPathResolverFunc, scale.NewDiscoveryScaleKindResolver(client.Discovery())))
	quotas := must(quotainstall.NewQuotaConfigurationForControllers(generic.ListerFuncForResourceFunc(factory.ForResource), factory))
	started := make(chan struct{})

	withWorkers := []interface{ Run(context.Context, int) }{
		must(deployment.NewDeploymentController(ctx, apps.Deployments(), apps.ReplicaSets(), pods, client)),
		replicaset.NewReplicaSetController(ctx, apps.ReplicaSets(), pods, client, replicaset.BurstReplicas),
		statefulset.NewStatefulSetController(ctx, pods, apps.StatefulSets(), claims, apps.ControllerRevisions(), client),
		must(daemon.NewDaemonSetsController(ctx, apps.DaemonSets(), apps.ControllerRevisions(), pods, nodes, client, flowcontrol.NewBackOff(time.Second, time.Minute))),
		must(job.NewController(ctx, client, pods, factory.Batch().V1().Jobs(), nil, nil)),
		must(ephemeral.NewController(ctx, client, pods, claims)),
		disruption.NewDisruptionController(ctx, pods, factory.Policy().V1().PodDisruptionBudgets(), core.ReplicationControllers(),
			apps.ReplicaSets(), apps.Deployments(), apps.StatefulSets(), client, c.mapper, scales, client.Discovery()),
		must(resourcequota.NewController(ctx, &resourcequota.ControllerOptions{
			QuotaClient: client.CoreV1(), ResourceQuotaInformer: core.ResourceQuotas(), Registry: generic.NewRegistry(quotas.Evaluators()),
			ResyncPeriod: controller.NoResyncPeriodFunc, ReplenishmentResyncPeriod: controller.NoResyncPeriodFunc,
			DiscoveryFunc: ownedKinds{}.ServerPreferredResources, IgnoredResourcesFunc: quotas.IgnoredResources,
			InformerFactory: factory, InformersStarted: started, UpdateFilter: quotainstall.DefaultUpdateFilter(),
		})),
	}
	timers := attachdetach.DefaultTimerConfig
	timers.ReconcilerLoopPeriod = attachPeriod
	withoutWorkers := []interface{ Run(context.Context) }{
		must(persistentvolume.NewController(ctx, persistentvolume.ControllerParameters{
			KubeClient: client, SyncPeriod: time.Second, VolumeInformer: core.PersistentVolumes(), ClaimInformer: claims,
			ClassInformer: storage.StorageClasses(), PodInformer: pods, NodeInformer: nodes, EnableDynamicProvisioning: true,
		})),
		must(attachdetach.NewAttachDetachController(ctx, client, pods, nodes, claims, core.PersistentVolumes(), storage.CSINodes(), storage.CSIDrivers(),
			storage.VolumeAttachments(), csi.ProbeVolumePlugins(), nil, true, time.Minute, false, timers)),
		must(tainteviction.New(ctx, client, pods, nodes, "taint-eviction")),
	}
	collector := must(garbagecollector.NewGarbageCollector(ctx, client, metadata.NewForConfigOrDie(c.admin), c.mapper, nil, factory, started))
	for _, resource := range caseResources {
		must(factory.ForResource(resource))
	}
	factory.Start(ctx.Done())
	factory.WaitForCacheSync(ctx.Done())
	close(started)

	running.Go(func() { collector.Run(ctx, 1, patience) })
	running.Go(func() { collector.Sync(ctx, ownedKinds{}, patience) })
	for _, controller := range withWorkers {
		running.Go(func() { controller.Run(ctx, 1) })
	}
	for _, controller := range withoutWorkers {
		running.Go(func() { controller.Run(ctx) })
	}
}

// ownedKinds tells the garbage collector and the quota controller of the few kinds
// that matter here, so that no other needs a watch.
type ownedKinds struct {
	discovery.ServerResourcesInterface
}

func (ownedKinds) ServerPreferredResources() ([]*metav1.APIResourceList, error) {
	list := func(groupVersion string, names ...string) *metav1.APIResourceList {
		list := &metav1.APIResourceList{GroupVersion: groupVersion}
		for _, name := range names {
			list.APIResources = append(list.APIResources, metav1.APIResource{Name: name, Namespaced: true, Verbs: []string{"create", "delete", "list", "watch"}})
		}
		return list
	}
	return []*metav1.APIResourceList{
		list("v1", "pods", "persistentvolumeclaims"), list("batch/v1", "jobs"),
		list("apps/v1", "deployments", "replicasets", "statefulsets", "daemonsets", "controllerrevisions"),
	}, nil
}

// thriftyClient speaks protobuf and sends no events, to save the API server work.
func thriftyClient(admin *rest.Config) (kubernetes.Interface, informers.SharedInformerFactory) {
	config := rest.CopyConfig(admin)
	config.ContentType = runtime.ContentTypeProtobuf
	config.Wrap(withoutEvents)
	client := kubernetes.NewForConfigOrDie(config)
	return client, informers.NewSharedInformerFactory(client, 0)
}

func withoutEvents(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		if strings.Contains(request.URL.Path, "/events") {
			// A recorder does not try again after this answer.
			return &http.Response{StatusCode: http.StatusForbidden, Body: io.NopCloser(strings.NewReader("")), Request: request}, nil
		}
		return next.RoundTrip(request)
	})
}
