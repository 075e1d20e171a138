package e2e

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/kubernetes/pkg/scheduler"

	whatif "github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/dump"
	"github.com/schedpolicy/schedpolicy/examples/kube/internal/controlplane"
)

// A liveCluster also has the default scheduler and the controllers of workloads, quotas,
// budgets and volumes. Its scheduler, kubelets and CSI driver act only during settle.
type liveCluster struct {
	*cluster
	// ctx lasts as long as the control plane.
	ctx       context.Context
	informers informers.SharedInformerFactory
	scheduler *scheduler.Scheduler
	inCycle   *atomic.Bool
	idle      *idleWatch

	// began is when the test started.
	began time.Time

	// The rest belongs to one case.
	order    order
	deadline time.Time
	// started counts the pods that were started, by app. The key "" counts them all.
	started map[string]int
	retries int
	steps   []string
}

func newLiveCluster(t *testing.T) *liveCluster {
	// No controller here would remove the finalizers that the admission plugin puts on volumes.
	admin := controlplane.Start(t, "--disable-admission-plugins=StorageObjectInUseProtection", "--enable-priority-and-fairness=false")
	c := &liveCluster{cluster: newClusterOn(t, admin), ctx: t.Context(), inCycle: new(atomic.Bool), idle: newIdleWatch(), began: time.Now()}
	admin.Wrap(c.idle.countRequests)
	c.client, c.informers = thriftyClient(admin)
	c.schedulerName = v1.DefaultSchedulerName
	var running sync.WaitGroup
	t.Cleanup(func() { running.Wait(); c.informers.Shutdown() })
	c.startControllers(&running)
	c.scheduler = c.newScheduler()
	return c
}

// run runs a case as a subtest, on an empty cluster. Cases must run one at a time, since
// settle waits for the whole process.
func (c *liveCluster) run(name string, test func(*liveCluster)) {
	c.t.Run(name, func(t *testing.T) {
		live := new(*c)
		live.cluster = new(*c.cluster)
		live.t = t
		live.reset()
		test(live)
	})
}

// reset deletes all but the namespaces and the classes.
func (c *liveCluster) reset() {
	now := &metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), PropagationPolicy: new(metav1.DeletePropagationBackground)}
	c.order, c.deadline, c.started, c.steps = startsFirst, time.Now().Add(2*patience), map[string]int{}, nil
	c.waitUntilIdle()
	// A controller may create one more pod before it learns that its workload is gone.
	for deleted := true; deleted; c.waitUntilIdle() {
		deleted = false
		for _, resource := range caseResources {
			namespaces := map[string]bool{}
			for _, object := range c.cached(resource) {
				namespaces[object.GetNamespace()] = true
			}
			for name := range namespaces {
				c.checkUnlessStale(c.resource(resource).Namespace(name).DeleteCollection(c.ctx, *now, metav1.ListOptions{}))
				deleted = true
			}
		}
	}
}

// checkUnlessStale allows for an object that has changed since the informers saw it.
// The caller's next turn sees it as it is.
func (c *liveCluster) checkUnlessStale(err error) {
	c.t.Helper()
	if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) && !apierrors.IsAlreadyExists(err) {
		c.check(err)
	}
}

func (c *liveCluster) step(format string, args ...any) {
	c.steps = append(c.steps, fmt.Sprintf(format, args...))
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
	var reader dump.Reader
	c.check(reader.Read(c.t.Context(), "dump", bytes.NewReader(c.dump(namespace))))
	return whatif.NewSnapshot(reader.Objects())
}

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
