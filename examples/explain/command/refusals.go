package command

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// weighRefusals turns the doubt about each forbidden list into a note, unless this question may
// depend on that list.
func (in *input) weighRefusals(o *options) error {
	findings := in.objects.Doubts.Findings
	for i, f := range findings {
		if f.Code != verdict.Withheld {
			continue
		}
		resource := schema.ParseGroupResource(f.Object)
		if resource.Group == "" && (resource.Resource == "nodes" || resource.Resource == "pods") {
			return fmt.Errorf("the account may not list %s in the whole cluster, and no question can be answered without them: ask for the ClusterRole whatif", resource)
		}
		if !in.mayTurnOn(resource, o) {
			findings[i].Effect = verdict.EffectNone
		}
	}
	return nil
}

func (in *input) mayTurnOn(resource schema.GroupResource, o *options) bool {
	// Beside these, a question only asks where the waiting pods fit, or which pods can go now.
	simulates := o.changes() || o.consolidate || len(o.headroom) > 0
	// Without a name, it also looks for workloads that are stuck.
	makesPods := simulates || len(o.pods)+len(o.evict) == 0
	switch resource.Resource {
	case "services":
		return false // They change only scores.
	case "nodepools":
		return o.machines != ""
	case "poddisruptionbudgets":
		return o.drain.given() || o.consolidate || len(o.evict) > 0
	case "resourcequotas", "limitranges", "priorityclasses", "runtimeclasses", "controllerrevisions":
		return simulates
	case "namespaces":
		return simulates || in.concernsSome(o, false, hasPodAffinity)
	case "deployments", "replicasets", "replicationcontrollers", "statefulsets", "daemonsets", "jobs":
		return makesPods
	case "cronjobs":
		return len(in.manifests.CronJobs) > 0
	}
	switch resource.Group {
	case "arbiter.k8s.com.cn":
		return slices.Contains(o.policies, "arbiter")
	case "resource.k8s.io":
		return in.concernsSome(o, simulates, mayUseDevices)
	case "", "storage.k8s.io", "snapshot.storage.k8s.io", "carina.storage.io", "csi.aliyun.com":
		return in.concernsSome(o, simulates, mayUseDisks) || simulates && in.hasClaimTemplates()
	default: // The library doubts a pod whose PodGroup is absent by itself.
		return resource.Resource != "podgroups"
	}
}

// concernsSome reports whether the question may place a pod that passes the test. A simulation may place any.
func (in *input) concernsSome(o *options, simulates bool, test func(*v1.PodSpec) bool) bool {
	for _, pod := range slices.Concat(in.objects.Pods, in.manifests.Pods) {
		isNamed := slices.ContainsFunc(o.pods, func(key cluster.Key) bool { return key.Name == pod.Name })
		if (simulates || isNamed || pod.Spec.NodeName == "" && len(o.pods)+len(o.evict) == 0) && test(&pod.Spec) {
			return true
		}
	}
	return simulates && slices.ContainsFunc(slices.Concat(templatesOf(&in.objects), templatesOf(&in.manifests)), test)
}

func templatesOf(o *cluster.Objects) (specs []*v1.PodSpec) {
	for _, w := range o.Deployments {
		specs = append(specs, &w.Spec.Template.Spec)
	}
	for _, w := range o.ReplicaSets {
		specs = append(specs, &w.Spec.Template.Spec)
	}
	for _, w := range o.ReplicationControllers {
		specs = append(specs, &cmp.Or(w.Spec.Template, new(v1.PodTemplateSpec)).Spec)
	}
	for _, w := range o.StatefulSets {
		specs = append(specs, &w.Spec.Template.Spec)
	}
	for _, w := range o.DaemonSets {
		specs = append(specs, &w.Spec.Template.Spec)
	}
	for _, w := range o.Jobs {
		specs = append(specs, &w.Spec.Template.Spec)
	}
	for _, w := range o.CronJobs {
		specs = append(specs, &w.Spec.JobTemplate.Spec.Template.Spec)
	}
	return specs
}

func (in *input) hasClaimTemplates() bool {
	for _, set := range slices.Concat(in.objects.StatefulSets, in.manifests.StatefulSets) {
		if len(set.Spec.VolumeClaimTemplates) > 0 {
			return true
		}
	}
	return len(in.manifests.PersistentVolumeClaims)+len(in.manifests.PersistentVolumes) > 0
}

func hasPodAffinity(spec *v1.PodSpec) bool {
	return spec.Affinity != nil && (spec.Affinity.PodAffinity != nil || spec.Affinity.PodAntiAffinity != nil)
}

func mayUseDisks(spec *v1.PodSpec) bool {
	return slices.ContainsFunc(spec.Volumes, func(v v1.Volume) bool {
		return v.ConfigMap == nil && v.Secret == nil && v.Projected == nil && v.DownwardAPI == nil && v.EmptyDir == nil && v.HostPath == nil && v.Image == nil
	})
}

// mayUseDevices counts an extended resource too, since a DeviceClass may back it.
func mayUseDevices(spec *v1.PodSpec) bool {
	return len(spec.ResourceClaims) > 0 || slices.ContainsFunc(slices.Concat(spec.Containers, spec.InitContainers), func(c v1.Container) bool {
		for name := range c.Resources.Limits {
			if strings.Contains(string(name), "/") {
				return true
			}
		}
		return false
	})
}
