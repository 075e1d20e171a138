package admission_test

import (
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/admission"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
)

func quota(name, hard, used, spec string) string {
	return "ResourceQuota " + name + " spec: {hard: {" + hard + "}, " + spec + "}, status: {hard: {" + hard + "}, used: {" + used + "}}"
}

func claimOf(size, spec string) string {
	return "PersistentVolumeClaim data spec: {resources: {requests: {storage: " + size + "}}, " + spec + "}"
}

func TestQuotaRefusals(t *testing.T) {
	twoCPUs := podWith("requests: {cpu: 2}", "")
	checkCreations(t, []creation{
		{twoCPUs, []string{quota("q", "pods: 4, requests.cpu: 4", "pods: 3, requests.cpu: 2", "")}, ""},
		{twoCPUs, []string{quota("q", "pods: 4, requests.cpu: 4, count/pods: 9", "pods: 4, requests.cpu: 3, count/pods: 4", "")},
			"QuotaExceeded: exceeded quota: q, requested: pods=1,requests.cpu=2, used: pods=4,requests.cpu=3, limited: pods=4,requests.cpu=4"},
		{podWith("requests: {cpu: 0}", ""), []string{quota("q", "cpu: 1", "cpu: 5", "")}, ""},
		{podWith("requests: {memory: 1Gi}", "initContainers: [{name: a, image: app}]"), []string{quota("q", "limits.cpu: 9, requests.memory: 9Gi", "", "")},
			"QuotaNeedsResources: failed quota: q: must specify limits.cpu for: a,c; requests.memory for: a"},
		{podWith("", "resources: {requests: {memory: 1Gi}}"), []string{quota("q", "limits.cpu: 9", "limits.cpu: 0", "")}, ""},
		{twoCPUs, []string{quota("q", "pods: 4, cpu: 4, services: 1", "pods: 0", "")}, "Forbidden: status unknown for quota: q, resources: cpu,pods"},
		{twoCPUs, []string{quota("q", "pods: 4, services: 1", "pods: 0", "")}, ""},
		{twoCPUs, []string{quota("a", "pods: 0", "pods: 0", ""), quota("b", "memory: 1Gi", "memory: 0", "")},
			"QuotaNeedsResources: failed quota: b: must specify memory for: c"},
		{twoCPUs, []string{"ResourceQuota q metadata: {namespace: other}, spec: {hard: {pods: 0}}"}, ""},
		{podWith("requests: {cpu: '1e999999999'}", ""), []string{quota("q", "cpu: 1", "cpu: 0", "")},
			"QuotaExceeded: exceeded quota: q, requested: cpu=9223372036854775807, used: cpu=0, limited: cpu=1"},
		{"ResourceQuota q spec: {hard: {pods: -1}}", nil, "Invalid: spec.hard has a negative amount of pods"},
	})
}

func TestCharges(t *testing.T) {
	const sidecars = `Pod p spec: {containers: [{name: c, resources: {limits: {cpu: 1}}}], initContainers: [
		{name: a, restartPolicy: Always, resources: {limits: {cpu: 2}}}, {name: b, resources: {requests: {cpu: 500m}, limits: {cpu: 4}}}]}`
	const gold = "gold.storageclass.storage.k8s.io/"
	for _, row := range []struct{ object, hard, want string }{
		{sidecars, "cpu: 9, limits.cpu: 9, pods: 9, count/pods: 9", "count/pods=1 cpu=3 limits.cpu=6 pods=1"},
		{podWith("limits: {cpu: 1}", "overhead: {cpu: 100m, ephemeral-storage: 1Mi}"), "requests.cpu: 9, limits.cpu: 9, ephemeral-storage: 1Gi, limits.ephemeral-storage: 1Gi",
			"ephemeral-storage=1Mi limits.cpu=1100m limits.ephemeral-storage=0 requests.cpu=1100m"},
		{podWith("limits: {cpu: 1, hugepages-2Mi: 4Mi, a.io/gpu: 2}", ""), "hugepages-2Mi: 1Gi, requests.hugepages-2Mi: 1Gi, requests.a.io/gpu: 9, limits.a.io/gpu: 0, a.io/gpu: 0",
			"a.io/gpu=0 hugepages-2Mi=4Mi limits.a.io/gpu=0 requests.a.io/gpu=2 requests.hugepages-2Mi=4Mi"},
		{podWith("requests: {cpu: 1}", "resources: {requests: {cpu: 3}}"), "cpu: 9", "cpu=3"},
		{claimOf("1Gi", "storageClassName: gold"), "persistentvolumeclaims: 9, count/persistentvolumeclaims: 9, requests.storage: 9Gi, " + gold + "requests.storage: 9Gi, x" + gold + "persistentvolumeclaims: 0",
			"count/persistentvolumeclaims=1 " + gold + "requests.storage=1Gi persistentvolumeclaims=1 requests.storage=1Gi x" + gold + "persistentvolumeclaims=0"},
		{"Service s spec: {type: LoadBalancer, ports: [{port: 1}, {port: 2}]}", "services: 9, services.nodeports: 9, services.loadbalancers: 9", "services=1 services.loadbalancers=1 services.nodeports=2"},
		{"Service s spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: false, ports: [{port: 1, nodePort: 30000}, {port: 2}]}", "services.nodeports: 9", "services.nodeports=1"},
		{"Service s spec: {ports: [{port: 1}]}", "count/services: 9, services.nodeports: 0", "count/services=1 services.nodeports=0"},
		{"Secret s apiVersion: v1", "secrets: 9, count/secrets: 9, configmaps: 0", "configmaps=0 count/secrets=1 secrets=1"},
		{"Gateway g apiVersion: a.io/v1", "count/gateways.a.io: 9", "count/gateways.a.io=1"},
		{"Policy g apiVersion: a.io/v1", "count/policies.a.io: 9", "count/policies.a.io=1"},
		{"Ingress g apiVersion: a.io/v1", "count/ingresses.a.io: 9", "count/ingresses.a.io=1"},
		{workload("Deployment", "", ""), "count/deployments.apps: 9, pods: 0", "count/deployments.apps=1 pods=0"},
	} {
		s := stateOf(t, "ResourceQuota q spec: {hard: {"+row.hard+"}}")
		created, quotas, err := admission.Create(s, given[state.Object](t, row.object))
		if err != nil {
			t.Fatalf("%s: %v", row.object, err)
		}
		equal(t, used(quotas), "q: "+row.want)

		// The controller's sum agrees with admission's, and a deletion gives all of it back.
		s = s.With(state.ObjectsOf(created))
		recounted, _, _ := admission.Create(s, parse(t, "ResourceQuota other spec: {hard: {"+row.hard+"}}"))
		equal(t, amounts(recounted.(*v1.ResourceQuota).Status.Used), row.want)
		released := admission.Release(s.With(state.ObjectsOf(quotas...)), created)
		equal(t, len(released), 1)
		for name, amount := range released[0].Status.Used {
			if !amount.IsZero() {
				t.Errorf("%s: %s is %s after the deletion", row.object, name, &amount)
			}
		}
	}
}

func TestScopes(t *testing.T) {
	term := func(text string) string { return "scopeSelector: {matchExpressions: [{scopeName: " + text + "}]}" }
	plain, high := podWith("", ""), podWith("", "priorityClassName: high")
	affinity := func(more string) string {
		return podWith("", "affinity: {podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, podAffinityTerm: {topologyKey: k, "+more+"}}]}}")
	}
	for _, row := range []struct{ scope, inside, outside string }{
		{"scopes: [Terminating]", podWith("", "activeDeadlineSeconds: 5"), plain},
		{"scopes: [NotTerminating]", plain, podWith("", "activeDeadlineSeconds: 5")},
		{"scopes: [NotTerminating]", plain, claimOf("1Gi", "")},
		{"scopes: [BestEffort]", podWith("requests: {ephemeral-storage: 1Gi, cpu: 0}", ""), podWith("limits: {memory: 1Gi}", "")},
		{"scopes: [NotBestEffort]", podWith("", "resources: {limits: {cpu: 1}}"), plain},
		{"scopes: [PriorityClass]", high, plain},
		{"scopes: [CrossNamespacePodAffinity]", affinity("namespaceSelector: {}"), affinity("")},
		{term("PriorityClass, operator: In, values: [high]"), high, plain},
		{term("PriorityClass, operator: NotIn, values: [high]"), plain, high},
		{term("PriorityClass, operator: DoesNotExist"), plain, high},
		{"scopes: [BestEffort], " + term("PriorityClass, operator: Exists"), high, podWith("requests: {cpu: 1}", "priorityClassName: high")},
		{term("VolumeAttributesClass, operator: In, values: [fast]"), claimOf("1Gi", "volumeAttributesClassName: fast"), claimOf("1Gi", "")},
		{term("VolumeAttributesClass, operator: DoesNotExist"), claimOf("1Gi", ""), plain},
	} {
		const none = "pods: 0, persistentvolumeclaims: 0"
		s := stateOf(t, quota("q", none, none, row.scope), "PriorityClass high value: 9")
		for object, refused := range map[string]bool{row.inside: true, row.outside: false} {
			if _, _, err := admission.Create(s, parse(t, object)); (err != nil) != refused {
				t.Errorf("%s, %s: %v", row.scope, object, err)
			}
		}
	}
	checkCreations(t, []creation{{plain, []string{quota("q", "pods: 0", "pods: 0", "scopes: [PriorityClass]"), "PriorityClass usual globalDefault: true"},
		"QuotaExceeded: exceeded quota: q, requested: pods=1, used: pods=0, limited: pods=0"}})
}

func TestAComputedStatus(t *testing.T) {
	const spec = "spec: {containers: [{name: c, resources: {limits: {cpu: 1}}}]}"
	s := stateOf(t, "ResourceQuota q spec: {hard: {cpu: 4, count/pods: 9, resourcequotas: 9}}",
		"Pod pending "+spec, "Pod done "+spec+", status: {phase: Succeeded}", "Pod far metadata: {namespace: other}, "+spec,
		"Pod shrinking "+spec+", status: {containerStatuses: [{name: c, allocatedResources: {cpu: 3}}]}")
	_, quotas, err := admission.Create(s, parse(t, "Pod p "+spec))
	equal(t, outcome(t, err), "QuotaExceeded: exceeded quota: q, requested: cpu=1, used: cpu=4, limited: cpu=4")
	equal(t, used(quotas), "q: count/pods=3 cpu=4 resourcequotas=1")

	s = s.With(state.ObjectsOf(quotas...))
	equal(t, used(admission.Finish(s, s.Pod("ns", "pending"))), "q: count/pods=3 cpu=3 resourcequotas=1")
	equal(t, used(admission.Release(s, s.Pod("ns", "done"))), "q: count/pods=2 cpu=4 resourcequotas=1")
	equal(t, used(admission.Release(s, s.Pod("ns", "shrinking"))), "q: count/pods=2 cpu=1 resourcequotas=1")
	equal(t, used(admission.Release(s, quotas[0])), "")

	created, quotas, _ := admission.Create(s, parse(t, "ResourceQuota r spec: {hard: {pods: 1, resourcequotas: 5}}, status: {used: {pods: 7}}"))
	equal(t, used(append(quotas, created.(*v1.ResourceQuota))), "q: count/pods=3 cpu=4 resourcequotas=2; r: pods=2 resourcequotas=2")
}

func workload(kind, spec, podSpec string) string {
	return kind + " web spec: {selector: {matchLabels: {app: web}}, " + template(podSpec) + ", " + spec + "}"
}

func template(podSpec string) string {
	return "template: {metadata: {labels: {app: web}}, spec: {containers: [{name: c, image: 'app:1'}], " + podSpec + "}}"
}

func TestQuotasAreValidated(t *testing.T) {
	checkCreations(t, []creation{
		{"ResourceQuota q spec: {hard: {pods: 1, count/pods: 1}, scopes: [BestEffort]}", nil, ""},
		{"ResourceQuota q spec: {hard: {deployments: 1}}", nil, `Invalid: spec.hard has "deployments", which is not the name of a resource`},
		{"ResourceQuota q spec: {hard: {pods: 1500m}}", nil, "Invalid: spec.hard has pods 1500m, which is not a whole number"},
		{"ResourceQuota q spec: {hard: {cpu: 1}, scopes: [BestEffort]}", nil, "Invalid: spec.scopes[0] is BestEffort, with which a quota cannot limit cpu"},
		{"ResourceQuota q spec: {scopes: [Terminating, NotTerminating]}", nil, "Invalid: spec.scopes[0] is Terminating, and no pod is also NotTerminating"},
		{
			"ResourceQuota q spec: {scopeSelector: {matchExpressions: [{scopeName: BestEffort, operator: DoesNotExist}]}}", nil,
			"Invalid: spec.scopeSelector.matchExpressions[0].operator must be Exists for the scope BestEffort",
		},
	})
}
