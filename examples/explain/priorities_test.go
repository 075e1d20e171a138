package main

import (
	"strings"
	"testing"

	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
	"github.com/schedpolicy/schedpolicy/priorities/prioritiestest"
)

func TestTheSampleExplainsOpenLocalsClaims(t *testing.T) {
	wantText(t, explain("", "-pod", "data/cache-0").stdout, "100: pool-0: 30Gi requested, 50Gi free; CapacityMatch 6")
	wantText(t, explain("", "-pod", "data/cache-0", "-scheduler-strategy", "spread").stdout, "100: pool-0: 30Gi requested, 100Gi free; CapacityMatch 7")
}

func TestPrioritiesKitDumpsAreExplainedAlike(t *testing.T) {
	for seed := range fixture.Cases(40) {
		s := prioritiestest.Scenarios().Example(seed)
		fits := prioritiestest.Filter(s)
		checkStorageDump(t, s.Dump(), "priorities", fits, prioritiestest.Score(s, fits))
	}
}

func TestOpenLocalsFlagsAreChecked(t *testing.T) {
	for flag, value := range map[string]string{"-scheduler-strategy": "scatter", "-enabled-node-anti-affinity": "Device=11"} {
		if r := explain("", flag, value); r.status != 2 || !strings.Contains(r.stderr, flag) {
			t.Errorf("%s %s: got status %d and %q, want a usage error", flag, value, r.status, r.stderr)
		}
	}
}

func TestWhatAnOpenLocalDumpLacksIsNamed(t *testing.T) {
	dump := strings.Replace(carinaDump, "provisioner: carina.storage.io", "provisioner: local.csi.aliyun.com", 1)
	wantText(t, explain(dump, "-f", "-").stdout, "the input has no NodeLocalStorages")
	dump = strings.Replace(dump, "carina.storage.io/disk-group-name: nvme", "volumeType: LVM", 1)
	wantText(t, explain(dump, "-f", "-", "-policy", "priorities").stdout, "the input has no NodeLocalStorages")
	dump += "---\n{kind: NodeLocalStorage, metadata: {name: a}}\n"
	wantText(t, explain(dump+boundClaim, "-f", "-").stdout, "the input has no PersistentVolumes")
	restored := strings.Replace(dump, "storageClassName: local", "storageClassName: local, dataSource: {kind: VolumeSnapshot, name: x}", 1)
	wantText(t, explain(restored, "-f", "-").stdout, "the input lacks VolumeSnapshots")
}
