package cluster_test

import (
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
)

func admit(t *testing.T, documents ...string) cluster.Objects {
	t.Helper()
	given := parse(t, documents...)
	once := new(cluster.Snapshot).Admit(given)
	same(t, given, parse(t, documents...))
	same(t, new(cluster.Snapshot).Admit(once), once)
	return once
}

func TestLimitRangeDefaults(t *testing.T) {
	limits := func(name, item string) string {
		return "{kind: LimitRange, metadata: {name: " + name + "}, spec: {limits: [{type: Container, " + item + "}]}}"
	}
	const bare = "{kind: Pod, metadata: {name: p}, spec: {containers: [{}], initContainers: [{}]}}"
	for name, c := range map[string]struct {
		documents []string
		want      string
	}{
		"default request":      {[]string{bare, limits("a", "defaultRequest: {cpu: 1}, default: {cpu: 2}")}, "1"},
		"default limit":        {[]string{bare, limits("a", "default: {cpu: 2}, max: {cpu: 3}, min: {cpu: 1}")}, "2"},
		"maximum":              {[]string{bare, limits("a", "max: {cpu: 3}, min: {cpu: 1}")}, "3"},
		"minimum":              {[]string{bare, limits("a", "min: {cpu: 1}")}, "1"},
		"the first by name":    {[]string{bare, limits("b", "default: {cpu: 2}"), limits("a", "default: {cpu: 1}")}, "1"},
		"its own limit":        {[]string{strings.ReplaceAll(bare, "[{}]", "[{resources: {limits: {cpu: 5}}}]"), limits("a", "default: {cpu: 2}")}, "5"},
		"another namespace":    {[]string{bare, limits("a, namespace: other", "default: {cpu: 2}")}, "0"},
		"a pod from a cluster": {[]string{strings.Replace(bare, "name: p", "name: p, uid: u", 1), limits("a", "default: {cpu: 2}")}, "0"},
	} {
		t.Run(name, func(t *testing.T) {
			spec := admit(t, c.documents...).Pods[0].Spec
			same(t, spec.Containers[0].Resources.Requests.Cpu().String(), c.want)
			same(t, spec.InitContainers[0].Resources.Requests.Cpu().String(), c.want)
		})
	}
	whole := admit(t, "{kind: Pod, metadata: {name: p}, spec: {resources: {limits: {cpu: 4}}, containers: [{}]}}", limits("a", "default: {cpu: 1}"))
	same(t, whole.Pods[0].Spec.Resources.Requests.Cpu().String(), "1") // The pod's own request is defaulted after admission.
}

const (
	priorityClasses = `{kind: PriorityClass, metadata: {name: polite}, value: 10, preemptionPolicy: Never}
---
{kind: PriorityClass, metadata: {name: usual}, value: 5, globalDefault: true}
---
{kind: PriorityClass, metadata: {name: also-usual}, value: 7, globalDefault: true}`
	kata = `{kind: RuntimeClass, metadata: {name: kata}, overhead: {podFixed: {cpu: 1}},
		scheduling: {nodeSelector: {runtime: kata}, tolerations: [{key: kata, operator: Exists}]}}`
)

func TestPriorities(t *testing.T) {
	for spec, want := range map[string]int32{
		"": 5, "priorityClassName: polite": 10, "priority: 1": 1, "priorityClassName: system-node-critical": 2_000_001_000,
	} {
		admitted := admit(t, priorityClasses, pending("p", 1, spec)).Pods[0].Spec
		same(t, *admitted.Priority, want)
		same(t, admitted.PreemptionPolicy != nil, want == 10)
	}
}

func TestRuntimeClass(t *testing.T) {
	spec := admit(t, kata, pending("p", 1, "runtimeClassName: kata, nodeSelector: {a: b}")).Pods[0].Spec
	same(t, spec.Overhead.Cpu().String(), "1")
	same(t, spec.NodeSelector, map[string]string{"a": "b", "runtime": "kata"})
	same(t, spec.Tolerations, []v1.Toleration{{Key: "kata", Operator: v1.TolerationOpExists}})
}

func TestAManifestThatWouldBeRefusedGetsADecision(t *testing.T) {
	for spec, want := range map[string]string{
		"priorityClassName: typo":                               `the PriorityClass "typo" was not found`,
		"runtimeClassName: typo":                                `the RuntimeClass "typo" was not found`,
		"runtimeClassName: kata, nodeSelector: {runtime: runc}": `the pod selects runtime=runc, and its RuntimeClass "kata" selects runtime=kata`,
	} {
		d := decide(t, snapshot(t, node("a1", 4, ""), priorityClasses, kata, pending("p", 1, spec)), "p", cluster.Options{})
		same(t, d.Summary(), "0/1 nodes are available: "+want+".")
		same(t, d.Refusal("a1").Policy, "admission")
	}
}

func TestClaimsGetTheNewestDefaultClass(t *testing.T) {
	byDefault := func(name, year string) string {
		return "{kind: StorageClass, metadata: {name: " + name + ", creationTimestamp: '" + year + "-01-01T00:00:00Z', annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}}"
	}
	claims := admit(t, byDefault("a", "2020"), byDefault("b", "2021"), byDefault("c", "2019"),
		"{kind: PersistentVolumeClaim, metadata: {name: unset}}", claim("none", "''", "1Gi"),
		pending("p", 1, "volumes: [{name: tmp, ephemeral: {volumeClaimTemplate: {}}}]")).PersistentVolumeClaims
	got := map[string]string{}
	for _, c := range claims {
		got[c.Name] = *c.Spec.StorageClassName
	}
	same(t, got, map[string]string{"unset": "b", "none": "", "p-tmp": "b"})
}

func TestAManifestsEphemeralVolume(t *testing.T) {
	for _, c := range []struct{ class, size, summary, gap string }{
		{"lvm", "9Gi", "1/1 nodes are available.", ""},
		{"lvm", "11Gi", "0/1 nodes are available: 1 node(s) did not have enough free storage.", ""},
		{"eager", "1Gi", "1/1 nodes are available.", `where new volumes of the StorageClass "eager" will be, as it binds them before their pods have nodes`},
		{"typo", "1Gi", "0/1 nodes are available: pod has unbound immediate PersistentVolumeClaims.", ""},
	} {
		volumes := "volumes: [{name: tmp, ephemeral: {volumeClaimTemplate: {spec: " + claimSpec(c.class, c.size) + "}}}]"
		d := decide(t, snapshot(t, node("a1", 4, ""), lvm, class("eager", "disk.example.com", "Immediate"), pending("p", 1, volumes)), "p", cluster.Options{})
		same(t, d.Summary(), c.summary)
		same(t, strings.Join(d.NotChecked(), "; "), c.gap)
	}
}
