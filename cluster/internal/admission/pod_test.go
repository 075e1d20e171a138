package admission_test

import (
	"fmt"
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/admission"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

func limitRange(name, items string) string {
	return "LimitRange " + name + " spec: {limits: [{type: " + items + "}]}"
}

// admitted returns what Pod and what Create make of a manifest. It checks that a
// second admission changes nothing.
func admitted(t *testing.T, manifest string, cluster ...string) []*v1.Pod {
	t.Helper()
	s, pod := stateOf(t, cluster...), given[*v1.Pod](t, manifest)
	lenient, err := admission.Pod(s, pod)
	created, _, createErr := admission.Create(s, pod)
	if err != nil || createErr != nil {
		t.Fatal(err, createErr)
	}
	again, _ := admission.Pod(s, lenient)
	equal(t, again, lenient)
	copied, _, _ := admission.Create(s, created)
	equal(t, copied, created)
	return []*v1.Pod{lenient, created.(*v1.Pod)}
}

func describe(r *v1.ResourceRequirements) string {
	return amounts(r.Requests) + " / " + amounts(r.Limits)
}

func TestContainerDefaults(t *testing.T) {
	for _, row := range []struct {
		own    string
		ranges []string
		want   string
	}{
		{"", []string{limitRange("a", "Container, defaultRequest: {cpu: 1}, default: {cpu: 2}")}, "cpu=1 / cpu=2"},
		{"", []string{limitRange("a", "Container, default: {cpu: 2}, max: {cpu: 3}, min: {cpu: 1}")}, "cpu=2 / cpu=2"},
		{"", []string{limitRange("a", "Container, max: {cpu: 3}, min: {cpu: 1, memory: 1Gi}")}, "cpu=3 memory=1Gi / cpu=3"},
		{"", []string{limitRange("b", "Container, default: {cpu: 2, memory: 1Gi}"), limitRange("a", "Container, default: {cpu: 1}")}, "cpu=1 memory=1Gi / cpu=1 memory=1Gi"},
		{"limits: {cpu: 5}", []string{limitRange("a", "Container, default: {cpu: 2}")}, "cpu=5 / cpu=5"},
		{"", []string{limitRange("a", "Container, default: {cpu: 2}") + ", metadata: {namespace: other}"}, " / "},
	} {
		for _, pod := range admitted(t, podWith(row.own, "initContainers: [{name: i, resources: {"+row.own+"}}]"), row.ranges...) {
			equal(t, describe(&pod.Spec.Containers[0].Resources), row.want)
			equal(t, describe(&pod.Spec.InitContainers[0].Resources), row.want)
		}
	}
}

func TestPodLevelDefaultsFollowTheLimitRanges(t *testing.T) {
	for _, row := range []struct{ container, pod, want string }{
		{"", "limits: {cpu: 8}", "cpu=200m / cpu=8"},
		{"", "limits: {memory: 1Gi}", "cpu=200m memory=1Gi / memory=1Gi"},
		{"limits: {cpu: 1, memory: 1Gi}", "requests: {cpu: 2}", "cpu=2 memory=1Gi / cpu=2 memory=1Gi"},
		{"limits: {hugepages-2Mi: 2Mi}", "requests: {cpu: 2}", "cpu=2 hugepages-2Mi=2Mi / hugepages-2Mi=2Mi"},
		{"", "", " / "},
	} {
		for _, pod := range admitted(t, podWith(row.container, "resources: {"+row.pod+"}"), limitRange("a", "Container, defaultRequest: {cpu: 200m}")) {
			equal(t, describe(pod.Spec.Resources), row.want)
		}
	}
}

func TestLimitRangeBounds(t *testing.T) {
	const sidecar = "initContainers: [{name: i, restartPolicy: Always, resources: {limits: {cpu: 1}}}]"
	for _, row := range []struct{ pod, item, want string }{
		{podWith("requests: {cpu: 1}", ""), "Container, min: {cpu: 2}", `the container "c" has cpu 1, under the minimum 2`},
		{podWith("requests: {cpu: 1}, limits: {cpu: 5}", ""), "Container, max: {cpu: 4}", `the container "c" has cpu 5, over the maximum 4`},
		{podWith("limits: {cpu: 4}", ""), "Container, min: {cpu: 4}, max: {cpu: 4}", ""},
		{podWith("requests: {cpu: 1}, limits: {cpu: 2}", ""), "Container, maxLimitRequestRatio: {cpu: 2}", ""},
		{podWith("requests: {cpu: 1}, limits: {cpu: 2500m}", ""), "Container, maxLimitRequestRatio: {cpu: 2}", `the container "c" has a cpu limit of 2.5 times its request, over the maximum ratio 2`},
		{podWith("requests: {cpu: 1}", ""), "Container, maxLimitRequestRatio: {cpu: 2}", `the container "c" needs a cpu request and limit above zero for the maximum ratio 2`},
		{podWith("limits: {cpu: 1}", sidecar), "Pod, max: {cpu: 1}", "the pod has cpu 2, over the maximum 1"},
		{podWith("", "resources: {limits: {cpu: 3}}"), "Pod, max: {cpu: 2}", "the pod has cpu 3, over the maximum 2"},
		{podWith("requests: {cpu: 1}", ""), "Pod, max: {cpu: 1}", "the pod has no cpu limit, and needs one for the maximum 1"},
		{podWith("", ""), "Pod, min: {memory: 1Gi}", "the pod has no memory request, and needs one for the minimum 1Gi"},
		{podWith("", ""), "PersistentVolumeClaim, min: {storage: 1Gi}", ""},
	} {
		if row.want != "" {
			row.want = "LimitRange: " + row.want + ` of the LimitRange "r"`
		}
		checkCreations(t, []creation{{row.pod, []string{limitRange("r", row.item)}, row.want}})
		manifest := given[*v1.Pod](t, row.pod)
		pod, err := admission.Pod(stateOf(t, limitRange("r", row.item)), manifest)
		equal(t, outcome(t, err), row.want)
		equal(t, pod == manifest, err != nil)
	}
	checkCreations(t, []creation{
		{claimOf("1Gi", ""), []string{limitRange("r", "PersistentVolumeClaim, min: {storage: 2Gi}")}, `LimitRange: the claim has storage 1Gi, under the minimum 2Gi of the LimitRange "r"`},
		{podWith("requests: {cpu: 1}", ""), []string{limitRange("r", "Container, default: {cpu: 500m}")}, "Invalid: spec.containers[0].resources.requests has cpu 1, over the limit 500m"},
		{limitRange("r", "Container, default: {cpu: 3}, max: {cpu: 2}"), nil, "Invalid: spec.limits[0].default has cpu 3, over its max of 2"},
		{limitRange("r", "Container, maxLimitRequestRatio: {cpu: 500m}"), nil, "Invalid: spec.limits[0].maxLimitRequestRatio has cpu 500m, and must be from 1 to max divided by min"},
		{limitRange("r", "Container, max: {storage: 1}"), nil, `Invalid: spec.limits[0].max has "storage", which is not a resource of the type Container`},
		{limitRange("r", "PersistentVolumeClaim"), nil, "Invalid: spec.limits[0] needs a min or max of storage"},
		{limitRange("r", "Pod, default: {cpu: 3}"), nil, "Invalid: spec.limits[0] may have no defaults, as its type is Pod"},
	})
}

var classes = []string{
	"PriorityClass polite value: 10, preemptionPolicy: Never",
	"PriorityClass usual value: 5, globalDefault: true",
	"PriorityClass also-usual value: 7, globalDefault: true",
	"RuntimeClass kata overhead: {podFixed: {cpu: 1}}, scheduling: {nodeSelector: {runtime: kata}, tolerations: [{key: kata, operator: Exists}]}",
}

func TestClasses(t *testing.T) {
	for spec, want := range map[string]int32{"": 5, "priorityClassName: polite": 10, "priorityClassName: system-node-critical": 2_000_001_000} {
		for _, pod := range admitted(t, podWith("", spec), classes...) {
			equal(t, *pod.Spec.Priority, want)
			equal(t, pod.Spec.PreemptionPolicy != nil && *pod.Spec.PreemptionPolicy == v1.PreemptNever, want == 10)
		}
	}
	for _, pod := range admitted(t, podWith("", "runtimeClassName: kata, nodeSelector: {a: b}"), classes...) {
		equal(t, amounts(pod.Spec.Overhead), "cpu=1")
		equal(t, pod.Spec.NodeSelector, map[string]string{"a": "b", "runtime": "kata"})
		equal(t, pod.Spec.Tolerations, []v1.Toleration{{Key: "kata", Operator: v1.TolerationOpExists}})
	}
}

func TestRefusalsByClasses(t *testing.T) {
	for _, row := range []struct {
		spec    string
		cluster []string
		// lenient tells whether Pod lets it pass.
		lenient bool
		want    string
	}{
		{"priorityClassName: typo", classes, false, `MissingClass: the PriorityClass "typo" was not found`},
		{"runtimeClassName: typo", classes, false, `MissingClass: the RuntimeClass "typo" was not found`},
		{"runtimeClassName: kata, nodeSelector: {runtime: runc}", classes, false, `Forbidden: the pod selects runtime=runc, and its RuntimeClass "kata" selects runtime=kata`},
		{"priority: 1", classes, true, `Forbidden: the pod sets the priority 1, but its PriorityClass "usual" has 5`},
		{"preemptionPolicy: Never", nil, true, "Forbidden: the pod sets the preemptionPolicy Never, but without a PriorityClass it must be PreemptLowerPriority"},
		{"overhead: {cpu: 1}", classes, true, "Forbidden: the pod sets an overhead, which only a RuntimeClass may do"},
		{"overhead: {cpu: 2}, runtimeClassName: kata", classes, true, `Forbidden: the pod sets an overhead that its RuntimeClass "kata" does not have`},
		{"priority: 1", nil, true, ""},
	} {
		checkCreations(t, []creation{{podWith("", row.spec), row.cluster, row.want}})
		if _, err := admission.Pod(stateOf(t, row.cluster...), given[*v1.Pod](t, podWith("", row.spec))); row.lenient {
			equal(t, outcome(t, err), "")
		} else {
			equal(t, outcome(t, err), row.want)
		}
	}
	checkCreations(t, []creation{
		{"PriorityClass c globalDefault: true", classes, `Forbidden: the PriorityClass "usual" is the default already, and there may be only one`},
		{"PriorityClass c value: 1000000001", nil, "Invalid: value may be at most 1000000000"},
		{"PriorityClass system-mine value: 1", nil, `Invalid: metadata.name may not start with "system-"`},
	})
}

func TestAClassCannotBeJudgedWithoutItsKind(t *testing.T) {
	manifest := podWith("", "priorityClassName: high, runtimeClassName: kata")
	checkCreations(t, []creation{{manifest, nil, ""}})
	equal(t, admission.Findings(stateOf(t), given[*v1.Pod](t, manifest)), []verdict.Finding{
		{Code: verdict.MissingKind, Object: "Pod/ns/p", Effect: verdict.EffectUnknown, Message: `the priority of the PriorityClass "high": the input has no PriorityClasses`},
		{Code: verdict.MissingKind, Object: "Pod/ns/p", Effect: verdict.EffectUnknown, Message: `the overhead and scheduling of the RuntimeClass "kata": the input has no RuntimeClasses`},
	})
	_, err := admission.Pod(stateOf(t), given[*v1.Pod](t, manifest))
	equal(t, outcome(t, err), `MissingClass: the PriorityClass "high" was not found, as the input has no PriorityClasses`)

	equal(t, admission.Findings(stateOf(t, classes...), given[*v1.Pod](t, manifest)), nil)
	for _, judged := range []string{podWith("", ""), podWith("", "priorityClassName: system-node-critical"), manifest + ", metadata: {uid: u}"} {
		equal(t, admission.Findings(stateOf(t), given[*v1.Pod](t, judged)), nil)
	}
}

func TestOnlyCreateAdmitsAnObjectWithAUID(t *testing.T) {
	defaultClass := func(name, year string) string {
		return "StorageClass " + name + " metadata: {creationTimestamp: '" + year + "-01-01T00:00:00Z', annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}"
	}
	s := stateOf(t, classes[1], defaultClass("a", "2020"), defaultClass("b", "2021"), defaultClass("c", "2019"))
	pod := given[*v1.Pod](t, podWith("", "")+", metadata: {uid: u}, status: {phase: Failed}")
	lenient, _ := admission.Pod(s, pod)
	created, _, _ := admission.Create(s, pod)
	equal(t, lenient == pod, true)
	equal(t, created, parse(t, podWith("", "priority: 5, priorityClassName: usual, preemptionPolicy: PreemptLowerPriority")+", metadata: {uid: u}, status: {phase: Pending}"))

	claim := given[*v1.PersistentVolumeClaim](t, claimOf("1Gi", "")+", metadata: {uid: u}")
	created, _, _ = admission.Create(s, claim)
	equal(t, admission.Claim(s, claim) == claim, true)
	equal(t, *created.(*v1.PersistentVolumeClaim).Spec.StorageClassName, "b")
	for spec, want := range map[string]string{"": "b", "storageClassName: ''": "", "storageClassName: c": "c"} {
		equal(t, *admission.Claim(s, given[*v1.PersistentVolumeClaim](t, claimOf("1Gi", spec))).Spec.StorageClassName, want)
	}
}

func TestCreateCompletesPortsAndSelectors(t *testing.T) {
	const pod = `Pod p metadata: {labels: {rev: a, team: b}}, spec: {hostNetwork: true, containers: [{ports: [{containerPort: 80, %s}]}],
		affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: k, matchLabelKeys: [rev, absent], mismatchLabelKeys: [team], labelSelector: {%s}}]}},
		topologySpreadConstraints: [{maxSkew: 1, topologyKey: k, whenUnsatisfiable: DoNotSchedule, matchLabelKeys: [rev], labelSelector: {%s}}]}`
	const sameRevision = "matchExpressions: [{key: rev, operator: In, values: [a]}"
	got := admitted(t, fmt.Sprintf(pod, "", "", ""))[1].Spec
	got.Priority, got.PreemptionPolicy = nil, nil
	equal(t, got, parse(t, fmt.Sprintf(pod, "hostPort: 80", sameRevision+", {key: team, operator: NotIn, values: [b]}]", sameRevision+"]")).(*v1.Pod).Spec)
}

func TestNothingIsCreatedInANamespaceThatIsBeingDeleted(t *testing.T) {
	const refusal = `Forbidden: the namespace "ns" is being deleted`
	checkCreations(t, []creation{
		{podWith("", ""), []string{"Namespace ns status: {phase: Terminating}"}, refusal},
		{"Secret s ", []string{"Namespace ns metadata: {deletionTimestamp: '2020-01-01T00:00:00Z'}"}, refusal},
		{podWith("", ""), []string{"Namespace ns status: {phase: Active}"}, ""},
	})
}

func BenchmarkPod(b *testing.B) {
	pod := given[*v1.Pod](b, `Pod web-1 metadata: {labels: {app.kubernetes.io/name: web, pod-template-hash: abc}}, spec: {nodeSelector: {kubernetes.io/os: linux},
		containers: [{name: c, image: app, ports: [{name: http, containerPort: 80}], resources: {requests: {cpu: 100m, memory: 1Gi}, limits: {memory: 1Gi}}}]}`)
	const hard = "pods: 9, requests.cpu: 9, requests.memory: 9Gi, limits.memory: 9Gi"
	for name, s := range map[string]*state.State{
		"plain": stateOf(b),
		"guarded": stateOf(b, classes[1], "Namespace ns metadata: {labels: {pod-security.kubernetes.io/enforce: baseline}}",
			limitRange("r", "Container, max: {cpu: 2}"), quota("q", hard, "pods: 1, requests.cpu: 1, requests.memory: 1Gi, limits.memory: 1Gi", "")),
	} {
		b.Run(name+"/lenient", func(b *testing.B) {
			for b.Loop() {
				if _, err := admission.Pod(s, pod); err != nil {
					b.Fatal(err)
				}
			}
		})
		b.Run(name+"/create", func(b *testing.B) {
			for b.Loop() {
				if _, _, err := admission.Create(s, pod); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
