package dump

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

func doubt(code verdict.Code, object, message string) verdict.Finding {
	return verdict.Finding{Code: code, Object: object, Message: message, Effect: verdict.EffectUnknown}
}

// doubts returns those about what the reader holds.
func (r *Reader) doubts() []verdict.Finding {
	findings := slices.Concat(r.findings, r.withheld())
	for _, lack := range []string{cmp.Or(r.missingNamespaces(), r.missingPods()), r.missingDeviceClaims()} {
		if lack != "" && r.base == nil {
			findings = append(findings, doubt(verdict.IncompleteInput, "", "nodes look emptier than they are, since the input lacks "+lack))
		}
	}
	return findings
}

// missingNamespaces finds the output of kubectl cluster-info dump without -A. That has the
// same lists for each namespace, even if they are empty, and a cluster has four namespaces
// from the start.
func (r *Reader) missingNamespaces() string {
	lists := map[string]int{}
	for _, kind := range r.lists {
		lists[kind]++
	}
	if n := lists["PodList"]; n > 0 && n < 4 && lists["NodeList"] > 0 && lists["EventList"] == n && lists["ReplicationControllerList"] == n {
		return "the pods of some namespaces: run kubectl cluster-info dump with -A"
	}
	return ""
}

// reportedPods returns how many pods a workload says it has, and labels that they all have.
func (r *Reader) reportedPods(workload metav1.Object) (pods int, labels map[string]string) {
	report := func(selector *metav1.LabelSelector, observed int64, all, ready int32) (int, map[string]string) {
		// A pod takes time to get ready, so few ready pods were created after the pods were listed.
		if observed == 0 { // A status that no controller wrote may leave them out.
			ready = max(ready, all)
		}
		return int(ready), cmp.Or(selector, new(metav1.LabelSelector)).MatchLabels
	}
	switch o := workload.(type) {
	case *appsv1.DaemonSet:
		return report(o.Spec.Selector, o.Status.ObservedGeneration, o.Status.CurrentNumberScheduled, o.Status.NumberReady)
	case *appsv1.StatefulSet:
		return report(o.Spec.Selector, o.Status.ObservedGeneration, o.Status.Replicas, o.Status.ReadyReplicas)
	case *appsv1.Deployment:
		return report(o.Spec.Selector, o.Status.ObservedGeneration, o.Status.Replicas, o.Status.ReadyReplicas)
	case *appsv1.ReplicaSet:
		if owner := metav1.GetControllerOfNoCopy(o); owner == nil || owner.Kind != "Deployment" || !r.Has("Deployment") {
			return report(o.Spec.Selector, o.Status.ObservedGeneration, o.Status.Replicas, o.Status.ReadyReplicas)
		}
	case *batchv1.Job:
		return report(o.Spec.Selector, o.Generation, 0, ptr.Deref(o.Status.Ready, 0))
	case *v1.ReplicationController:
		return report(&metav1.LabelSelector{MatchLabels: o.Spec.Selector}, o.Status.ObservedGeneration, o.Status.Replicas, o.Status.ReadyReplicas)
	}
	return 0, nil
}

// missingPods compares the pods that workloads report with those that are there.
func (r *Reader) missingPods() string {
	var reported, missing int
	var examples []string
	countPods := sync.OnceValues(r.countPods)
	for _, kind := range []string{"DaemonSet", "StatefulSet", "Deployment", "ReplicaSet", "ReplicationController", "Job"} {
		for _, e := range r.current(builtIn[kind]) {
			pods, labels := r.reportedPods(e.object)
			counts, newest := countPods()
			// No more pods can match a selector than have any one of its labels.
			present := counts[podLabel{namespace: e.object.GetNamespace()}]
			for key, value := range labels {
				present = min(present, counts[podLabel{e.object.GetNamespace(), key, value}])
			}
			reported += pods
			lead := e.object.GetCreationTimestamp().Sub(newest)
			if madeDuringDump := lead > 0 && lead < time.Hour; present < pods && !madeDuringDump {
				missing, examples = missing+pods-present, append(examples, fmt.Sprintf("%s (%d of %d)", describe(e.kind, e.object), pods-present, pods))
			}
		}
	}
	// kubectl lists one kind after the other, so a few are missing from any dump of a busy cluster.
	if missing == 0 || missing < reported && (missing == 1 || missing <= min(3+reported/50, reported/4)) {
		return ""
	}
	return fmt.Sprintf("pods that its workloads report: %s; dump all namespaces, with -A", firstFew(examples))
}

// A podLabel without a key stands for all pods of the namespace.
type podLabel struct{ namespace, key, value string }

func (r *Reader) countPods() (counts map[podLabel]int, newest time.Time) {
	counts = map[podLabel]int{}
	for _, e := range r.entries[builtIn["Pod"]] {
		counts[podLabel{namespace: e.object.GetNamespace()}]++
		for key, value := range e.object.GetLabels() {
			counts[podLabel{e.object.GetNamespace(), key, value}]++
		}
		if created := e.object.GetCreationTimestamp(); created.After(newest) {
			newest = created.Time
		}
	}
	return counts, newest
}
