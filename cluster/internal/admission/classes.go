package admission

import (
	"cmp"
	"strings"

	v1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/utils/ptr"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/merge"
)

// builtInClasses are the PriorityClasses that every cluster has.
var builtInClasses = map[string]*schedulingv1.PriorityClass{
	"system-cluster-critical": {Value: 2_000_000_000},
	"system-node-critical":    {Value: 2_000_001_000},
}

// priorityClass returns the class of this name, the default one for "", or nil.
func priorityClass(s *state.State, name string) *schedulingv1.PriorityClass {
	if name == "" {
		return defaultPriorityClass(s)
	}
	return cmp.Or(state.Get[*schedulingv1.PriorityClass](s, "", name), builtInClasses[name])
}

// defaultPriorityClass returns the lowest of several defaults, or nil.
func defaultPriorityClass(s *state.State) (lowest *schedulingv1.PriorityClass) {
	for class := range state.All[*schedulingv1.PriorityClass](s) {
		if class.GlobalDefault && (lowest == nil || cmp.Or(cmp.Compare(class.Value, lowest.Value), cmp.Compare(class.Name, lowest.Name)) < 0) {
			lowest = class
		}
	}
	return lowest
}

// setPriority is lenient: a priority that the pod has stands, whatever its class says.
func setPriority(s *state.State, spec *v1.PodSpec) error {
	name := spec.PriorityClassName
	if spec.Priority != nil && name == "" {
		return nil
	}
	switch class := priorityClass(s, name); {
	case class != nil:
		spec.Priority, spec.PreemptionPolicy = cmp.Or(spec.Priority, &class.Value), cmp.Or(class.PreemptionPolicy, spec.PreemptionPolicy)
	case spec.Priority != nil, name == "":
	case !state.Has[*schedulingv1.PriorityClass](s):
		return refuse(verdict.MissingClass, "the PriorityClass %q was not found, as the input has no PriorityClasses", name)
	default:
		return refuse(verdict.MissingClass, "the PriorityClass %q was not found", name)
	}
	return nil
}

// resolvePriority is strict: only a class may decide a pod's priority and preemption policy.
func resolvePriority(s *state.State, spec *v1.PodSpec) error {
	name, listed := spec.PriorityClassName, state.Has[*schedulingv1.PriorityClass](s)
	class := priorityClass(s, name)
	switch {
	case class == nil && !listed && (name != "" || spec.Priority != nil):
		return nil // The class that decides is not in the input.
	case class == nil && name != "":
		return refuse(verdict.MissingClass, "the PriorityClass %q was not found", name)
	case class == nil:
		class = &noPriorityClass
	}
	spec.PriorityClassName = cmp.Or(name, class.Name)
	policy := cmp.Or(class.PreemptionPolicy, noPriorityClass.PreemptionPolicy)
	switch {
	case spec.Priority != nil && *spec.Priority != class.Value:
		return refuse(verdict.Forbidden, "the pod sets the priority %d, but %s %d", *spec.Priority, classGives(spec), class.Value)
	case spec.PreemptionPolicy != nil && *spec.PreemptionPolicy != *policy:
		return refuse(verdict.Forbidden, "the pod sets the preemptionPolicy %s, but %s %s", *spec.PreemptionPolicy, classGives(spec), *policy)
	}
	spec.Priority, spec.PreemptionPolicy = &class.Value, policy
	return nil
}

// noPriorityClass has what a pod without a class gets.
var noPriorityClass = schedulingv1.PriorityClass{PreemptionPolicy: ptr.To(v1.PreemptLowerPriority)}

func classGives(spec *v1.PodSpec) string {
	if spec.PriorityClassName == "" {
		return "without a PriorityClass it must be"
	}
	return `its PriorityClass "` + spec.PriorityClassName + `" has`
}

func checkPriorityClass(s *state.State, class *schedulingv1.PriorityClass) error {
	const highest = 1_000_000_000
	builtIn := builtInClasses[class.Name]
	switch {
	case builtIn != nil && builtIn.Value == class.Value && !class.GlobalDefault:
	case strings.HasPrefix(class.Name, "system-"):
		return faultAt("metadata.name", `may not start with "system-"`).refusal()
	case class.Value > highest:
		return faultAt("value", "may be at most %d", highest).refusal()
	}
	if other := defaultPriorityClass(s); class.GlobalDefault && other != nil && other.Name != class.Name {
		return refuse(verdict.Forbidden, "the PriorityClass %q is the default already, and there may be only one", other.Name)
	}
	return nil
}

func applyRuntimeClass(s *state.State, spec *v1.PodSpec) error {
	if spec.RuntimeClassName == nil || !state.Has[*nodev1.RuntimeClass](s) {
		return nil // see Findings
	}
	class := state.Get[*nodev1.RuntimeClass](s, "", *spec.RuntimeClassName)
	if class == nil {
		return refuse(verdict.MissingClass, "the RuntimeClass %q was not found", *spec.RuntimeClassName)
	}
	if class.Overhead != nil {
		spec.Overhead = class.Overhead.PodFixed
	}
	if class.Scheduling == nil {
		return nil
	}
	err := firstByKey(class.Scheduling.NodeSelector, func(key, value string) error {
		if own, set := spec.NodeSelector[key]; set && own != value {
			return refuse(verdict.Forbidden, "the pod selects %s=%s, and its RuntimeClass %q selects %[1]s=%[4]s", key, own, class.Name, value)
		}
		return nil
	})
	spec.NodeSelector = merge.Maps(class.Scheduling.NodeSelector, spec.NodeSelector)
	spec.Tolerations = merge.Tolerations(spec.Tolerations, class.Scheduling.Tolerations...)
	return err
}

// checkOverhead refuses an overhead that does not come from the pod's RuntimeClass.
func checkOverhead(s *state.State, spec *v1.PodSpec) error {
	if len(spec.Overhead) == 0 || !state.Has[*nodev1.RuntimeClass](s) {
		return nil
	}
	if spec.RuntimeClassName == nil {
		return refuse(verdict.Forbidden, "the pod sets an overhead, which only a RuntimeClass may do")
	}
	class := state.Get[*nodev1.RuntimeClass](s, "", *spec.RuntimeClassName)
	if class != nil && (class.Overhead == nil || !sameAmounts(class.Overhead.PodFixed, spec.Overhead)) {
		return refuse(verdict.Forbidden, "the pod sets an overhead that its RuntimeClass %q does not have", class.Name)
	}
	return nil
}
