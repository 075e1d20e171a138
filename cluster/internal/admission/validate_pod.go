package admission

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

func validatePod(pod *v1.Pod) *fault { return validatePodSpec(&pod.Spec).under("spec") }

func validatePodSpec(spec *v1.PodSpec) *fault {
	container := func(c *v1.Container) *fault { return validateResources(&c.Resources).under("resources") }
	return cmp.Or(each("initContainers", spec.InitContainers, container), each("containers", spec.Containers, container), validatePodResources(spec).under("resources"))
}

// isSketch reports whether a container has no image. Such a pod was written to ask a
// question and not to run, so it need not have every field that the API server requires.
func isSketch(spec *v1.PodSpec) bool {
	return anyOf(containers(spec), func(c *v1.Container) bool { return c.Image == "" })
}

func hasVolume(spec *v1.PodSpec, name string) bool {
	return slices.ContainsFunc(spec.Volumes, func(v v1.Volume) bool { return v.Name == name })
}

func isLabelKey(key string) bool { return len(validation.IsQualifiedName(key)) == 0 }

func validateLabels(path string, labels map[string]string) *fault {
	return firstByKey(labels, func(key, value string) *fault {
		if !isLabelKey(key) || len(validation.IsValidLabelValue(value)) > 0 {
			return faultAt(path, "has %s=%s, which is not a valid label", key, value)
		}
		return nil
	})
}

func validateSelector(path string, selector *metav1.LabelSelector) *fault {
	if _, err := metav1.LabelSelectorAsSelector(selector); err != nil {
		return faultAt(path, "is not valid")
	}
	return nil
}
