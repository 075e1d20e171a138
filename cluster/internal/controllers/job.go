package controllers

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/internal/merge"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// A job runs as many pods at once as it has work for. Nobody can tell how long they take,
// so here they keep their room.
type job struct {
	s *state.State
	*batchv1.Job
}

// replicas returns how many pods the Job wants to have running now.
func (j job) replicas() int {
	parallelism := replicasOf(j.Spec.Parallelism)
	switch {
	case j.hasCondition(batchv1.JobComplete, batchv1.JobSuccessCriteriaMet, batchv1.JobFailed, batchv1.JobFailureTarget), ptr.Deref(j.Spec.Suspend, false):
		return 0
	case j.Spec.Completions != nil:
		return min(parallelism, max(0, int(*j.Spec.Completions)-int(j.Status.Succeeded)-j.failedIndexes()))
	case j.Status.Succeeded > 0: // In a work queue, one success means that no more pods are needed.
		active, _ := countPods(j.s, state.RefOf(j.Job))
		return min(parallelism, active)
	default:
		return parallelism
	}
}

func (j job) hasCondition(kinds ...batchv1.JobConditionType) bool {
	return slices.ContainsFunc(j.Status.Conditions, func(c batchv1.JobCondition) bool {
		return c.Status == v1.ConditionTrue && slices.Contains(kinds, c.Type)
	})
}

// failedIndexes counts the indexes in a list such as "1,3-5".
func (j job) failedIndexes() (n int) {
	for interval := range strings.FieldsFuncSeq(ptr.Deref(j.Status.FailedIndexes, ""), func(r rune) bool { return r == ',' }) {
		from, to, _ := strings.Cut(interval, "-")
		first, _ := strconv.Atoi(from)
		last, _ := strconv.Atoi(cmp.Or(to, from))
		n += last - first + 1
	}
	return n
}

// waitsForTermination reports whether a pod is replaced only once it is completely gone.
func (j job) waitsForTermination() bool {
	return ptr.Deref(j.Spec.PodReplacementPolicy, "") == batchv1.Failed || j.Spec.PodFailurePolicy != nil
}

func (j job) sync(m *Manager) Actions {
	w, wanted := state.RefOf(j.Job), j.replicas()
	active, _ := countPods(j.s, w)
	if active > wanted {
		return Actions{Delete: firstToGo(j.s, w, w, active-wanted, m.now)}
	}
	missing := wanted - active
	for pod := range j.s.PodsOf(w) {
		if j.waitsForTermination() && podstate.Terminating(pod) && !podstate.Finished(pod) {
			missing--
		}
	}
	if missing <= 0 {
		return Actions{}
	}
	pod := *m.prototype(j.s, j.Job, "batch/v1", &j.Spec.Template)
	if j.Spec.Selector == nil { // The API server adds these to the template.
		pod.Labels = merge.Maps(map[string]string{batchv1.JobNameLabel: j.Name, "job-name": j.Name}, pod.Labels)
	}
	return Actions{Create: replicas(&pod, j.Name+"-job-new-", missing)}
}

func (j job) pattern() (*metav1.LabelSelector, *v1.PodTemplateSpec) {
	return j.Spec.Selector, &j.Spec.Template
}

func (j job) status(*Manager) Status {
	_, available := countPods(j.s, state.RefOf(j.Job))
	failed := j.hasCondition(batchv1.JobFailed, batchv1.JobFailureTarget) || j.failedIndexes() > 0
	return Status{Desired: j.replicas(), Ready: available, Updated: available, Failed: failed}
}

func (j job) adopt() []state.Object { return adoptPods(j.s, j.Job, "batch/v1", j.Spec.Selector) }

func (j job) templateOf(*v1.Pod) *v1.PodTemplateSpec { return &j.Spec.Template }

func (j job) scaled(parallelism int32) state.Object {
	scaled := *j.Job
	scaled.Spec.Parallelism = &parallelism
	return &scaled
}

// CountDisruption returns the pod's Job once it has counted the pod's eviction as a
// failure, or nil if no Job does.
func CountDisruption(s *state.State, pod *v1.Pod) *batchv1.Job {
	const defaultBackoffLimit = 6
	held, ok := Find(s, state.ControllerOf(pod)).(*batchv1.Job)
	if !ok || (job{s, held}).replicas() == 0 {
		return nil
	}
	action := actionOnDisruption(held)
	if action == batchv1.PodFailurePolicyActionIgnore {
		return nil
	}
	counted := *held
	counted.Status.Failed++
	limit, perIndex := ptr.Deref(held.Spec.BackoffLimit, defaultBackoffLimit), held.Spec.BackoffLimitPerIndex
	if perIndex != nil {
		limit = ptr.Deref(held.Spec.BackoffLimit, math.MaxInt32)
	}
	switch {
	case action == batchv1.PodFailurePolicyActionFailJob || counted.Status.Failed > limit:
		return withCondition(&counted, batchv1.JobFailed)
	case action == batchv1.PodFailurePolicyActionFailIndex || perIndex != nil && numberIn(pod, batchv1.JobIndexFailureCountAnnotation) >= int(*perIndex):
		index := strconv.Itoa(numberIn(pod, batchv1.JobCompletionIndexAnnotation))
		counted.Status.FailedIndexes = new(strings.TrimPrefix(ptr.Deref(held.Status.FailedIndexes, "")+","+index, ","))
	}
	return &counted
}

// MayFailOnExit reports whether the pod's Job has a rule by which it fails if the pod's containers
// exit as they usually do when they are stopped: with the code of SIGTERM or SIGKILL.
func MayFailOnExit(s *state.State, pod *v1.Pod) bool {
	held, ok := Find(s, state.ControllerOf(pod)).(*batchv1.Job)
	if !ok {
		return false
	}
	for _, rule := range ptr.Deref(held.Spec.PodFailurePolicy, batchv1.PodFailurePolicy{}).Rules {
		codes := rule.OnExitCodes
		if slices.ContainsFunc(rule.OnPodConditions, isDisruption) {
			return false // The first rule that matches decides.
		}
		matches := func(code int32) bool {
			return codes != nil && slices.Contains(codes.Values, code) == (codes.Operator == batchv1.PodFailurePolicyOnExitCodesOpIn)
		}
		if fails := rule.Action == batchv1.PodFailurePolicyActionFailJob || rule.Action == batchv1.PodFailurePolicyActionFailIndex; fails && (matches(143) || matches(137)) {
			return true
		}
	}
	return false
}

func isDisruption(p batchv1.PodFailurePolicyOnPodConditionsPattern) bool {
	return p.Type == v1.DisruptionTarget && cmp.Or(p.Status, v1.ConditionTrue) == v1.ConditionTrue
}

func actionOnDisruption(job *batchv1.Job) batchv1.PodFailurePolicyAction {
	for _, rule := range ptr.Deref(job.Spec.PodFailurePolicy, batchv1.PodFailurePolicy{}).Rules {
		if slices.ContainsFunc(rule.OnPodConditions, isDisruption) {
			return rule.Action
		}
	}
	return batchv1.PodFailurePolicyActionCount
}

func withCondition(job *batchv1.Job, kind batchv1.JobConditionType) *batchv1.Job {
	job = new(*job)
	job.Status.Conditions = append(slices.Clip(job.Status.Conditions), batchv1.JobCondition{Type: kind, Status: v1.ConditionTrue})
	return job
}

// Completed returns the Job as it is once its work is done.
func Completed(job *batchv1.Job) *batchv1.Job { return withCondition(job, batchv1.JobComplete) }

// TrialOf returns a Job that the CronJob would create.
func TrialOf(cron *batchv1.CronJob) *batchv1.Job {
	template := &cron.Spec.JobTemplate
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: cron.Namespace, Name: cron.Name + "-trial", Labels: template.Labels, Annotations: template.Annotations,
			OwnerReferences: []metav1.OwnerReference{controllerRef(cron, "batch/v1")},
		},
		Spec: template.Spec,
	}
}
