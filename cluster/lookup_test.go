package cluster_test

import (
	"fmt"
	"testing"

	v1 "k8s.io/api/core/v1"
)

func TestCheapReads(t *testing.T) {
	const withInit = "initContainers: [{name: i, resources: {requests: {cpu: 2, memory: 1Gi}}}], overhead: {cpu: 100m}"
	snap := snapshot(t, node("a1", 4, ""), running("web-0", "", "a1", 1, withInit), pod("done-0", "", 1, "nodeName: a1", "phase: Succeeded"),
		claim("c", "local", "1Gi"), budget("web", "minAvailable: 1", ""))
	text := func(list v1.ResourceList) string { return fmt.Sprint(list.Cpu(), list.Memory(), list.Pods()) }
	same(t, text(snap.Requests(snap.Pod("default", "web-0"))), "2100m 1Gi 1")
	same(t, text(snap.Free("a1")), "1900m 63Gi 109")
	same(t, snap.Free("typo"), nil)
	same(t, snap.Claim("default", "c").Name, "c")
	same(t, snap.Claim("other", "c"), nil)
	same(t, snap.Budget("default", "web").Name, "web")
}
