package parity

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/scale"
	"k8s.io/kubernetes/pkg/controller/disruption"

	"github.com/schedpolicy/schedpolicy/pdb"
	"github.com/schedpolicy/schedpolicy/pdb/pdbtest"
)

func TestBudgetStatusMatchesTheController(t *testing.T) {
	cluster := startBudgetCluster(t)
	var budgets []*policyv1.PodDisruptionBudget
	snap := new(pdb.Snapshot)
	for i := range budgetClusterScenarios {
		objects := pdbtest.Scenarios().Example(i).Objects
		if i%5 == 0 {
			objects.Deployments = nil // their ReplicaSets then speak for themselves
		}
		stored := cluster.install(i, objects)
		budgets, snap = append(budgets, stored.Budgets...), snap.With(stored)
	}
	// Started last, the controller goes from the same state as we do.
	cluster.runDisruptionController()

	seen := map[string]int{}
	for _, budget := range budgets {
		var theirs policyv1.PodDisruptionBudgetStatus
		if err := wait.PollUntilContextTimeout(t.Context(), 20*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
			theirs = cluster.budget(budget.Namespace, budget.Name).Status
			return len(theirs.Conditions) > 0, nil
		}); err != nil {
			t.Fatalf("the controller never wrote budget %s/%s: %v", budget.Namespace, budget.Name, err)
		}
		ours, err := snap.Status(budget, time.Now())
		if diff := cmp.Diff(theirs, ours, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(metav1.Condition{}, "Message", "LastTransitionTime")); diff != "" {
			t.Errorf("budget %s/%s (-controller +ours; our error: %v):\n%s", budget.Namespace, budget.Name, err, diff)
		}
		seen[theirs.Conditions[0].Reason]++
	}
	for _, reason := range []string{policyv1.SufficientPodsReason, policyv1.InsufficientPodsReason, policyv1.SyncFailedReason} {
		t.Logf("%4d budgets: %s", seen[reason], reason)
		if seen[reason] == 0 {
			t.Errorf("no budget ended as %s", reason)
		}
	}
}

func (c budgetCluster) runDisruptionController() {
	ctx, discovery := c.t.Context(), c.client.Discovery()
	mapper := restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(discovery))
	scales, err := scale.NewForConfig(rest.CopyConfig(c.config), mapper, dynamic.LegacyAPIPathResolverFunc, scale.NewDiscoveryScaleKindResolver(discovery))
	if err != nil {
		c.t.Fatal(err)
	}
	factory := informers.NewSharedInformerFactory(c.client, 0)
	core, apps := factory.Core().V1(), factory.Apps().V1()
	controller := disruption.NewDisruptionController(ctx, core.Pods(), factory.Policy().V1().PodDisruptionBudgets(),
		core.ReplicationControllers(), apps.ReplicaSets(), apps.Deployments(), apps.StatefulSets(), c.client, mapper, scales, discovery)
	factory.Start(ctx.Done())

	var running sync.WaitGroup
	running.Go(func() { controller.Run(ctx, 2) })
	c.t.Cleanup(func() {
		running.Wait()
		factory.Shutdown()
	})
}
