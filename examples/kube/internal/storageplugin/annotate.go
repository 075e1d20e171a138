package storageplugin

import (
	"context"
	"encoding/json"
	"fmt"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedpolicy/schedpolicy/examples/kube/internal/adapter"
)

func (p *plugin[S, Objects]) prepareAnnotations(state fwk.CycleState, pod *v1.Pod, reservation *Reservation) error {
	if p.policy.Annotations == nil {
		return nil
	}
	annotations, err := p.policy.Annotations(pod, reservation)
	if err != nil {
		return err
	}
	p.annotations.Write(state, annotations)
	return nil
}

// annotationsIn returns none for a pod that had nothing to reserve.
func (p *plugin[S, Objects]) annotationsIn(state fwk.CycleState) map[string]string {
	annotations, _ := p.annotations.Read(state)
	return annotations
}

// PreBindPreFlight does not let PreBind run in parallel. Once VolumeBinding has
// asked for a volume, the claim may be bound, and no later attempt would reserve
// for it again if this one had failed to write.
func (p *plugin[S, Objects]) PreBindPreFlight(_ context.Context, state fwk.CycleState, _ *v1.Pod, _ string) (*fwk.PreBindPreFlightResult, *fwk.Status) {
	writes := len(p.annotationsIn(state)) > 0
	return &fwk.PreBindPreFlightResult{AllowParallel: !writes}, adapter.SkipUnless(writes)
}

// PreBind writes the annotations through the pod's status, which every scheduler
// may patch. The right to patch the pod itself would let it change any image.
func (p *plugin[S, Objects]) PreBind(ctx context.Context, state fwk.CycleState, pod *v1.Pod, _ string) *fwk.Status {
	annotations := p.annotationsIn(state)
	if len(annotations) == 0 {
		return nil
	}
	// With the UID, the patch fails on a later pod of the same name.
	patch, err := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{UID: pod.UID, Annotations: annotations}})
	if err != nil {
		return fwk.AsStatus(err)
	}
	pods := p.policy.View.Handle.ClientSet().CoreV1().Pods(pod.Namespace)
	if _, err := pods.Patch(ctx, pod.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status"); err != nil {
		return fwk.AsStatus(fmt.Errorf("telling the storage driver which pools to use: %w", err))
	}
	return nil
}
