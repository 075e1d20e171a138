package parity

import (
	"fmt"
	"math/rand/v2"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/cluster"
)

const (
	benchPodsPerNode = 30
	benchReplicas    = 50
	benchNamespaces  = 100
	benchDriver      = "disk.csi.example.com"
)

// A benchCluster describes a benchmark's cluster: three zones, and 30 pods a node
// placed at random, in workloads of 50 over 100 namespaces. No two objects share
// memory, as in an informer's store.
//
// In the typical one, each workload has a Service and a ReplicaSet, so its pods are
// spread by default. Three workloads in ten prefer anti-affinity by host, and one
// requires it.
type benchCluster struct {
	name  string
	nodes int
	// plain leaves the pods nothing but their requests.
	plain bool
	// volumes taints one node in ten, and has every pod require a pool of four nodes
	// in five. A pending pod has a bound zonal claim and one yet to be provisioned.
	// One running pod in ten has a bound claim.
	volumes bool
}

func (c benchCluster) workloads() int { return c.nodes * benchPodsPerNode / benchReplicas }

// build returns the cluster, and a pending pod of each workload. The cluster has
// the claims of the pending pods, but not the pods.
func (c benchCluster) build() (objects cluster.Objects, pending []*v1.Pod) {
	for i := range benchNamespaces {
		name := fmt.Sprint("team-", i)
		objects.Namespaces = append(objects.Namespaces, &v1.Namespace{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{v1.LabelMetadataName: name}},
		})
	}
	for i := range c.nodes {
		objects.Nodes = append(objects.Nodes, c.node(i))
	}
	if c.volumes {
		addBenchDriver(&objects)
	}
	random := rand.New(rand.NewPCG(1, 1))
	for workload := range c.workloads() {
		c.addWorkload(&objects, workload, random)
		pod := c.pod(workload, benchReplicas)
		if c.volumes {
			addBenchBoundClaim(&objects, pod, fmt.Sprint("zone-", workload%3))
			addBenchClaim(&objects, pod, "scratch")
		}
		pending = append(pending, pod)
	}
	return objects, pending
}

func (c benchCluster) node(i int) *v1.Node {
	name := fmt.Sprintf("ip-10-%d-%d-%d.ec2.internal", i/50_000, i/250%200, i%250)
	node := &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name), Labels: map[string]string{
		v1.LabelHostname: name, v1.LabelTopologyZone: fmt.Sprint("zone-", i%3), v1.LabelTopologyRegion: "region-0",
		v1.LabelOSStable: "linux", v1.LabelArchStable: "amd64", "pool": "general",
	}}}
	node.Status.Allocatable = v1.ResourceList{
		v1.ResourceCPU: resource.MustParse("64"), v1.ResourceMemory: resource.MustParse("256Gi"), v1.ResourcePods: resource.MustParse("110"),
	}
	if i%5 == 0 {
		node.Labels["pool"] = "batch"
	}
	if c.volumes && i%10 == 1 {
		node.Spec.Taints = []v1.Taint{{Key: "dedicated", Value: "gpu", Effect: v1.TaintEffectNoSchedule}}
	}
	return node
}

// addWorkload puts each replica on another node, and on one that admits it.
func (c benchCluster) addWorkload(objects *cluster.Objects, workload int, random *rand.Rand) {
	taken := map[*v1.Node]bool{}
	for len(taken) < benchReplicas {
		node := objects.Nodes[random.IntN(c.nodes)]
		admits := !c.volumes || node.Labels["pool"] == "general" && len(node.Spec.Taints) == 0
		if taken[node] || !admits {
			continue
		}
		pod := c.pod(workload, len(taken))
		pod.Spec.NodeName, pod.Status.Phase, taken[node] = node.Name, v1.PodRunning, true
		if c.volumes && workload%10 == 9 {
			addBenchBoundClaim(objects, pod, node.Labels[v1.LabelTopologyZone])
		}
		objects.Pods = append(objects.Pods, pod)
	}
	if c.plain {
		return
	}
	template := c.pod(workload, 0)
	meta := metav1.ObjectMeta{Namespace: template.Namespace, Name: template.Labels["app"]}
	objects.Services = append(objects.Services, &v1.Service{ObjectMeta: meta, Spec: v1.ServiceSpec{Selector: map[string]string{"app": meta.Name}}})
	meta.UID = template.OwnerReferences[0].UID
	objects.ReplicaSets = append(objects.ReplicaSets, &appsv1.ReplicaSet{ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{
		Replicas: new(int32(benchReplicas)),
		Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": meta.Name, "pod-template-hash": template.Labels["pod-template-hash"]}},
		Template: v1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: template.Labels}, Spec: template.Spec},
	}})
}

func (c benchCluster) pod(workload, replica int) *v1.Pod {
	app := fmt.Sprint("app-", workload)
	name := fmt.Sprint(app, "-", replica)
	pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{
		// Ten neighbours share a namespace, so that each has workloads of every sort.
		Namespace: fmt.Sprint("team-", workload/10%benchNamespaces), Name: name, UID: types.UID(name),
		Labels: map[string]string{"app": app, "pod-template-hash": fmt.Sprintf("%08x", workload*7919), "tier": fmt.Sprint("tier-", workload%3)},
	}}
	pod.Spec.SchedulerName = v1.DefaultSchedulerName
	pod.Spec.Containers = []v1.Container{{Name: "app", Image: "registry.example.com/" + app + ":1", Resources: v1.ResourceRequirements{Requests: v1.ResourceList{
		v1.ResourceCPU:    *resource.NewMilliQuantity(int64(1+workload%7)*100, resource.DecimalSI),
		v1.ResourceMemory: *resource.NewQuantity(int64(1+workload%11)*256<<20, resource.BinarySI),
	}}}}
	if !c.plain {
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: app, UID: types.UID(app), Controller: new(true)}}
		pod.Spec.Affinity = c.affinity(workload, app)
	}
	return pod
}

func (c benchCluster) affinity(workload int, app string) *v1.Affinity {
	var affinity v1.Affinity
	term := v1.PodAffinityTerm{TopologyKey: v1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}}
	switch workload % 10 {
	case 1, 4, 7:
		affinity.PodAntiAffinity = &v1.PodAntiAffinity{
			PreferredDuringSchedulingIgnoredDuringExecution: []v1.WeightedPodAffinityTerm{{Weight: 100, PodAffinityTerm: term}},
		}
	case 2:
		affinity.PodAntiAffinity = &v1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []v1.PodAffinityTerm{term}}
	}
	if c.volumes {
		affinity.NodeAffinity = &v1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: benchNodeSelector("pool", "general")}
	}
	if affinity == (v1.Affinity{}) {
		return nil
	}
	return &affinity
}

func benchNodeSelector(key, value string) *v1.NodeSelector {
	return &v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{{
		MatchExpressions: []v1.NodeSelectorRequirement{{Key: key, Operator: v1.NodeSelectorOpIn, Values: []string{value}}},
	}}}
}

// addBenchDriver gives bound and unbound claims a class each. With one class,
// kube-scheduler would try every bound volume on every node.
func addBenchDriver(objects *cluster.Objects) {
	objects.CSIDrivers = []*storagev1.CSIDriver{{ObjectMeta: metav1.ObjectMeta{Name: benchDriver}}}
	for _, name := range []string{"data", "scratch"} {
		objects.StorageClasses = append(objects.StorageClasses, &storagev1.StorageClass{
			ObjectMeta: metav1.ObjectMeta{Name: name}, Provisioner: benchDriver, VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
		})
	}
	for _, node := range objects.Nodes {
		objects.CSINodes = append(objects.CSINodes, &storagev1.CSINode{
			ObjectMeta: metav1.ObjectMeta{Name: node.Name},
			Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{{
				Name: benchDriver, NodeID: node.Name, Allocatable: &storagev1.VolumeNodeResources{Count: new(int32(25))},
			}}},
		})
	}
}

func addBenchClaim(objects *cluster.Objects, pod *v1.Pod, class string) *v1.PersistentVolumeClaim {
	name := class + "-" + pod.Name
	claim := &v1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: name, UID: types.UID(name), ResourceVersion: "1"},
		Spec: v1.PersistentVolumeClaimSpec{
			StorageClassName: &class, AccessModes: []v1.PersistentVolumeAccessMode{v1.ReadWriteOnce},
			Resources: v1.VolumeResourceRequirements{Requests: v1.ResourceList{v1.ResourceStorage: resource.MustParse("10Gi")}},
		},
		Status: v1.PersistentVolumeClaimStatus{Phase: v1.ClaimPending},
	}
	objects.PersistentVolumeClaims = append(objects.PersistentVolumeClaims, claim)
	pod.Spec.Volumes = append(pod.Spec.Volumes, v1.Volume{
		Name: class, VolumeSource: v1.VolumeSource{PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: name}},
	})
	return claim
}

func addBenchBoundClaim(objects *cluster.Objects, pod *v1.Pod, zone string) {
	claim := addBenchClaim(objects, pod, "data")
	name := "pv-" + claim.Name
	claim.Annotations = map[string]string{"pv.kubernetes.io/bind-completed": "yes"}
	claim.Spec.VolumeName, claim.Status.Phase = name, v1.ClaimBound
	objects.PersistentVolumes = append(objects.PersistentVolumes, &v1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: "1"},
		Spec: v1.PersistentVolumeSpec{
			StorageClassName: "data", AccessModes: []v1.PersistentVolumeAccessMode{v1.ReadWriteOnce},
			Capacity:               v1.ResourceList{v1.ResourceStorage: resource.MustParse("10Gi")},
			ClaimRef:               &v1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
			NodeAffinity:           &v1.VolumeNodeAffinity{Required: benchNodeSelector(v1.LabelTopologyZone, zone)},
			PersistentVolumeSource: v1.PersistentVolumeSource{CSI: &v1.CSIPersistentVolumeSource{Driver: benchDriver, VolumeHandle: name}},
		},
		Status: v1.PersistentVolumeStatus{Phase: v1.VolumeBound},
	})
}
