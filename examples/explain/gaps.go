package main

import (
	"slices"

	v1 "k8s.io/api/core/v1"
)

// gaps knows which of kube-scheduler's filters, among those that no policy
// here stands in for, could matter in a cluster.
type gaps struct {
	antiAffinity bool // some placed pod keeps others away
	nominated    []*v1.Pod
}

func findGaps(c *cluster) gaps {
	var g gaps
	for _, pod := range c.pods {
		if pod.Spec.NodeName != "" {
			g.antiAffinity = g.antiAffinity || requiresAntiAffinity(pod)
		} else if pod.Status.NominatedNodeName != "" {
			g.nominated = append(g.nominated, pod)
		}
	}
	return g
}

// affecting names the filters that could still refuse this pod.
func (g gaps) affecting(pod *v1.Pod) []string {
	isOther := func(other *v1.Pod) bool { return other.Namespace != pod.Namespace || other.Name != pod.Name }
	names := []string{}
	for _, gap := range []struct {
		name    string
		applies bool
	}{
		{"scheduling gates", len(pod.Spec.SchedulingGates) > 0},
		{"inter-pod affinity", g.antiAffinity || requiresAffinity(pod) || requiresAntiAffinity(pod)},
		{"host ports", slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), func(c v1.Container) bool {
			return slices.ContainsFunc(c.Ports, func(port v1.ContainerPort) bool { return port.HostPort != 0 || pod.Spec.HostNetwork })
		})},
		{"volume binding, zones and limits", slices.ContainsFunc(pod.Spec.Volumes, func(volume v1.Volume) bool {
			return volume.PersistentVolumeClaim != nil || volume.Ephemeral != nil
		})},
		{"resource claims", len(pod.Spec.ResourceClaims) > 0},
		{"room held for nominated pods", slices.ContainsFunc(g.nominated, isOther)},
	} {
		if gap.applies {
			names = append(names, gap.name)
		}
	}
	return names
}

func requiresAffinity(pod *v1.Pod) bool {
	a := pod.Spec.Affinity
	return a != nil && a.PodAffinity != nil && len(a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0
}

func requiresAntiAffinity(pod *v1.Pod) bool {
	a := pod.Spec.Affinity
	return a != nil && a.PodAntiAffinity != nil && len(a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0
}
