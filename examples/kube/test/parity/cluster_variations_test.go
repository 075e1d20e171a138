package parity

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/csi-translation-lib/plugins"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/clustertest"
)

// drawClusterScenario draws one of the kit's scenarios, and half the time adds
// rarer features to it.
//
// Three things are never drawn, because kube-scheduler counts a nominated pod
// there otherwise than it will once the pod is bound: a spread constraint with an
// empty selector, a nominee in the pod's namespace that is terminating, and one
// in another namespace whose claim has the name of the pod's own.
func drawClusterScenario(t *rapid.T) clustertest.Scenario {
	s := clustertest.Scenarios().Draw(t, "scenario")
	s.Options = cluster.Options{Policies: upstreamPolicies()}
	if !rapid.Bool().Draw(t, "vary") {
		return s
	}
	for _, node := range s.Objects.Nodes {
		varyNode(t, node)
	}
	for _, pod := range append(slices.Clone(s.Objects.Pods), s.Pod) {
		varyPod(t, pod)
	}
	varySpread(t, s.Pod)
	if len(s.Objects.StorageClasses) > 0 {
		varyStorage(t, &s.Objects)
	}
	if rarely(t, "the pod is among the objects") && s.Pod.Spec.NodeName == "" {
		s.Objects.Pods = append(s.Objects.Pods, s.Pod)
	}
	return s
}

func pick[T any](t *rapid.T, label string, values ...T) T {
	return rapid.SampledFrom(values).Draw(t, label)
}

// rarely is true one time in four.
func rarely(t *rapid.T, label string) bool {
	if !rapid.Bool().Draw(t, label) {
		return false
	}
	return rapid.Bool().Draw(t, label)
}

// rarelyOneOf makes one of the changes, one time in four.
func rarelyOneOf(t *rapid.T, label string, changes ...func()) {
	if rarely(t, label) {
		pick(t, label, changes...)()
	}
}

const (
	fpgaResource   v1.ResourceName = "other.example/fpga"
	nativeResource v1.ResourceName = "kubernetes.io/widget"
)

func varyNode(t *rapid.T, node *v1.Node) {
	offered := node.Status.Allocatable
	offered[fpgaResource], offered[nativeResource] = resource.MustParse("3"), resource.MustParse("3")
	rarelyOneOf(t, "node",
		func() {
			metav1.SetMetaDataLabel(&node.ObjectMeta, v1.LabelFailureDomainBetaZone, pick(t, "zone", "a", "b"))
		},
		func() { metav1.SetMetaDataLabel(&node.ObjectMeta, v1.LabelTopologyRegion, pick(t, "region", "r", "s")) },
		func() {
			metav1.SetMetaDataLabel(&node.ObjectMeta, plugins.AWSEBSTopologyKey, pick(t, "zone", "a", "b"))
		},
		func() { metav1.SetMetaDataLabel(&node.ObjectMeta, v1.LabelTopologyZone, "") },
		func() { metav1.SetMetaDataLabel(&node.ObjectMeta, v1.LabelHostname, "n0") },
		func() {
			delete(offered, pick(t, "lacks", v1.ResourceMemory, v1.ResourceCPU, v1.ResourcePods, fpgaResource))
		},
	)
}

func varyPod(t *rapid.T, pod *v1.Pod) {
	c := &pod.Spec.Containers[0]
	rarelyOneOf(t, "pod",
		func() {
			extended := v1.ResourceList{pick(t, "resource", fpgaResource, nativeResource): resource.MustParse(pick(t, "amount", "2", "1", "0", "4"))}
			pod.Spec.Containers = append(pod.Spec.Containers, v1.Container{
				Name: "extended", Image: "web@sha256:" + strings.Repeat("0", 64), Resources: v1.ResourceRequirements{Requests: extended, Limits: extended},
			})
		},
		func() { c.Resources.Requests[v1.ResourceMemory] = resource.MustParse("1500m") },
		func() { resizeAsAWhole(t, pod) },
		func() { resizeSidecars(t, pod) },
		func() {
			pod.Spec.HostNetwork, pod.Spec.InitContainers = true, nil
			c.Ports = []v1.ContainerPort{{ContainerPort: 80, HostPort: 80, Protocol: v1.ProtocolTCP}}
		},
		func() {
			if len(pod.Spec.Volumes) > 0 && pod.Spec.Volumes[0].Ephemeral == nil {
				pod.Spec.Volumes = append(pod.Spec.Volumes, v1.Volume{Name: "again", VolumeSource: pod.Spec.Volumes[0].VolumeSource})
			}
		},
		func() {
			if pod.Status.Phase == v1.PodRunning {
				source := v1.VolumeSource{PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: "claim0"}}
				pod.Spec.Volumes = append(pod.Spec.Volumes, v1.Volume{Name: "namesake", VolumeSource: source})
			}
		},
	)
}

func drawCPUAndMemory(t *rapid.T) v1.ResourceList {
	list := v1.ResourceList{v1.ResourceCPU: resource.MustParse(pick(t, "cpu", "1", "50m", "3"))}
	if rapid.Bool().Draw(t, "memory too") {
		list[v1.ResourceMemory] = resource.MustParse(pick(t, "memory", "1Gi", "100Mi", "5Gi"))
	}
	return list
}

// resizeAsAWhole fills in the status that a kubelet gives for the whole pod.
func resizeAsAWhole(t *rapid.T, pod *v1.Pod) {
	if pod.Status.Phase != v1.PodRunning {
		return
	}
	if rapid.Bool().Draw(t, "pod-level requests") {
		pod.Spec.Resources = &v1.ResourceRequirements{Requests: drawCPUAndMemory(t)}
	}
	pod.Status.AllocatedResources, pod.Status.Resources = drawCPUAndMemory(t), &v1.ResourceRequirements{Requests: drawCPUAndMemory(t)}
	if rarely(t, "infeasible") {
		pod.Status.Conditions = []v1.PodCondition{{Type: v1.PodResizePending, Status: v1.ConditionTrue, Reason: v1.PodReasonInfeasible}}
	}
}

func resizeSidecars(t *rapid.T, pod *v1.Pod) {
	if pod.Status.Phase != v1.PodRunning {
		return
	}
	for _, c := range pod.Spec.InitContainers {
		status := v1.ContainerStatus{Name: c.Name, AllocatedResources: drawCPUAndMemory(t)}
		if rapid.Bool().Draw(t, "running") {
			status.Resources = &v1.ResourceRequirements{Requests: drawCPUAndMemory(t)}
		}
		pod.Status.InitContainerStatuses = append(pod.Status.InitContainerStatuses, status)
	}
}

func varySpread(t *rapid.T, pod *v1.Pod) {
	for i := range pod.Spec.TopologySpreadConstraints {
		c := &pod.Spec.TopologySpreadConstraints[i]
		c.NodeAffinityPolicy = pick(t, "nodeAffinityPolicy", nil, new(v1.NodeInclusionPolicyIgnore))
		if c.WhenUnsatisfiable == v1.DoNotSchedule && rarely(t, "minDomains") {
			c.MinDomains = new(pick[int32](t, "minDomains", 2, 3, 5))
		}
		rarelyOneOf(t, "selector",
			func() { c.MatchLabelKeys = []string{"rev"} },
			func() { c.LabelSelector = nil },
		)
	}
}

func varyStorage(t *rapid.T, o *cluster.Objects) {
	// Only this driver is ever required. Of two that are missing, kube-scheduler
	// names whichever comes first in a map.
	if rapid.Bool().Draw(t, "required driver") {
		o.CSIDrivers = append(o.CSIDrivers, &storagev1.CSIDriver{
			ObjectMeta: metav1.ObjectMeta{Name: plugins.AWSEBSDriverName, UID: "driver/disk"},
			Spec:       storagev1.CSIDriverSpec{PreventPodSchedulingIfMissing: new(true)},
		})
	}
	for _, volume := range o.PersistentVolumes {
		rarelyOneOf(t, "volume",
			func() {
				metav1.SetMetaDataLabel(&volume.ObjectMeta, v1.LabelTopologyRegion, pick(t, "region", "r", "r__s", "r__"))
			},
			func() { volume.Spec.VolumeAttributesClassName = new("gold") },
			func() { volume.DeletionTimestamp = new(metav1.Unix(1, 0)) },
			func() { volume.Status.Phase = pick(t, "phase", v1.VolumeReleased, v1.VolumePending) },
			func() { volume.Spec.NodeAffinity = nil },
			func() { metav1.SetMetaDataAnnotation(&volume.ObjectMeta, v1.BetaStorageClassAnnotation, "local") },
			func() {
				if ref := volume.Spec.ClaimRef; ref != nil {
					ref.UID = pick(t, "uid", "", ref.UID+"-earlier")
				}
			},
		)
	}
	for _, claim := range o.PersistentVolumeClaims {
		rarelyOneOf(t, "claim",
			func() { claim.Spec.VolumeAttributesClassName = new(pick(t, "attributes", "gold", "")) },
			func() {
				metav1.SetMetaDataAnnotation(&claim.ObjectMeta, v1.BetaStorageClassAnnotation, pick(t, "class", "local", "disk"))
			},
			func() { claim.Spec.StorageClassName = pick(t, "class", nil, new(""), new("gone")) },
			func() { claim.Annotations, claim.Status.Phase = nil, v1.ClaimPending },
			func() {
				// An existing pod with a claim that is not its own fails kube-scheduler's
				// whole cycle, so only the incoming pod's is disowned.
				if strings.HasPrefix(claim.Name, "incoming-") {
					claim.OwnerReferences = nil
				}
			},
		)
	}
}
