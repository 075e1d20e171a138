package admission_test

import (
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/admission"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
)

const (
	boundClaim = `PersistentVolumeClaim data spec: {storageClassName: disk, volumeName: v, volumeMode: Filesystem, accessModes: [ReadWriteOnce],
		resources: {requests: {storage: 2Gi}}}, status: {phase: Bound, capacity: {storage: 2Gi}}`
	growingClass = "StorageClass disk allowVolumeExpansion: true"
	// admittedPod has what the API server and a webhook add.
	admittedPod = `Pod p spec: {nodeName: a, priority: 0, serviceAccountName: default, tolerations: [{key: t, operator: Exists}],
		containers: [{name: proxy, image: proxy}, {name: c, image: app, args: [x, z], resources: {requests: {cpu: 1, memory: 1Gi}, limits: {cpu: 1}},
		volumeMounts: [{name: token, mountPath: /t}]}], volumes: [{name: token, projected: {}}]}`
	heldJob = `Job j spec: {completions: 1, parallelism: 1, selector: {matchLabels: {batch.kubernetes.io/controller-uid: u}},
		template: {metadata: {labels: {app: web, job-name: j, controller-uid: u, batch.kubernetes.io/job-name: j, batch.kubernetes.io/controller-uid: u}},
		spec: {restartPolicy: Never, dnsPolicy: ClusterFirst, containers: [{name: c, image: 'app:1', imagePullPolicy: IfNotPresent}]}}}`
)

func job(spec, podSpec string) string {
	return "Job j spec: {" + template("restartPolicy: Never, "+podSpec) + ", " + spec + "}"
}

func TestImmutableFields(t *testing.T) {
	set := func(spec string) string { return workload("StatefulSet", spec, "") }
	claims := func(size, more string) string {
		return "volumeClaimTemplates: [{metadata: {name: d}, spec: {resources: {requests: {storage: " + size + "}}" + more + "}]"
	}
	selects := func(kind string) string { return strings.ReplaceAll(workload(kind, "", ""), "app: web", "app: other") }
	for _, row := range []struct{ old, manifest, field string }{
		{workload("Deployment", "", ""), selects("Deployment"), "spec.selector"},
		{workload("ReplicaSet", "", ""), selects("ReplicaSet"), "spec.selector"},
		{workload("DaemonSet", "", ""), selects("DaemonSet"), "spec.selector"},
		{set(""), selects("StatefulSet"), "spec.selector"},
		{set("serviceName: a"), set("serviceName: b"), "spec.serviceName"},
		{set(""), set("podManagementPolicy: Parallel"), "spec.podManagementPolicy"},
		{set("podManagementPolicy: OrderedReady"), set("replicas: 5"), ""},
		{set(claims("1Gi", "}")), set(claims("2Gi", "}")), "spec.volumeClaimTemplates"},
		{set(claims("1Gi", ", volumeMode: Filesystem}, kind: PersistentVolumeClaim, status: {phase: Pending}")), set(claims("1024Mi", "}")), ""},
		{heldJob, job("", ""), ""},
		{heldJob, job("parallelism: 3", ""), ""},
		{heldJob, job("completions: 3", ""), "spec.completions"},
		{job("", ""), job("completions: 1", ""), ""},
		{job("completionMode: Indexed, completions: 2", ""), job("completionMode: Indexed, completions: 3, parallelism: 3", ""), ""},
		{heldJob, job("", "nodeSelector: {a: b}"), "spec.template"},
		{job("suspend: true", ""), job("", "nodeSelector: {a: b}"), ""},
		{job("suspend: true", ""), job("", "hostPID: true"), "spec.template"},
		{admittedPod, podWith("limits: {cpu: 1000m}", "restartPolicy: Always, tolerations: [{key: new, operator: Exists}], activeDeadlineSeconds: 5"), ""},
		{admittedPod, "Pod p spec: {containers: [{name: c, image: 'app:2'}]}", ""},
		{admittedPod, podWith("limits: {cpu: 2}", ""), "spec.containers[0].resources.limits"},
		{admittedPod, "Pod p spec: {containers: [{name: c, args: [x]}]}", "spec.containers[0].args"},
		{admittedPod, "Pod p spec: {containers: [{name: new}]}", "spec.containers[0]"},
		{admittedPod, podWith("", "nodeSelector: {a: b}"), "spec.nodeSelector"},
		{admittedPod, podWith("", "schedulingGates: [{name: g}]"), "spec.schedulingGates[0]"},
		{podWith("", "schedulingGates: [{name: g}]"), podWith("", "nodeSelector: {a: b}"), ""},
		{podWith("", "activeDeadlineSeconds: 5"), podWith("", "activeDeadlineSeconds: 6"), "spec.activeDeadlineSeconds"},
		{boundClaim, claimOf("2Gi", "accessModes: [ReadWriteOnce]"), ""},
		{boundClaim, claimOf("2Gi", "accessModes: [ReadWriteMany]"), "spec.accessModes"},
		{boundClaim, claimOf("2Gi", "storageClassName: ''"), "spec.storageClassName"},
		{boundClaim, claimOf("2Gi", "volumeName: other"), "spec.volumeName"},
		{claimOf("2Gi", ""), claimOf("2Gi", "storageClassName: disk, volumeName: v, volumeMode: Filesystem"), ""},
		{claimOf("2Gi", ""), claimOf("3Gi", ""), "spec.resources.requests"},
		{"PersistentVolume v spec: {nfs: {server: a}}", "PersistentVolume v spec: {nfs: {server: b}}", "spec.nfs.server"},
		{"PriorityClass c value: 1", "PriorityClass c value: 2", "value"},
		{"PriorityClass c value: 1, preemptionPolicy: PreemptLowerPriority", "PriorityClass c value: 1, globalDefault: true", ""},
		{"PriorityClass c value: 1", "PriorityClass c value: 1, preemptionPolicy: Never", "preemptionPolicy"},
		{"StorageClass c parameters: {a: b}", "StorageClass c parameters: {}", "parameters"},
		{"StorageClass c reclaimPolicy: Delete, volumeBindingMode: Immediate", "StorageClass c allowVolumeExpansion: true", ""},
		{"StorageClass c ", "StorageClass c volumeBindingMode: WaitForFirstConsumer", "volumeBindingMode"},
		{quota("q", "pods: 1", "pods: 0", ""), quota("q", "pods: 1", "", "scopes: [BestEffort]"), "spec.scopes"},
		{"Node n ", "Namespace n ", "kind"},
	} {
		want := ""
		if row.field != "" {
			want = "Invalid: " + row.field + " cannot be changed"
		}
		_, _, err := admission.Update(stateOf(t, row.old), given[state.Object](t, row.old), given[state.Object](t, row.manifest))
		if got := outcome(t, err); got != want {
			t.Errorf("%s\n to %s\n got %s\nwant %s", row.old, row.manifest, got, want)
		}
	}
}

func TestWhatAnUpdateKeeps(t *testing.T) {
	const identity = "uid: u, creationTimestamp: '2020-01-01T00:00:00Z', ownerReferences: [{name: o}]"
	restarted := func(workload string) string {
		return strings.Replace(workload, "{metadata: {", "{metadata: {annotations: {kubectl.kubernetes.io/restartedAt: now}, ", 1)
	}
	for _, row := range []struct{ old, manifest, want string }{
		{
			workload("Deployment", "replicas: 7", "") + ", status: {replicas: 7}, metadata: {annotations: {deployment.kubernetes.io/revision: '3', old: a}, " + identity + "}",
			workload("Deployment", "", "hostPID: true") + ", status: {replicas: 1}, metadata: {annotations: {deployment.kubernetes.io/revision: '1', new: a}}",
			workload("Deployment", "replicas: 7", "hostPID: true") + ", status: {replicas: 7}, metadata: {annotations: {deployment.kubernetes.io/revision: '3', new: a}, " + identity + "}",
		},
		{workload("StatefulSet", "replicas: 7", ""), workload("StatefulSet", "replicas: 0", ""), workload("StatefulSet", "replicas: 0", "")},
		{restarted(workload("DaemonSet", "", "")), workload("DaemonSet", "", ""), restarted(workload("DaemonSet", "", ""))},
		{boundClaim, claimOf("2Gi", ""), boundClaim},
		{admittedPod, "Pod p spec: {containers: [{name: c, image: next}]}", strings.Replace(admittedPod, "image: app", "image: next", 1)},
		{"PersistentVolume v spec: {claimRef: {name: c, uid: u}}, status: {phase: Bound}", "PersistentVolume v spec: {claimRef: {name: c}}",
			"PersistentVolume v spec: {claimRef: {name: c, uid: u}}, status: {phase: Bound}"},
		{"Node n metadata: {labels: {zone: a}}, status: {capacity: {cpu: 1}}", "Node n metadata: {labels: {pool: b}}", "Node n metadata: {labels: {zone: a, pool: b}}, status: {capacity: {cpu: 1}}"},
		{"Node n status: {capacity: {cpu: 1}}", "Node n status: {capacity: {cpu: 2}}", "Node n status: {capacity: {cpu: 2}}"},
		{"PodDisruptionBudget b spec: {minAvailable: 1}, status: {expectedPods: 2}", "PodDisruptionBudget b spec: {minAvailable: 1}", "PodDisruptionBudget b spec: {minAvailable: 1}, status: {expectedPods: 2}"},
		{"PodDisruptionBudget b spec: {minAvailable: 1}, status: {expectedPods: 2}", "PodDisruptionBudget b spec: {minAvailable: 2}", "PodDisruptionBudget b spec: {minAvailable: 2}"},
		{quota("q", "pods: 9, cpu: 1", "pods: 5, cpu: 1", ""), "ResourceQuota q spec: {hard: {pods: 2, resourcequotas: 3}}", quota("q", "pods: 2, resourcequotas: 3", "pods: 5, resourcequotas: 1", "")},
		{"Thing t metadata: {uid: u}, size: 1, status: ok", "Thing t size: 2", "Thing t metadata: {uid: u}, size: 2, status: ok"},
	} {
		updated, quotas, err := admission.Update(stateOf(t, row.old), given[state.Object](t, row.old), given[state.Object](t, row.manifest))
		equal(t, outcome(t, err), "")
		equal(t, updated, parse(t, row.want))
		equal(t, used(quotas), "")
	}
}

func TestResizingAClaim(t *testing.T) {
	storage := quota("q", "requests.storage: 5Gi, persistentvolumeclaims: 0", "requests.storage: 3Gi, persistentvolumeclaims: 2", "")
	for _, row := range []struct {
		size         string
		cluster      []string
		want, quotas string
		unknown      bool
	}{
		{"4Gi", []string{growingClass, storage}, "", "q: persistentvolumeclaims=2 requests.storage=5Gi", false},
		{"5Gi", []string{growingClass, storage}, "QuotaExceeded: exceeded quota: q, requested: requests.storage=3Gi, used: requests.storage=3Gi, limited: requests.storage=5Gi", "", false},
		{"1Gi", []string{growingClass}, "Invalid: spec.resources.requests.storage cannot shrink from 2Gi to 1Gi", "", false},
		{"3Gi", []string{"StorageClass disk "}, "Forbidden: the claim cannot grow from 2Gi to 3Gi without a StorageClass that allows volume expansion", "", false},
		{"3Gi", []string{growingClass, "LimitRange r spec: {limits: [{type: PersistentVolumeClaim, max: {storage: 2Gi}}]}"},
			`LimitRange: the claim has storage 3Gi, over the maximum 2Gi of the LimitRange "r"`, "", false},
		{"3Gi", nil, "", "", true},
		{"2Gi", nil, "", "", false},
	} {
		s, old, manifest := stateOf(t, row.cluster...), given[state.Object](t, boundClaim), given[state.Object](t, claimOf(row.size, ""))
		updated, quotas, err := admission.Update(s, old, manifest)
		equal(t, outcome(t, err), row.want)
		equal(t, used(quotas), row.quotas)
		equal(t, len(admission.UpdateFindings(s, old, manifest)) == 1, row.unknown)
		if err == nil {
			equal(t, amounts(updated.(*v1.PersistentVolumeClaim).Spec.Resources.Requests), "storage="+row.size)
		}
	}
}

func TestAnUpdateIsValidatedUnlessTheFaultIsOld(t *testing.T) {
	const sketch = "StatefulSet db spec: {replicas: "
	_, _, err := admission.Update(new(state.State), parse(t, sketch+"1}"), parse(t, sketch+"2}"))
	equal(t, outcome(t, err), "")
	_, _, err = admission.Update(new(state.State), parse(t, sketch+"1}"), parse(t, sketch+"-2}"))
	equal(t, outcome(t, err), "Invalid: spec.replicas may not be negative")
}

func TestChangesToAPod(t *testing.T) {
	const a, b = "{key: a, operator: Exists}", "{key: b, operator: Exists}"
	gated := func(requirements string) string {
		return podWith("", "schedulingGates: [{name: g}], affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: ["+requirements+"]}]}}}")
	}
	privileged := podWith("", "hostPID: true")
	s := stateOf(t, "Namespace ns metadata: {labels: {pod-security.kubernetes.io/enforce: baseline}}")
	for _, row := range []struct{ old, manifest, code string }{
		{gated(a), gated(a + ", " + b), ""},
		{gated(a), gated(b), "Invalid"},
		{podWith("", ""), podWith("", "tolerations: [{key: a, operator: Exists, value: b}]"), "Invalid"},
		{privileged, privileged, ""},
		{privileged, strings.Replace(privileged, "image: app", "image: other", 1), "PodSecurity"},
	} {
		_, _, err := admission.Update(s, given[state.Object](t, row.old), given[state.Object](t, row.manifest))
		if code, _, _ := strings.Cut(outcome(t, err), ":"); code != row.code {
			t.Errorf("%s\n  to %s\n got %v, want %q", row.old, row.manifest, err, row.code)
		}
	}
}
