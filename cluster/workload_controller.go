package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/selector"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// A controller is what the kinds of workload have in common.
type controller struct {
	Workload
	object   metav1.Object
	selector *metav1.LabelSelector
	template *v1.PodTemplateSpec
	// replicas is how many pods should be active. It is 0 for a DaemonSet.
	replicas int
}

func (s *Snapshot) controllerOf(w Workload) (controller, error) {
	switch w.Kind {
	case kindDeployment:
		if o := get[*appsv1.Deployment](s, w.Namespace, w.Name); o != nil {
			return controller{w, o, o.Spec.Selector, &o.Spec.Template, oneUnlessSet(o.Spec.Replicas)}, nil
		}
	case kindReplicaSet:
		if o := get[*appsv1.ReplicaSet](s, w.Namespace, w.Name); o != nil {
			return controller{w, o, o.Spec.Selector, &o.Spec.Template, oneUnlessSet(o.Spec.Replicas)}, nil
		}
	case kindReplicationController:
		if o := get[*v1.ReplicationController](s, w.Namespace, w.Name); o != nil {
			return replicationController(o), nil
		}
	case kindStatefulSet:
		if o := get[*appsv1.StatefulSet](s, w.Namespace, w.Name); o != nil {
			return statefulSetController(o), nil
		}
	case kindDaemonSet:
		if o := get[*appsv1.DaemonSet](s, w.Namespace, w.Name); o != nil {
			return daemonSetController(o), nil
		}
	case kindJob:
		if o := get[*batchv1.Job](s, w.Namespace, w.Name); o != nil {
			return controller{w, o, o.Spec.Selector, jobTemplate(o), parallelismOf(o)}, nil
		}
	default:
		return controller{}, fmt.Errorf("%w: %s is no Deployment, ReplicaSet, ReplicationController, StatefulSet, DaemonSet or Job", ErrInvalidWorkload, w)
	}
	return controller{}, fmt.Errorf("%w: %s", ErrMissingObject, w)
}

func daemonSetController(set *appsv1.DaemonSet) controller {
	return controller{Workload{kindDaemonSet, set.Namespace, set.Name}, set, set.Spec.Selector, &set.Spec.Template, 0}
}

func statefulSetController(set *appsv1.StatefulSet) controller {
	return controller{Workload{kindStatefulSet, set.Namespace, set.Name}, set, set.Spec.Selector, &set.Spec.Template, oneUnlessSet(set.Spec.Replicas)}
}

func replicationController(o *v1.ReplicationController) controller {
	template := cmp.Or(o.Spec.Template, new(v1.PodTemplateSpec))
	sel := &metav1.LabelSelector{MatchLabels: o.Spec.Selector}
	if len(sel.MatchLabels) == 0 {
		sel.MatchLabels = template.Labels
	}
	return controller{Workload{kindReplicationController, o.Namespace, o.Name}, o, sel, template, oneUnlessSet(o.Spec.Replicas)}
}

// validate says why no pods can be made for a controller that has this many.
func (c controller) validate(active int) error {
	sel, _ := selector.Parse(c.selector) // An invalid one selects nothing.
	switch {
	case c.replicas < 0 || c.replicas > maxReplicas:
		return fmt.Errorf("asks for %d pods, and the limit is %d", c.replicas, maxReplicas)
	case c.replicas <= active && c.Kind != kindDaemonSet:
		return nil
	case len(c.template.Spec.Containers) == 0:
		return errors.New("has no template with containers")
	case c.selector != nil && !sel.Matches(c.template.Labels):
		return errors.New("has a selector that does not match its template's labels")
	default:
		return nil
	}
}

// stillWaiting returns the active pods without a node, less those that the controller
// deletes first if it has too many.
func (c controller) stillWaiting(active []*v1.Pod) []*v1.Pod {
	waiting := slices.DeleteFunc(slices.Clone(active), func(pod *v1.Pod) bool { return pod.Spec.NodeName != "" })
	slices.SortFunc(waiting, compareByOrdinal)
	if c.Kind == kindDaemonSet {
		return waiting
	}
	excess := max(0, len(active)-c.replicas)
	return waiting[:max(0, len(waiting)-excess)]
}

func oneUnlessSet(n *int32) int {
	if n == nil {
		return 1
	}
	return int(*n)
}

// jobTemplate adds the labels that the API server gives the template of a Job.
func jobTemplate(job *batchv1.Job) *v1.PodTemplateSpec {
	template := job.Spec.Template
	if job.Spec.Selector == nil {
		template.Labels = withDefaults(template.Labels, map[string]string{batchv1.JobNameLabel: job.Name, "job-name": job.Name})
	}
	return &template
}

// parallelismOf returns how many pods the Job wants to have running now.
func parallelismOf(job *batchv1.Job) int {
	for _, c := range job.Status.Conditions {
		if c.Status == v1.ConditionTrue && c.Type != batchv1.JobSuspended {
			return 0 // Every other condition ends the Job.
		}
	}
	switch {
	case job.Spec.Suspend != nil && *job.Spec.Suspend:
		return 0
	case job.Spec.Completions != nil:
		return min(oneUnlessSet(job.Spec.Parallelism), max(0, int(*job.Spec.Completions)-int(job.Status.Succeeded)))
	case job.Status.Succeeded > 0:
		return 0 // In a work queue, one success means that the work is done.
	default:
		return oneUnlessSet(job.Spec.Parallelism)
	}
}

// activePods returns the pods that the controller counts: its own and the orphans
// that it would adopt, unless they have finished or are being deleted.
func (s *Snapshot) activePods(c controller) (active []*v1.Pod) {
	var sel selector.Selector // A Job's manifest has none, and its owner must tell.
	if c.selector != nil {
		sel, _ = selector.Parse(c.selector) // An invalid one selects nothing.
	}
	for entry := range s.index.Pods.Namespace(c.Namespace).Selected(sel) {
		pod := s.index.Pods.Value(entry)
		owner := metav1.GetControllerOfNoCopy(pod)
		ownedDirectly := owner != nil && owner.Kind == c.Kind && owner.Name == c.Name
		owned := ownedDirectly || owner != nil && s.WorkloadOf(pod) == c.Workload
		adopted := owner == nil && c.selector != nil
		if (owned || adopted) && !podstate.Finished(pod) && !podstate.Terminating(pod) {
			active = append(active, pod)
		}
	}
	return active
}
