package cluster_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	_ "github.com/schedpolicy/schedpolicy/cluster/devicefit/cel"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

const (
	gpuClass = "{kind: DeviceClass, metadata: {name: gpu}, spec: {extendedResourceName: example.com/gpu}}"
	// oneGPU and sharedGPU are parts of a pod's spec.
	oneGPU    = "resourceClaims: [{name: gpu, resourceClaimTemplateName: one}]"
	sharedGPU = "resourceClaims: [{name: gpu, resourceClaimName: shared}]"
)

func gpuRequest(more string) string {
	return "{devices: {requests: [{name: r, exactly: {deviceClassName: gpu, " + more + "}}]}}"
}

func gpuTemplate(more string) string {
	return fmt.Sprintf("{kind: ResourceClaimTemplate, metadata: {name: one}, spec: {spec: %s}}", gpuRequest(more))
}

// gpuNode is a node with this many GPUs, each with these fields.
func gpuNode(name string, gpus int, fields string) string {
	var devices []string
	for i := range gpus {
		devices = append(devices, fmt.Sprintf("{name: g%d, %s}", i, fields))
	}
	return node(name, 8, "") + fmt.Sprintf(`
---
{kind: ResourceSlice, metadata: {name: %s}, spec: {driver: d, nodeName: %[1]s, pool: {name: %[1]s, resourceSliceCount: 1}, devices: [%s]}}`, name, strings.Join(devices, ", "))
}

// sharedClaim holds the first GPU of a node.
func sharedClaim(node, consumers string) string {
	return fmt.Sprintf(`{kind: ResourceClaim, metadata: {name: shared}, spec: %s, status: {reservedFor: [%s], allocation: {
		devices: {results: [{request: r, driver: d, pool: %s, device: g0}]},
		nodeSelector: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [%[3]s]}]}]}}}}`, gpuRequest(""), consumers, node)
}

// byResource makes a pod or workload ask for a GPU as an extended resource.
func byResource(document string) string {
	return strings.Replace(document, "resources: {", "resources: {limits: {example.com/gpu: 1}, ", 1)
}

func gpuCluster(t *testing.T, documents ...string) *cluster.Snapshot {
	t.Helper()
	return snapshot(t, append(documents, gpuClass, gpuTemplate(""))...)
}

func simulateOn(t *testing.T, snap *cluster.Snapshot, changes ...cluster.Change) *cluster.Result {
	t.Helper()
	return must(snap.Simulate(t.Context(), cluster.SimulateOptions{}, changes...))
}

func applyTo(t *testing.T, snap *cluster.Snapshot, documents ...string) *cluster.Result {
	t.Helper()
	return simulateOn(t, snap, cluster.Apply(parse(t, documents...)))
}

// heldDevices gives "pool/device" for each that a claim holds, sorted.
func heldDevices(snap *cluster.Snapshot) string {
	var held []string
	for _, claim := range snap.Objects().ResourceClaims {
		if a := claim.Status.Allocation; a != nil {
			for _, r := range a.Devices.Results {
				held = append(held, r.Pool+"/"+r.Device)
			}
		}
	}
	slices.Sort(held)
	return strings.Join(held, " ")
}

func wantEnd(t *testing.T, r *cluster.Result, v verdict.Verdict, held, finding string) {
	t.Helper()
	same(t, fmt.Sprint(r.Verdict, ": ", heldDevices(r.Snapshot)), fmt.Sprint(v, ": ", held))
	contains(t, fmt.Sprint(r.Findings), finding)
}

func TestDevicesFollowTheirPods(t *testing.T) {
	for name, trainer := range map[string]func(cpus int, spec string) string{
		"from a template":         func(cpus int, spec string) string { return workload("Deployment", "train", cpus, spec, oneGPU) },
		"as an extended resource": func(cpus int, spec string) string { return byResource(workload("Deployment", "train", cpus, spec, "")) },
	} {
		t.Run(name, func(t *testing.T) {
			empty, train := gpuCluster(t, gpuNode("a1", 2, ""), gpuNode("b1", 1, ""), node("c1", 64, "")), named("Deployment", "train")
			wantEnd(t, applyTo(t, empty, trainer(1, "replicas: 4")), verdict.No, "a1/g0 a1/g1 b1/g0", "3 cannot allocate all claims")
			full := applyTo(t, empty, trainer(1, "replicas: 3"))
			wantEnd(t, full, verdict.Yes, "a1/g0 a1/g1 b1/g0", "")
			wantEnd(t, simulateOn(t, full.Snapshot, cluster.DrainNodes("b1")), verdict.No, "a1/g0 a1/g1", "cannot allocate all claims")

			// A surge has no device to start on. Without one, each new pod gets that of an old one.
			wantEnd(t, applyTo(t, full.Snapshot, trainer(2, "replicas: 3")), verdict.No, "a1/g0 a1/g1 b1/g0", "cannot allocate all claims")
			rolled := applyTo(t, full.Snapshot, trainer(2, "replicas: 3, strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 1}}"))
			wantEnd(t, rolled, verdict.Yes, "a1/g0 a1/g1 b1/g0", "")

			same(t, simulateOn(t, full.Snapshot, cluster.Delete(train)).Snapshot.Objects().ResourceClaims, nil)
			options := cluster.SimulateOptions{Templates: []*v1.Node{empty.Node("c1"), empty.Node("a1")}}
			grown := must(full.Snapshot.Simulate(t.Context(), options, cluster.Scale(train, 6)))
			wantEnd(t, grown, verdict.Yes, "a1-copy-1/g0 a1-copy-1/g1 a1-copy-2/g0 a1/g0 a1/g1 b1/g0", "")
		})
	}
}

func TestWaitingReplicasEachHaveAClaim(t *testing.T) {
	r := applyTo(t, gpuCluster(t, gpuNode("a1", 1, "")), workload("Deployment", "train", 1, "replicas: 4", oneGPU))
	same(t, len(r.Snapshot.Objects().ResourceClaims), 4)
	for _, p := range r.Pods[1:] {
		same(t, p.Summary, "0/1 nodes are available: 1 cannot allocate all claims.")
	}
	// A pod whose claim comes from an earlier template does not hold up its siblings.
	stale := r.Snapshot.Objects().ResourceClaims[1].DeepCopy()
	stale.Spec.Devices.Requests[0].Exactly.Count = 9
	snap := r.Snapshot.With(cluster.Objects{ResourceClaims: []*resourcev1.ResourceClaim{stale}}).With(parse(t, gpuNode("b1", 2, "")))
	same(t, heldDevices(simulateOn(t, snap, cluster.Scale(named("Deployment", "train"), 4)).Snapshot), "a1/g0 b1/g0 b1/g1")
}

func TestADaemonOnANewNodeTakesItsDevice(t *testing.T) {
	snap := applyTo(t, gpuCluster(t, gpuNode("a1", 2, "")), workload("DaemonSet", "agent", 1, "", oneGPU)).Snapshot
	manifests := parse(t, workload("Deployment", "train", 1, "replicas: 3", oneGPU))
	grown := must(snap.Simulate(t.Context(), cluster.SimulateOptions{Templates: snap.Nodes()}, cluster.Apply(manifests)))
	same(t, grown.Added, map[string]int{"a1": 2})
}

func TestPreemptionFreesNoDevice(t *testing.T) {
	const important = "{kind: PriorityClass, metadata: {name: high}, value: 100}"
	for gpus, want := range map[int]verdict.Verdict{1: verdict.No, 2: verdict.Yes} {
		snap := applyTo(t, gpuCluster(t, gpuNode("a1", gpus, ""), important), pending("low", 8, oneGPU)).Snapshot
		urgent := parse(t, pending("urgent", 1, "priorityClassName: high, "+oneGPU))
		same(t, must(snap.Preempt(t.Context(), urgent.Pods[0], cluster.Options{})).Verdict, want)
		// With a second GPU only CPU is short. The victim that makes room then gives up the first.
		r := must(snap.Simulate(t.Context(), cluster.SimulateOptions{Force: true}, cluster.Apply(urgent)))
		wantEnd(t, r, want, "a1/g0", "")
		same(t, r.Snapshot.Pod("default", "low") == nil, want == verdict.Yes)
	}
}

func TestASharedClaim(t *testing.T) {
	var consumers []string
	for i := range 256 {
		consumers = append(consumers, fmt.Sprintf("{resource: pods, name: other-%d}", i))
	}
	const tainted = "taints: [{key: k, effect: NoSchedule}]"
	for name, c := range map[string]struct {
		consumers, a1, pod string
		verdict            verdict.Verdict
		held, finding      string
	}{
		"draws the pod to its node":     {"", "", "", verdict.Yes, "a1/g0", ""},
		"moves if nobody uses it":       {"", tainted, "", verdict.Yes, "b1/g0", ""},
		"stays while somebody does":     {consumers[0], tainted, "", verdict.No, "a1/g0", "resourceclaim not available on the node"},
		"has a limit of consumers":      {strings.Join(consumers, ","), "", "", verdict.No, "a1/g0", "reserved for 256 pods"},
		"serves a pod that names it":    {"", "", "nodeName: a1, ", verdict.Yes, "a1/g0", ""},
		"is out of reach on other ones": {"", "", "nodeName: b1, ", verdict.No, "a1/g0", "cannot reach"},
	} {
		t.Run(name, func(t *testing.T) {
			snap := gpuCluster(t, gpuNode("a1", 1, ""), gpuNode("b1", 1, ""), sharedClaim("a1", c.consumers)).With(parse(t, node("a1", 8, c.a1)))
			wantEnd(t, applyTo(t, snap, pending("p", 1, c.pod+sharedGPU)), c.verdict, c.held, c.finding)
		})
	}
}

func TestOnlyTheSchedulerAllocatesDevices(t *testing.T) {
	wantEnd(t, applyTo(t, gpuCluster(t, gpuNode("a1", 1, "")), pending("p", 1, "nodeName: a1, "+oneGPU)), verdict.No, "", "is never allocated")
}

func TestQuotasCountDevices(t *testing.T) {
	for _, name := range []string{
		"gpu.deviceclass.resource.k8s.io/devices", "count/resourceclaims.resource.k8s.io", "requests.example.com/gpu", "requests.deviceclass.resource.kubernetes.io/gpu",
	} {
		for _, trainer := range []string{workload("Deployment", "train", 1, "replicas: 3", oneGPU), byResource(workload("Deployment", "train", 1, "replicas: 3", ""))} {
			snap := gpuCluster(t, gpuNode("a1", 4, ""), "{kind: ResourceQuota, metadata: {name: q}, spec: {hard: {"+name+": 2}}}")
			r := applyTo(t, snap, trainer)
			wantEnd(t, r, verdict.No, "a1/g0 a1/g1", "exceeded quota: q, requested: "+name+"=1")
			left := simulateOn(t, r.Snapshot, cluster.Scale(named("Deployment", "train"), 1)).Snapshot.Objects().ResourceQuotas[0].Status.Used[v1.ResourceName(name)]
			same(t, name+" "+left.String(), name+" 1")
		}
	}
}

func TestAClaimTemplateCannotChange(t *testing.T) {
	snap := gpuCluster(t, gpuNode("a1", 1, ""))
	wantEnd(t, applyTo(t, snap, gpuTemplate("count: 1, allocationMode: ExactCount")), verdict.Yes, "", "")
	wantEnd(t, applyTo(t, snap, gpuTemplate("count: 2")), verdict.No, "", "spec.spec")
}

func TestATaintRuleEvicts(t *testing.T) {
	for _, c := range []struct{ effect, tolerations, held string }{
		{"NoExecute", "", "b1/g0"},
		{"NoSchedule", "", "a1/g0"},
		{"NoExecute", "{operator: Exists}", "a1/g0"},
	} {
		snap := gpuCluster(t, gpuNode("a1", 1, ""), gpuNode("b1", 1, "")).With(parse(t, gpuTemplate("tolerations: ["+c.tolerations+"]")))
		snap = applyTo(t, snap, workload("Deployment", "train", 1, "", oneGPU)).Snapshot
		rule := "{kind: DeviceTaintRule, metadata: {name: r}, spec: {deviceSelector: {pool: a1}, taint: {key: k, effect: " + c.effect + "}}}"
		wantEnd(t, applyTo(t, snap, rule), verdict.Yes, c.held, "")
		wantEnd(t, applyTo(t, snap, gpuNode("a1", 1, "taints: [{key: k, effect: "+c.effect+"}]")), verdict.Yes, c.held, "")
	}
}

func TestFaultyDeviceManifestsAreRefused(t *testing.T) {
	snap := snapshot(t, gpuClass, "{kind: Namespace, metadata: {name: default}}")
	claim := func(devices string) string {
		return "{kind: ResourceClaim, metadata: {name: c}, spec: {devices: {" + devices + "}}}"
	}
	const request = "{name: r, exactly: {deviceClassName: gpu}}"
	for manifest, field := range map[string]string{
		gpuTemplate("adminAccess: true"):                                                             "exactly.adminAccess needs the label",
		gpuTemplate("allocationMode: All, count: 2"):                                                 "exactly.count",
		gpuTemplate("selectors: [{cel: {expression: 'device.driver =='}}]"):                          "selectors[0].cel.expression does not compile",
		"{kind: DeviceClass, metadata: {name: c}, spec: {selectors: [{cel: {expression: '('}}]}}":    "spec.selectors[0].cel.expression",
		claim("requests: [{name: R_1, exactly: {deviceClassName: gpu}}]"):                            "requests[0].name",
		claim("requests: [" + request + ", " + request + "]"):                                        "requests[1].name is used twice",
		claim("requests: [{name: r}]"):                                                               "either exactly or firstAvailable",
		claim("requests: [" + request + "], constraints: [{requests: [x], matchAttribute: a.io/b}]"): "constraints[0].requests[0] names no request",
		claim("requests: [" + request + "], constraints: [{matchAttribute: b}]"):                     "with its domain",
	} {
		wantEnd(t, applyTo(t, snap, manifest), verdict.No, "", field)
	}
	allowed := "{kind: Namespace, metadata: {name: default, labels: {resource.kubernetes.io/admin-access: 'true'}}}"
	wantEnd(t, applyTo(t, snap, allowed, gpuTemplate("adminAccess: true")), verdict.Yes, "", "")
}

func TestAnErrorOnOneNodeEndsTheAttempt(t *testing.T) {
	selecting := gpuTemplate(`selectors: [{cel: {expression: "device.attributes['d'].big"}}]`)
	snap := gpuCluster(t, gpuNode("a1", 1, "attributes: {big: {bool: true}}"), gpuNode("b1", 1, "")).With(parse(t, selecting))
	decide := func(spec, status string) *cluster.Decision {
		return must(snap.Decide(t.Context(), parse(t, pod("p", "", 1, spec+oneGPU, status)).Pods[0], cluster.Options{}))
	}
	failed := decide("", "")
	same(t, failed.Feasible(), nil)
	contains(t, failed.Summary(), `running "DynamicResources" filter plugin: `)
	contains(t, failed.Explain([]string{"a1"})[0].String(), "no such key: big")
	same(t, decide("nodeSelector: {kubernetes.io/hostname: a1}, ", "").Feasible(), []string{"a1"})
	same(t, decide("", "nominatedNodeName: a1").Feasible(), []string{"a1"})
}

func TestDevicesThatWereNotJudged(t *testing.T) {
	chart := []string{gpuTemplate(""), pending("p", 1, oneGPU)}
	wantEnd(t, applyTo(t, snapshot(t, node("a1", 8, "")), chart...), verdict.Unknown, "", "no DeviceClasses or ResourceSlices")
	wantEnd(t, applyTo(t, snapshot(t, node("a1", 8, ""), gpuClass), chart...), verdict.No, "", "there are no ResourceSlices")
	off := cluster.Options{Policies: []string{cluster.PolicyNodeFit}}
	d := must(gpuCluster(t, gpuNode("a1", 1, "")).Decide(t.Context(), parse(t, byResource(chart[1])).Pods[0], off))
	same(t, d.NotChecked(), []string{"resource claims", "the resource example.com/gpu on nodes that get it from a DeviceClass"})
}

func TestAssumeHoldsDevices(t *testing.T) {
	snap, pods := gpuCluster(t, gpuNode("a1", 1, "")), parse(t, pending("p", 1, oneGPU), pending("q", 1, oneGPU)).Pods
	assumed := must(snap.Assume(t.Context(), pods[0], "a1", cluster.Options{}))
	same(t, *assumed.Pod("default", "p").Status.ResourceClaimStatuses[0].ResourceClaimName, assumed.Objects().ResourceClaims[0].Name)
	_, err := assumed.Assume(t.Context(), pods[1], "a1", cluster.Options{})
	same(t, errors.Is(err, cluster.ErrDoesNotFit), true)
	same(t, heldDevices(must(assumed.Forget(pods[0]).Assume(t.Context(), pods[1], "a1", cluster.Options{}))), "a1/g0")
}

func TestAConfigurationOfDevices(t *testing.T) {
	options := must(cluster.ParseConfiguration([]byte(`{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration, profiles: [{
		plugins: {postFilter: {disabled: [{name: '*'}]}}, pluginConfig: [{name: DynamicResources, args: {bindingTimeout: 90s}}]}]}`)))
	same(t, options.DeviceFit.BindingTimeout, 90*time.Second)
	snap := gpuCluster(t, gpuNode("b1", 1, ""), sharedClaim("gone", ""))
	r := must(snap.Simulate(t.Context(), cluster.SimulateOptions{Options: options}, cluster.Apply(parse(t, pending("p", 1, sharedGPU)))))
	wantEnd(t, r, verdict.No, "gone/g0", "resourceclaim not available on the node")
}
