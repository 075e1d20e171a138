package admission

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/internal/merge"
)

// updateWorkload completes o from old, and returns a field of the spec that it changes
// but may not. It does nothing to other kinds.
func updateWorkload(old, o state.Object) *fault {
	switch o := o.(type) {
	case *appsv1.Deployment:
		held := &as(old, o).Spec
		orDefault(&o.Spec.Replicas, held.Replicas)
		keepRestart(&held.Template, &o.Spec.Template)
		return unchanged("selector", held.Selector, o.Spec.Selector)
	case *appsv1.ReplicaSet:
		held := &as(old, o).Spec
		orDefault(&o.Spec.Replicas, held.Replicas)
		return unchanged("selector", held.Selector, o.Spec.Selector)
	case *v1.ReplicationController:
		orDefault(&o.Spec.Replicas, as(old, o).Spec.Replicas)
	case *appsv1.DaemonSet:
		held := &as(old, o).Spec
		keepRestart(&held.Template, &o.Spec.Template)
		return unchanged("selector", held.Selector, o.Spec.Selector)
	case *appsv1.StatefulSet:
		return updateStatefulSet(&as(old, o).Spec, &o.Spec)
	case *batchv1.Job:
		return updateJob(as(old, o), &o.Spec)
	case *batchv1.CronJob:
		orDefault(&o.Spec.Suspend, as(old, o).Spec.Suspend)
	}
	return nil
}

// keepRestart keeps the annotation of kubectl rollout restart. No manifest has it and
// applying one leaves it in place, so its absence must not make a new revision.
func keepRestart(old, template *v1.PodTemplateSpec) {
	const key = "kubectl.kubernetes.io/restartedAt"
	if when, restarted := old.Annotations[key]; restarted {
		template.Annotations = merge.Maps(map[string]string{key: when}, template.Annotations)
	}
}

func updateStatefulSet(old, spec *appsv1.StatefulSetSpec) *fault {
	orDefault(&spec.Replicas, old.Replicas)
	keepRestart(&old.Template, &spec.Template)
	if IsRedacted(&old.Template) {
		spec.VolumeClaimTemplates = RedactClaimTemplates(spec.VolumeClaimTemplates)
	}
	return cmp.Or(
		unchanged("selector", old.Selector, spec.Selector),
		unchanged("serviceName", old.ServiceName, spec.ServiceName),
		unchanged("podManagementPolicy", cmp.Or(old.PodManagementPolicy, appsv1.OrderedReadyPodManagement), cmp.Or(spec.PodManagementPolicy, appsv1.OrderedReadyPodManagement)),
		unchanged("volumeClaimTemplates", defaultedClaims(old.VolumeClaimTemplates), defaultedClaims(spec.VolumeClaimTemplates)))
}

func defaultedClaims(templates []v1.PersistentVolumeClaim) []v1.PersistentVolumeClaim {
	templates = slices.Clone(templates)
	for i := range templates {
		claim := &templates[i]
		claim.TypeMeta = metav1.TypeMeta{}
		orDefault(&claim.Status.Phase, v1.ClaimPending)
		setClaimDefaults(&claim.Spec)
	}
	return templates
}

// jobLabels are those that the API server adds to a Job's template.
var jobLabels = []string{batchv1.JobNameLabel, batchv1.ControllerUidLabel, "job-name", "controller-uid"}

func updateJob(job *batchv1.Job, spec *batchv1.JobSpec) *fault {
	old := &job.Spec
	orDefault(&spec.Selector, old.Selector)
	orDefault(&spec.Parallelism, old.Parallelism)
	orDefault(&spec.Completions, old.Completions)
	orDefault(&spec.Suspend, old.Suspend)
	for _, key := range jobLabels {
		if value, added := old.Template.Labels[key]; added {
			spec.Template.Labels = merge.Maps(map[string]string{key: value}, spec.Template.Labels)
		}
	}
	allowed := &old.Template
	if ptr.Deref(old.Suspend, false) && job.Status.Active == 0 {
		allowed = whileSuspended(&old.Template, &spec.Template)
	}
	f := cmp.Or(
		unchanged("selector", old.Selector, spec.Selector),
		unchangedOr("completionMode", old.CompletionMode, spec.CompletionMode, batchv1.NonIndexedCompletion),
		unchanged("backoffLimitPerIndex", old.BackoffLimitPerIndex, spec.BackoffLimitPerIndex),
		faultIf(!sameTemplateBut(allowed, &spec.Template, jobLabels...), "template", "cannot be changed"))
	// An indexed Job may change its completions together with its parallelism.
	elastic := ptr.Deref(spec.CompletionMode, "") == batchv1.IndexedCompletion && ptr.Equal(spec.Completions, spec.Parallelism)
	if elastic {
		return f
	}
	oldCompletions := old.Completions
	if old.Parallelism == nil && spec.Completions != nil {
		orDefault(&oldCompletions, ptr.To[int32](1))
	}
	return cmp.Or(f, unchanged("completions", oldCompletions, spec.Completions))
}

// whileSuspended returns the old template with those parts of the new one that a Job
// without pods may change: its metadata, where its pods go, and their resources.
func whileSuspended(old, template *v1.PodTemplateSpec) *v1.PodTemplateSpec {
	allowed, wanted := *old, &template.Spec
	allowed.Labels, allowed.Annotations = template.Labels, template.Annotations
	if digest, redacted := old.Annotations[specDigestKey]; redacted {
		allowed.Annotations = merge.Maps(allowed.Annotations, map[string]string{specDigestKey: digest})
	}
	spec := &allowed.Spec
	spec.NodeSelector, spec.Tolerations, spec.SchedulingGates = wanted.NodeSelector, wanted.Tolerations, wanted.SchedulingGates
	if spec.Affinity = withNodeAffinity(spec.Affinity, wanted.Affinity); spec.Affinity == nil && same(wanted.Affinity, new(v1.Affinity)) {
		spec.Affinity = wanted.Affinity
	}
	copyContainers(spec)
	for c := range containers(spec) {
		for own := range containers(wanted) {
			if own.Name == c.Name {
				c.Resources = own.Resources
			}
		}
	}
	return &allowed
}
