package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	configv1 "k8s.io/kube-scheduler/config/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/cmd/kube-scheduler/app"

	"github.com/schedpolicy/schedpolicy/pdb"
)

func stockPreemption() schedulerSetup {
	return withPlugins(basicConfig, without("PDBChecker"), enabling("DefaultPreemption"))
}

func (c *cluster) wantLeft(app string, want ...string) {
	c.t.Helper()
	if got := c.podNames(app); !slices.Equal(got, want) {
		c.t.Errorf("the pods of %s are %v, want %v", app, got, want)
	}
}

func TestPDBCheckerFindsVictimsThatKeepTheBudget(t *testing.T) {
	c := newPluginCluster(t)
	c.addNode("only", "a", 4)
	// Stock preemption lets the most important pod use up the budget, and tries to
	// spare the others first. It can spare only the next, which leaves two victims.
	preempt := func(setup schedulerSetup) {
		c.addPod("small-1", "web", runningOn("only"), c.withPriority(3))
		c.addPod("large", "web", runningOn("only"), requesting(2), c.withPriority(2))
		c.addPod("small-2", "web", runningOn("only"), c.withPriority(1))
		c.setBudget("web", 3, 2)
		stop := c.startScheduler(setup)
		defer stop()
		c.addPod("urgent", "job", requesting(2), c.withPriority(100))
		c.wantNode("urgent", "only")
	}
	preempt(stockPreemption())
	c.wantLeft("web", "large")

	c.deleteAllPods()
	preempt(withPlugins(basicConfig))
	c.wantLeft("web", "small-1", "small-2")
}

func TestTwoPreemptorsInARowDoNotOverspend(t *testing.T) {
	t.Run("in one profile", func(t *testing.T) { wantNoOverspending(t, "schedpolicy") })
	t.Run("in two profiles", func(t *testing.T) { wantNoOverspending(t, copiedProfile) })
}

const copiedProfile = "schedpolicy-copy"

// withCopiedProfile adds a second profile that is like the first, except for the storage plugin, which only one may have.
func withCopiedProfile(setup schedulerSetup) schedulerSetup {
	edit := setup.edit
	setup.edit = func(c *configv1.KubeSchedulerConfiguration) {
		edit(c)
		c.Profiles = append(c.Profiles, *c.Profiles[0].DeepCopy())
		c.Profiles[len(c.Profiles)-1].SchedulerName = new(copiedProfile)
		without("local-storage")(&c.Profiles[len(c.Profiles)-1])
	}
	return setup
}

func wantNoOverspending(t *testing.T, secondProfile string) {
	c := newPluginCluster(t)
	c.addNode("a", "a", 1)
	c.addNode("b", "b", 1)
	// The status says 1 throughout, as it would until the controller catches up.
	// Both preemptors are waiting when the scheduler starts.
	start := func(setup schedulerSetup) (stop func()) {
		c.addPod("web-a", "web", runningOn("a"), c.withPriority(1))
		c.addPod("web-b", "web", runningOn("b"), c.withPriority(2))
		c.setBudget("web", 2, 1)
		c.schedulerName = "schedpolicy"
		c.addPod("first", "job", c.withPriority(200))
		c.schedulerName = secondProfile
		c.addPod("second", "job", c.withPriority(100))
		return c.startScheduler(withCopiedProfile(setup))
	}
	stop := start(stockPreemption())
	c.eventually("stock preemption has taken both pods", func() bool { return len(c.podNames("web")) == 0 })
	stop()

	c.deleteAllPods()
	start(withPlugins(basicConfig))
	c.wantNode("first", "a")
	c.waitForRefusal("second", string(pdb.OutcomeBlocked))
	c.wantLeft("web", "web-b")

	c.setBudget("web", 1, 0)
	c.wantNode("second", "b")
}

// A filterLog is a filter that counts how often it has seen each set of pods on a
// node. It refuses a node with more than maxPods of them.
type filterLog struct {
	maxPods int
	mu      sync.Mutex
	seen    map[string]int
}

func (*filterLog) Name() string { return "FilterLog" }

func (l *filterLog) Filter(_ context.Context, _ fwk.CycleState, pod *v1.Pod, node fwk.NodeInfo) *fwk.Status {
	if pod.Status.NominatedNodeName == "" {
		l.record(node)
	}
	if len(node.GetPods()) > l.maxPods {
		return fwk.NewStatus(fwk.Unschedulable, "too crowded")
	}
	return nil
}

func (l *filterLog) record(node fwk.NodeInfo) {
	var names []string
	for _, info := range node.GetPods() {
		names = append(names, info.GetPod().Name)
	}
	slices.Sort(names)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.seen[strings.Join(names, " ")]++
}

func TestPDBCheckerRunsKubeSchedulersProcedureOnceForANode(t *testing.T) {
	c := newPluginCluster(t)
	c.addNode("only", "a", 4)
	c.addPod("small-1", "web", runningOn("only"), c.withPriority(3))
	c.addPod("large", "web", runningOn("only"), requesting(2), c.withPriority(2))
	c.addPod("small-2", "web", runningOn("only"), c.withPriority(1))
	c.setBudget("web", 3, 2)
	log := &filterLog{maxPods: 2, seen: map[string]int{}}
	// The log comes first among the filters, so it sees every set and there are no hints.
	setup := withPlugins(basicConfig, func(p *configv1.KubeSchedulerProfile) {
		p.Plugins.Filter.Enabled = []configv1.Plugin{{Name: log.Name()}}
	})
	setup.registry = append(setup.registry, app.WithPlugin(log.Name(), func(context.Context, runtime.Object, fwk.Handle) (fwk.Plugin, error) { return log, nil }))
	c.startScheduler(setup)

	c.addPod("urgent", "job", requesting(2), c.withPriority(100))
	c.wantNode("urgent", "only")
	c.wantLeft("web", "small-1", "small-2")
	log.mu.Lock()
	defer log.mu.Unlock()
	if log.seen[""] != 1 {
		t.Errorf("the procedure starts from the empty node, which was tried %d times: %v", log.seen[""], log.seen)
	}
}

// Each of twelve apps may lose one pod of its three, and only the twelve large pods
// together make room. That is one choice in half a million.
func TestPDBCheckerFindsVictimsOnACrowdedNode(t *testing.T) {
	const apps = 12
	c := newPluginCluster(t)
	c.addNode("only", "a", 4*apps)
	high, middle, low := c.withPriority(3), c.withPriority(2), c.withPriority(1)
	for i := range apps {
		name := fmt.Sprint("app-", i)
		c.addPod(name+"-first", name, runningOn("only"), high)
		c.addPod(name+"-large", name, runningOn("only"), requesting(2), middle)
		c.addPod(name+"-last", name, runningOn("only"), low)
		c.setBudget(name, 3, 2)
	}
	// The node has none of a resource that the profile ignores, which must not count as lacking.
	const licence = "example.com/licence"
	c.startScheduler(withPlugins(basicConfig, withArgs("PDBChecker", `{"maxSearchCalls":200}`), withArgs("NodeResourcesFit", `{"ignoredResources":["`+licence+`"]}`)))
	c.addPod("urgent", "job", requesting(2*apps), c.withPriority(100), func(pod *v1.Pod) {
		pod.Spec.Containers[0].Resources.Limits = v1.ResourceList{licence: resource.MustParse("1")}
	})
	c.wantNode("urgent", "only")
	for i := range apps {
		name := fmt.Sprint("app-", i)
		c.wantLeft(name, name+"-first", name+"-last")
	}
}
