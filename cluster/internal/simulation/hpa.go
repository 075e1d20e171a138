package simulation

import (
	"fmt"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/schedpolicy/schedpolicy/cluster/internal/controllers"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// scaleToMinimum raises a workload to the minReplicas of its HorizontalPodAutoscaler. A chart with
// an autoscaler sets no replicas, so the workload would otherwise be judged with a single pod.
func (sim *Simulation) scaleToMinimum(hpa *unstructured.Unstructured) error {
	var spec autoscalingv1.HorizontalPodAutoscalerSpec // These fields are the same in every version.
	fields, _ := hpa.Object["spec"].(map[string]any)
	if err := apiruntime.DefaultUnstructuredConverter.FromUnstructured(fields, &spec); err != nil {
		return fmt.Errorf("%w: %s: %w", ErrInvalidWorkload, state.RefOf(hpa), err)
	}
	target, least := state.Ref{Kind: spec.ScaleTargetRef.Kind, Namespace: hpa.GetNamespace(), Name: spec.ScaleTargetRef.Name}, ptr.Deref(spec.MinReplicas, 1)
	f := verdict.NotChecked(verdict.MayScale, verdict.EffectNone, fmt.Sprintf("whether %s fits at the %d replicas that it may be scaled to", target, spec.MaxReplicas))
	f.Object = state.RefOf(hpa).String()
	sim.report(f)
	// The autoscaler leaves alone a workload that has been scaled to nothing.
	if replicas := controllers.Replicas(sim.state, target); replicas > 0 && replicas < int(least) {
		return sim.Scale(target, least)
	}
	return nil
}
