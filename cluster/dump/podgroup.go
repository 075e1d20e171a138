package dump

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/cluster/podgroup"
	"github.com/schedpolicy/schedpolicy/internal/newer"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

// A groupMember is a pod, or something with a template that leads to one.
type groupMember struct {
	Spec struct {
		SchedulingGroup map[string]string `json:"schedulingGroup"`
		Template        *groupMember      `json:"template"`
		JobTemplate     *groupMember      `json:"jobTemplate"`
	} `json:"spec"`
}

func (m *groupMember) group() map[string]string {
	switch {
	case m.Spec.JobTemplate != nil:
		return m.Spec.JobTemplate.group()
	case m.Spec.Template != nil:
		return m.Spec.Template.group()
	default:
		return m.Spec.SchedulingGroup
	}
}

// keepPodGroup moves the spec.schedulingGroup of a pod or a template to an annotation, in
// a program whose k8s.io/api would drop the field.
func keepPodGroup(o metav1.Object, text []byte) error {
	pod := podMetadataOf(o)
	if pod == nil || newer.HasPodGroups() || !bytes.Contains(text, []byte(`gGroup"`)) { // The end of the key. A search that starts with a quote is slow in JSON.
		return nil
	}
	var member groupMember
	if err := json.Unmarshal(text, &member, lenient); err != nil || len(member.group()) == 0 {
		return err
	}
	name := member.group()["podGroupName"]
	if name == "" {
		return fmt.Errorf("schedulingGroup needs a podGroupName, but has %.80q", slices.Sorted(maps.Keys(member.group())))
	}
	pod.Annotations = maps.Clone(pod.Annotations) // Objects share their equal parts.
	metav1.SetMetaDataAnnotation(pod, podgroup.Annotation, name)
	return nil
}

// podMetadataOf returns the metadata of a pod, or of a workload's pods, or nil.
func podMetadataOf(o metav1.Object) *metav1.ObjectMeta {
	if pod, ok := o.(*v1.Pod); ok {
		return &pod.ObjectMeta
	}
	if template := object.TemplateOf(o); template != nil {
		return &template.ObjectMeta
	}
	return nil
}
