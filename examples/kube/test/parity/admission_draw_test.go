package parity

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"
)

// A manifestWriter draws pieces of YAML. An empty piece is a field that is left out.
type manifestWriter struct{ t *rapid.T }

// number is uniform, unlike rapid's numbers, which prefer the ends of their range.
func (w manifestWriter) number(n int) int {
	number := 0
	for range 8 {
		number *= 2
		if rapid.Bool().Draw(w.t, "") {
			number++
		}
	}
	return number % n
}

func (w manifestWriter) one(pieces ...string) string { return pieces[w.number(len(pieces))] }

// oneIn returns one of the pieces once in n times, and else "".
func (w manifestWriter) oneIn(n int, pieces ...string) string {
	if w.number(n) < n-1 {
		return ""
	}
	return w.one(pieces...)
}

// mostly returns the first piece, but once in 12 times one of the others.
func (w manifestWriter) mostly(usual string, others ...string) string {
	if w.number(12) < 11 {
		return usual
	}
	return w.one(others...)
}

func yamlFields(pieces ...string) string {
	return strings.Join(slices.DeleteFunc(pieces, func(piece string) bool { return piece == "" }), ", ")
}

func yamlMap(pieces ...string) string { return "{" + yamlFields(pieces...) + "}" }

// yamlField leaves out a field without a value.
func yamlField(name, value string) string {
	if value == "" || value == "{}" {
		return ""
	}
	return name + ": " + value
}

// object takes a kind such as "Deployment.apps".
func (w manifestWriter) object(kind, name string, fields ...string) runtime.Object {
	full := schema.ParseGroupKind(kind).WithVersion("v1")
	o, err := legacyscheme.Scheme.New(full)
	if err == nil {
		err = yaml.UnmarshalStrict([]byte(yamlMap(fields...)), o)
	}
	if err != nil {
		w.t.Fatal(kind, fields, err)
	}
	w.t.Log(kind, name, yamlMap(fields...))
	o.GetObjectKind().SetGroupVersionKind(full)
	o.(metav1.Object).SetName(name)
	if !strings.Contains(kind, "Class") && kind != "Namespace" {
		o.(metav1.Object).SetNamespace(admissionNamespace)
	}
	return o
}

func (w manifestWriter) amounts(n int, cpus, bytes []string) string {
	return yamlFields(yamlField("cpu", w.oneIn(n, cpus...)), yamlField("memory", w.oneIn(n, bytes...)))
}

var (
	smallCPUs, largeCPUs   = []string{"0", "0.0001", "250m", "500m", "1"}, []string{"1", "1500m", "2", "3"}
	smallBytes, largeBytes = []string{"256Mi", "512Mi", "1Gi"}, []string{"1Gi", "2Gi", "3Gi"}
)

func (w manifestWriter) resources() string {
	special := []string{"ephemeral-storage: 1Gi", "a.io/gpu: 1", "hugepages-2Mi: 4Mi", "deviceclass.resource.kubernetes.io/fast: 1"}
	wrong := []string{"a.io/gpu: 500m", "hugepages-2Mi: 3Mi", "gpu: 1", "ephemeral-storage: -1", "requests.a.io/gpu: 1"}
	return yamlField("resources", yamlMap(
		yamlField("requests", yamlMap(w.amounts(2, smallCPUs, smallBytes), w.oneIn(30, special...))),
		yamlField("limits", yamlMap(w.amounts(2, largeCPUs, largeBytes), w.mostly(w.oneIn(3, special...), w.oneIn(4, wrong...))))))
}

// sizedPod has what LimitRanges and quotas read.
func (w manifestWriter) sizedPod(more ...string) string {
	container := func(name, more string) string { return yamlMap("name: "+name, "image: app", w.resources(), more) }
	initial := func(name string) string { return w.oneIn(3, container(name, w.oneIn(2, "restartPolicy: Always"))) }
	return "spec: " + yamlMap(append(more,
		"containers: ["+yamlFields(container("c", ""), w.oneIn(3, container("b", "")))+"]",
		"initContainers: ["+yamlFields(initial("i"), initial("j"))+"]",
		w.oneIn(4, "resources: "+yamlMap(
			yamlField("requests", yamlMap(w.amounts(2, largeCPUs, largeBytes), w.oneIn(20, "hugepages-2Mi: 4Mi"))),
			yamlField("limits", yamlMap(w.amounts(2, []string{"2", "8"}, []string{"2Gi", "8Gi"}), w.oneIn(10, "hugepages-2Mi: 4Mi", "a.io/gpu: 1"))))),
		w.oneIn(4, "activeDeadlineSeconds: 5"),
		w.oneIn(3, "priorityClassName: "+w.mostly(w.one("high", "polite"), "typo")),
		w.oneIn(5, "affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: k, "+w.one("", "namespaces: [a]", "namespaceSelector: {}")+"}]}}"),
	)...)
}

func (w manifestWriter) limitRange() runtime.Object {
	item := func(kind string, defaults ...string) string {
		return w.oneIn(2, yamlMap(append(defaults, "type: "+kind,
			yamlField("min", yamlMap(w.amounts(6, []string{"250m"}, []string{"256Mi"}))),
			yamlField("max", yamlMap(w.amounts(4, []string{"2", "6"}, []string{"2Gi", "6Gi"}))),
			yamlField("maxLimitRequestRatio", yamlMap(w.amounts(8, []string{"2", "3"}, []string{"1500m", "4"}))))...))
	}
	return w.object("LimitRange", "r", "spec: {limits: ["+yamlFields(item("Pod"), item("Container",
		yamlField("defaultRequest", yamlMap(w.amounts(2, []string{"250m"}, []string{"512Mi"}))),
		yamlField("default", yamlMap(w.amounts(2, []string{"500m", "2"}, []string{"1Gi"})))),
		w.oneIn(4, "{type: PersistentVolumeClaim, "+w.one("min", "max")+": {storage: 2Gi}}"))+"]}")
}

// quota takes the resources as "name: amount|amount", and limits some of them.
func (w manifestWriter) quota(name string, resources []string, scopes ...string) runtime.Object {
	var hard []string
	for _, resource := range resources {
		name, amounts, _ := strings.Cut(resource, ": ")
		hard = append(hard, yamlField(name, w.oneIn(5, strings.Split(amounts, "|")...)))
	}
	return w.object("ResourceQuota", name, "spec: "+yamlMap("hard: "+yamlMap(hard...), w.oneIn(2, scopes...)))
}

func (w manifestWriter) classScope(scope string) string {
	return fmt.Sprintf("scopeSelector: {matchExpressions: [{scopeName: %s, operator: %s}]}", scope, w.one("Exists", "DoesNotExist", "In, values: [high]", "NotIn, values: [high, usual]"))
}

// securedPod starts from a pod that meets the strictest level, and breaks a few rules.
func (w manifestWriter) securedPod() []string {
	rare := func(pieces ...string) string { return w.oneIn(40, pieces...) }
	shared := func(nonRoot, seccomp string) string {
		return yamlFields(
			yamlField("runAsNonRoot", w.mostly(nonRoot, "", "true", "false")), rare("runAsUser: 0", "runAsUser: 1"),
			yamlField("seccompProfile", w.mostly(seccomp, "", "{type: Unconfined}", "{type: Localhost, localhostProfile: a}")),
			rare("appArmorProfile: {type: Unconfined}", "appArmorProfile: {type: RuntimeDefault}"),
			rare("seLinuxOptions: {type: container_engine_t}", "seLinuxOptions: {type: container_t}", "seLinuxOptions: {type: spc_t}", "seLinuxOptions: {user: u}", "seLinuxOptions: {role: r}"))
	}
	handler := w.one("httpGet: {port: 1, host: a}", "tcpSocket: {port: 1, host: a}", "httpGet: {port: 1}")
	hostUsers := w.oneIn(5, "hostUsers: false")
	container := func(name, more string) string {
		return yamlMap("name: "+name, "image: app", more, rare("ports: [{containerPort: 1}]", "ports: [{containerPort: 1, hostPort: 1}]"),
			rare("livenessProbe: {"+handler+"}", "startupProbe: {"+handler+"}", "readinessProbe: {"+handler+"}", "lifecycle: {preStop: {"+handler+"}}"),
			"securityContext: "+yamlMap(shared("", ""),
				w.mostly("allowPrivilegeEscalation: false", "", "allowPrivilegeEscalation: true", "privileged: true"),
				w.oneIn(4, w.one("procMount: Default", strings.Replace(hostUsers, "hostUsers: false", "procMount: Unmasked", 1))),
				"capabilities: "+yamlMap(w.mostly("drop: [ALL]", "", "drop: [CHOWN]"), rare("add: [NET_BIND_SERVICE]", "add: [CHOWN, KILL]", "add: [NET_RAW]"))))
	}
	sysctl := w.one("kernel.shm_rmid_forced", "kernel.msgmax", "net.ipv4."+w.one("ip_local_port_range", "ip_unprivileged_port_start", "ping_group_range", "tcp_syncookies",
		"ip_local_reserved_ports", "tcp_fin_timeout", "tcp_keepalive_intvl", "tcp_keepalive_probes", "tcp_keepalive_time", "tcp_rmem", "tcp_wmem", "tcp_notsent_lowat", "tcp_slow_start_after_idle"))
	spec := yamlMap(
		"containers: ["+container("c", "")+"]", w.oneIn(3, "initContainers: ["+container("i", "restartPolicy: Always")+"]"),
		"securityContext: "+yamlMap(shared("true", "{type: RuntimeDefault}"), w.oneIn(8, "sysctls: [{name: "+sysctl+", value: '1'}]")),
		hostUsers, rare("hostPID: true", "hostIPC: true", "hostNetwork: true"),
		w.oneIn(5, "volumes: [{name: v, "+w.one("", "hostPath: {path: /a}", "nfs: {server: a, path: /a}", "secret: {secretName: a}", "csi: {driver: a}", "image: {reference: a}")+"}]"))
	windows := "{os: {name: windows}, containers: [{name: c, image: app}], securityContext: {runAsNonRoot: true" + w.one("}}", ", windowsOptions: {hostProcess: true}}, hostNetwork: true}")
	annotation := w.one("container.apparmor.security.beta.kubernetes.io/c", "seccomp.security.alpha.kubernetes.io/pod", "container.seccomp.security.alpha.kubernetes.io/c")
	return []string{"spec: " + w.mostly(spec, windows), w.oneIn(15, "metadata: {annotations: {"+annotation+": "+w.one("unconfined", "runtime/default")+"}}")}
}

// constrainedPod has the fields that scheduling reads, and now and then a mistake in them.
func (w manifestWriter) constrainedPod() string {
	key := func() string { return w.mostly(w.one("app", "rev", "a.io/b"), "'a b'", "''") }
	requirement := func(others ...string) string {
		return yamlMap("key: "+key(), "operator: "+w.mostly(w.one("Exists", "NotIn, values: [x]"), append(others, "In", "Exists, values: [x]", "Equals", "In, values: ['a b']")...))
	}
	selector := func() string {
		return w.mostly("labelSelector: "+w.one("{}", "{matchLabels: {app: web}}", "{matchExpressions: ["+requirement()+"]}"), "")
	}
	nodeTerm := func() string {
		return w.one("{matchExpressions: ["+requirement("Gt, values: ['1']", "Lt")+"]}",
			"{matchFields: ["+w.mostly("{key: metadata.name, operator: In, values: [a]}", "{key: a, operator: In, values: [a]}", "{key: metadata.name, operator: Exists}")+"]}")
	}
	podTerm := func() string {
		return yamlMap("topologyKey: "+key(), selector(), w.oneIn(3, "matchLabelKeys: ["+key()+"]"), w.oneIn(4, "mismatchLabelKeys: ["+key()+"]"), w.oneIn(9, "namespaces: [a]", "namespaces: [A]"))
	}
	const required, preferred = "requiredDuringSchedulingIgnoredDuringExecution: ", "preferredDuringSchedulingIgnoredDuringExecution: "
	weight := "[{weight: " + w.mostly("100", "0", "101")
	spread := func() string {
		return w.oneIn(3, yamlMap("maxSkew: "+w.mostly("1", "0"), "topologyKey: "+key(), "whenUnsatisfiable: "+w.mostly(w.one("DoNotSchedule", "ScheduleAnyway"), "''", "Never"),
			selector(), w.oneIn(3, "matchLabelKeys: ["+key()+"]"), w.oneIn(6, "minDomains: 2", "minDomains: 0", "nodeTaintsPolicy: Honor", "nodeAffinityPolicy: Obey")))
	}
	container := func(name string) string {
		port := yamlMap("containerPort: "+w.mostly("80", "0", "70000"), w.oneIn(2, "hostPort: 80", "hostPort: 81"), w.oneIn(3, "protocol: UDP", "protocol: TCP", "hostIP: 10.0.0.1", "name: http", "name: a_b"))
		return yamlMap("name: "+w.mostly(name, name, name, "c", "C"), "image: app", w.oneIn(2, "ports: ["+port+"]"), w.oneIn(8, "volumeMounts: [{name: v, mountPath: /v}]"))
	}
	return yamlFields("containers: ["+yamlFields(container("c"), w.oneIn(2, container("d")))+"]", w.oneIn(4, "initContainers: ["+container("i")+"]"),
		w.oneIn(4, "hostNetwork: true"), w.mostly("volumes: [{name: v}]", "", "volumes: [{name: v}, {name: v}]"), w.oneIn(5, "nodeSelector: {"+key()+": b}"),
		w.oneIn(9, "schedulingGates: [{name: "+key()+"}, {name: app}]"+w.oneIn(4, ", nodeName: a")),
		w.oneIn(3, "tolerations: ["+yamlMap("key: "+key(), w.one("", "operator: Exists", "value: b", w.mostly("operator: Equal", "operator: Gt, value: '1'", "operator: Exists, value: b")),
			w.one("", "effect: NoExecute, tolerationSeconds: 1", w.mostly("effect: NoSchedule", "effect: Never", "tolerationSeconds: 1")))+"]"),
		"topologySpreadConstraints: ["+yamlFields(spread(), spread())+"]",
		"affinity: "+yamlMap(
			w.oneIn(3, "nodeAffinity: "+yamlMap(w.one(required+"{nodeSelectorTerms: ["+w.mostly(nodeTerm(), "")+"]}", preferred+weight+", preference: "+nodeTerm()+"}]"))),
			w.oneIn(2, w.one("podAffinity: ", "podAntiAffinity: ")+yamlMap(w.one(required+"["+podTerm()+"]", preferred+weight+", podAffinityTerm: "+podTerm()+"}]")))))
}

// workload returns the spec of a Deployment, StatefulSet, DaemonSet, Job or budget.
// Two draws often differ in nothing but defaults.
func (w manifestWriter) workload(kind string) string {
	amount := func(field string) string {
		return yamlField(field, w.oneIn(2, "0", "1", "0%", "50%", w.one("-1", "150%", "'1'")))
	}
	strategy := func(other string, limits ...string) string {
		return yamlMap(w.oneIn(3, "type: RollingUpdate", "type: "+w.mostly(other, "Other")), w.oneIn(2, "rollingUpdate: "+yamlMap(limits...)))
	}
	app := w.mostly("web", "other")
	selector := w.mostly("selector: {matchLabels: {app: "+app+"}}", "", "selector: {}", "selector: {matchLabels: {app: typo}}")
	template := func(policy string) string {
		return "template: {metadata: {labels: {app: " + app + "}}, spec: " + yamlMap(policy, w.oneIn(20, "activeDeadlineSeconds: 1", "nodeSelector: {a: b}", "dnsPolicy: ClusterFirst"),
			"containers: [{name: c, image: app, "+w.mostly("", "resources: {requests: {a.io/gpu: 1}}", "resources: {limits: {a.io/gpu: 1}}", "args: [a]")+"}]") + "}"
	}
	common := yamlFields(selector, template(w.mostly("", "restartPolicy: Always", "restartPolicy: Never")))
	replicas := w.mostly("replicas: 1", "", "replicas: -1")
	switch kind {
	case "Deployment.apps":
		return yamlMap(common, replicas, w.oneIn(9, "minReadySeconds: 600", "minReadySeconds: 5"), "strategy: "+strategy("Recreate", amount("maxSurge"), amount("maxUnavailable")))
	case "DaemonSet.apps":
		return yamlMap(common, "updateStrategy: "+strategy("OnDelete", amount("maxSurge"), amount("maxUnavailable")))
	case "StatefulSet.apps":
		return yamlMap(common, replicas, w.oneIn(9, "serviceName: a"), w.oneIn(5, "podManagementPolicy: OrderedReady", "podManagementPolicy: Parallel"),
			"updateStrategy: "+strategy("OnDelete", w.oneIn(4, "partition: 1", "partition: -1"), amount("maxUnavailable")),
			"volumeClaimTemplates: [{metadata: {name: d}, spec: "+yamlMap("accessModes: [ReadWriteOnce]", w.oneIn(3, "volumeMode: Filesystem"),
				"resources: {requests: {storage: "+w.mostly(w.one("1Gi", "1024Mi"), "2Gi", "0")+"}}")+"}]")
	case "Job.batch":
		return yamlMap(template(w.mostly("restartPolicy: Never", "", "restartPolicy: OnFailure", "restartPolicy: Always")), "suspend: "+w.one("true", "false"),
			"completions: "+w.mostly("2", "3", "-1"), "parallelism: "+w.one("2", "3"), w.mostly("", "completionMode: Indexed", "completionMode: NonIndexed", "manualSelector: true"))
	}
	return yamlMap(selector, amount("minAvailable"), amount("maxUnavailable"))
}

// doubtfulQuota returns the spec of a quota, with a mistake in about every second one.
func (w manifestWriter) doubtfulQuota() string {
	name := w.mostly(w.one("pods", "cpu", "limits.memory", "requests.storage", "persistentvolumeclaims", "services.nodeports", "secrets",
		"limits.ephemeral-storage", "requests.hugepages-2Mi", "requests.a.io/gpu", "count/jobs.batch"), "storage", "gpu", "limits.hugepages-2Mi", "a.io/b/c", "deployments")
	scope := func() string {
		return w.mostly(w.one("Terminating", "NotTerminating", "BestEffort", "NotBestEffort", "PriorityClass", "CrossNamespacePodAffinity", "VolumeAttributesClass"), "Typo")
	}
	term := func() string {
		return yamlMap("scopeName: "+scope(), "operator: "+w.mostly(w.one("Exists", "Exists", "DoesNotExist", "In, values: [a]"), "NotIn", "Exists, values: [a]", "Equals"))
	}
	return "spec: " + yamlMap("hard: {"+name+": "+w.mostly(w.one("2", "2", "1500m"), "-1")+"}",
		w.oneIn(3, "scopes: ["+yamlFields(scope(), w.oneIn(2, scope()))+"]"),
		w.oneIn(3, "scopeSelector: {matchExpressions: ["+yamlFields(term(), w.oneIn(2, term()))+"]}"))
}

// doubtfulLimitRange is the same for a LimitRange.
func (w manifestWriter) doubtfulLimitRange() string {
	item := func() string {
		name := w.mostly(w.one("cpu", "cpu", "storage", "a.io/gpu", "hugepages-2Mi"), "gpu", "pods", "requests.a.io/gpu")
		field := func(field string, amounts ...string) string {
			return w.oneIn(3, field+": {"+name+": "+w.one(amounts...)+"}")
		}
		return yamlMap("type: "+w.mostly(w.one("Container", "Container", "Pod", "PersistentVolumeClaim"), "Typo", "a.io/Image"),
			field("min", "0", "1", "2"), field("defaultRequest", "1", "2", "3"), field("default", "2", "3"), field("max", "2", "4"), field("maxLimitRequestRatio", "500m", "2", "3"))
	}
	return "spec: {limits: [" + yamlFields(item(), w.oneIn(4, item())) + "]}"
}
