package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	configv1 "k8s.io/kube-scheduler/config/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"
)

// Each verb has a pod whose node it alone changes. Every run places all three.
func TestEachExtenderVerbChangesAPlacement(t *testing.T) {
	type placements struct{ filter, prioritize, preempt string }
	stock := placements{"big", "big", "guarded"}
	runs := []struct {
		name string
		edit func(*configv1.Extender)
		want placements
	}{
		{"shipped", asShipped, placements{"small", "small", "plain"}},
		{"no-verb", onlyVerb("", true), stock},
		{"filter-names", onlyVerb("filter", true), placements{"small", stock.prioritize, stock.preempt}},
		{"filter-objects", onlyVerb("filter", false), placements{"small", stock.prioritize, stock.preempt}},
		{"prioritize-names", onlyVerb("prioritize", true), placements{stock.filter, "small", stock.preempt}},
		{"prioritize-objects", onlyVerb("prioritize", false), placements{stock.filter, "small", stock.preempt}},
		{"preempt-names", onlyVerb("preempt", true), placements{stock.filter, stock.prioritize, "plain"}},
		{"preempt-objects", onlyVerb("preempt", false), placements{stock.filter, stock.prioritize, "plain"}},
	}

	c := newExtenderCluster(t, testCRDs)
	c.addBigAndSmallNode()
	c.addNode("guarded", "full", 1)
	c.addNode("plain", "full", 1)
	// The status lags: it allows a disruption, but there is only one replica.
	c.setBudget("guarded", 2, 1)
	var big, small []string
	for _, run := range runs {
		// Only the small node holds the first claim, and there it scores 0. Both
		// hold the second, which fills the small one.
		big = append(big, fmt.Sprintf(`carina.storage.io/fit-%[1]s: "5", carina.storage.io/pack-%[1]s: "1000"`, run.name))
		small = append(small, fmt.Sprintf(`carina.storage.io/fit-%[1]s: "1000", carina.storage.io/pack-%[1]s: "10"`, run.name))
		for _, name := range []string{"fit-" + run.name, "pack-" + run.name} {
			c.addClass(name, "carina.storage.io", "{carina.storage.io/disk-group-name: "+name+"}")
			c.addClaimAhead(name, name)
		}
	}
	for node, groups := range map[string][]string{"big": big, "small": small} {
		c.apply(fmt.Sprintf("{apiVersion: carina.storage.io/v1beta1, kind: NodeStorageResource, metadata: {name: %s}, status: {allocatable: {%s}}}", node, strings.Join(groups, ", ")))
	}
	c.startDriver()
	e := c.startExtender(extenderAccount)

	for _, run := range runs {
		// The scheduler prefers the victim of lower priority.
		c.addPod("guarded", "guarded", runningOn("guarded"), c.withPriority(1))
		c.addPod("plain", "plain", runningOn("plain"), c.withPriority(2))
		e.waitUntilItKnows(c.pod("plain"))
		stop := e.startScheduler(run.edit)
		fit, pack := "fit-"+run.name, "pack-"+run.name
		c.addPod(fit, "db", c.claiming(fit, 10))
		c.addPod(pack, "db", c.claiming(pack, 10))
		c.addPod("urgent", "urgent", c.withPriority(10), func(pod *v1.Pod) { pod.Spec.NodeSelector = map[string]string{v1.LabelTopologyZone: "full"} })
		if got := (placements{c.nodeOf(fit), c.nodeOf(pack), c.nodeOf("urgent")}); got != run.want {
			t.Errorf("%s: got %+v, want %+v", run.name, got, run.want)
		}
		stop()
		c.deleteAllPods()
	}
	c.check(e.stop())
}

func onlyVerb(verb string, nodeCacheCapable bool) func(*configv1.Extender) {
	return func(entry *configv1.Extender) {
		entry.NodeCacheCapable = nodeCacheCapable
		for _, setting := range []*string{&entry.FilterVerb, &entry.PrioritizeVerb, &entry.PreemptVerb} {
			if *setting != verb {
				*setting = ""
			}
		}
	}
}

// addClaimAhead makes a pod's claim of 10 GiB before the extender starts, so that
// no score depends on which cache sees the claim first.
func (c *cluster) addClaimAhead(pod, class string) {
	c.claiming(class, 10)(&v1.Pod{ObjectMeta: metav1.ObjectMeta{Name: pod}})
}

// waitUntilItKnows offers a pod without a budget as a victim, which has no effect.
func (e *runningExtender) waitUntilItKnows(pod *v1.Pod) {
	args := extenderv1.ExtenderPreemptionArgs{Pod: new(v1.Pod), NodeNameToMetaVictims: map[string]*extenderv1.MetaVictims{
		pod.Spec.NodeName: {Pods: []*extenderv1.MetaPod{{UID: string(pod.UID)}}},
	}}
	e.c.eventually("the extender knows pod "+pod.Name, func() bool { return strings.Contains(e.post("/preempt", args), string(pod.UID)) })
}

func TestEachExtenderPolicyRunsUnderItsOwnRole(t *testing.T) {
	c := newExtenderCluster(t)
	c.addBigAndSmallNode()
	openLocal, scripts, spread := c.accountWithRole("priorities"), c.accountWithRole("arbiter"), c.accountWithRole("spread")

	e := c.launchExtender(openLocal, "--policies=priorities")
	if code, _ := e.send(http.MethodGet, "/healthz", nil); code != 0 || !strings.Contains(fmt.Sprint(e.stop()), "nodelocalstorages.csi.aliyun.com (v1alpha1) is not installed") {
		t.Errorf("without open-local the extender answers %d, and ends with %v", code, e.stop())
	}
	e = c.launchExtender(spread, "--policies=pdb")
	if code, answer := e.send(http.MethodGet, "/readyz", nil); code != http.StatusServiceUnavailable || !strings.Contains(answer, "[pdb]") {
		t.Errorf("without the right to read budgets, /readyz answers %d %q", code, answer)
	}
	c.check(e.stop())
	c.startExtender(c.accountWithRole("pdb"), "--policies=pdb")

	c.apply(string(must(os.ReadFile(testCRDs))))
	c.addClass("open-local", "local.csi.aliyun.com", "{volumeType: LVM, vgName: vg}")
	c.reportVolumeGroup("big", 1000)
	c.reportVolumeGroup("small", 25)
	c.addClaimAhead("binpack", "open-local")
	c.addClaimAhead("spread", "open-local")
	c.startDriver()
	for strategy, want := range map[string]string{"binpack": "small", "spread": "big"} {
		e = c.startExtender(openLocal, "--policies=priorities", "--scheduler-strategy="+strategy)
		stop := e.startScheduler(func(entry *configv1.Extender) {
			entry.URLPrefix, entry.FilterVerb, entry.PrioritizeVerb, entry.PreemptVerb = e.url+"/scheduler", "predicates", "priorities", ""
		})
		c.addPod(strategy, "db", c.claiming("open-local", 10))
		c.wantNode(strategy, want)
		c.addPod("huge-"+strategy, "db", c.claiming("open-local", 2000))
		c.waitForRefusal("huge-"+strategy, tooSmall)
		stop()
	}

	c.setScript(namespace, preferring("big", 100))
	c.setScript(metav1.NamespaceSystem, preferring("small", 100))
	c.apply(webService)
	c.addPod("web", "web", runningOn("big"))
	args := extenderv1.ExtenderArgs{
		Pod:       &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "new", Labels: map[string]string{"app": "web"}}},
		NodeNames: &[]string{"big", "small"},
	}
	for _, test := range []struct {
		account, flags string
		big, small     int
	}{
		{scripts, "--policies=arbiter", 0, 10},
		{scripts, "--policies=arbiter --arbiter-script-namespaces=default", 10, 0},
		{spread, "--policies=selectorspread,topologyspread=0", 0, 10},
	} {
		want := fmt.Sprintf(`[{"Host":"big","Score":%d},{"Host":"small","Score":%d}]`, test.big, test.small)
		if got := c.startExtender(test.account, strings.Fields(test.flags)...).post("/prioritize", args); got != want {
			t.Errorf("%s: got %s, want %s", test.flags, got, want)
		}
	}
}
