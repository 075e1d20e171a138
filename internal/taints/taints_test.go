package taints_test

import (
	"testing"

	"github.com/go-logr/logr"
	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/taints"
)

// upstreamTolerates calls the API's own method, with the signature of whichever
// release is linked. The alpha operators are off, as in kube-scheduler by default.
func upstreamTolerates(t *testing.T, toleration v1.Toleration, taint *v1.Taint) bool {
	switch method := any(toleration.ToleratesTaint).(type) {
	case func(*v1.Taint) bool:
		return method(taint)
	case func(logr.Logger, *v1.Taint, bool) bool:
		return method(logr.Discard(), taint, false)
	default:
		t.Fatalf("ToleratesTaint has a new signature: %T", method)
		return false
	}
}

func everyTaint() (all []v1.Taint) {
	for _, key := range []string{"", "gpu", "spot"} {
		for _, value := range []string{"", "1", "2"} {
			for _, effect := range []v1.TaintEffect{"", v1.TaintEffectNoSchedule, v1.TaintEffectPreferNoSchedule, v1.TaintEffectNoExecute} {
				all = append(all, v1.Taint{Key: key, Value: value, Effect: effect})
			}
		}
	}
	return all
}

func TestToleratedAgreesWithTheAPI(t *testing.T) {
	for _, like := range everyTaint() {
		for _, operator := range []v1.TolerationOperator{"", v1.TolerationOpEqual, v1.TolerationOpExists, "Lt", "Gt", "Unknown"} {
			toleration := v1.Toleration{Key: like.Key, Operator: operator, Value: like.Value, Effect: like.Effect}
			for _, taint := range everyTaint() {
				got, want := taints.Tolerated(&taint, []v1.Toleration{toleration}), upstreamTolerates(t, toleration, &taint)
				if got != want {
					t.Fatalf("%+v tolerates %+v: got %t, want %t", toleration, taint, got, want)
				}
			}
		}
	}
}

func TestBlockingFindsTheFirstHardTaintThatIsNotTolerated(t *testing.T) {
	onNode := []v1.Taint{
		{Key: "soft", Effect: v1.TaintEffectPreferNoSchedule},
		{Key: "first", Effect: v1.TaintEffectNoSchedule},
		{Key: "second", Effect: v1.TaintEffectNoExecute},
	}
	tolerations := []v1.Toleration{{Key: "first"}, {Key: "second"}}
	for tolerated, want := range []*v1.Taint{&onNode[1], &onNode[2], nil} {
		if got := taints.Blocking(onNode, tolerations[:tolerated]); got != want {
			t.Errorf("with %d tolerations: got %v, want %v", tolerated, got, want)
		}
	}
}
