package fleet_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/dump"
	"github.com/schedpolicy/schedpolicy/cluster/fleet"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func want[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func read(documents ...string) *dump.Reader {
	r := &dump.Reader{Kinds: []dump.Kind{{Group: "karpenter.sh", Name: "NodePool"}}}
	return must(r, r.Read(context.Background(), "test", strings.NewReader("---\n"+strings.Join(documents, "\n---\n"))))
}

func parse(documents ...string) cluster.Objects { return read(documents...).Objects() }

func catalogue(text string) []fleet.Machine {
	return must(fleet.ReadCatalogue(strings.NewReader(text)))
}

// ec2 is a real catalogue, or unless the tests are thorough, two families of it. testdata/README.md has its source.
func ec2() []fleet.Machine {
	return slices.DeleteFunc(catalogue(string(must(os.ReadFile("testdata/machines.csv")))), func(m fleet.Machine) bool {
		return !fixture.Thorough() && !strings.HasPrefix(m.Node.Name, "m5.") && !strings.HasPrefix(m.Node.Name, "m5a.")
	})
}

// running returns the cluster once the manifests have been applied to an empty one.
func running(documents ...string) *cluster.Snapshot {
	return must(new(cluster.Snapshot).Simulate(context.Background(), cluster.SimulateOptions{}, cluster.Apply(parse(documents...)))).Snapshot
}

func nodeOf(name, metadata string) string {
	return fmt.Sprintf(`{kind: Node, metadata: {name: %s, labels: {kubernetes.io/hostname: %[1]s, node.kubernetes.io/instance-type: large}, %s},
		status: {allocatable: {cpu: 12, memory: 48Gi, pods: 110}}}`, name, metadata)
}

func workload(kind, name, spec, requests, pod string) string {
	return fmt.Sprintf(`{kind: %s, metadata: {name: %s}, spec: {%s selector: {matchLabels: {app: %[2]s}},
		template: {metadata: {labels: {app: %[2]s}}, spec: {containers: [{name: c, resources: {requests: {%[4]s}}}], %[5]s}}}}`, kind, name, spec, requests, pod)
}

func deployment(name string, replicas int, cpu, pod string) string {
	return workload("Deployment", name, fmt.Sprintf("replicas: %d,", replicas), "cpu: "+cpu, pod)
}

func apart(app string) string {
	return "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: " + app + "}}}]}}"
}

func beside(app string) string {
	return strings.Replace(apart(app), "podAntiAffinity", "podAffinity", 1)
}

func spread(app string) string {
	return "topologySpreadConstraints: [{topologyKey: topology.kubernetes.io/zone, maxSkew: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: " + app + "}}}]"
}

// mixed returns the manifests of a DaemonSet, and of workloads of many sizes and rules.
func mixed(seed uint64, workloads int) (documents []string) {
	random := rand.New(rand.NewPCG(seed, 0))
	for i := range workloads {
		name, cpu := fmt.Sprint("app-", i), []int{100, 250, 500, 1000, 2000}[random.IntN(5)]
		rule := []string{"", "", spread(name), apart(name), "nodeSelector: {topology.kubernetes.io/zone: b}"}[random.IntN(5)]
		requests := fmt.Sprintf("cpu: %dm, memory: %dMi", cpu, cpu*(1+random.IntN(6)))
		documents = append(documents, workload("Deployment", name, fmt.Sprintf("replicas: %d,", 1+random.IntN(8)), requests, rule))
		if i%2 == 0 {
			documents = append(documents, fmt.Sprintf("{kind: PodDisruptionBudget, metadata: {name: %s}, spec: {maxUnavailable: 1, selector: {matchLabels: {app: %[1]s}}}}", name))
		}
	}
	return append(documents, workload("DaemonSet", "agent", "", "cpu: 200m, memory: 256Mi", ""))
}

// templateOf finds the machine that was bought.
func templateOf(machines []fleet.Machine, p fleet.Purchase) cluster.NewNode {
	i := slices.IndexFunc(machines, func(m fleet.Machine) bool {
		return m.Node.Name == p.Type && m.Node.Labels["topology.kubernetes.io/zone"] == p.Zone
	})
	return cluster.NewNode{Name: p.Node, Template: machines[i].Node}
}
