package parity

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/schedpolicy/schedpolicy/cluster/clustertest"
)

// departs reports whether the scenario is one in which the library does not follow
// kube-scheduler. Other such cases are never drawn, and the generators say so.
func departs(upstream *idleScheduler, s clustertest.Scenario) bool {
	return failsOnForeignClaim(upstream, s) || repeatsReservedClaim(s)
}

// failsOnForeignClaim reports whether NodeVolumeLimits could meet an ephemeral
// claim that is not the pod's own. It then gives an internal error and no verdict.
func failsOnForeignClaim(upstream *idleScheduler, s clustertest.Scenario) bool {
	running := upstream.Profiles[s.Pod.Spec.SchedulerName].ListPlugins()
	if slices.Contains(running.PreFilter.Enabled, config.Plugin{Name: names.VolumeBinding}) ||
		!slices.Contains(running.Filter.Enabled, config.Plugin{Name: names.NodeVolumeLimits}) {
		return false
	}
	return slices.ContainsFunc(s.Pod.Spec.Volumes, func(volume v1.Volume) bool {
		return slices.ContainsFunc(s.Objects.PersistentVolumeClaims, func(claim *v1.PersistentVolumeClaim) bool {
			return claim.Name == s.Pod.Name+"-"+volume.Name && !metav1.IsControlledBy(claim, s.Pod)
		})
	})
}

// repeatsReservedClaim reports whether two of the pod's volumes name an unbound
// claim for which a volume is set aside. kube-scheduler then matches the second
// to another volume, to which the claim can never be bound.
func repeatsReservedClaim(s clustertest.Scenario) bool {
	mentions := map[string]int{}
	for _, volume := range s.Pod.Spec.Volumes {
		if source := volume.PersistentVolumeClaim; source != nil {
			mentions[source.ClaimName]++
		}
	}
	return slices.ContainsFunc(s.Objects.PersistentVolumeClaims, func(claim *v1.PersistentVolumeClaim) bool {
		reserves := func(volume *v1.PersistentVolume) bool {
			return volume.Spec.ClaimRef != nil && volume.Spec.ClaimRef.Name == claim.Name
		}
		return mentions[claim.Name] > 1 && claim.Spec.VolumeName == "" && slices.ContainsFunc(s.Objects.PersistentVolumes, reserves)
	})
}

// blamesTooManyPlugins reports whether SchedulePod's summary is wrong. Among the
// plugins that narrowed the search, it lists the one that refused the nominated node.
func blamesTooManyPlugins(a answer, pod *v1.Pod) bool {
	nominated, refused := a.Refusals[pod.Status.NominatedNodeName]
	for _, r := range a.Refusals {
		if refused && r.Plugin != nominated.Plugin && strings.HasPrefix(r.Messages[0], "node(s) didn't satisfy plugin(s)") {
			return true
		}
	}
	return false
}
