package admission_test

import (
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/schedpolicy/schedpolicy/cluster/internal/admission"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
)

// checkFaults takes, for each object, the field that is wrong in it, or "".
func checkFaults(t *testing.T, fields map[string]string) {
	t.Helper()
	for object, field := range fields {
		_, _, err := admission.Create(stateOf(t), given[state.Object](t, object))
		if got := outcome(t, err); field == "" && got != "" || field != "" && !strings.HasPrefix(got, "Invalid: "+field+" ") {
			t.Errorf("%s\n got %s\nwant a fault in %q", object, got, field)
		}
	}
}

func TestResourcesAreValidated(t *testing.T) {
	const own = "spec.containers[0].resources"
	checkFaults(t, map[string]string{
		podWith("requests: {cpu: 2}, limits: {cpu: 1}", ""):                              own + ".requests",
		podWith("requests: {cpu: 0.0009}, limits: {cpu: 0.0001}", ""):                    "",
		podWith("requests: {memory: -1}", ""):                                            own + ".requests",
		podWith("requests: {a.io/gpu: 1}", ""):                                           own + ".requests",
		podWith("requests: {a.io/gpu: 1}, limits: {a.io/gpu: 2}", ""):                    own + ".requests",
		podWith("limits: {a.io/gpu: 2}", ""):                                             "",
		podWith("limits: {a.io/gpu: 1500m}", ""):                                         own + ".limits",
		podWith("limits: {gpu: 1}", ""):                                                  own + ".limits",
		podWith("limits: {hugepages-2Mi: 2Mi}", ""):                                      own,
		podWith("limits: {hugepages-2Mi: 3Mi, cpu: 1}", ""):                              own + ".limits",
		podWith("limits: {hugepages-x: 2Mi, cpu: 1}", ""):                                own + ".limits",
		podWith("claims: [{name: gpu}]", ""):                                             own + ".claims[0].name",
		podWith("claims: [{name: gpu}]", "resourceClaims: [{name: gpu}]"):                "",
		podWith("requests: {cpu: 2}", "resources: {requests: {cpu: 1}}"):                 "spec.resources.requests",
		podWith("requests: {cpu: 1}, limits: {cpu: 3}", "resources: {limits: {cpu: 2}}"): "spec.resources.limits",
		podWith("", "resources: {limits: {ephemeral-storage: 1Gi}}"):                     "spec.resources.limits",
		podWith("", "resources: {limits: {cpu: 1}}, os: {name: windows}"):                "spec.resources",
	})
}

func TestPodsAreValidated(t *testing.T) {
	const required = "requiredDuringSchedulingIgnoredDuringExecution"
	const nodeTerm, podTerm = "spec.affinity.nodeAffinity." + required + ".nodeSelectorTerms", "spec.affinity.podAntiAffinity." + required + "[0]"
	with := func(spec string) string { return podWith("", spec) }
	nodes := func(terms string) string {
		return with("affinity: {nodeAffinity: {" + required + ": {nodeSelectorTerms: [" + terms + "]}}}")
	}
	pods := func(term string) string {
		return with("affinity: {podAntiAffinity: {"+required+": [{"+term+"}]}}") + ", metadata: {labels: {app: web}}"
	}
	const spread = "{topologyKey: k, whenUnsatisfiable: ScheduleAnyway, maxSkew: "
	checkFaults(t, map[string]string{
		"Pod p spec: {}":   "",
		"Pod Web spec: {}": "metadata.name",
		"Pod p spec: {containers: [{}, {ports: [{hostPort: 80}]}]}":                                       "",
		with("initContainers: [{name: c}]"):                                                               "spec.initContainers[0].name",
		"Pod p spec: {containers: [{ports: [{hostPort: 80}]}, {ports: [{hostPort: 80, protocol: TCP}]}]}": "spec.containers[1].ports[0].hostPort",
		"Pod p spec: {hostNetwork: true, containers: [{ports: [{hostPort: 80, containerPort: 81}]}]}":     "spec.containers[0].ports[0].hostPort",
		"Pod p spec: {containers: [{ports: [{name: prometheus-metrics, containerPort: 81}]}]}":            "spec.containers[0].ports[0].name",
		"Pod p spec: {containers: [{volumeMounts: [{name: typo}]}]}":                                      "spec.containers[0].volumeMounts[0].name",
		with("volumes: [{name: a}, {name: a}]"):                                                           "spec.volumes[1].name",
		with("volumes: [{name: a, ephemeral: {}}]"):                                                       "spec.volumes[0].ephemeral.volumeClaimTemplate",
		with("nodeSelector: {a: 'b c'}"):                                                                  "spec.nodeSelector",
		with("nodeName: a, schedulingGates: [{name: g}]"):                                                 "spec.nodeName",
		with("schedulingGates: [{name: g}, {name: g}]"):                                                   "spec.schedulingGates[1].name",
		with("activeDeadlineSeconds: 0"):                                                                  "spec.activeDeadlineSeconds",
		with("tolerations: [{operator: Exists}, {key: a, value: b}]"):                                     "",
		with("tolerations: [{effect: NoSchedule}]"):                                                       "spec.tolerations[0].operator",
		with("tolerations: [{key: a, operator: Exists, value: b}]"):                                       "spec.tolerations[0].value",
		with("tolerations: [{key: a, tolerationSeconds: 1}]"):                                             "spec.tolerations[0].effect",
		nodes(""): nodeTerm,
		nodes("{matchExpressions: [{key: a, operator: Gt, values: ['1']}]}"):         "",
		nodes("{matchExpressions: [{key: a, operator: In}]}"):                        nodeTerm + "[0].matchExpressions[0].values",
		nodes("{matchExpressions: [{key: a, operator: Equals}]}"):                    nodeTerm + "[0].matchExpressions[0].operator",
		nodes("{matchFields: [{key: metadata.name, operator: In, values: [a, b]}]}"): nodeTerm + "[0].matchFields[0].values",
		pods(""): podTerm + ".topologyKey",
		pods("topologyKey: k, matchLabelKeys: [app]"):                                           podTerm + ".matchLabelKeys[0]",
		pods("topologyKey: k, matchLabelKeys: [app], labelSelector: {}"):                        "",
		pods("topologyKey: k, matchLabelKeys: [app], labelSelector: {matchLabels: {app: web}}"): podTerm + ".matchLabelKeys[0]",
		with("topologySpreadConstraints: [" + spread + "0}]"):                                   "spec.topologySpreadConstraints[0].maxSkew",
		with("topologySpreadConstraints: [" + spread + "1, minDomains: 2}]"):                    "spec.topologySpreadConstraints[0].minDomains",
		with("topologySpreadConstraints: [" + spread + "1}, " + spread + "2}]"):                 "spec.topologySpreadConstraints[1]",
	})
}

func TestWorkloadsAreValidated(t *testing.T) {
	rolling := func(kind, field, limits string) string {
		return workload(kind, field+": {rollingUpdate: {"+limits+"}}", "")
	}
	const mounts = "StatefulSet db spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{volumeMounts: [{name: data}]}]}}"
	checkFaults(t, map[string]string{
		"Deployment web spec: {" + template("") + "}":                                                    "spec.selector",
		"DaemonSet web spec: {selector: {matchLabels: {app: other}}, " + template("") + "}":              "spec.selector",
		"ReplicaSet web spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}}}": "spec.template.spec.containers",
		"ReplicationController web spec: {" + template("") + "}":                                         "",
		"ReplicationController web spec: {}":                                                             "spec.template",
		workload("Deployment", "replicas: -1", ""):                                                       "spec.replicas",
		workload("Deployment", "minReadySeconds: 600", ""):                                               "spec.progressDeadlineSeconds",
		workload("Deployment", "", "restartPolicy: Never"):                                               "spec.template.spec.restartPolicy",
		workload("Deployment", "", "activeDeadlineSeconds: 1"):                                           "spec.template.spec.activeDeadlineSeconds",
		workload("Deployment", "", "initContainers: [{resources: {requests: {a.io/gpu: 1}}}]"):           "spec.template.spec.initContainers[0].resources.requests",
		workload("Deployment", "strategy: {type: Recreate, rollingUpdate: {}}", ""):                      "spec.strategy.rollingUpdate",
		rolling("Deployment", "strategy", "maxSurge: 0"):                                                 "",
		rolling("Deployment", "strategy", "maxSurge: 0%, maxUnavailable: 0"):                             "spec.strategy.rollingUpdate.maxUnavailable",
		rolling("Deployment", "strategy", "maxSurge: 200%, maxUnavailable: 101%"):                        "spec.strategy.rollingUpdate.maxUnavailable",
		rolling("Deployment", "strategy", "maxSurge: '1'"):                                               "spec.strategy.rollingUpdate.maxSurge",
		rolling("DaemonSet", "updateStrategy", "maxSurge: 1"):                                            "spec.updateStrategy.rollingUpdate.maxUnavailable",
		rolling("DaemonSet", "updateStrategy", "maxUnavailable: 0"):                                      "spec.updateStrategy.rollingUpdate.maxUnavailable",
		rolling("DaemonSet", "updateStrategy", "maxSurge: 1, maxUnavailable: 0"):                         "",
		rolling("StatefulSet", "updateStrategy", "partition: -1"):                                        "spec.updateStrategy.rollingUpdate.partition",
		rolling("StatefulSet", "updateStrategy", "maxUnavailable: 0"):                                    "spec.updateStrategy.rollingUpdate.maxUnavailable",
		mounts + "}": "spec.template.spec.containers[0].volumeMounts[0].name",
		mounts + ", volumeClaimTemplates: [{metadata: {name: data}}]}": "",
		job("", ""): "",
		job("completionMode: Indexed, parallelism: 2", ""):                                   "spec.completions",
		job("manualSelector: true", ""):                                                      "spec.selector",
		"Job j spec: {" + template("") + "}":                                                 "spec.template.spec.restartPolicy",
		"Job sketch spec: {template: {spec: {containers: [{}]}}}":                            "",
		"CronJob j spec: {jobTemplate: {spec: {" + template("restartPolicy: Always") + "}}}": "spec.jobTemplate.spec.template.spec.restartPolicy",
		"CronJob " + strings.Repeat("a", 53) + " spec: {}":                                   "metadata.name",
		"PodDisruptionBudget b spec: {minAvailable: 1, maxUnavailable: 1}":                   "spec",
		"PodDisruptionBudget b spec: {minAvailable: 101%}":                                   "spec.minAvailable",
		claimOf("0", ""): "spec.resources.requests.storage",
		claimOf("1Gi", "accessModes: [ReadWriteOncePod, ReadWriteOnce]"): "spec.accessModes",
	})
}

func TestNamesAndLabelsAreJudgedAsInAPIMachinery(t *testing.T) {
	pieces := []string{"", "a", "Z", "0", "-", "_", ".", "/", "é", strings.Repeat("a", 62), strings.Repeat("a", 252)}
	for text := range concatenations(pieces, 3) {
		for _, row := range []struct {
			set  func(*v1.Pod)
			want []string
		}{
			{func(pod *v1.Pod) { pod.Labels = map[string]string{text: ""} }, validation.IsQualifiedName(text)},
			{func(pod *v1.Pod) { pod.Labels = map[string]string{"a": text} }, validation.IsValidLabelValue(text)},
			{func(pod *v1.Pod) { pod.Name = text }, validation.IsDNS1123Subdomain(text)},
			{func(pod *v1.Pod) { pod.Spec.Containers = []v1.Container{{Name: text}} }, validation.IsDNS1123Label(text)},
		} {
			pod := new(v1.Pod)
			row.set(pod)
			if _, _, err := admission.Create(new(state.State), pod); text != "" && (err == nil) != (len(row.want) == 0) {
				t.Fatalf("%q: got %v, want %v", text, err, row.want)
			}
		}
	}
}

// concatenations returns every text of n pieces.
func concatenations(pieces []string, n int) map[string]bool {
	texts := map[string]bool{"": true}
	for range n {
		longer := map[string]bool{}
		for text := range texts {
			for _, piece := range pieces {
				longer[text+piece] = true
			}
		}
		texts = longer
	}
	return texts
}
