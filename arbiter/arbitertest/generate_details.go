package arbitertest

import (
	"maps"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/internal/testkit/draw"
)

// A script's faults often hide in a branch that only a real object enters, such as
// "if the node has a GPU". So nodes and pods get, now and then, each of the fields
// that a cluster gives them.

const gpu v1.ResourceName = "nvidia.com/gpu"

// sometimes makes each change half of the time.
func sometimes(t *rapid.T, changes ...func()) {
	for _, change := range changes {
		if rapid.Bool().Draw(t, "detail") {
			change()
		}
	}
}

func addLabels(t *rapid.T, meta *metav1.ObjectMeta, choices map[string][]string) {
	for key, value := range draw.Labels(t, choices, len(choices)) {
		metav1.SetMetaDataLabel(meta, key, value)
	}
}

func addNodeDetails(t *rapid.T, node *v1.Node) {
	status := &node.Status
	offer := func(name v1.ResourceName, choices ...string) {
		status.Capacity[name] = drawQuantity(t, choices...)
		status.Allocatable[name] = status.Capacity[name]
	}
	addLabels(t, &node.ObjectMeta, map[string][]string{
		v1.LabelInstanceTypeStable: {"m5.large", "m5.metal", "n2-standard-4", "Standard_D4s_v3", "k3s"},
		v1.LabelHostname:           {"ip-10-0-1-7"}, v1.LabelOSStable: {"linux", "windows"}, v1.LabelTopologyRegion: {"eu-west-1"},
		"node-role.kubernetes.io/control-plane": {""}, "karpenter.sh/capacity-type": {"spot", "on-demand"},
	})
	node.CreationTimestamp = metav1.NewTime(present().Add(-draw.Pick(t, "age", 400*24*time.Hour, 0)))
	sometimes(t,
		func() { offer(v1.ResourcePods, "110", "8") },
		func() { offer(v1.ResourceEphemeralStorage, "104845292Ki", "95551679124") },
		func() { offer("hugepages-2Mi", "0", "1Gi") },
		func() { offer(gpu, "1", "8", "0") },
		func() { node.Annotations = map[string]string{"node.alpha.kubernetes.io/ttl": "0"} },
		func() { node.Spec.ProviderID, node.Spec.PodCIDR = "aws:///eu-west-1a/i-0abc", "10.244.1.0/24" },
		func() { node.Spec.Unschedulable = draw.OneIn(t, "cordoned", 3) },
		func() {
			status.Conditions = []v1.NodeCondition{
				{Type: v1.NodeMemoryPressure, Status: v1.ConditionFalse},
				{Type: v1.NodeReady, Status: draw.Pick(t, "ready", v1.ConditionTrue, v1.ConditionTrue, v1.ConditionUnknown)},
			}
		},
		func() { status.Addresses = []v1.NodeAddress{{Type: v1.NodeInternalIP, Address: "10.0.1.7"}} },
		func() {
			status.NodeInfo = v1.NodeSystemInfo{KubeletVersion: draw.Pick(t, "version", "v1.34.1", "v1.33.5-eks-113cf36"), OperatingSystem: "linux"}
		},
		func() {
			// An image that has lost its tag has no names.
			status.Images = []v1.ContainerImage{{Names: []string{"example.com/web@sha256:ab12", "example.com/web:1.2"}, SizeBytes: 300e6}, {SizeBytes: 7e5}}
		},
	)
}

func addPodDetails(t *rapid.T, pod *v1.Pod) {
	spec, first := &pod.Spec, &pod.Spec.Containers[0]
	for i := range spec.Containers {
		spec.Containers[i].Image = draw.Pick(t, "image", "example.com/web:1.2", "busybox", "example.com:5000/db@sha256:ab12")
	}
	addLabels(t, &pod.ObjectMeta, map[string][]string{"app.kubernetes.io/name": {"web"}, appsv1.DefaultDeploymentUniqueLabelKey: {"69968fdb95"}})
	sometimes(t,
		func() {
			kind := draw.Pick(t, "owner", "ReplicaSet", "StatefulSet", "DaemonSet", "Job")
			pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: kind, Name: "web", UID: "owner", Controller: new(true)}}
		},
		func() { pod.Annotations = map[string]string{"prometheus.io/scrape": "true"} },
		func() { spec.Priority = new(draw.Pick[int32](t, "priority", 0, -10, 2_000_001_000)) },
		func() { spec.NodeSelector = map[string]string{v1.LabelOSStable: "linux"} },
		func() {
			spec.Tolerations = []v1.Toleration{{Key: v1.TaintNodeNotReady, Operator: v1.TolerationOpExists, TolerationSeconds: new(int64(300))}, {Operator: v1.TolerationOpExists}}
		},
		func() {
			term := v1.PodAffinityTerm{TopologyKey: v1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: maps.Clone(pod.Labels)}}
			spec.Affinity = &v1.Affinity{PodAntiAffinity: &v1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []v1.PodAffinityTerm{term}}}
		},
		func() {
			spec.Volumes = []v1.Volume{
				{Name: "cache", VolumeSource: v1.VolumeSource{EmptyDir: &v1.EmptyDirVolumeSource{}}},
				{Name: "data", VolumeSource: v1.VolumeSource{PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}},
			}
		},
		func() { first.Ports = []v1.ContainerPort{{ContainerPort: 8080}} },
		func() { first.Env = []v1.EnvVar{{Name: "MODE", Value: "fast"}, {Name: "EMPTY"}} },
		func() {
			gpus := drawQuantity(t, "1", "4")
			first.Resources.Requests[gpu], first.Resources.Limits = gpus, v1.ResourceList{gpu: gpus}
		},
		func() {
			sidecar := v1.Container{Name: "proxy", RestartPolicy: new(v1.ContainerRestartPolicyAlways), Resources: v1.ResourceRequirements{Requests: drawResources(t)}}
			spec.InitContainers = append(spec.InitContainers, sidecar)
		},
	)
	if draw.OneIn(t, "pod-level requests", 8) {
		spec.Resources = &v1.ResourceRequirements{Requests: v1.ResourceList{v1.ResourceCPU: drawQuantity(t, "32")}}
	}
}
