package dump

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// inputFindings returns the doubts about what the reader and its overlays hold.
func (r *Reader) inputFindings() []verdict.Finding {
	findings := slices.Clone(r.findings)
	if r.base == nil {
		findings = slices.Concat(findings, r.missingNamespaces(), r.missingPods(), r.missingDeviceClaims())
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return append(findings, r.overlayFindings...)
}

// missingNamespaces finds the output of kubectl cluster-info dump without -A. That has the
// same lists for each namespace, even if they are empty, and a cluster has four namespaces
// from the start.
func (r *Reader) missingNamespaces() []verdict.Finding {
	count := r.lists["PodList"]
	if count == 0 || count >= 4 || r.lists["NodeList"] == 0 || r.lists["EventList"] != count || r.lists["ReplicationControllerList"] != count {
		return nil
	}
	return []verdict.Finding{doubt(verdict.IncompleteInput, "the input has the pods of only %d of the namespaces, so nodes look emptier than they are: run kubectl cluster-info dump with -A", count)}
}

// A workload says how many pods it has.
type workload struct {
	entry
	labels map[string]string
	pods   int
}

func (r *Reader) workloads() (all []workload) {
	for _, name := range []string{"DaemonSet", "StatefulSet", "Deployment", "ReplicaSet", "ReplicationController"} {
		for _, e := range r.current(builtIn[name]) {
			var selector *metav1.LabelSelector
			var observed int64
			var replicas, ready int32
			switch o := e.object.(type) {
			case *appsv1.DaemonSet:
				selector, observed, replicas, ready = o.Spec.Selector, o.Status.ObservedGeneration, o.Status.CurrentNumberScheduled, o.Status.NumberReady
			case *appsv1.StatefulSet:
				selector, observed, replicas, ready = o.Spec.Selector, o.Status.ObservedGeneration, o.Status.Replicas, o.Status.ReadyReplicas
			case *appsv1.Deployment:
				selector, observed, replicas, ready = o.Spec.Selector, o.Status.ObservedGeneration, o.Status.Replicas, o.Status.ReadyReplicas
			case *appsv1.ReplicaSet:
				if owner := metav1.GetControllerOf(o); owner != nil && owner.Kind == "Deployment" && r.Has("Deployment") {
					continue
				}
				selector, observed, replicas, ready = o.Spec.Selector, o.Status.ObservedGeneration, o.Status.Replicas, o.Status.ReadyReplicas
			case *v1.ReplicationController:
				selector, observed, replicas, ready = &metav1.LabelSelector{MatchLabels: o.Spec.Selector}, o.Status.ObservedGeneration, o.Status.Replicas, o.Status.ReadyReplicas
			}
			// A pod takes time to get ready, so few of those are newer than the list of pods.
			// A status that no controller wrote may leave them out.
			if observed == 0 {
				ready = max(ready, replicas)
			}
			if ready > 0 {
				all = append(all, workload{e, cmp.Or(selector, new(metav1.LabelSelector)).MatchLabels, int(ready)})
			}
		}
	}
	return all
}

// missingPods compares the pods that workloads report with those that are there. kubectl
// lists one kind after the other, so a few are missing from any dump of a busy cluster.
func (r *Reader) missingPods() []verdict.Finding {
	workloads := r.workloads()
	if len(workloads) == 0 {
		return nil
	}
	counts, newest := r.countPods()
	var reported, missing, whollyMissing int
	var examples []string
	for _, w := range workloads {
		// No more pods can match a selector than have any one of its labels.
		present := counts[podLabel{namespace: w.object.GetNamespace()}]
		for key, value := range w.labels {
			present = min(present, counts[podLabel{w.object.GetNamespace(), key, value}])
		}
		reported += w.pods
		justMade := !newest.IsZero() && w.object.GetCreationTimestamp().Sub(newest).Abs() < time.Hour && w.object.GetCreationTimestamp().After(newest)
		if present >= w.pods || justMade {
			continue
		}
		missing += w.pods - present
		if present == 0 {
			whollyMissing += w.pods
		}
		examples = append(examples, fmt.Sprintf("%s (%d of %d)", describe(w.kind, w.object), w.pods-present, w.pods))
	}
	const few = 3
	if missing <= few+reported/50 && whollyMissing < reported && (whollyMissing < 2 || 4*whollyMissing <= reported) {
		return nil
	}
	return []verdict.Finding{doubt(verdict.IncompleteInput, "the input lacks pods that its workloads report, so nodes look emptier than they are: %s; dump all namespaces, with -A", firstFew(examples))}
}

// A podLabel without a key stands for all pods of the namespace.
type podLabel struct{ namespace, key, value string }

func (r *Reader) countPods() (counts map[podLabel]int, newest time.Time) {
	counts = map[podLabel]int{}
	for _, e := range r.entries[builtIn["Pod"]] {
		namespace := e.object.GetNamespace()
		counts[podLabel{namespace: namespace}]++
		for key, value := range e.object.GetLabels() {
			counts[podLabel{namespace, key, value}]++
		}
		if created := e.object.GetCreationTimestamp(); created.After(newest) {
			newest = created.Time
		}
	}
	return counts, newest
}

// objectName returns the name of an object in a finding.
func objectName(kind Kind, object metav1.Object) string {
	return path.Join(kind.Name, object.GetNamespace(), cmp.Or(object.GetName(), object.GetGenerateName()))
}
