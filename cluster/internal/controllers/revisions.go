package controllers

import (
	"encoding/json"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/schedpolicy/schedpolicy/cluster/internal/admission"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/internal/newer"
)

// newHash returns what stands in for the hash of a template that no real controller
// has seen: "new", or "new2" and so on if that is taken.
func newHash(taken func(hash string) bool) string {
	hash := "new"
	for n := 2; taken(hash); n++ {
		hash = "new" + strconv.Itoa(n)
	}
	return hash
}

// revisionData is the content of a ControllerRevision.
type revisionData struct {
	Spec struct {
		Template v1.PodTemplateSpec `json:"template"`
	} `json:"spec"`
}

// TemplateIn returns nil for a revision that is nil, or that holds no template.
func TemplateIn(r *appsv1.ControllerRevision) *v1.PodTemplateSpec {
	var data revisionData
	if r == nil || json.Unmarshal(r.Data.Raw, &data) != nil || len(data.Spec.Template.Spec.Containers) == 0 {
		return nil
	}
	newer.KeepMountOptions(&data.Spec.Template.ObjectMeta, r.Data.Raw)
	return &data.Spec.Template
}

// newestRevision returns the workload's ControllerRevision with the highest number, or nil.
func newestRevision(s *state.State, owner state.Object) (newest *appsv1.ControllerRevision) {
	for _, r := range state.Children[*appsv1.ControllerRevision](s, state.RefOf(owner)) {
		if newest == nil || r.Revision > newest.Revision {
			newest = r
		}
	}
	return newest
}

// revise returns the ControllerRevision of a new template, numbered after all others. A
// template that the workload has had before gets its old revision back, and with it the
// pods that are still on it.
func revise(s *state.State, owner state.Object, template *v1.PodTemplateSpec) *appsv1.ControllerRevision {
	number := int64(1)
	if newest := newestRevision(s, owner); newest != nil {
		number = newest.Revision + 1
	}
	for _, r := range state.Children[*appsv1.ControllerRevision](s, state.RefOf(owner)) {
		if earlier := TemplateIn(r); earlier != nil && admission.SameTemplate(earlier, template) {
			r = new(*r)
			r.Revision = number
			return r
		}
	}
	inUse := map[string]bool{}
	for pod := range s.PodsOf(state.RefOf(owner)) {
		inUse[strings.TrimPrefix(pod.Labels[appsv1.ControllerRevisionHashLabelKey], owner.GetName()+"-")] = true
	}
	hash := newHash(func(hash string) bool {
		return inUse[hash] || state.Get[*appsv1.ControllerRevision](s, owner.GetNamespace(), owner.GetName()+"-"+hash) != nil
	})
	r := newRevision(owner, owner.GetName()+"-"+hash, template, number)
	r.Labels = map[string]string{appsv1.ControllerRevisionHashLabelKey: hash}
	return r
}

// RevisionData undoes [TemplateIn]. It is empty for a nil template.
func RevisionData(template *v1.PodTemplateSpec) runtime.RawExtension {
	if template == nil {
		return runtime.RawExtension{}
	}
	var data revisionData
	data.Spec.Template = *template
	raw, _ := json.Marshal(data) // API types always encode.
	return runtime.RawExtension{Raw: raw}
}

func newRevision(owner state.Object, name string, template *v1.PodTemplateSpec, number int64) *appsv1.ControllerRevision {
	return &appsv1.ControllerRevision{
		ObjectMeta: metav1.ObjectMeta{Namespace: owner.GetNamespace(), Name: name, OwnerReferences: []metav1.OwnerReference{controllerRef(owner, "apps/v1")}},
		Data:       RevisionData(template),
		Revision:   number,
	}
}

// Revise returns what to store when one version of a workload replaces another: the
// new version, and what records its template as a new revision if that has changed.
func Revise(s *state.State, old, updated state.Object) (stored []state.Object, templateChanged bool) {
	before, after := templateOf(old), templateOf(updated)
	if before == nil || admission.SameTemplate(before, after) {
		return []state.Object{updated}, false
	}
	switch set := updated.(type) {
	case *appsv1.StatefulSet:
		return statefulSet{s, set}.revised(before), true
	case *appsv1.DaemonSet:
		return daemonSet{s, set}.revised(), true
	default:
		return []state.Object{updated}, true
	}
}

// templateOf returns the template of a workload that rolls its pods over, or nil.
func templateOf(o state.Object) *v1.PodTemplateSpec {
	switch o := o.(type) {
	case *appsv1.Deployment:
		return &o.Spec.Template
	case *appsv1.StatefulSet:
		return &o.Spec.Template
	case *appsv1.DaemonSet:
		return &o.Spec.Template
	default:
		return nil
	}
}
