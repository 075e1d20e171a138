package podindex

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/index/selector"
)

func TestLabelsWithTheSameHashStayApart(t *testing.T) {
	var ns Namespace
	b, web := new(immutable.Batch), map[string]string{"app": "web"}
	add := func(name string) {
		ns.add(b, &Entry{NamespacedName: types.NamespacedName{Name: name}, Labels: web}, new(selector.Labelled[string]))
	}
	taken := ns.cohortFor(web)
	ns.cohorts.Set(b, taken, cohort{labels: map[string]string{"app": "db"}})
	add("first")
	if ns.cohorts.At(taken).pods.Len() > 0 {
		t.Fatal("the pod joined a cohort with other labels")
	}
	ns.cohorts.Delete(b, taken)
	add("second")
	if found := slices.Collect(ns.Selected(selector.FromLabels(web))); len(found) != 2 {
		t.Errorf("found %v, want both pods", found)
	}
}
