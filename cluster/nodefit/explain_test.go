package nodefit_test

import (
	"testing"

	cf "github.com/schedpolicy/schedpolicy/internal/testkit/clusterfixture"
)

func TestExplanationsCarryTheCause(t *testing.T) {
	disks := nodes{cf.Node("a", "disk: hdd"), cf.Node("b", "disk: nvme"), cf.Node("c", "")}
	busy := func(spec string) question {
		return question{pods: pods{cf.Pod("old", "a", requests("cpu: 3"))}, pod: spec}
	}
	needs := func(terms string) question { return question{nodes: disks, pod: affinity(required(terms))} }
	for name, c := range map[string]struct {
		question
		want string // of the node a
	}{
		"a cordon": {question{nodes: nodes{cf.Node("a", "", "spec: {unschedulable: true}")}}, "the node is cordoned"},
		"a taint": {question{nodes: nodes{cf.Node("a", "", "spec: {taints: [{key: gpu, value: big, effect: NoSchedule}]}")}},
			"the taint gpu=big:NoSchedule is not tolerated"},
		"another node":   {question{nodes: disks, pod: "nodeName: b"}, "the pod's spec.nodeName is b"},
		"a missing node": {question{pod: "nodeName: b"}, "the pod's spec.nodeName is b, and there is no such node"},
		"a named node":   {needs("{matchFields: [" + nameIn("b") + "]}"), "metadata.name=b is required"},

		"a value that no node has": {question{nodes: disks, pod: "nodeSelector: {disk: ssd}"},
			"disk=ssd is required, and no node has that: the values of disk are hdd and nvme"},
		"a label that no node has": {question{nodes: disks, pod: "nodeSelector: {disktype: nvme}"},
			"disktype=nvme is required, and no node has the label disktype, but some have disk=nvme"},
		"a value that others have": {question{nodes: disks, pod: "nodeSelector: {disk: nvme}"}, "disk=nvme is required, and the node has hdd"},
		"each term": {needs("{matchExpressions: [{key: disk, operator: DoesNotExist}]}, {matchExpressions: [{key: disk, operator: NotIn, values: [hdd]}]}"),
			"!disk is required, and the node has hdd; or disk notin (hdd) is required, and the node has hdd"},
		"a malformed term": {needs("{matchExpressions: [{key: disk, operator: in, values: [hdd]}]}"),
			`nodeSelectorTerms[0] is malformed, and so matches no node: operator "in" is not In, NotIn, Exists, DoesNotExist, Gt or Lt`},
		"the scheduler's affinity": {question{nodes: disks, options: "addedAffinity: " + required("{matchExpressions: [{key: disk, operator: In, values: [nvme]}]}")},
			"by the scheduler's addedAffinity, disk=nvme is required, and the node has hdd"},

		"the pod with the port": {question{pods: pods{cf.Pod("old", "a", hostPort("hostPort: 80"))}, pod: hostPort("hostPort: 80, hostIP: 192.0.2.1")},
			"host port 192.0.2.1:80/TCP is held by shop/old"},

		"a plain request": {busy(requests("cpu: 1500m")), "insufficient cpu: 1.5 requested, 1 free of 4"},
		"a request's parts": {busy(requests("cpu: 1") + ", initContainers: [" + sidecar("cpu: 500m") + "], overhead: {cpu: 250m}"),
			"insufficient cpu: 1.75 requested (containers 1 + sidecars 0.5 + overhead 0.25), 1 free of 4"},
		"an init container": {busy(requests("cpu: 1") + ", initContainers: [" + container("cpu: 2") + "]"),
			"insufficient cpu: 2 requested (init container 2), 1 free of 4"},
		"an init container after a sidecar": {busy("initContainers: [" + sidecar("cpu: 1") + ", " + container("cpu: 2") + "]"),
			"insufficient cpu: 3 requested (init container and the sidecars before it 3), 1 free of 4"},
		"a pod-level request": {busy(requests("cpu: 1") + ", resources: {requests: {cpu: 2}}"), "insufficient cpu: 2 requested (pod-level 2), 1 free of 4"},
		"an overfull node": {question{pods: pods{cf.Pod("old", "a", requests("cpu: 5"))}, pod: requests("cpu: 1")},
			"insufficient cpu: 1 requested, and the node's pods already request more than its 4"},
		"two resources": {busy(requests("cpu: 2, memory: 10Gi")),
			"insufficient cpu: 2 requested, 1 free of 4; insufficient memory: 10Gi requested, more than any eligible node has even when empty (8Gi at most)"},
		"a larger node that is tainted": {question{
			nodes: nodes{cf.Node("a", ""), cf.Node("b", "", "spec: {taints: [{key: k, effect: NoSchedule}]}, status: {allocatable: {cpu: 64}}")}, pod: requests("cpu: 5"),
		}, "insufficient cpu: 5 requested, more than any eligible node has even when empty (4 at most)"},
		"a larger node that is full": {question{
			nodes: nodes{cf.Node("a", ""), cf.Node("b", "", "status: {allocatable: {cpu: 8}}")}, pods: pods{cf.Pod("old", "b", requests("cpu: 8"))}, pod: requests("cpu: 5"),
		}, "insufficient cpu: 5 requested, 4 free of 4"},
		"a resource that no node has": {question{pod: requests("example.com/gpu: 1")}, "insufficient example.com/gpu: 1 requested, and no eligible node has any"},
		"a resource that others have": {question{nodes: nodes{cf.Node("a", ""), cf.Node("b", "", "status: {allocatable: {example.com/gpu: 1}}")}, pod: requests("example.com/gpu: 1")},
			"insufficient example.com/gpu: 1 requested, and the node has none"},
		"the number of pods": {question{nodes: nodes{cf.Node("a", "", "status: {allocatable: {pods: 1}}")}, pods: pods{cf.Pod("old", "a", "")}},
			"too many pods: the node takes 1"},

		"a score": {question{
			nodes: nodes{cf.Node("a", "disk: ssd", "spec: {taints: [{key: spot, effect: PreferNoSchedule}]}, status: {images: [{names: ['web:1']}]}")},
			pod: "containers: [{image: 'web:1', resources: {requests: {cpu: 1, memory: 4Gi}}}], " +
				affinity(preferred("{weight: 5, preference: {matchExpressions: [{key: disk, operator: In, values: [ssd]}]}}")),
		}, "25% of cpu and 50% of memory would be requested; the node meets the preferred disk=ssd (weight 5); " +
			"the pod does not tolerate spot:PreferNoSchedule; the node has pulled web:1"},
		"a control character": {question{nodes: nodes{cf.Node("a", "", `spec: {taints: [{key: "a\nb", effect: NoSchedule}]}`)}}, `the taint a\nb:NoSchedule is not tolerated`},
	} {
		t.Run(name, func(t *testing.T) { cf.Same(t, "text", c.explain(t)[0].String(), c.want) })
	}
}

func TestExplanationsFollowPodsThatMove(t *testing.T) {
	old := cf.Pod("old", "a", hostPort("hostPort: 80"))
	eval := question{pods: pods{old}, pod: hostPort("hostPort: 80")}.evaluate(t)
	eval = eval.WithoutPod(old, "a").WithPod(cf.Pod("nominee", "", hostPort("hostPort: 80")), "a")
	cf.Same(t, "text", eval.Explain([]string{"a"})[0].String(), "host port 80/TCP is held by shop/nominee")
	cf.Same(t, "text of an unknown node", eval.Explain([]string{"b"})[0].String(), "the node is not in the snapshot")
}

func TestAShortageAsJSON(t *testing.T) {
	x := question{pod: requests("memory: 8Gi") + ", overhead: {memory: 1Gi}"}.explain(t)[0]
	cf.Same(t, "JSON", cf.JSON(t, x), `{"node":"a","fits":false,"reason":"node(s) were too small even when empty","messages":["Insufficient memory"],`+
		`"shortages":[{"resource":"memory","requested":"9Gi","free":"8Gi","allocatable":"8Gi","parts":{"containers":"8Gi","overhead":"1Gi"},"largest":"8Gi"}],"score":0}`)
}
