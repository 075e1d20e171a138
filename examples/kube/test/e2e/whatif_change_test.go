package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"sigs.k8s.io/yaml"

	whatif "github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/examples/kube/test/e2e/internal/scenario"
)

// play sets up a scenario's cluster, makes its change, and returns what happened.
func (c *liveCluster) play(s scenario.Scenario, order order) scenario.Recording {
	for _, manifests := range s.Setup {
		for _, manifest := range manifests {
			_, err := c.tryApply(manifest)
			c.check(err)
		}
		c.settle()
	}
	r := scenario.Recording{Seed: s.Seed, Kind: s.Kind, Change: s.Change, Dump: c.dump(s.Namespaces...), Time: time.Now()}
	r.Before, c.steps, c.order = c.statuses(), nil, order

	c.cordon(s.Change.Drain)
	c.cutOff(s.Change.Fail)
	for _, w := range s.Change.Delete {
		c.check(c.workloads(w).Delete(c.ctx, w.Name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
		c.waitUntilIdle()
		r.Named = append(r.Named, w.String())
	}
	for _, manifest := range s.Change.Apply {
		applied, err := c.tryApply(manifest)
		if apierrors.IsInvalid(err) || apierrors.IsForbidden(err) {
			// kubectl goes on with the next manifest.
			r.Refused = append(r.Refused, err.Error())
			continue
		}
		c.check(err)
		if _, exists := c.statuses()[applied.String()]; exists {
			r.Named = append(r.Named, applied.String())
		}
	}
	for _, scale := range s.Change.Scale {
		c.scale(scale.Workload, scale.Replicas)
		r.Named = append(r.Named, scale.Workload.String())
	}
	if len(s.Change.Drain) > 0 {
		for pod, wave := range c.drain(s.Change.Drain, s.Change.Remove) {
			if wave == 0 {
				r.NotEvicted = append(r.NotEvicted, pod)
			}
		}
	}
	c.settle()
	if len(s.Change.Fail) > 0 {
		c.endTolerations(s.Change.Fail)
		c.settle()
	}
	for _, pod := range c.allPods() {
		if !podutil.IsPodReady(pod) {
			c.step("%s ends %s and not ready on %q. %s", pod.Name, pod.Status.Phase, pod.Spec.NodeName, refusal(pod))
		}
	}
	r.After, r.Steps = c.statuses(), c.steps
	return r
}

// tryApply applies one manifest, and lets the controllers and admission take note of it.
func (c *liveCluster) tryApply(manifest string) (whatif.Workload, error) {
	var object unstructured.Unstructured
	c.check(yaml.Unmarshal([]byte(manifest), &object))
	resource := must(c.mapper.RESTMapping(object.GroupVersionKind().GroupKind())).Resource
	_, err := c.resource(resource).Namespace(object.GetNamespace()).Apply(c.ctx, object.GetName(), &object, metav1.ApplyOptions{FieldManager: "e2e", Force: true})
	c.waitUntilIdle()
	return whatif.Workload{Kind: object.GetKind(), Namespace: object.GetNamespace(), Name: object.GetName()}, err
}

func (c *liveCluster) workloads(w whatif.Workload) dynamic.ResourceInterface {
	return c.resource(must(c.mapper.ResourceFor(schema.GroupVersionResource{Resource: strings.ToLower(w.Kind)}))).Namespace(w.Namespace)
}

func (c *liveCluster) scale(w whatif.Workload, replicas int32) {
	must(c.workloads(w).Patch(c.ctx, w.Name, types.MergePatchType, fmt.Appendf(nil, `{"spec": {"replicas": %d}}`, replicas), metav1.PatchOptions{}, "scale"))
	c.waitUntilIdle()
}

// taint plays the node lifecycle controller, which would need heartbeats from the kubelets.
func (c *liveCluster) taint(node, key string, effect v1.TaintEffect) {
	taints := append(slices.Clone(c.node(node).Spec.Taints), v1.Taint{Key: key, Effect: effect})
	patch := fmt.Appendf(nil, `{"spec": {"taints": %s}}`, must(json.Marshal(taints)))
	must(c.client.CoreV1().Nodes().Patch(c.ctx, node, types.MergePatchType, patch, metav1.PatchOptions{}))
	c.waitUntilIdle()
}

func (c *liveCluster) cordon(nodes []string) {
	for _, node := range nodes {
		must(c.client.CoreV1().Nodes().Patch(c.ctx, node, types.MergePatchType, []byte(`{"spec": {"unschedulable": true}}`), metav1.PatchOptions{}))
		c.taint(node, v1.TaintNodeUnschedulable, v1.TaintEffectNoSchedule)
	}
}

func (c *liveCluster) podsOn(nodes ...string) []*v1.Pod {
	return slices.DeleteFunc(c.allPods(), func(pod *v1.Pod) bool { return !slices.Contains(nodes, pod.Spec.NodeName) })
}

// drain does what kubectl drain --ignore-daemonsets --force does, on all the cordoned
// nodes at once. It retries the refused evictions when the cluster is at rest, and ends
// when that frees none. It returns the round in which each pod went, or 0.
func (c *liveCluster) drain(nodes []string, remove bool) (waves map[string]int) {
	evictable := func(nodes ...string) []*v1.Pod {
		return slices.DeleteFunc(c.podsOn(nodes...), func(pod *v1.Pod) bool {
			owner := metav1.GetControllerOf(pod)
			return owner != nil && owner.Kind == "DaemonSet"
		})
	}
	waves = map[string]int{}
	for wave, evicted := 1, true; evicted; wave++ {
		evicted = false
		// kubectl evicts them all at once, so any of them may be first to spend a budget.
		pods := evictable(nodes...)
		slices.SortStableFunc(pods, func(a, b *v1.Pod) int {
			return cmp.Or(cmp.Compare(a.Spec.NodeName, b.Spec.NodeName), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
		})
		for _, pod := range pods {
			waves[pod.Name] = 0
			if c.evict(pod) {
				waves[pod.Name], evicted = wave, true
			}
		}
		before := c.podStates()
		c.settle()
		for _, node := range nodes {
			if remove && c.node(node) != nil && len(evictable(node)) == 0 {
				c.removeNode(node)
				c.settle()
			}
		}
		evicted = evicted || c.podStates() != before
		// A controller may have deleted a pod that could not be evicted.
		for _, pod := range pods {
			if waves[pod.Name] == 0 && !slices.ContainsFunc(c.podsOn(nodes...), func(left *v1.Pod) bool { return left.UID == pod.UID }) {
				waves[pod.Name] = wave
			}
		}
	}
	return waves
}

func (c *liveCluster) evict(pod *v1.Pod) bool {
	eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: pod.Name, Namespace: pod.Namespace}}
	// By default the client would wait for ten seconds after a refusal, and try again.
	err := c.client.PolicyV1().RESTClient().Post().AbsPath("/api/v1/namespaces", pod.Namespace, "pods", pod.Name, "eviction").Body(eviction).MaxRetries(0).Do(c.ctx).Error()
	c.step("evict %s from %s: %v", pod.Name, pod.Spec.NodeName, err)
	// The second is the answer for a pod that has two budgets.
	if apierrors.IsTooManyRequests(err) || err != nil && strings.Contains(err.Error(), "more than one PodDisruptionBudget") {
		return false
	}
	c.checkUnlessStale(err)
	c.waitUntilIdle()
	return true
}

// removeNode also plays the pod garbage collector, which deletes the pods of a node that is gone.
func (c *liveCluster) removeNode(node string) {
	c.check(c.client.CoreV1().Nodes().Delete(c.ctx, node, metav1.DeleteOptions{}))
	c.waitUntilIdle()
	for _, pod := range c.podsOn(node) {
		c.forceDelete(pod)
	}
	c.step("remove %s", node)
}

// cutOff does what the node lifecycle controller does when kubelets fall silent.
func (c *liveCluster) cutOff(nodes []string) {
	for _, node := range nodes {
		must(c.client.CoreV1().Nodes().PatchStatus(c.ctx, node, []byte(`{"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}}`)))
		c.taint(node, v1.TaintNodeUnreachable, v1.TaintEffectNoSchedule)
	}
	for _, pod := range c.podsOn(nodes...) {
		patch := []byte(`{"status": {"conditions": [{"type": "Ready", "status": "False"}]}}`)
		_, err := c.client.CoreV1().Pods(pod.Namespace).Patch(c.ctx, pod.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
		c.checkUnlessStale(err)
	}
}

// endTolerations skips the five minutes for which pods tolerate an unreachable node. The
// taint eviction controller then deletes them.
func (c *liveCluster) endTolerations(nodes []string) {
	c.step("five minutes pass")
	for _, pod := range c.podsOn(nodes...) {
		for i, toleration := range pod.Spec.Tolerations {
			if toleration.TolerationSeconds != nil {
				patch := fmt.Appendf(nil, `[{"op": "replace", "path": "/spec/tolerations/%d/tolerationSeconds", "value": 0}]`, i)
				must(c.client.CoreV1().Pods(pod.Namespace).Patch(c.ctx, pod.Name, types.JSONPatchType, patch, metav1.PatchOptions{}))
			}
		}
	}
	// The controller must see the new tolerations first, since it never shortens a wait.
	c.waitUntilIdle()
	for _, node := range nodes {
		c.taint(node, v1.TaintNodeUnreachable, v1.TaintEffectNoExecute)
	}
}
