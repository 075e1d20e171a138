package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

// Without the sandbox, many of these would end the test's own process.
func TestNoRunawayScriptStopsTheScheduler(t *testing.T) {
	var scripts map[string]string
	c := newPluginCluster(t, testCRDs)
	c.check(yaml.UnmarshalStrict(must(os.ReadFile("../../../../arbiter/sandbox/testdata/runaway.yaml")), &scripts))
	c.addBigAndSmallNode()
	stop := c.startScheduler(withPlugins(fullConfig, withArgs("Arbiter", `{"runTimeout":"300ms","callTimeout":"1m","sandboxMemory":"64Mi"}`)))

	// The healthy script prefers another node each time, and is written last. So a pod
	// that goes there has met the runaway too.
	const healthy = "{apiVersion: arbiter.k8s.com.cn/v1alpha1, kind: Score, metadata: {name: second, namespace: kube-system}, spec: {weight: 1000, logic: %q}}"
	pods := 0
	for i, name := range slices.Sorted(maps.Keys(scripts)) {
		want := []string{"small", "big"}[i%2]
		c.setScript("kube-system", scripts[name])
		c.apply(fmt.Sprintf(healthy, preferring(want, 100)))
		c.eventually("a healthy script decides beside "+name, func() bool {
			pods++
			pod := fmt.Sprint("pod-", pods)
			c.addPod(pod, "web")
			defer c.deletePod(pod)
			return c.nodeOf(pod) == want
		})
	}
	// The last runaway may have ended the worker, so a new script has to start one.
	c.setScript("kube-system", preferring("big", 1))
	c.eventually("the scripts run in a worker", func() bool {
		pods++
		pod := fmt.Sprint("pod-", pods)
		c.addPod(pod, "web")
		defer c.deletePod(pod)
		return c.nodeOf(pod) != "" && (hasWorker() || runtime.GOOS != "linux")
	})
	stop()
	c.eventually("no worker is left", func() bool { return !hasWorker() })
}

// hasWorker looks for a child of this process under the name that workers have. It
// finds none on a system without /proc.
func hasWorker() bool {
	ours := fmt.Sprintf("PPid:\t%d\n", os.Getpid())
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		// A process may have ended since it was listed.
		status, _ := os.ReadFile(process + "/status")
		name, _ := os.ReadFile(process + "/cmdline")
		if strings.Contains(string(status), ours) && strings.HasPrefix(string(name), "arbiter-sandbox") {
			return true
		}
	}
	return false
}
