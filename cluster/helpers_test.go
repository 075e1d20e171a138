package cluster_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/dump"
)

// The tests write objects as one line of YAML each, in the namespace "default".

func parse(t *testing.T, documents ...string) cluster.Objects {
	t.Helper()
	var r dump.Reader
	if err := r.Read(t.Context(), "test", strings.NewReader("---\n"+strings.Join(documents, "\n---\n"))); err != nil {
		t.Fatal(err)
	}
	return r.Objects()
}

func snapshot(t *testing.T, documents ...string) *cluster.Snapshot {
	t.Helper()
	return cluster.NewSnapshot(parse(t, documents...))
}

// node is in the zone that its name starts with.
func node(name string, cpus int, spec string) string {
	return fmt.Sprintf(`{kind: Node, metadata: {name: %s, labels: {kubernetes.io/hostname: %[1]s, topology.kubernetes.io/zone: zone-%.1[1]s}},
		spec: {%[3]s}, status: {allocatable: {cpu: %[2]d, memory: 64Gi, pods: 110}}}`, name, cpus, spec)
}

func podSpec(cpus int, more string) string {
	return fmt.Sprintf("{containers: [{name: c, resources: {requests: {cpu: %d}}}], %s}", cpus, more)
}

// pod is labelled with its name up to the dash. That names its controller too, if it
// has one of this kind.
func pod(name, kind string, cpus int, spec, status string) string {
	app, _, _ := strings.Cut(name, "-")
	owners := ""
	if kind != "" {
		group := map[bool]string{false: "apps", true: "batch"}[kind == "Job"]
		owners = fmt.Sprintf("{apiVersion: %s/v1, kind: %s, name: %s, controller: true}", group, kind, app)
	}
	return fmt.Sprintf("{kind: Pod, metadata: {name: %s, labels: {app: %s}, ownerReferences: [%s]}, spec: %s, status: {%s}}", name, app, owners, podSpec(cpus, spec), status)
}

const ready = "phase: Running, conditions: [{type: Ready, status: 'True'}]"

func running(name, kind, node string, cpus int, spec string) string {
	return pod(name, kind, cpus, "nodeName: "+node+", "+spec, ready)
}

func pending(name string, cpus int, spec string) string { return pod(name, "", cpus, spec, "") }

func workload(kind, name string, cpus int, spec, template string) string {
	return fmt.Sprintf("{kind: %s, metadata: {name: %s}, spec: {selector: {matchLabels: {app: %[2]s}}, template: {metadata: {labels: {app: %[2]s}}, spec: %s}, %s}}",
		kind, name, podSpec(cpus, template), spec)
}

func budget(app, spec, status string) string {
	return fmt.Sprintf("{kind: PodDisruptionBudget, metadata: {name: %s, generation: 2}, spec: {selector: {matchLabels: {app: %[1]s}}, %s}, status: {%s}}", app, spec, status)
}

// byHost is a required term of the kind podAffinity or podAntiAffinity.
func byHost(kind, app string) string {
	return fmt.Sprintf("affinity: {%s: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: %s}}}]}}", kind, app)
}

func class(name, provisioner, mode string) string {
	return fmt.Sprintf("{kind: StorageClass, metadata: {name: %s}, provisioner: %s, volumeBindingMode: %s}", name, provisioner, mode)
}

func claimSpec(class, size string) string {
	return fmt.Sprintf("{storageClassName: %s, accessModes: [ReadWriteOnce], resources: {requests: {storage: %s}}}", class, size)
}

func claim(name, class, size string) string {
	return fmt.Sprintf("{kind: PersistentVolumeClaim, metadata: {name: %s}, spec: %s}", name, claimSpec(class, size))
}

func uses(claim string) string {
	return "volumes: [{name: data, persistentVolumeClaim: {claimName: " + claim + "}}]"
}

func localVolume(name, node string) string {
	return fmt.Sprintf(`{kind: PersistentVolume, metadata: {name: %s}, status: {phase: Available}, spec: {storageClassName: local, accessModes: [ReadWriteOnce],
		capacity: {storage: 9Gi}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [%s]}]}]}}}}`, name, node)
}

var (
	localClass = class("local", "kubernetes.io/no-provisioner", "WaitForFirstConsumer")
	// lvm is a driver that reports 10Gi on the node a1.
	lvm = class("lvm", "lvm.example.com", "WaitForFirstConsumer") + `
---
{kind: CSIDriver, metadata: {name: lvm.example.com}, spec: {storageCapacity: true}}
---
{kind: CSINode, metadata: {name: a1}, spec: {drivers: [{name: lvm.example.com, allocatable: {count: 9}}]}}
---
{kind: CSIStorageCapacity, metadata: {name: lvm-a1}, storageClassName: lvm, capacity: 10Gi, nodeTopology: {matchLabels: {kubernetes.io/hostname: a1}}}`
)

func waiting(snap *cluster.Snapshot) []*v1.Pod { return snap.PodsOn("") }

func names(pods []*v1.Pod) (list []string) {
	for _, pod := range pods {
		list = append(list, pod.Name)
	}
	return list
}

// places gives "pod:node" for each placement.
func places(answer *cluster.Placements) string {
	var list []string
	for _, p := range answer.Pods {
		list = append(list, p.Pod.Name+":"+p.Node)
	}
	return strings.Join(list, " ")
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func contains(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("want %q in %q", want, got)
	}
}

func placeAll(t *testing.T, backlog *cluster.Backlog) *cluster.Placements {
	t.Helper()
	return must(backlog.Snapshot.Place(t.Context(), backlog.Pods, cluster.Options{}))
}
