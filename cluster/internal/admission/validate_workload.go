package admission

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
)

// validateWorkload finds nothing in other kinds. It reads an unset field as its default.
func validateWorkload(o state.Object) *fault {
	var f *fault
	// A name is shorter where it becomes part of a label or a host name.
	validName := isDNSSubdomain
	upTo := func(limit int) func(string) bool {
		return func(name string) bool { return len(name) <= limit && isDNSSubdomain(name) }
	}
	switch o := o.(type) {
	case *appsv1.Deployment:
		f = validateDeployment(&o.Spec)
	case *appsv1.ReplicaSet:
		f = cmp.Or(notNegative("replicas", o.Spec.Replicas), validateLongRunning(o.Spec.Selector, &o.Spec.Template, nil))
	case *v1.ReplicationController:
		f = validateReplicationController(&o.Spec)
	case *appsv1.StatefulSet:
		f, validName = validateStatefulSet(&o.Spec), isDNSLabel
	case *appsv1.DaemonSet:
		f = cmp.Or(validateLongRunning(o.Spec.Selector, &o.Spec.Template, nil), validateDaemonStrategy(&o.Spec.UpdateStrategy).under("updateStrategy"))
	case *batchv1.Job:
		if f = validateJob(&o.Spec); !ptr.Deref(o.Spec.ManualSelector, false) {
			validName = upTo(63)
		}
	case *batchv1.CronJob:
		f, validName = validateJob(&o.Spec.JobTemplate.Spec).under("jobTemplate.spec"), upTo(52)
	default:
		return nil
	}
	return cmp.Or(validateName("metadata.name", o.GetName(), validName), validateLabels("metadata.labels", o.GetLabels()), f.under("spec"))
}

// validateLongRunning has the rules for a workload whose pods run until they are deleted.
func validateLongRunning(selector *metav1.LabelSelector, template *v1.PodTemplateSpec, claims []v1.PersistentVolumeClaim) *fault {
	if selector == nil || len(selector.MatchLabels)+len(selector.MatchExpressions) == 0 {
		return faultAt("selector", "is required")
	}
	return cmp.Or(
		validateSelects(selector, template),
		validateTemplate(template, claims).under("template"),
		oneOf("template.spec.restartPolicy", template.Spec.RestartPolicy, v1.RestartPolicyAlways),
		faultIf(template.Spec.ActiveDeadlineSeconds != nil, "template.spec.activeDeadlineSeconds", "is only for Jobs and single pods"))
}

func validateSelects(selector *metav1.LabelSelector, template *v1.PodTemplateSpec) *fault {
	if f := validateSelector("selector", selector); f != nil {
		return f
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return faultIf(err != nil || !parsed.Matches(labels.Set(template.Labels)), "selector", "does not match the labels of the template")
}

func validateReplicationController(spec *v1.ReplicationControllerSpec) *fault {
	if spec.Template == nil {
		return faultAt("template", "is required")
	}
	selector := &metav1.LabelSelector{MatchLabels: spec.Selector}
	if len(spec.Selector) == 0 {
		selector.MatchLabels = spec.Template.Labels
	}
	return cmp.Or(notNegative("replicas", spec.Replicas), validateLongRunning(selector, spec.Template, nil))
}

func validateDeployment(spec *appsv1.DeploymentSpec) *fault {
	return cmp.Or(
		notNegative("replicas", spec.Replicas),
		notNegative("minReadySeconds", &spec.MinReadySeconds),
		faultIf(ptr.Deref(spec.ProgressDeadlineSeconds, 600) <= spec.MinReadySeconds, "progressDeadlineSeconds", "must be more than minReadySeconds"),
		validateLongRunning(spec.Selector, &spec.Template, nil),
		validateDeploymentStrategy(&spec.Strategy).under("strategy"))
}

func validateDeploymentStrategy(strategy *appsv1.DeploymentStrategy) *fault {
	rolling := strategy.RollingUpdate
	switch {
	case rolling == nil:
		return oneOf("type", strategy.Type, appsv1.RollingUpdateDeploymentStrategyType, appsv1.RecreateDeploymentStrategyType)
	case strategy.Type != "" && strategy.Type != appsv1.RollingUpdateDeploymentStrategyType:
		return faultAt("rollingUpdate", "is only for the type RollingUpdate")
	}
	return cmp.Or(
		validateCount("maxSurge", rolling.MaxSurge),
		validateShare("maxUnavailable", rolling.MaxUnavailable),
		faultIf(isZero(rolling.MaxSurge) && isZero(rolling.MaxUnavailable), "maxUnavailable", "may not be 0 when maxSurge is 0"),
	).under("rollingUpdate")
}

func validateDaemonStrategy(strategy *appsv1.DaemonSetUpdateStrategy) *fault {
	f := oneOf("type", strategy.Type, appsv1.RollingUpdateDaemonSetStrategyType, appsv1.OnDeleteDaemonSetStrategyType)
	rolling := strategy.RollingUpdate
	if f != nil || rolling == nil || strategy.Type == appsv1.OnDeleteDaemonSetStrategyType {
		return f
	}
	surges := rolling.MaxSurge != nil && !isZero(rolling.MaxSurge)
	return cmp.Or(
		validateShare("maxSurge", rolling.MaxSurge),
		validateShare("maxUnavailable", rolling.MaxUnavailable),
		faultIf(!surges && isZero(rolling.MaxUnavailable), "maxUnavailable", "may not be 0 when maxSurge is 0"),
		faultIf(surges && !isZero(rolling.MaxUnavailable), "maxUnavailable", "must be set to 0 when maxSurge is not 0"),
	).under("rollingUpdate")
}

func validateStatefulSet(spec *appsv1.StatefulSetSpec) *fault {
	f := cmp.Or(
		notNegative("replicas", spec.Replicas),
		notNegative("minReadySeconds", &spec.MinReadySeconds),
		faultIf(spec.Ordinals != nil && spec.Ordinals.Start < 0, "ordinals.start", "may not be negative"),
		oneOf("podManagementPolicy", spec.PodManagementPolicy, appsv1.OrderedReadyPodManagement, appsv1.ParallelPodManagement),
		oneOf("updateStrategy.type", spec.UpdateStrategy.Type, appsv1.RollingUpdateStatefulSetStrategyType, appsv1.OnDeleteStatefulSetStrategyType),
		validateLongRunning(spec.Selector, &spec.Template, spec.VolumeClaimTemplates),
		each("volumeClaimTemplates", spec.VolumeClaimTemplates, func(claim *v1.PersistentVolumeClaim) *fault {
			return validateClaimSpec(&claim.Spec).under("spec")
		}))
	rolling := spec.UpdateStrategy.RollingUpdate
	if f != nil || rolling == nil {
		return f
	}
	return cmp.Or(
		faultIf(spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType, "", "is only for the type RollingUpdate"),
		notNegative("partition", rolling.Partition),
		validateShare("maxUnavailable", rolling.MaxUnavailable),
		faultIf(isZero(rolling.MaxUnavailable), "maxUnavailable", "may not be 0"),
	).under("updateStrategy.rollingUpdate")
}

func validateJob(spec *batchv1.JobSpec) *fault {
	policy := spec.Template.Spec.RestartPolicy
	mode := ptr.Deref(spec.CompletionMode, "")
	f := cmp.Or(
		notNegative("parallelism", spec.Parallelism),
		notNegative("completions", spec.Completions),
		notNegative("backoffLimit", spec.BackoffLimit),
		notNegative("activeDeadlineSeconds", spec.ActiveDeadlineSeconds),
		oneOf("completionMode", mode, batchv1.NonIndexedCompletion, batchv1.IndexedCompletion),
		faultIf(mode == batchv1.IndexedCompletion && spec.Completions == nil && spec.Parallelism != nil, "completions", "is required for an indexed Job"),
		validateTemplate(&spec.Template, nil).under("template"),
		faultIf(policy == "" && !isSketch(&spec.Template.Spec), "template.spec.restartPolicy", "is required, and must be one of OnFailure, Never"),
		oneOf("template.spec.restartPolicy", policy, v1.RestartPolicyOnFailure, v1.RestartPolicyNever),
		faultIf(spec.PodFailurePolicy != nil && policy == v1.RestartPolicyOnFailure, "template.spec.restartPolicy", "must be Never with a podFailurePolicy"))
	switch {
	case f != nil:
		return f
	case spec.Selector != nil:
		return validateSelects(spec.Selector, &spec.Template)
	}
	return faultIf(ptr.Deref(spec.ManualSelector, false), "selector", "is required")
}

func validateBudget(spec *policyv1.PodDisruptionBudgetSpec) *fault {
	return cmp.Or(
		faultIf(spec.MinAvailable != nil && spec.MaxUnavailable != nil, "", "may not have both minAvailable and maxUnavailable"),
		validateShare("minAvailable", spec.MinAvailable),
		validateShare("maxUnavailable", spec.MaxUnavailable),
		validateSelector("selector", spec.Selector))
}

var percentage = regexp.MustCompile(`^[0-9]+%$`)

// validateCount is for a number of pods or a percentage.
func validateCount(path string, n *intstr.IntOrString) *fault {
	switch {
	case n == nil:
		return nil
	case n.Type == intstr.String:
		return faultIf(!percentage.MatchString(n.StrVal), path, "must be a number or a percentage")
	}
	return notNegative(path, &n.IntVal)
}

// validateShare is [validateCount] for a part of a whole.
func validateShare(path string, n *intstr.IntOrString) *fault {
	return cmp.Or(validateCount(path, n), faultIf(n != nil && n.Type == intstr.String && numberIn(n) > 100, path, "may be at most 100%"))
}

func isZero(n *intstr.IntOrString) bool { return n != nil && numberIn(n) == 0 }

func numberIn(n *intstr.IntOrString) int {
	if n.Type == intstr.Int {
		return int(n.IntVal)
	}
	number, _ := strconv.Atoi(strings.TrimSuffix(n.StrVal, "%")) // validateCount reports other text.
	return number
}

// validateTemplate takes the claim templates of a StatefulSet, which its containers may mount.
func validateTemplate(template *v1.PodTemplateSpec, claims []v1.PersistentVolumeClaim) *fault {
	spec := template.Spec
	spec.Volumes = slices.Clip(spec.Volumes)
	for i := range claims {
		if name := claims[i].Name; !hasVolume(&spec, name) {
			spec.Volumes = append(spec.Volumes, v1.Volume{Name: name})
		}
	}
	return cmp.Or(
		faultIf(len(spec.Containers) == 0, "spec.containers", "is required"),
		validateLabels("metadata.labels", template.Labels),
		validatePodSpec(&spec).under("spec"))
}
