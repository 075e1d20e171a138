package parity

import (
	"fmt"
	"math/rand/v2"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/topologyspread"
)

const (
	podsPerNode         = 30
	replicasPerWorkload = 50
)

// A spreadCluster describes a benchmark's cluster: three zones, 30 pods a node
// placed at random, and workloads of 50 replicas with a Service and a
// ReplicaSet each.
type spreadCluster struct {
	name       string
	nodes      int
	namespaces int
	// honor gives pods a node selector and nodeTaintsPolicy Honor.
	honor bool
	// giant makes the first 50,000 pods one workload, and places only its pods.
	giant bool
	// notIn makes each selector exclude one workload instead of naming it.
	notIn bool
	// exists makes each selector ask only for a key that every pod has.
	exists bool
	// stateful gives every pod labels of its own.
	stateful bool
}

func typicalSpreadCluster() spreadCluster {
	return spreadCluster{name: "typical", nodes: 5000, namespaces: 100}
}

func (c spreadCluster) workloads() int { return c.nodes * podsPerNode / replicasPerWorkload }

func (c spreadCluster) objects() topologyspread.Objects {
	var objects topologyspread.Objects
	for i := range c.nodes {
		objects.Nodes = append(objects.Nodes, benchmarkNode(i))
	}
	random := rand.New(rand.NewPCG(1, 1))
	for i := range c.nodes * podsPerNode {
		workload := i / replicasPerWorkload
		if c.giant && i < 50_000 {
			workload = 0
		}
		pod := c.pod(workload, i)
		pod.Spec.NodeName = objects.Nodes[random.IntN(c.nodes)].Name
		objects.Pods = append(objects.Pods, pod)
	}
	for workload := range c.workloads() {
		pod := c.pod(workload, 0)
		meta, app := metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Labels["app"]}, map[string]string{"app": pod.Labels["app"]}
		objects.Services = append(objects.Services, &v1.Service{ObjectMeta: meta, Spec: v1.ServiceSpec{Selector: app}})
		objects.ReplicaSets = append(objects.ReplicaSets, &appsv1.ReplicaSet{ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": meta.Name, "pod-template-hash": pod.Labels["pod-template-hash"]}},
		}})
	}
	return objects
}

func benchmarkNode(i int) *v1.Node {
	name := fmt.Sprintf("ip-10-%d-%d-%d.ec2.internal", i/50_000, i/250%200, i%250)
	node := &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
		v1.LabelHostname: name, v1.LabelTopologyZone: fmt.Sprint("zone-", i%3), v1.LabelTopologyRegion: "region-0",
		v1.LabelOSStable: "linux", v1.LabelArchStable: "amd64", "pool": "general",
	}}}
	node.Status.Allocatable = v1.ResourceList{
		v1.ResourceCPU: resource.MustParse("64"), v1.ResourceMemory: resource.MustParse("256Gi"), v1.ResourcePods: resource.MustParse("110"),
	}
	if i%5 == 0 {
		node.Labels["pool"] = "batch"
	}
	if i%10 == 1 {
		node.Spec.Taints = []v1.Taint{{Key: "dedicated", Value: "gpu", Effect: v1.TaintEffectNoSchedule}}
	}
	return node
}

var benchmarkContainers = []v1.Container{{Name: "app", Image: "app", Resources: v1.ResourceRequirements{
	Requests: v1.ResourceList{v1.ResourceCPU: resource.MustParse("100m"), v1.ResourceMemory: resource.MustParse("128Mi")},
}}}

func (c spreadCluster) pod(workload, serial int) *v1.Pod {
	app := fmt.Sprint("app-", workload)
	name := fmt.Sprint(app, "-", serial)
	pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{
		Namespace: fmt.Sprint("team-", workload%c.namespaces), Name: name, UID: types.UID(name),
		Labels:          map[string]string{"app": app, "pod-template-hash": fmt.Sprintf("%08x", workload*7919), "tier": fmt.Sprint("tier-", workload%3)},
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: app, Controller: new(true)}},
	}}
	pod.Spec.Containers = benchmarkContainers
	if c.stateful {
		pod.Labels[appsv1.StatefulSetPodNameLabel], pod.Labels[appsv1.PodIndexLabel] = name, fmt.Sprint(serial%replicasPerWorkload)
	}
	return pod
}

// incoming returns the pod of the i-th cycle, which has one hard zone
// constraint and one soft hostname constraint.
func (c spreadCluster) incoming(i int) *v1.Pod {
	workload := i * 7 % c.workloads()
	if c.giant {
		workload = 0
	}
	pod := c.pod(workload, c.nodes*podsPerNode+i)
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{"app": pod.Labels["app"]}}
	if c.notIn {
		selector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: "app", Operator: metav1.LabelSelectorOpNotIn, Values: []string{fmt.Sprint("app-", workload+1)}},
		}}
	}
	if c.exists {
		selector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "app", Operator: metav1.LabelSelectorOpExists}}}
	}
	var taintsPolicy *v1.NodeInclusionPolicy
	if c.honor {
		pod.Spec.NodeSelector, taintsPolicy = map[string]string{"pool": "general"}, new(v1.NodeInclusionPolicyHonor)
	}
	pod.Spec.TopologySpreadConstraints = []v1.TopologySpreadConstraint{
		{TopologyKey: v1.LabelTopologyZone, MaxSkew: 1, WhenUnsatisfiable: v1.DoNotSchedule, LabelSelector: selector, NodeTaintsPolicy: taintsPolicy},
		{TopologyKey: v1.LabelHostname, MaxSkew: 1, WhenUnsatisfiable: v1.ScheduleAnyway, LabelSelector: selector, NodeTaintsPolicy: taintsPolicy},
	}
	return pod
}
