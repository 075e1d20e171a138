package e2e

import (
	"testing"

	configv1 "k8s.io/kube-scheduler/config/v1"
)

// newStrategyCluster has a small node, which the stock scores like less, and a big one.
// For the class lvm, one of them is tight and the other has plenty of room.
func newStrategyCluster(t *testing.T, tight, roomy string) *cluster {
	c := newPluginCluster(t)
	c.install(extenderConfig)
	c.addBigAndSmallNode()
	c.addCSIClass()
	c.reportCSICapacity(tight, 40)
	c.reportCSICapacity(roomy, 1000)
	for _, pod := range []string{"plugin", "extender", "plugin-cancelled", "extender-cancelled"} {
		c.addClaimAhead(pod, csiClass)
	}
	c.startDriver()
	return c
}

func (c *cluster) wantClaimOn(node, pod string, stopScheduler func()) {
	c.t.Helper()
	c.addPod(pod, pod, c.claiming(csiClass, 10))
	c.wantNode(pod, node)
	stopScheduler()
}

func TestTheShippedProfilesPackWhereVolumeBindingsScoreWouldCancelIt(t *testing.T) {
	c := newStrategyCluster(t, "small", "big")
	e := c.startExtender(extenderAccount)
	withVolumeBindingsScore := func(p *configv1.KubeSchedulerProfile) { p.Plugins.Score.Disabled = nil }

	c.wantClaimOn("big", "plugin-cancelled", c.startScheduler(withPlugins(basicConfig, withVolumeBindingsScore)))
	c.wantClaimOn("big", "extender-cancelled", e.startSchedulerWith(func(config *configv1.KubeSchedulerConfiguration) {
		withVolumeBindingsScore(&config.Profiles[0])
	}))
	c.wantClaimOn("small", "plugin", c.startScheduler(withPlugins(basicConfig)))
	c.deletePod("plugin")
	c.wantClaimOn("small", "extender", e.startScheduler(asShipped))
}

func TestTheStrategyNeedsNoConfigMap(t *testing.T) {
	c := newStrategyCluster(t, "big", "small")
	e := c.startExtender(extenderAccount, "--localstorage-strategy=spreadout")
	c.wantClaimOn("small", "plugin", c.startScheduler(withPlugins(basicConfig, withArgs("local-storage", `{"strategy":"spreadout"}`))))
	c.deletePod("plugin")
	c.wantClaimOn("small", "extender", e.startScheduler(asShipped))
}
