package e2e

import (
	"slices"
	"testing"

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
		c.addPod("second", "job", c.withPriority(100))
		return c.startScheduler(setup)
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
