// Package adapter is what the plugins share in fitting a policy to the
// scheduling framework.
package adapter

import (
	"errors"
	"fmt"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/component-helpers/resource"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/features"
	"sigs.k8s.io/json"

	"github.com/schedpolicy/schedpolicy/examples/kube/internal/mirror"
)

// Cluster returns the handle's sources of objects.
func Cluster(h fwk.Handle) mirror.Cluster {
	return mirror.Cluster{Informers: h.SharedInformerFactory(), Config: h.KubeConfig()}
}

// DecodeArgs reads a plugin's args over the defaults in into. The framework's
// own decoder would drop a misspelt field without a word.
func DecodeArgs[Args any](args runtime.Object, into *Args) error {
	if args == nil {
		return nil
	}
	unknown, ok := args.(*runtime.Unknown)
	if !ok {
		return fmt.Errorf("args are a %T: leave out their apiVersion and kind", args)
	}
	if len(unknown.Raw) == 0 {
		return nil
	}
	unknownFields, err := json.UnmarshalStrict(unknown.Raw, into)
	if err := errors.Join(append(unknownFields, err)...); err != nil {
		return fmt.Errorf("args: %w", err)
	}
	return nil
}

// NoArgs are the args of a plugin that has no settings.
type NoArgs struct {
	metav1.TypeMeta `json:",inline"`
}

// Reason is what every policy's Reason is.
type Reason interface {
	Fits() bool
	Resolvable() bool
	String() string
}

// Status turns a verdict into a status. Each refusal gets a new one, because the
// framework writes to it.
func Status[R Reason](reason R) *fwk.Status {
	switch {
	case reason.Fits():
		return nil
	case reason.Resolvable():
		return fwk.NewStatus(fwk.Unschedulable, reason.String())
	default:
		return fwk.NewStatus(fwk.UnschedulableAndUnresolvable, reason.String())
	}
}

// SkipUnless lets the framework skip a plugin that has nothing to say.
func SkipUnless(applies bool) *fwk.Status {
	if applies {
		return nil
	}
	return fwk.NewStatus(fwk.Skip)
}

// OnlyResizes reports whether the pod is already on its node, and is in the queue
// only to make room for an in-place resize. Rules about where a pod may go do not
// apply to it.
func OnlyResizes(pod *v1.Pod) bool {
	return resource.IsPodResizeDeferred(pod) && feature.DefaultFeatureGate.Enabled(features.InPlacePodVerticalScalingSchedulerPreemption)
}

// Unsignable declines to sign a pod, which keeps it out of batches.
func Unsignable(why string) ([]fwk.SignFragment, *fwk.Status) {
	return nil, fwk.NewStatus(fwk.Unschedulable, why)
}

// On is a requeue event without a hint, which always requeues.
func On(resource fwk.EventResource, actions fwk.ActionType) fwk.ClusterEventWithHint {
	return fwk.ClusterEventWithHint{Event: fwk.ClusterEvent{Resource: resource, ActionType: actions}}
}
