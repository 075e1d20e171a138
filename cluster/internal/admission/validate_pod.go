package admission

import (
	"cmp"
	"math"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
)

// Validation here covers the fields that scheduling reads, and the usual mistakes in
// names, ports and mounts. The API server checks much more.

func validatePod(pod *v1.Pod) *fault {
	return cmp.Or(
		validateName("metadata.name", pod.Name, isDNSSubdomain),
		validateLabels("metadata.labels", pod.Labels),
		validatePodSpec(&pod.Spec).under("spec"),
		faultIf(pod.Spec.NodeName != "" && len(pod.Spec.SchedulingGates) > 0, "spec.nodeName", "may not be set while the pod has schedulingGates"))
}

// validatePodSpec is for a pod or a template.
func validatePodSpec(spec *v1.PodSpec) *fault {
	deadline := ptr.Deref(spec.ActiveDeadlineSeconds, 1)
	return cmp.Or(
		each("initContainers", spec.InitContainers, func(c *v1.Container) *fault { return validateContainer(spec, c) }),
		each("containers", spec.Containers, func(c *v1.Container) *fault { return validateContainer(spec, c) }),
		validateHostPorts(spec),
		validateVolumes(spec.Volumes),
		validatePodResources(spec).under("resources"),
		oneOf("restartPolicy", spec.RestartPolicy, v1.RestartPolicyAlways, v1.RestartPolicyOnFailure, v1.RestartPolicyNever),
		faultIf(deadline < 1 || deadline > math.MaxInt32, "activeDeadlineSeconds", "must be from 1 to 2147483647"),
		validateScheduling(spec))
}

// isSketch reports whether a container has no image. Such a pod was written to ask a
// question and not to run, so it need not have every field that the API server requires.
func isSketch(spec *v1.PodSpec) bool {
	return anyOf(containers(spec), func(c *v1.Container) bool { return c.Image == "" })
}

func validateContainer(spec *v1.PodSpec, c *v1.Container) *fault {
	taken := c.Name != "" && anyOf(containers(spec), func(other *v1.Container) bool { return other != c && other.Name == c.Name })
	return cmp.Or(
		validateName("name", c.Name, isDNSLabel),
		faultIf(taken, "name", "is also that of another container"),
		validateResources(&c.Resources).under("resources"),
		each("resources.claims", c.Resources.Claims, func(used *v1.ResourceClaim) *fault {
			listed := slices.ContainsFunc(spec.ResourceClaims, func(claim v1.PodResourceClaim) bool { return claim.Name == used.Name })
			return faultIf(!listed, "name", "is not among the pod's resourceClaims")
		}),
		each("ports", c.Ports, func(port *v1.ContainerPort) *fault {
			if port.Name != "" && len(validation.IsValidPortName(port.Name)) > 0 {
				return faultAt("name", "is %q, which is not a valid name of at most 15 characters", port.Name)
			}
			return cmp.Or(
				faultIf(port.ContainerPort < 0 || port.ContainerPort > math.MaxUint16, "containerPort", "is not a port number"),
				faultIf(port.ContainerPort == 0 && !isSketch(spec), "containerPort", "is required"),
				faultIf(port.HostPort < 0 || port.HostPort > math.MaxUint16, "hostPort", "is not a port number"),
				oneOf("protocol", port.Protocol, v1.ProtocolTCP, v1.ProtocolUDP, v1.ProtocolSCTP))
		}),
		each("volumeMounts", c.VolumeMounts, func(mount *v1.VolumeMount) *fault {
			return validateText("name", mount.Name, func(name string) bool { return hasVolume(spec, name) }, "volume of the pod")
		}))
}

// validateHostPorts leaves out init containers. Most of them run one at a time.
func validateHostPorts(spec *v1.PodSpec) *fault {
	var open []v1.ContainerPort
	return each("containers", spec.Containers, func(c *v1.Container) *fault {
		return each("ports", c.Ports, func(port *v1.ContainerPort) *fault {
			if port.HostPort == 0 {
				return nil
			}
			own := v1.ContainerPort{HostPort: port.HostPort, HostIP: port.HostIP, Protocol: cmp.Or(port.Protocol, v1.ProtocolTCP)}
			taken := slices.Contains(open, own)
			open = append(open, own)
			return cmp.Or(
				faultIf(taken, "hostPort", "is used twice in the pod"),
				faultIf(spec.HostNetwork && port.ContainerPort != 0 && port.HostPort != port.ContainerPort, "hostPort", "must equal containerPort with hostNetwork"))
		})
	})
}

func hasVolume(spec *v1.PodSpec, name string) bool {
	for i := range spec.Volumes {
		if spec.Volumes[i].Name == name {
			return true
		}
	}
	return false
}

func validateVolumes(volumes []v1.Volume) *fault {
	seen := map[string]bool{}
	return each("volumes", volumes, func(v *v1.Volume) *fault {
		taken := seen[v.Name]
		seen[v.Name] = v.Name != ""
		f := cmp.Or(
			validateName("name", v.Name, isDNSLabel),
			faultIf(taken, "name", "is also that of another volume"),
			faultIf(v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == "", "persistentVolumeClaim.claimName", "is required"),
			faultIf(v.Ephemeral != nil && v.Ephemeral.VolumeClaimTemplate == nil, "ephemeral.volumeClaimTemplate", "is required"))
		if f != nil || v.Ephemeral == nil {
			return f
		}
		return validateClaimSpec(&v.Ephemeral.VolumeClaimTemplate.Spec).under("ephemeral.volumeClaimTemplate.spec")
	})
}
