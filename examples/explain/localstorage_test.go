package main

import (
	"strings"
	"testing"

	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
	"github.com/schedpolicy/schedpolicy/localstorage/localstoragetest"
)

func TestTheSampleExplainsCarinasClaims(t *testing.T) {
	wantText(t, explain("", "-pod", "data/db-0").stdout,
		"60: ssd: 120Gi requested, 200Gi free",
		"claim db-0-log needs 40Gi in disk group ssd; ssd: 120Gi requested, 100Gi free, 50Gi reserved",
		"but the node has no storage report")
}

// checkStorageDump runs the command in a kit's dump, and compares what it scores.
func checkStorageDump(t *testing.T, dump, policy string, fits []string, scores []int64) {
	t.Helper()
	command, _, _ := strings.Cut(dump, "\n")
	answer := explainJSON[placementJSON](t, dump, strings.Fields(strings.Replace(command, "FILE", "-", 1))[2:]...)
	nodes := answer.Policies[policy].Nodes
	for i, node := range fits {
		if got := nodes[node]; !got.Fits || got.Score != scores[i] {
			t.Errorf("node %s: got %+v, want a score of %d in:\n%s", node, got, scores[i], dump)
		}
		delete(nodes, node)
	}
	for node, got := range nodes {
		if got.Fits {
			t.Errorf("node %s fits in:\n%s", node, dump)
		}
	}
}

func TestLocalStorageKitDumpsAreExplainedAlike(t *testing.T) {
	for seed := range fixture.Cases(40) {
		s := localstoragetest.Scenarios().Example(seed)
		fits := localstoragetest.Filter(s)
		checkStorageDump(t, s.Dump(), "localstorage", fits, localstoragetest.Score(s, fits))
	}
}

const carinaDump = `---
{kind: Node, metadata: {name: a}, status: {allocatable: {pods: "1"}}}
---
{kind: Node, metadata: {name: b}, status: {allocatable: {pods: "1"}}}
---
{kind: StorageClass, metadata: {name: local}, provisioner: carina.storage.io, volumeBindingMode: WaitForFirstConsumer, parameters: {carina.storage.io/disk-group-name: nvme}}
---
{kind: PersistentVolumeClaim, metadata: {name: data}, spec: {storageClassName: local, resources: {requests: {storage: 1Gi}}}}
---
{kind: Pod, metadata: {name: db}, spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}
`

const carinaReports = `---
{kind: NodeStorageResource, metadata: {name: a}, status: {allocatable: {carina.storage.io/nvme: lots}}}
---
{kind: NodeStorageResource, metadata: {name: b}, status: {allocatable: {carina.storage.io/nvme: 10}}}
`

func TestABadReportCostsOneNode(t *testing.T) {
	wantText(t, explain(carinaDump+carinaReports, "-f", "-").stdout, "1/2 nodes are available", "no valid size reported")
}

func TestWhatAStorageDumpLacksIsNamed(t *testing.T) {
	wantText(t, explain(carinaDump, "-f", "-").stdout, "the input has no NodeStorageResources")
	wantText(t, explain(carinaDump+carinaReports, "-f", "-").stdout, "the input has no ConfigMap carina-csi-config")
	withoutDriver, _, _ := strings.Cut(csiDump(), "---\n{kind: CSIDriver")
	wantText(t, explain(withoutDriver+"---\n{kind: CSIStorageCapacity, metadata: {name: pool}, storageClassName: local}", "-f", "-").stdout, "the input has no CSIDriver")
	wantText(t, explain(carinaDump+"---\n{kind: CSIStorageCapacity, metadata: {name: pool}}", "-f", "-").stdout, "the input has no NodeStorageResources")
	wantText(t, explain(csiDump(), "-f", "-").stdout, `driver "topolvm.io": the input has no CSIStorageCapacities`)
	raw := "---\n{kind: ConfigMap, metadata: {name: carina-csi-config}, data: {config.json: '{\"diskSelector\": [{\"name\": \"x\", \"policy\": \"raw\"}]}'}}\n"
	wantText(t, explain(carinaDump+carinaReports+raw+boundClaim, "-f", "-").stdout, "the input has no LogicVolumes")
}

const boundClaim = "---\n{kind: PersistentVolumeClaim, metadata: {name: old}, status: {phase: Bound}}\n"

func csiDump() string {
	return strings.Replace(carinaDump, "provisioner: carina.storage.io", "provisioner: topolvm.io", 1) +
		"---\n{kind: CSIDriver, metadata: {name: topolvm.io}, spec: {storageCapacity: true}}\n"
}

func TestAStoragePolicyWithNothingToSayIsLeftOut(t *testing.T) {
	spare := `---
{kind: CSIStorageCapacity, metadata: {name: pool}}
---
{kind: PersistentVolume, metadata: {name: spare}, spec: {storageClassName: local, capacity: {storage: 1Gi}}, status: {phase: Available}}
`
	table := explain(csiDump()+spare, "-f", "-").stdout
	wantText(t, table, "2/2 nodes are available")
	table += explain(carinaDump+"---\n{kind: Pod, metadata: {name: web}}", "-f", "-", "-pod", "default/web", "-policy", "node,priorities").stdout
	if strings.Contains(table, "no volume needs space in a reported pool") {
		t.Errorf("a policy with nothing to say is in:\n%s", table)
	}
}

func TestCarinasConfigMap(t *testing.T) {
	config := func(namespace, text string) string {
		return "---\n{kind: ConfigMap, metadata: {namespace: " + namespace + ", name: carina-csi-config}, data: {config.json: '" + text + "'}}\n"
	}
	dump := carinaDump + carinaReports + config("backup", "{")
	wantText(t, explain(dump, "-f", "-").stderr, "ConfigMap backup/carina-csi-config", "config.json")
	wantText(t, explain(dump+config("kube-system", `{"schedulerStrategy": "spreadout"}`), "-f", "-").stdout, "90: nvme: 1Gi requested, 10Gi free")
}
