package cluster_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// pools offer 10Gi of the class lvm on the node a1. Those with a date were reported at noon.
var pools = map[string]string{
	"CSI without a date": lvm,
	"CSI":                strings.Replace(lvm, "{name: lvm-a1}", "{name: lvm-a1, managedFields: [{time: '2026-01-01T12:00:00Z', fieldsV1: {'f:capacity': {}}}]}", 1),
	"Carina": `{kind: StorageClass, metadata: {name: lvm}, provisioner: carina.storage.io, volumeBindingMode: WaitForFirstConsumer, parameters: {carina.storage.io/disk-group-name: nvme}}
---
{kind: NodeStorageResource, metadata: {name: a1}, status: {syncTime: '2026-01-01T12:00:00Z', capacity: {carina.storage.io/nvme: '10'}, allocatable: {carina.storage.io/nvme: '10'}}}`,
	"open-local": `{kind: StorageClass, metadata: {name: lvm}, provisioner: local.csi.aliyun.com, volumeBindingMode: WaitForFirstConsumer, parameters: {volumeType: LVM}}
---
{kind: NodeLocalStorage, metadata: {name: a1}, status: {filteredStorageInfo: {volumeGroups: [vg]}, nodeStorageInfo: {volumeGroups: [{name: vg, total: 10737418240, allocatable: 10737418240}]}}}`,
}

// boundAt is a claim of 8Gi on the node a1 with its volume.
func boundAt(created string) string {
	return fmt.Sprintf(`{kind: PersistentVolumeClaim, status: {phase: Bound}, spec: {storageClassName: lvm, volumeName: v, resources: {requests: {storage: 8Gi}}},
		metadata: {name: first, annotations: {volume.kubernetes.io/selected-node: a1, pv.kubernetes.io/bind-completed: 'yes'}}}
---
{kind: PersistentVolume, metadata: {name: v, creationTimestamp: '2026-01-01T%s:00Z'}, status: {phase: Bound},
		spec: {storageClassName: lvm, capacity: {storage: 8Gi}, claimRef: {namespace: default, name: first}}}`, created)
}

func TestWithoutAClockAVolumeCountsUntilAReportShowsIt(t *testing.T) {
	for _, driver := range []string{"CSI", "Carina"} {
		for created, want := range map[string]verdict.Verdict{"12:30": verdict.No, "11:30": verdict.Yes} {
			snap := snapshot(t, node("a1", 4, ""), pools[driver], boundAt(created), claim("second", "lvm", "8Gi"), pending("p-0", 1, uses("second")))
			if got := must(snap.Decide(t.Context(), waiting(snap)[0], cluster.Options{})); got.Verdict() != want {
				t.Errorf("%s, a volume of %s: got %v, want %s", driver, created, got.Findings(), want)
			}
		}
	}
}

func TestBoundClaimsWithoutAnyVolumeAreInDoubt(t *testing.T) {
	first, _, _ := strings.Cut(boundAt("11:30"), "---")
	for driver, pool := range pools {
		snap := snapshot(t, node("a1", 4, ""), pool, first, claim("second", "lvm", "1Gi"), pending("p-0", 1, uses("second")))
		if got := must(snap.Decide(t.Context(), waiting(snap)[0], cluster.Options{})); got.Verdict() != verdict.Unknown {
			t.Errorf("%s: got %s, %v", driver, got.Verdict(), got.Findings())
		}
	}
}

// A later pod on a claim makes the simulation provision its volume.
func TestAProvisionedVolumeTakesSpaceWhateverTheClockSays(t *testing.T) {
	for driver, pool := range pools {
		for clock, now := range map[string]time.Time{"none": {}, "behind": time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC), "ahead": time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)} {
			t.Run(driver+"/"+clock, func(t *testing.T) {
				snap := snapshot(t, node("a1", 4, ""), pool, claim("c0", "lvm", "8Gi"), claim("c1", "lvm", "8Gi"), claim("c2", "lvm", "12Gi"),
					pending("p-0", 1, uses("c0")), pending("p-2", 1, uses("c1")), pending("p-3", 1, uses("c2")))
				options := cluster.Options{Now: now}
				first := must(snap.Place(t.Context(), waiting(snap)[:1], options))
				later := parse(t, pending("p-1", 1, uses("c0"))).Pods
				placed := must(first.Snapshot.Place(t.Context(), append(later, waiting(first.Snapshot)...), options))
				same(t, places(placed), "p-1:a1 p-2: p-3:")
				same(t, placed.Pods[0].Volumes["c0"], "pvc-default.c0")

				// A copy of the node has 10Gi, and not that plus the new volume.
				grown := must(placed.Snapshot.Grow(t.Context(), waiting(placed.Snapshot), cluster.GrowOptions{Options: options, Templates: snap.Nodes()}))
				same(t, places(grown), "p-2:a1-copy-1 p-3:")
			})
		}
	}
}
