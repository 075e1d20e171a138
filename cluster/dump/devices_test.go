package dump_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

func TestDevicesOfV1beta1AreReadAsV1(t *testing.T) {
	const objects = `{apiVersion: resource.k8s.io/%s, kind: ResourceSlice, metadata: {name: s}, spec: {devices: [{name: g, %s}]}}
---
{apiVersion: resource.k8s.io/%[1]s, kind: ResourceClaim, metadata: {name: c}, spec: {devices: {requests: [{name: r, %[3]s}, {name: s, firstAvailable: [{name: a}]}]}}}
---
{apiVersion: resource.k8s.io/%[1]s, kind: ResourceClaimTemplate, metadata: {name: t}, spec: {spec: {devices: {requests: [{name: r, %[3]s}]}}}}`
	const device, request = "attributes: {serial: {int: 9007199254740993}}", "deviceClassName: gpu, count: 2"
	old := read(t, fmt.Sprintf(objects, "v1beta1", "basic: {"+device+"}", request))
	wantFinding(t, old, "", "")
	if diff := cmp.Diff(read(t, fmt.Sprintf(objects, "v1", device, "exactly: {"+request+"}")).Objects(), old.Objects()); diff != "" {
		t.Error(diff)
	}
}

func TestDevicesWithoutTheirClaimsAreDoubted(t *testing.T) {
	const pod = "{kind: Pod, metadata: {name: p, uid: p}, spec: {nodeName: a, resourceClaims: [{name: gpu, resourceClaimName: c}]}}\n---\n"
	const slice, claim = "{kind: ResourceSlice, metadata: {name: s}}\n---\n", "{kind: ResourceClaim, metadata: {name: c}}"
	wantFinding(t, read(t, pod+slice), verdict.IncompleteInput, "the devices of Pod default/p")
	wantFinding(t, read(t, pod+slice+"{kind: ResourceClaim, metadata: {name: another}}"), verdict.IncompleteInput, "the devices of Pod default/p")
	wantFinding(t, read(t, pod+slice+claim), "", "")
	wantFinding(t, read(t, pod), "", "")
}

func TestTyposInRulesAndGroupsAreRefused(t *testing.T) {
	const group = "{apiVersion: scheduling.k8s.io/v1beta1, kind: PodGroup, metadata: {name: g}, spec: {workloadRef: {workloadName: w}, %s}}"
	for text, cause := range map[string]string{
		"{kind: DeviceTaintRule, metadata: {name: r}, spec: {deviceSelector: {pol: a}}}": "misplaced: spec.deviceSelector.pol",
		fmt.Sprintf(group, "schedulingConstraint: {}"):                                   "misplaced: spec.schedulingConstraint",
		"{kind: Pod, metadata: {name: p}, spec: {schedulingGroup: {podgroupName: g}}}":   "podgroupName",
	} {
		wantError(t, overlay(t, read(t, nodeJSON), text), cause)
	}
}
