package parity

import (
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/localstorage"
	"github.com/schedpolicy/schedpolicy/priorities"
)

// BenchmarkCSICycle sets a whole cycle here against VolumeBinding's PreFilter and
// Filter alone. Those grow with the square of the cluster, and so run up to 1,000 nodes.
func BenchmarkCSICycle(b *testing.B) {
	for _, c := range []storageScenario{
		{"typical", storageCluster{nodes: 1000}},
		{"100-nodes", storageCluster{nodes: 100}},
		{"5000-nodes", storageCluster{nodes: 5000}},
		{"in-flight", storageCluster{nodes: 1000, inFlight: 100}},
		{"zonal", storageCluster{nodes: 5000, zonal: true, inFlight: 1000}},
	} {
		b.Run(c.name+"/ours", func(b *testing.B) { benchmarkLocalStorageCycle(b, c.csi(), "fast", "fast") })
		if c.nodes <= 1000 && c.inFlight == 0 {
			b.Run(c.name+"/baseline", func(b *testing.B) { benchmarkVolumeBinding(b, c.storageCluster) })
		}
	}
}

func benchmarkVolumeBinding(b *testing.B, c storageCluster) {
	objects := c.csi()
	pod, claims := storagePod(0, "10Gi", "fast", "fast")
	objects.PersistentVolumeClaims = append(objects.PersistentVolumeClaims, claims...)
	upstream := newCSIUpstream(b, objects)
	loopWithCPU(b, func(int) { upstream.feasible(b, pod) })
	reportStorageCostPerNode(b, c.nodes)
}

type storageScenario struct {
	name string
	storageCluster
}

func storageScenarios() []storageScenario {
	return []storageScenario{
		{"typical", storageCluster{nodes: 5000}},
		{"1000-nodes", storageCluster{nodes: 1000}},
		{"disks", storageCluster{nodes: 5000, disks: true}},
		{"in-flight", storageCluster{nodes: 5000, inFlight: 100}},
	}
}

// BenchmarkCarinaCycle has no baseline, since Carina's plugin cannot run beside it.
func BenchmarkCarinaCycle(b *testing.B) {
	for _, c := range storageScenarios() {
		b.Run(c.name+"/ours", func(b *testing.B) { benchmarkLocalStorageCycle(b, c.carina(), "fast", "slow") })
	}
}

// BenchmarkOpenLocalCycle has none, for the same reason.
func BenchmarkOpenLocalCycle(b *testing.B) {
	for _, c := range storageScenarios() {
		b.Run(c.name+"/ours", func(b *testing.B) {
			objects := c.openLocal()
			snap := priorities.NewSnapshot(objects)
			benchmarkStorageCycle(b, objects.Nodes, []string{"fast", "slow"},
				func(pod *v1.Pod) (storageEvaluation, error) { return snap.Evaluate(pod, priorities.Options{}) },
				func(in, out storageChange) {
					snap = snap.Without(priorities.Objects{PersistentVolumeClaims: out.claims, Reservations: out.reservations}).
						With(priorities.Objects{PersistentVolumeClaims: in.claims, Reservations: in.reservations})
				})
		})
	}
}

func benchmarkLocalStorageCycle(b *testing.B, objects localstorage.Objects, classes ...string) {
	snap := localstorage.NewSnapshot(objects)
	benchmarkStorageCycle(b, objects.Nodes, classes,
		func(pod *v1.Pod) (storageEvaluation, error) {
			return snap.Evaluate(pod, localstorage.Options{Now: storageNow})
		},
		func(in, out storageChange) {
			snap = snap.Without(localstorage.Objects{PersistentVolumeClaims: out.claims, Reservations: out.reservations}).
				With(localstorage.Objects{PersistentVolumeClaims: in.claims, Reservations: in.reservations})
		})
}

type storageEvaluation interface {
	Filter(node string) localstorage.Reason
	Score(nodes []string) []int64
	Reserve(node string) (*localstorage.Reservation, error)
}

type storageChange struct {
	claims       []*v1.PersistentVolumeClaim
	reservations []*localstorage.Reservation
}

// benchmarkStorageCycle adds a pod's two claims to the snapshot, evaluates the pod,
// filters every node by name, scores those that pass, and holds a reservation on the
// best. It removes the claims and reservation of 100 pods before.
func benchmarkStorageCycle(b *testing.B, nodes []*v1.Node, classes []string, evaluate func(*v1.Pod) (storageEvaluation, error), update func(in, out storageChange)) {
	names, fits, held := storageNodeNames(nodes), make([]string, 0, len(nodes)), make([]storageChange, 100)
	loopWithCPU(b, func(i int) {
		pod, claims := storagePod(i, "10Gi", classes...)
		update(storageChange{claims: claims}, held[i%len(held)])
		eval, err := evaluate(pod)
		if err != nil {
			b.Fatal(err)
		}
		fits = fits[:0]
		for _, name := range names {
			if eval.Filter(name).Fits() {
				fits = append(fits, name)
			}
		}
		scores := eval.Score(fits)
		reservation, err := eval.Reserve(fits[slices.Index(scores, slices.Max(scores))])
		if err != nil {
			b.Fatal(err)
		}
		reservations := []*localstorage.Reservation{reservation}
		update(storageChange{reservations: reservations}, storageChange{})
		held[i%len(held)] = storageChange{claims, reservations}
	})
	reportStorageCostPerNode(b, len(nodes))
}

func reportStorageCostPerNode(b *testing.B, nodes int) {
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(nodes), "ns/node")
}

// BenchmarkStorageUpdate replaces one node's report, or one claim. The baseline is a
// rebuild.
func BenchmarkStorageUpdate(b *testing.B) {
	for _, c := range []storageScenario{{"typical", storageCluster{nodes: 5000}}, {"1000-nodes", storageCluster{nodes: 1000}}} {
		for name, objects := range map[string]func() localstorage.Objects{"carina": c.carina, "csi": c.csi} {
			b.Run(c.name+"/"+name, func(b *testing.B) {
				o := objects()
				benchmarkStorageUpdate(b, o, localstorage.NewSnapshot, func(i int) (report, claim localstorage.Objects) {
					report = localstorage.Objects{NodeStorageResources: storageCopyOfOne(o.NodeStorageResources, i), CSIStorageCapacities: storageCopyOfOne(o.CSIStorageCapacities, i)}
					return report, localstorage.Objects{PersistentVolumeClaims: storageCopyOfOne(o.PersistentVolumeClaims, i)}
				})
			})
		}
		b.Run(c.name+"/open-local", func(b *testing.B) {
			o := c.openLocal()
			benchmarkStorageUpdate(b, o, priorities.NewSnapshot, func(i int) (report, claim priorities.Objects) {
				return priorities.Objects{NodeLocalStorages: storageCopyOfOne(o.NodeLocalStorages, i)}, priorities.Objects{PersistentVolumeClaims: storageCopyOfOne(o.PersistentVolumeClaims, i)}
			})
		})
	}
}

func storageCopyOfOne[T any](objects []*T, i int) []*T {
	if len(objects) == 0 {
		return nil
	}
	return []*T{new(*objects[i%len(objects)])}
}

func benchmarkStorageUpdate[Objects any, Snapshot interface{ With(Objects) Snapshot }](b *testing.B, objects Objects, build func(Objects) Snapshot, change func(i int) (report, claim Objects)) {
	snap, reports, claims := build(objects), make([]Objects, 1000), make([]Objects, 1000)
	for i := range reports {
		reports[i], claims[i] = change(i)
	}
	b.Run("baseline", func(b *testing.B) { loopWithCPU(b, func(int) { build(objects) }) })
	b.Run("report", func(b *testing.B) { loopWithCPU(b, func(i int) { snap = snap.With(reports[i%len(reports)]) }) })
	b.Run("claim", func(b *testing.B) { loopWithCPU(b, func(i int) { snap = snap.With(claims[i%len(claims)]) }) })
}
