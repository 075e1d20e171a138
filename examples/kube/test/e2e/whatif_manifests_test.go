package e2e

import (
	"fmt"
	"slices"
	"strings"
)

// The what-if tests write each object as YAML in flow style, which both the API
// server and package dump are given. Parameters of type string hold more fields.

// nodeYAML is in the zone that its name starts with.
func nodeYAML(name string, cpus int, spec string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {kubernetes.io/hostname: %[1]s, topology.kubernetes.io/zone: %.1[1]s}},
		spec: {%[3]s}, status: {capacity: {cpu: %[2]d, memory: 64Gi, pods: 110}}}`, name, cpus, spec)
}

func fields(list ...string) string {
	return strings.Join(slices.DeleteFunc(list, func(field string) bool { return field == "" }), ", ")
}

// podSpecYAML asks for one core.
func podSpecYAML(more string) string {
	return "{" + fields("containers: [{name: app, image: app, resources: {requests: {cpu: 1}}}]", more) + "}"
}

func workloadYAML(kind, app, spec, podSpec string) string {
	group, selector := "apps", "selector: {matchLabels: {app: "+app+"}}"
	if kind == "Job" {
		group, selector, podSpec = "batch", "", fields("restartPolicy: Never", podSpec)
	}
	template := fmt.Sprintf("template: {metadata: {labels: {app: %s}}, spec: %s}", app, podSpecYAML(podSpec))
	return fmt.Sprintf("{apiVersion: %s/v1, kind: %s, metadata: {name: %s, namespace: default}, spec: {%s}}", group, kind, app, fields(selector, template, spec))
}

func barePodYAML(app, spec string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: default, labels: {app: %[1]s}}, spec: %s}", app, podSpecYAML(spec))
}

func budgetYAML(app, spec string) string {
	return fmt.Sprintf("{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %s, namespace: default}, spec: {selector: {matchLabels: {app: %[1]s}}, %s}}", app, spec)
}

const (
	byHost   = "kubernetes.io/hostname"
	byZone   = "topology.kubernetes.io/zone"
	parallel = "podManagementPolicy: Parallel"
)

// required is a term of the kind podAffinity or podAntiAffinity, by host.
func required(kind, app string) string {
	return fmt.Sprintf("affinity: {%s: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: %s, labelSelector: {matchLabels: {app: %s}}}]}}", kind, byHost, app)
}

func hardSpread(key, app, more string) string {
	constraint := fmt.Sprintf("topologyKey: %s, maxSkew: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: %s}}", key, app)
	return "topologySpreadConstraints: [{" + fields(constraint, more) + "}]"
}

const (
	localClass = `{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: local},
		provisioner: kubernetes.io/no-provisioner, volumeBindingMode: WaitForFirstConsumer}`
	localClaimSpec = "spec: {storageClassName: local, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"
	localClaims    = "volumeClaimTemplates: [{metadata: {name: data}, " + localClaimSpec + "}]"
)

func localVolumeYAML(name, node string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s}, spec: {storageClassName: local, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi},
		local: {path: /data}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: %s, operator: In, values: [%s]}]}]}}}}`, name, byHost, node)
}
