package e2e

import (
	"fmt"
	"testing"
	"time"

	configv1 "k8s.io/kube-scheduler/config/v1"
)

func (c *cluster) setScript(namespace, logic string) {
	c.apply(fmt.Sprintf("{apiVersion: arbiter.k8s.com.cn/v1alpha1, kind: Score, metadata: {name: main, namespace: %s}, spec: {weight: 1, logic: %q}}", namespace, logic))
}

func preferring(node string, points int) string {
	return fmt.Sprintf("function score() { return node.raw.metadata.name == %q ? %d : 0 }", node, points)
}

func TestArbiterChangesAPlacementByMetricsAndOnlyByAllowedScripts(t *testing.T) {
	c := newPluginCluster(t, testCRDs)
	c.addBigAndSmallNode()
	for node, millicores := range map[string]int{"big": 9000, "small": 1000} {
		c.apply(fmt.Sprintf(`{apiVersion: arbiter.k8s.com.cn/v1alpha1, kind: ObservabilityIndicant, metadata: {name: %[1]s, namespace: default},
			spec: {targetRef: {group: "", version: v1, kind: Node, name: %[1]s}},
			status: {metrics: {cpu: [{unit: m, records: [{timestamp: %[2]d, value: "%[3]d"}]}]}}}`, node, time.Now().UnixMilli(), millicores))
	}
	c.setScript("kube-system", "function score() { return 100 - node.metric.cpu.avg / 100 }")
	c.setScript(namespace, preferring("big", 100)) // it would win, were its namespace allowed
	c.wantPluginToDecide("Arbiter", fullConfig, "web")
}

func TestArbiterNormalizesOnRequest(t *testing.T) {
	c := newPluginCluster(t, testCRDs)
	c.addBigAndSmallNode()
	c.setScript("kube-system", preferring("small", 1))
	for args, want := range map[string]string{`{}`: "big", `{"normalize":true}`: "small"} {
		stop := c.startScheduler(withPlugins(fullConfig, withArgs("Arbiter", args)))
		c.addPod(want, "web")
		c.wantNode(want, want)
		stop()
		c.deletePod(want)
	}
}

func TestAnEndlessScriptCostsOneDeadlineAndAnEditNeedsNoRestart(t *testing.T) {
	c := newPluginCluster(t, testCRDs)
	c.addBigAndSmallNode()
	// One deadline for each node would outlast the test's patience.
	for i := range 2 * int(patience/time.Second) {
		c.addNode(fmt.Sprint("tiny-", i), "c", 2)
	}
	c.setScript("kube-system", "function score() { for (;;) {} }")
	everyNode := func(p *configv1.KubeSchedulerProfile) { p.PercentageOfNodesToScore = new(int32(100)) }
	c.startScheduler(withPlugins(fullConfig, everyNode, withArgs("Arbiter", `{"runTimeout":"1s","callTimeout":"10m"}`)))
	start := time.Now()
	c.addPod("delayed", "web")
	c.wantNode("delayed", "big")
	if took := time.Since(start); took < time.Second {
		t.Errorf("the pod was placed after %v, so the script did not run", took)
	}

	c.setScript("kube-system", preferring("small", 100))
	tries := 0
	c.eventually("the new script decides", func() bool {
		tries++
		c.addPod(fmt.Sprint("try-", tries), "web")
		return c.nodeOf(fmt.Sprint("try-", tries)) == "small"
	})
}
