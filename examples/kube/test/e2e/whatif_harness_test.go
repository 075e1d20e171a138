package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/scale"
	"k8s.io/client-go/util/flowcontrol"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/kubernetes/pkg/controller/daemon"
	"k8s.io/kubernetes/pkg/controller/deployment"
	"k8s.io/kubernetes/pkg/controller/disruption"
	"k8s.io/kubernetes/pkg/controller/job"
	"k8s.io/kubernetes/pkg/controller/replicaset"
	"k8s.io/kubernetes/pkg/controller/statefulset"
	"k8s.io/kubernetes/pkg/controller/volume/ephemeral"
	"k8s.io/kubernetes/pkg/controller/volume/persistentvolume"

	whatif "github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/dump"
)

// collections are what a snapshot is listed from, and what is emptied after a case.
var collections = []string{
	"/apis/apps/v1/namespaces/default/deployments", "/apis/apps/v1/namespaces/default/replicasets",
	"/apis/apps/v1/namespaces/default/statefulsets", "/apis/apps/v1/namespaces/default/daemonsets",
	"/apis/batch/v1/namespaces/default/jobs", "/apis/policy/v1/namespaces/default/poddisruptionbudgets",
	"/api/v1/namespaces/default/pods", "/api/v1/namespaces/default/persistentvolumeclaims",
	"/api/v1/persistentvolumes", "/apis/storage.k8s.io/v1/storageclasses", "/api/v1/nodes",
}

// A liveCluster also runs the default scheduler and the controllers of workloads,
// budgets and volumes. Its kubelets act only during settle.
type liveCluster struct {
	*cluster
	stopScheduler func()
}

// runLive runs a subtest on the control plane, and empties that afterwards. Each
// has a scheduler and controllers of its own, so none sees another's objects in a cache.
func (c *cluster) runLive(name string, test func(*liveCluster)) {
	c.t.Run(name, func(t *testing.T) {
		live := &liveCluster{cluster: new(*c), stopScheduler: func() {}}
		live.t, live.schedulerName = t, v1.DefaultSchedulerName
		t.Cleanup(c.empty)
		// The controllers would give the installed scheduler pods, which take room on the nodes.
		live.check(live.client.AppsV1().Deployments(metav1.NamespaceSystem).DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
		live.startControllers()
		test(live)
	})
}

func (c *cluster) empty() {
	// A Job's pods and all volumes have finalizers, whose controllers are not running.
	for _, path := range collections {
		now := &metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), PropagationPolicy: new(metav1.DeletePropagationBackground)}
		api := c.client.CoreV1().RESTClient()
		must(api.Delete().AbsPath(path).Body(now).DoRaw(c.t.Context()))
		var left metav1.PartialObjectMetadataList
		c.check(json.Unmarshal(c.list(path), &left))
		for _, object := range left.Items {
			must(api.Patch(types.MergePatchType).AbsPath(path, object.Name).Body([]byte(`{"metadata": {"finalizers": null}}`)).DoRaw(c.t.Context()))
		}
	}
}

func (c *liveCluster) startControllers() {
	ctx, client := c.t.Context(), c.client
	factory := informers.NewSharedInformerFactory(client, 0)
	core, apps := factory.Core().V1(), factory.Apps().V1()
	pods, claims := core.Pods(), core.PersistentVolumeClaims()
	scales := must(scale.NewForConfig(rest.CopyConfig(c.admin), c.mapper, dynamic.LegacyAPIPathResolverFunc, scale.NewDiscoveryScaleKindResolver(client.Discovery())))

	withWorkers := []interface{ Run(context.Context, int) }{
		must(deployment.NewDeploymentController(ctx, apps.Deployments(), apps.ReplicaSets(), pods, client)),
		replicaset.NewReplicaSetController(ctx, apps.ReplicaSets(), pods, client, replicaset.BurstReplicas),
		statefulset.NewStatefulSetController(ctx, pods, apps.StatefulSets(), claims, apps.ControllerRevisions(), client),
		must(daemon.NewDaemonSetsController(ctx, apps.DaemonSets(), apps.ControllerRevisions(), pods, core.Nodes(), client, flowcontrol.NewBackOff(time.Second, time.Minute))),
		must(job.NewController(ctx, client, pods, factory.Batch().V1().Jobs(), nil, nil)),
		must(ephemeral.NewController(ctx, client, pods, claims)),
		disruption.NewDisruptionController(ctx, pods, factory.Policy().V1().PodDisruptionBudgets(), core.ReplicationControllers(),
			apps.ReplicaSets(), apps.Deployments(), apps.StatefulSets(), client, c.mapper, scales, client.Discovery()),
	}
	volumes := must(persistentvolume.NewController(ctx, persistentvolume.ControllerParameters{
		KubeClient: client, SyncPeriod: time.Second, VolumeInformer: core.PersistentVolumes(), ClaimInformer: claims,
		ClassInformer: factory.Storage().V1().StorageClasses(), PodInformer: pods, NodeInformer: core.Nodes(),
	}))
	factory.Start(ctx.Done())

	var running sync.WaitGroup
	running.Go(func() { volumes.Run(ctx) })
	for _, controller := range withWorkers {
		running.Go(func() { controller.Run(ctx, 1) })
	}
	c.t.Cleanup(func() { running.Wait(); factory.Shutdown() })
}

// restartScheduler starts a scheduler with the default profile, which has seen all
// that exists by now, and has yet to judge the pods that wait.
func (c *liveCluster) restartScheduler() {
	c.stopScheduler()
	for _, pod := range c.pods() {
		if pod.Spec.NodeName == "" {
			must(c.client.CoreV1().Pods(namespace).Patch(c.t.Context(), pod.Name, types.MergePatchType, []byte(`{"status": {"conditions": null}}`), metav1.PatchOptions{}, "status"))
		}
	}
	c.stopScheduler = c.startScheduler(schedulerSetup{config: basicConfig, serviceAccount: "schedpolicy-scheduler", withoutElection: true, edit: func(config *configv1.KubeSchedulerConfiguration) {
		config.Profiles = nil
		// A stopped scheduler's lease would keep the next one waiting.
		config.LeaderElection.LeaderElect = new(false)
	}})
}

func (c *cluster) list(path string) []byte {
	return must(c.client.CoreV1().RESTClient().Get().AbsPath(path).SetHeader("Accept", "application/json").DoRaw(c.t.Context()))
}

// listed reads the API server's lists, as a dump would have them.
func (c *cluster) listed(paths ...string) whatif.Objects {
	var reader dump.Reader
	for _, path := range paths {
		c.check(reader.Read(c.t.Context(), path, bytes.NewReader(c.list(path))))
	}
	return reader.Objects()
}

func (c *cluster) snapshot() *whatif.Snapshot {
	return whatif.NewSnapshot(c.listed(collections...)).With(c.listed(priorityClasses))
}

const priorityClasses = "/apis/scheduling.k8s.io/v1/priorityclasses"

func documents(objects ...string) string { return "---\n" + strings.Join(objects, "\n---\n") }

// manifests reads objects that the API server has not seen.
func (c *cluster) manifests(objects ...string) whatif.Objects {
	c.t.Helper()
	var reader dump.Reader
	c.check(reader.Read(c.t.Context(), "manifests", strings.NewReader(documents(objects...))))
	return reader.Objects()
}

func wantPredicted[T any](t *testing.T, what string, predicted, actual T) {
	t.Helper()
	if diff := cmp.Diff(actual, predicted, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-real +predicted):\n%s", what, diff)
	}
}

// census has a line for each pod: its app with its node, or with why it has none.
// It leaves out names, since which of two replicas goes where is up to chance.
func census(snap *whatif.Snapshot, why func(*v1.Pod) string) (lines []string) {
	for _, pod := range snap.Objects().Pods {
		switch {
		case finished(pod):
		case pod.Spec.NodeName != "":
			lines = append(lines, fmt.Sprint(pod.Labels["app"], " on ", pod.Spec.NodeName))
		default:
			lines = append(lines, fmt.Sprint(pod.Labels["app"], " is pending: ", why(pod)))
		}
	}
	slices.Sort(lines)
	return lines
}

// filterMessage is the scheduler's message without what PostFilter plugins add to it.
func filterMessage(pod *v1.Pod) string {
	message, _, _ := strings.Cut(refusal(pod), " preemption: ")
	return strings.TrimSuffix(message, " no new claims to deallocate,")
}
