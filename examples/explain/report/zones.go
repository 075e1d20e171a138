package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/schedpolicy/schedpolicy/cluster"
)

const (
	mostZones  = 12
	longestBar = 40
)

// A zoneCounter counts the running pods of a snapshot by zone.
type zoneCounter struct {
	snapshot *cluster.Snapshot
	// running is by zone and namespace. Every zone has an entry.
	running func() map[string]map[string][]*v1.Pod
}

func newZoneCounter(snapshot *cluster.Snapshot) *zoneCounter {
	return &zoneCounter{snapshot, sync.OnceValue(func() map[string]map[string][]*v1.Pod {
		running := map[string]map[string][]*v1.Pod{}
		for _, node := range snapshot.Nodes() {
			zone := node.Labels[v1.LabelTopologyZone]
			if running[zone] == nil {
				running[zone] = map[string][]*v1.Pod{}
			}
			for _, pod := range slices.DeleteFunc(snapshot.PodsOn(node.Name), func(pod *v1.Pod) bool { return !IsActive(pod) }) {
				running[zone][pod.Namespace] = append(running[zone][pod.Namespace], pod)
			}
		}
		delete(running, "")
		return running
	})}
}

// replicasOf counts the other pods of the pod's workload. For a pod without one,
// they are those that its first spread constraint selects.
func (z *zoneCounter) replicasOf(pod *v1.Pod) map[string]int {
	workload, selector := z.snapshot.WorkloadOf(pod), labels.Nothing()
	if constraints := pod.Spec.TopologySpreadConstraints; workload.Kind == "Pod" && len(constraints) > 0 {
		if parsed, err := metav1.LabelSelectorAsSelector(constraints[0].LabelSelector); err == nil {
			selector = parsed
		}
	}
	counts := map[string]int{}
	for zone, byNamespace := range z.running() {
		counts[zone] = 0
		for _, other := range byNamespace[pod.Namespace] {
			if other.Name != pod.Name && (z.snapshot.WorkloadOf(other) == workload || selector.Matches(labels.Set(other.Labels))) {
				counts[zone]++
			}
		}
	}
	return counts
}

// writeZones draws a bar for each zone, with the added replicas in a lighter shade.
// It draws nothing if the picture would say nothing.
func writeZones(page *page, whose cluster.Workload, running, added map[string]int) {
	zones, most := slices.Sorted(maps.Keys(withKeysOf(running, added))), 0
	for _, zone := range zones {
		most = max(most, running[zone]+added[zone])
	}
	if len(zones) < 2 || len(zones) > mostZones || most == 0 {
		return
	}
	longest := min(most, longestBar, max(page.width/3, 1))
	bar := func(block string, n int) string { return strings.Repeat(block, (n*longest+most-1)/most) }
	page.gap()
	if whose.Kind == "Pod" {
		page.header("ZONE", "PODS THAT IT SPREADS FROM")
	} else {
		page.header("ZONE", "REPLICAS OF "+whose.String())
	}
	for _, zone := range zones {
		text := fmt.Sprintf("%s%s %d", bar("█", running[zone]), bar("░", added[zone]), running[zone])
		if added[zone] > 0 {
			text += fmt.Sprintf(" + %d", added[zone])
		}
		page.row(zone, strings.TrimSpace(text))
	}
}

// IsActive is false for a pod that has finished or is terminating.
func IsActive(pod *v1.Pod) bool {
	return pod.DeletionTimestamp == nil && pod.Status.Phase != v1.PodSucceeded && pod.Status.Phase != v1.PodFailed
}

func withKeysOf(a, b map[string]int) map[string]int {
	both := maps.Clone(a)
	maps.Copy(both, b)
	return both
}
