package clustertest

import (
	"path"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/internal/testkit/draw"
)

// The pod to place, and all claims and workloads, are in the home namespace.
const (
	homeNamespace  = "prod"
	otherNamespace = "dev"
)

// Scenarios generates scenarios of up to 6 nodes and 16 pods, over every filter
// and score of kube-scheduler's default profile. Some pods are nominated,
// terminating, finished or being resized, and now and then the pod to place lacks
// a claim. The objects are as an API server would hold them, with UIDs.
//
// No scenario leaves kube-scheduler a free choice: an image has one size, volumes
// differ in size, and a class has at most one CSIStorageCapacity for a node.
func Scenarios() *rapid.Generator[Scenario] {
	return rapid.Custom(func(t *rapid.T) Scenario {
		g := &generator{
			selection: draw.OneIn(t, "taints and node affinity", 2),
			ports:     draw.OneIn(t, "host ports", 4),
			affinity:  draw.OneIn(t, "pod affinity", 2),
			storage:   draw.OneIn(t, "storage", 2),
		}
		g.drawNodes(t)
		g.drawNamespaces(t)
		g.drawWorkloads(t)
		if g.storage {
			g.drawStorage(t)
		}
		g.Pods = draw.Named(t, "p", draw.Pick(t, "at least", 0, 3, 8), 16, g.drawOtherPod)
		pod := g.drawIncomingPod(t)
		pods := append(slices.Clone(g.Pods), pod)
		identify("pod", pods)
		for _, p := range pods {
			g.addClassesOf(p)
			g.addEphemeralClaims(t, p)
		}
		return Scenario{Objects: g.Objects, Pod: pod}
	})
}

// A generator holds the objects drawn so far. Each scenario uses only some groups
// of features, since with all at once hardly any node would fit.
type generator struct {
	cluster.Objects
	selection, ports, affinity, storage bool
}

// identify gives each object a UID, without which it would count as a manifest.
func identify[T metav1.Object](kind string, objects []T) {
	for _, o := range objects {
		o.SetUID(types.UID(path.Join(kind, o.GetNamespace(), o.GetName())))
	}
}

// upTo draws a short list that is empty about half the time.
func upTo[T any](t *rapid.T, label string, n int, one func(*rapid.T) T) []T {
	if !rapid.Bool().Draw(t, "any "+label) {
		return nil
	}
	return slices.Clip(rapid.SliceOfN(rapid.Custom(one), 1, n).Draw(t, label))
}

func (g *generator) drawNodeName(t *rapid.T) string { return draw.Pick(t, "node", g.Nodes...).Name }

func namespaceLabels() map[string][]string {
	return map[string][]string{"team": {"red", "blue"}, v1.LabelMetadataName: {homeNamespace, otherNamespace}}
}

func (g *generator) drawNamespaces(t *rapid.T) {
	for _, name := range []string{homeNamespace, otherNamespace} {
		namespace := &v1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: draw.Labels(t, namespaceLabels(), 4)}}
		metav1.SetMetaDataLabel(&namespace.ObjectMeta, v1.LabelMetadataName, name)
		g.Namespaces = append(g.Namespaces, namespace)
	}
	identify("namespace", g.Namespaces)
}

// drawWorkloads draws what a pod without spread constraints is spread by.
func (g *generator) drawWorkloads(t *rapid.T) {
	for _, app := range []string{"web", "db"} {
		meta, labels := metav1.ObjectMeta{Namespace: homeNamespace, Name: app}, map[string]string{appKey: app}
		if draw.OneIn(t, "replica set", 2) {
			template := v1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec:       v1.PodSpec{Containers: []v1.Container{{Name: "c0", Image: app}}},
			}
			spec := appsv1.ReplicaSetSpec{Replicas: new(int32(3)), Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: template}
			g.ReplicaSets = append(g.ReplicaSets, &appsv1.ReplicaSet{ObjectMeta: meta, Spec: spec})
		}
		if draw.OneIn(t, "service", 4) {
			g.Services = append(g.Services, &v1.Service{ObjectMeta: meta, Spec: v1.ServiceSpec{Selector: labels, ClusterIP: v1.ClusterIPNone}})
		}
	}
	identify("replicaset", g.ReplicaSets)
	identify("service", g.Services)
}

// addClassesOf adds the classes from which admission takes a pod's priority and overhead.
func (g *generator) addClassesOf(pod *v1.Pod) {
	name := pod.Spec.PriorityClassName
	if name != "" && !slices.ContainsFunc(g.PriorityClasses, func(c *schedulingv1.PriorityClass) bool { return c.Name == name }) {
		g.PriorityClasses = append(g.PriorityClasses, &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Value: *pod.Spec.Priority})
		identify("priorityclass", g.PriorityClasses)
	}
	if name := pod.Spec.RuntimeClassName; name != nil && g.RuntimeClasses == nil {
		overhead := &nodev1.Overhead{PodFixed: pod.Spec.Overhead}
		g.RuntimeClasses = []*nodev1.RuntimeClass{{ObjectMeta: metav1.ObjectMeta{Name: *name}, Handler: *name, Overhead: overhead}}
		identify("runtimeclass", g.RuntimeClasses)
	}
}
