package podindex_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/index/podindex"
	"github.com/schedpolicy/schedpolicy/internal/index/selector"
	"github.com/schedpolicy/schedpolicy/internal/object"
	cf "github.com/schedpolicy/schedpolicy/internal/testkit/clusterfixture"
	"github.com/schedpolicy/schedpolicy/internal/testkit/draw"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
)

func TestMain(m *testing.M) { fixture.RunSeeded(m, 200) }

func podLabels() map[string][]string {
	return map[string][]string{"app": {"web", "db", ""}, "rev": {"1", "2"}}
}

func drawPod(t *rapid.T) *v1.Pod {
	pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{
		Namespace: draw.Pick(t, "namespace", "a", "b"), Name: fmt.Sprint(rapid.IntRange(0, 7).Draw(t, "name")), Labels: draw.Labels(t, podLabels(), 3),
	}}
	pod.Spec.NodeName, pod.Status.Phase = draw.Pick(t, "node", "n0", "n1", ""), draw.Pick(t, "phase", v1.PodRunning, v1.PodPending, v1.PodFailed)
	if draw.OneIn(t, "terminating", 4) {
		pod.DeletionTimestamp = new(metav1.Unix(1, 0))
	}
	return pod
}

func nodeNames() []string { return []string{"n0", "n1"} }

func spotOf(pod *v1.Pod) podindex.Spot {
	if pod.Spec.NodeName == "" || pod.Status.Phase == v1.PodFailed {
		return podindex.Nowhere()
	}
	return podindex.Spot{Row: int32(slices.Index(nodeNames(), pod.Spec.NodeName)), Terminating: pod.DeletionTimestamp != nil}
}

// A version is an index with its plain model.
type version struct {
	index podindex.Index[*v1.Pod]
	pods  map[types.NamespacedName]*v1.Pod
}

func TestEveryVersionEqualsItsModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		versions := []version{{pods: map[types.NamespacedName]*v1.Pod{}}}
		for range 10 {
			next, b := versions[len(versions)-1-rapid.IntRange(0, min(1, len(versions)-1)).Draw(t, "back")], new(immutable.Batch)
			next.pods = maps.Clone(next.pods)
			for _, pod := range rapid.SliceOfN(rapid.Custom(drawPod), 1, 8).Draw(t, "pods") {
				if key := object.Key(pod); draw.OneIn(t, "delete", 3) {
					next.index.Delete(b, next.index.Find(key))
					delete(next.pods, key)
				} else {
					next.index.SetSpot(b, next.index.Put(b, podindex.EntryOf(pod, pod.Spec.NodeName), pod), spotOf(pod))
					next.pods[key] = pod
				}
			}
			versions = append(versions, next)
		}
		for _, v := range versions {
			v.checkLookups(t)
			v.checkSelector(t, draw.Selector(t, podLabels()))
		}
	})
}

func (v version) checkLookups(t *rapid.T) {
	nodes, namespaces, found := sets.New[string](), sets.New[string](), map[types.NamespacedName]*v1.Pod{}
	for key, pod := range v.pods {
		nodes.Insert(pod.Spec.NodeName)
		namespaces.Insert(pod.Namespace)
		cf.Same(t, "pod", v.index.Value(v.index.Find(key)), pod)
	}
	// A name outlives no pod that has it.
	cf.Same(t, "nodes", slices.Sorted(v.index.Nodes()), sets.List(nodes))
	all, _ := v.index.NamespacesWith(nil)
	cf.Same(t, "namespaces", slices.Sorted(all), sets.List(namespaces))
	cf.Same(t, "pods by namespace", v.index.Namespace("a").Len()+v.index.Namespace("b").Len(), len(v.pods))
	for node := range nodes {
		for entry, pod := range v.index.On(node) {
			if found[entry.NamespacedName] != nil || pod.Spec.NodeName != node {
				t.Fatalf("%s is on %q twice, or wrongly", entry, node)
			}
			found[entry.NamespacedName] = pod
		}
	}
	cf.Same(t, "pods by node", found, v.pods)
}

func (v version) checkSelector(t *rapid.T, api *metav1.LabelSelector) {
	reference, err := metav1.LabelSelectorAsSelector(api)
	cf.Must(t, err)
	sel, err := selector.Parse(api)
	cf.Must(t, err)
	v.checkNamespacesWith(t, sel)
	for _, which := range []podindex.Which{podindex.Running, podindex.Placed} {
		var got, want []string
		gotCounts, wantCounts := map[string]int32{}, map[string]int32{}
		for _, pod := range v.pods {
			if pod.Namespace != "a" || !reference.Matches(labels.Set(pod.Labels)) {
				continue
			}
			want = append(want, pod.Name)
			if pod.Spec.NodeName != "" && pod.Status.Phase != v1.PodFailed && (which == podindex.Placed || pod.DeletionTimestamp == nil) {
				wantCounts[pod.Spec.NodeName]++
			}
		}
		for entry := range v.index.Namespace("a").Selected(sel) {
			got = append(got, entry.Name)
		}
		v.index.Namespace("a").CountByRow(sel, which, func(row, n int32) { gotCounts[nodeNames()[row]] += n })
		maps.DeleteFunc(gotCounts, func(_ string, n int32) bool { return n == 0 })
		cf.Same(t, "selected pods", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
		cf.Same(t, "counts", gotCounts, wantCounts)
	}
}

// The shortlist must be the namespaces that meet one of the selector's requirements.
func (v version) checkNamespacesWith(t *rapid.T, sel selector.Selector) {
	names, atMost := v.index.NamespacesWith(sel)
	got := slices.Sorted(names)
	demands := slices.DeleteFunc(slices.Clone(sel), func(r selector.Requirement) bool { return r.Negated })
	meetsExactly := func(r selector.Requirement) bool {
		want := sets.New[string]()
		for _, pod := range v.pods {
			if (selector.Selector{r}).Matches(pod.Labels) {
				want.Insert(pod.Namespace)
			}
		}
		return slices.Equal(got, sets.List(want))
	}
	if len(got) > atMost || len(demands) > 0 && !slices.ContainsFunc(demands, meetsExactly) {
		t.Fatalf("the namespaces with %s are %v, and at most %d", sel, got, atMost)
	}
}

func TestAnEntryOutlivesANewStatusButNotNewLabels(t *testing.T) {
	var index podindex.Index[*v1.Pod]
	put := func(text string) *podindex.Entry {
		pod := cf.Pod("web", "n0", "", "metadata: {labels: {app: web}}", text)
		return index.Put(new(immutable.Batch), podindex.EntryOf(pod, "n0"), pod)
	}
	first, running := put(""), put("status: {phase: Running}")
	if running != first || index.Value(first).Status.Phase != v1.PodRunning {
		t.Error("a new status made a new entry, or left the old value")
	}
	if put("metadata: {labels: {app: db}}") == first || index.Value(first) != nil {
		t.Error("new labels left the old entry in place")
	}
}

func TestLeaving(t *testing.T) {
	var index podindex.Index[bool]
	pods, b := []*v1.Pod{cf.Pod("stays", "n0", ""), cf.Pod("leaves", "n0", ""), cf.Pod("elsewhere", "n1", "")}, new(immutable.Batch)
	for _, pod := range pods {
		index.Put(b, podindex.EntryOf(pod, pod.Spec.NodeName), true)
	}
	cf.Same(t, "entries", index.Leaving("n0", []*v1.Pod{nil, pods[0]}), []*podindex.Entry{index.Find(object.Key(pods[1]))})
}
