//go:build !race

// Reaching these limits takes the race detector very long. .ci/run also tests without it.

package cluster_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/schedpolicy/schedpolicy/cluster"
	_ "github.com/schedpolicy/schedpolicy/cluster/devicefit/cel"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

func TestASearchThatIsGivenUpLeavesTheVerdictUnknown(t *testing.T) {
	var devices, requests []string
	for i := range 10 {
		devices = append(devices, fmt.Sprintf("{name: g%d, allowMultipleAllocations: true, capacity: {room: {value: %d}}}", i, 1001+2*i))
	}
	for i := range 30 {
		requests = append(requests, fmt.Sprintf("{name: r%d, exactly: {deviceClassName: gpu, capacity: {requests: {room: %d}}}}", i, 306+2*i+i/29*48))
	}
	snap := snapshot(t, gpuClass, strings.Replace(gpuNode("a1", 0, ""), "devices: [", "devices: ["+strings.Join(devices, ","), 1),
		"{kind: ResourceClaimTemplate, metadata: {name: one}, spec: {spec: {devices: {requests: ["+strings.Join(requests, ",")+"]}}}}")
	manifests := parse(t, pending("p", 1, oneGPU))
	same(t, must(snap.Decide(t.Context(), manifests.Pods[0], cluster.Options{})).Verdict(), verdict.Unknown)
	wantEnd(t, simulateOn(t, snap, cluster.Apply(manifests)), verdict.Unknown, "", "too many combinations")
}
