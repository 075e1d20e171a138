package e2e

import (
	"encoding/json"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	deploymentutil "k8s.io/kubernetes/pkg/controller/deployment/util"
	jobutil "k8s.io/kubernetes/pkg/controller/job/util"

	"github.com/schedpolicy/schedpolicy/examples/kube/test/e2e/internal/scenario"
)

func resources(version schema.GroupVersion, names ...string) (list []schema.GroupVersionResource) {
	for _, name := range names {
		list = append(list, version.WithResource(name))
	}
	return list
}

var (
	// caseResources are deleted before each case, owners first.
	caseResources = slices.Concat(
		resources(appsv1.SchemeGroupVersion, "deployments", "replicasets", "statefulsets", "daemonsets", "controllerrevisions"),
		resources(batchv1.SchemeGroupVersion, "jobs"), resources(policyv1.SchemeGroupVersion, "poddisruptionbudgets"),
		resources(v1.SchemeGroupVersion, "resourcequotas", "limitranges", "pods", "persistentvolumeclaims", "persistentvolumes", "nodes"),
		resources(storagev1.SchemeGroupVersion, "volumeattachments", "csinodes"),
	)
	lastingResources = slices.Concat(
		resources(v1.SchemeGroupVersion, "namespaces", "services"), resources(schedulingv1.SchemeGroupVersion, "priorityclasses"),
		resources(storagev1.SchemeGroupVersion, "storageclasses", "csidrivers"),
	)
)

func (c *cluster) resource(resource schema.GroupVersionResource) dynamic.NamespaceableResourceInterface {
	return dynamic.NewForConfigOrDie(c.admin).Resource(resource)
}

func (c *liveCluster) cached(resource schema.GroupVersionResource) (objects []metav1.Object) {
	for _, object := range must(must(c.informers.ForResource(resource)).Lister().List(labels.Everything())) {
		objects = append(objects, object.(metav1.Object))
	}
	return objects
}

// dump returns the cluster as kubectl get prints it. Of the namespaces, which outlast
// their cases, it has only these.
func (c *cluster) dump(namespaces ...string) []byte {
	list := unstructured.UnstructuredList{Object: map[string]any{"apiVersion": "v1", "kind": "List"}}
	for _, resource := range slices.Concat(lastingResources, caseResources) {
		var items []unstructured.Unstructured
		if resource.Resource == "namespaces" {
			for _, name := range namespaces {
				items = append(items, *must(c.resource(resource).Get(c.t.Context(), name, metav1.GetOptions{})))
			}
		} else {
			items = must(c.resource(resource).List(c.t.Context(), metav1.ListOptions{})).Items
		}
		for _, item := range items {
			item.SetManagedFields(nil)
			list.Items = append(list.Items, item)
		}
	}
	return must(json.MarshalIndent(&list, "", " "))
}

// statuses counts the pods of each workload, which have its name as their label app.
func (c *liveCluster) statuses() map[string]scenario.Status {
	statuses, pods := map[string]scenario.Status{}, c.allPods()
	// A pod is updated if its label revisionKey has the value revision.
	add := func(kind string, workload metav1.Object, desired int32, revisionKey, revision string, s scenario.Status) {
		s.Desired = int(desired)
		for _, pod := range pods {
			if pod.Namespace != workload.GetNamespace() || pod.Labels["app"] != workload.GetName() || pod.DeletionTimestamp != nil {
				continue
			}
			s.Gated = s.Gated || len(pod.Spec.SchedulingGates) > 0
			s.Placeholder = corev1helpers.PodPriority(pod) < 0
			if podutil.IsPodReady(pod) {
				s.Ready, s.ReadyOn = s.Ready+1, append(s.ReadyOn, pod.Spec.NodeName)
				if pod.Labels[revisionKey] == revision {
					s.Updated++
				}
			} else {
				s.Unready++
			}
		}
		statuses[kind+"/"+workload.GetNamespace()+"/"+workload.GetName()] = s
	}

	apps, all := c.informers.Apps().V1(), labels.Everything()
	for _, d := range must(apps.Deployments().Lister().List(all)) {
		var hash string
		if set := deploymentutil.FindNewReplicaSet(d, must(apps.ReplicaSets().Lister().ReplicaSets(d.Namespace).List(all))); set != nil {
			hash = set.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
		}
		add("Deployment", d, *d.Spec.Replicas, appsv1.DefaultDeploymentUniqueLabelKey, hash, scenario.Status{})
	}
	for _, set := range must(apps.StatefulSets().Lister().List(all)) {
		s := scenario.Status{OnDelete: set.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType}
		if rolling := set.Spec.UpdateStrategy.RollingUpdate; rolling != nil {
			s.Partition = int(*rolling.Partition)
		}
		add("StatefulSet", set, *set.Spec.Replicas, appsv1.ControllerRevisionHashLabelKey, set.Status.UpdateRevision, s)
	}
	for _, set := range must(apps.DaemonSets().Lister().List(all)) {
		revisions := must(apps.ControllerRevisions().Lister().ControllerRevisions(set.Namespace).List(labels.SelectorFromSet(set.Spec.Template.Labels)))
		newest := slices.MaxFunc(revisions, func(a, b *appsv1.ControllerRevision) int { return int(a.Revision - b.Revision) })
		s := scenario.Status{OnDelete: set.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType}
		add("DaemonSet", set, set.Status.DesiredNumberScheduled, appsv1.ControllerRevisionHashLabelKey, newest.Labels[appsv1.ControllerRevisionHashLabelKey], s)
	}
	for _, job := range must(c.informers.Batch().V1().Jobs().Lister().List(all)) {
		desired := *job.Spec.Parallelism
		if job.Spec.Completions != nil {
			desired = min(desired, *job.Spec.Completions)
		}
		failed := jobutil.IsJobFinished(job) || slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool { return c.Type == batchv1.JobFailureTarget })
		if failed || *job.Spec.Suspend {
			desired = 0
		}
		add("Job", job, desired, "app", job.Name, scenario.Status{Failed: failed})
	}
	for _, pod := range pods {
		if metav1.GetControllerOf(pod) == nil {
			add("Pod", pod, 1, "app", pod.Name, scenario.Status{})
		}
	}
	return statuses
}
