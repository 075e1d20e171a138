package scenario

import (
	"cmp"
	"fmt"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
)

const (
	deployment  = "Deployment"
	statefulSet = "StatefulSet"
	daemonSet   = "DaemonSet"
	job         = "Job"
	barePod     = "Pod"
)

// Requests, in thousandths of a CPU. Each node has half a CPU beyond its whole ones,
// which is room for all the tiny pods of a scenario.
const (
	tiny  = 20
	whole = 1000
	huge  = 50 * whole
)

// A workload is written as a manifest in YAML's flow style. Its pods have its name as
// their label app. The fields of type string hold YAML.
type workload struct {
	cluster.Workload
	// replicas is a Job's parallelism.
	replicas int
	// cpu is the request. With 0 the container names no resources.
	cpu          int
	limits       string
	image        string
	priority     string
	nodeSelector string
	// placement holds affinity, spread constraints or gates.
	placement string
	hostPort  bool
	// restricted pods meet that Pod Security level.
	restricted bool
	// class and gibibytes are those of a StatefulSet's claim template, or of the one
	// claim that the pods of another kind share.
	class     string
	gibibytes int
	strategy  string
	// more holds other fields of the workload's spec.
	more string
}

// manifests returns the workload, after the claim that its pods share.
func (w workload) manifests() []string {
	if w.class == "" || w.Kind == statefulSet {
		return []string{w.manifest()}
	}
	claim := fmt.Sprintf("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s, namespace: %s}, %s}", w.Name, w.Namespace, w.claimSpec())
	return []string{claim, w.manifest()}
}

func (w workload) manifest() string {
	if w.Kind == barePod {
		return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: %s, labels: {app: %[1]s}}, spec: {%[3]s}}", w.Name, w.Namespace, w.podSpec())
	}
	group, replicas := "apps", fmt.Sprint("replicas: ", w.replicas)
	spec := "selector: {matchLabels: {app: " + w.Name + "}}"
	switch w.Kind {
	case deployment:
		spec = fields(spec, replicas, "strategy: {"+w.strategy+"}")
	case statefulSet:
		spec = fields(spec, replicas, "updateStrategy: {"+w.strategy+"}", when(w.class != "", "volumeClaimTemplates: [{metadata: {name: data}, "+w.claimSpec()+"}]"))
	case daemonSet:
		spec = fields(spec, "updateStrategy: {"+w.strategy+"}")
	case job:
		group, spec = "batch", fmt.Sprint("parallelism: ", w.replicas)
	}
	template := fmt.Sprintf("template: {metadata: {labels: {app: %s}}, spec: {%s}}", w.Name, w.podSpec())
	return fmt.Sprintf("{apiVersion: %s/v1, kind: %s, metadata: {name: %s, namespace: %s}, spec: {%s}}", group, w.Kind, w.Name, w.Namespace, fields(spec, w.more, template))
}

func (w workload) podSpec() string {
	container := fields(
		"name: app", "image: "+cmp.Or(w.image, "v1"),
		when(w.cpu > 0, fmt.Sprintf("resources: {%s}", fields(fmt.Sprintf("requests: {cpu: %dm, memory: 64Mi}", w.cpu), w.limits))),
		when(w.hostPort, "ports: [{containerPort: 80, hostPort: 8080}]"),
		when(w.restricted, "securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}"),
	)
	return fields(
		"containers: [{"+container+"}]", w.placement,
		when(w.nodeSelector != "", "nodeSelector: {"+w.nodeSelector+"}"),
		when(w.priority != "", "priorityClassName: "+w.priority),
		when(w.Kind == job, "restartPolicy: Never"),
		when(w.class != "" && w.Kind != statefulSet, "volumes: [{name: data, persistentVolumeClaim: {claimName: "+w.Name+"}}]"),
	)
}

func (w workload) claimSpec() string {
	return fmt.Sprintf("spec: {storageClassName: %s, accessModes: [ReadWriteOnce], resources: {requests: {storage: %dGi}}}", w.class, w.gibibytes)
}

func (w workload) budget(name, spec string) string {
	return fmt.Sprintf("{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %s, namespace: %s}, spec: {selector: {matchLabels: {app: %s}}, %s}}", name, w.Namespace, w.Name, spec)
}

func (w workload) antiAffinity(key, more string) string {
	term := fields("topologyKey: "+key, "labelSelector: {matchLabels: {app: "+w.Name+"}}", more)
	return "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{" + term + "}]}}"
}

func (w workload) spread(key, more string) string {
	constraint := fields("topologyKey: "+key, "maxSkew: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: "+w.Name+"}}", more)
	return "topologySpreadConstraints: [{" + constraint + "}]"
}

type node struct {
	name, zone string
	cpus       int
	tainted    bool
}

func (n node) manifest() string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Node,
		metadata: {name: %s, labels: {%s: %[1]s, %[3]s: %s}, annotations: {volumes.kubernetes.io/controller-managed-attach-detach: "true"}},
		spec: {%s}, status: {capacity: {cpu: %d500m, memory: 16Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}}`,
		n.name, v1.LabelHostname, v1.LabelTopologyZone, n.zone, when(n.tainted, "taints: [{key: reserved, effect: NoSchedule}]"), n.cpus)
}

func (n node) selector() string { return v1.LabelHostname + ": " + n.name }

func (n node) csiNode() string {
	return fmt.Sprintf("{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: %s}, spec: {drivers: [{name: %s, nodeID: %[1]s, topologyKeys: [%[3]s]}]}}", n.name, Driver, v1.LabelTopologyZone)
}

func (n node) localVolume(number int) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: local-%d}, spec: {storageClassName: local, accessModes: [ReadWriteOnce],
		capacity: {storage: 10Gi}, local: {path: /data}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: %s, operator: In, values: [%s]}]}]}}}}`,
		number, v1.LabelHostname, n.name)
}

func namespace(name, podSecurity string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {%s}}}", name, when(podSecurity != "", "pod-security.kubernetes.io/enforce: "+podSecurity))
}

// Classes returns the manifests that every scenario needs, and none changes.
func Classes() []string {
	const (
		priority = "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: %s}, %s}"
		storage  = "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: %s}, provisioner: %s, volumeBindingMode: WaitForFirstConsumer}"
	)
	return []string{
		fmt.Sprintf(priority, "placeholder", "value: -10"),
		fmt.Sprintf(priority, "high", "value: 1000"),
		fmt.Sprintf(priority, "polite", "value: 500, preemptionPolicy: Never"),
		fmt.Sprintf(priority, "critical", "value: 2000, preemptionPolicy: Never"),
		fmt.Sprintf(storage, "disk", Driver),
		fmt.Sprintf(storage, "local", "kubernetes.io/no-provisioner"),
		"{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: " + Driver + "}, spec: {attachRequired: true}}",
	}
}
