package e2e

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/connrotation"
	configv1 "k8s.io/kube-scheduler/config/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// wantRefusedOn adds up the nodes of each reason in the scheduler's message.
func (c *cluster) wantRefusedOn(pod string, want int) {
	c.t.Helper()
	c.waitForRefusal(pod, "nodes are available")
	message, _, _ := strings.Cut(refusal(c.pod(pod)), "preemption:")
	var nodes int
	for _, match := range regexp.MustCompile(`(\d+) node\(s\)`).FindAllStringSubmatch(message, -1) {
		nodes += must(strconv.Atoi(match[1]))
	}
	if nodes != want {
		c.t.Errorf("pod %s is refused on %d nodes, want %d: %s", pod, nodes, want, message)
	}
}

func TestTheExtenderIsOfferedEveryNodeOfALargeCluster(t *testing.T) {
	const nodes = 300
	c := newExtenderCluster(t, testCRDs)
	for i := range nodes {
		c.addNode(fmt.Sprintf("node-%03d", i), "a", 8)
	}
	last := fmt.Sprintf("node-%03d", nodes-1)
	c.addClass("carina", "carina.storage.io", "{carina.storage.io/disk-group-name: fast}")
	c.reportDiskGroup(last, 100)
	c.addClass("nowhere", "carina.storage.io", "{carina.storage.io/disk-group-name: absent}")
	c.addClaimAhead("sampled", "nowhere")
	c.addClaimAhead("shipped", "nowhere")
	c.addClaimAhead("fitting", "carina")
	c.startDriver()
	e := c.startExtender(extenderAccount)

	// Which nodes a sample holds is left to chance, so count those that the extender
	// refuses. By default the scheduler offers 48% of a cluster of this size.
	stop := e.startSchedulerWith(func(config *configv1.KubeSchedulerConfiguration) { config.PercentageOfNodesToScore = nil })
	c.addPod("sampled", "db", c.claiming("nowhere", 10))
	c.wantRefusedOn("sampled", nodes*48/100)
	stop()

	e.startScheduler(asShipped)
	c.addPod("shipped", "db", c.claiming("nowhere", 10))
	c.wantRefusedOn("shipped", nodes)
	c.addPod("fitting", "db", c.claiming("carina", 10))
	c.eventually("the pod is bound", func() bool {
		pod := c.pod("fitting")
		if refusal(pod) != "" {
			t.Fatal("the pod was refused: ", refusal(pod))
		}
		return pod.Spec.NodeName == last
	})
}

func TestTheSchedulersClientKeepsItsConnection(t *testing.T) {
	e := newExtenderCluster(t).startExtender(extenderAccount)
	client := must(scheduler.NewHTTPExtender(&schedulerconfig.Extender{
		URLPrefix: e.url, FilterVerb: "filter", PrioritizeVerb: "prioritize", NodeCacheCapable: true, EnableHTTPS: true,
		HTTPTimeout: metav1.Duration{Duration: patience},
		TLSConfig:   &schedulerconfig.ExtenderTLSConfig{ServerName: extenderHost, CAFile: e.serverCert.Cert, CertFile: e.clientCert.Cert, KeyFile: e.clientCert.Key},
	}))
	var nodes []fwk.NodeInfo
	for i := range 5000 {
		node := framework.NewNodeInfo()
		node.SetNode(&v1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("node-", i)}})
		nodes = append(nodes, node)
	}

	before := e.connections.Load()
	// Whether a reply is read to its end depends on its size, so many are tried.
	for size := 1; size <= len(nodes); size += 1 + size/20 {
		passing, _, _, filterErr := client.Filter(new(v1.Pod), nodes[:size])
		scores, _, scoreErr := client.Prioritize(new(v1.Pod), nodes[:size])
		if err := errors.Join(filterErr, scoreErr); err != nil || len(passing) != size || len(*scores) != size {
			t.Fatalf("of %d nodes, %d pass (%v)", size, len(passing), err)
		}
	}
	if opened := e.connections.Load() - before; opened != 1 {
		t.Errorf("the client opened %d connections, want 1", opened)
	}
}

func TestTheExtenderSaysWhenItLosesTheAPIServer(t *testing.T) {
	c := newExtenderCluster(t)
	var down atomic.Bool
	dialer := connrotation.NewDialer(func(ctx context.Context, network, address string) (net.Conn, error) {
		if down.Load() {
			return nil, syscall.ECONNREFUSED
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	})
	access := c.access(extenderAccount)
	access.Dial = dialer.DialContext
	e := c.launchExtenderWith(access)
	e.waitUntilReady()

	resources := []string{"configmaps", "csidrivers", "csistoragecapacities", "nodes", "persistentvolumeclaims", "persistentvolumes", "poddisruptionbudgets", "pods", "storageclasses"}
	wantCaches := func(up int, logged string, times int) {
		t.Helper()
		var want strings.Builder
		for _, resource := range resources {
			fmt.Fprintf(&want, "schedpolicy_extender_cache_up{resource=%q} %d\n", resource, up)
		}
		c.eventually(fmt.Sprintf("the log has %q %d times, and the metrics have\n%s", logged, times, &want), func() bool {
			_, metrics := e.send(http.MethodGet, "/metrics", nil)
			exported := strings.Contains(metrics, want.String()) && strings.Count(metrics, "cache_up{") == len(resources)
			return exported && strings.Count(e.log.String(), logged) == times
		})
	}
	wantCaches(1, "A cache", 0)

	down.Store(true)
	dialer.CloseAll()
	wantCaches(0, "A cache cannot follow the API server", len(resources))
	if _, metrics := e.send(http.MethodGet, "/metrics", nil); strings.Contains(metrics, `cache_errors_total{resource="pods"} 0`) {
		t.Error("no error is counted for pods")
	}
	if code, _ := e.send(http.MethodGet, "/readyz", nil); code != http.StatusOK {
		t.Errorf("/readyz answers %d, want the extender to go on from its caches", code)
	}

	down.Store(false)
	wantCaches(1, "A cache follows the API server again", len(resources))
}
