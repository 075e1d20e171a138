package dump

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "sigs.k8s.io/json"

	"github.com/schedpolicy/schedpolicy/cluster/podgroup"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// These are valid in Kubernetes v1.37, but k8s.io/api v0.34 lacks them. Each is given
// with the name of its parent.
var (
	// These are kept in another form, or nothing that is judged here depends on them.
	newerHarmlessFields = strings.Fields(`emptyDir.mode secret.defaultUser configMap.defaultUser projected.defaultUser downwardAPI.defaultUser
		items.user serviceAccountToken.user clusterTrustBundle.user podCertificate.user podCertificate.userAnnotations
		volumeMounts.bindMountOptions httpGet.protocol grpc.mode spec.serviceAccountTokenInSecrets spec.skipNodeOperations
		spec.schedulingGroup spec.workloadRef spec.podGroupTemplateRef`)
	// These may change an answer.
	newerFields = strings.Fields(`spec.evictionResponders spec.scheduling spec.podPreemptionPolicy
		spec.preventPodSchedulingIfMissing spec.partitionTypeAttribute devices.nodeAllocatableResources consumesCounters.compatibilityGroups
		exactly.derivedAttributes firstAvailable.derivedAttributes`)
)

// isManifest reports whether no API server has seen the object.
func isManifest(object metav1.Object) bool {
	return object.GetUID() == "" && object.GetCreationTimestamp().Time.IsZero()
}

// decode returns the object, in its namespace. As a rule it has no unknown field, and
// then it is decoded just once.
func (w *walker) decode(kind Kind, group string, text []byte) (metav1.Object, error) {
	r, t := w.reader, cmp.Or(goTypes[kind], reflect.TypeFor[metav1.PartialObjectMetadata]())
	if r.strict == nil {
		r.strict, r.tolerant, r.newer = newSharingOptions(json.RejectUnknownMembers(true)), newSharingOptions(), map[Kind]bool{}
	}
	// The types of custom resources have only the fields that are read.
	ownComplete := kind.Name == "DeviceTaintRule" || kind.Name == "PodGroup" && group == string(podgroup.Kubernetes)
	object, complete := newObject(t), ownComplete || strings.HasPrefix(t.PkgPath(), "k8s.io/api/")
	allKnown := complete && !r.newer[kind] && json.Unmarshal(text, object, r.strict) == nil
	if !allKnown {
		object = newObject(t)
		if err := unmarshal(text, object, r.tolerant); err != nil {
			return nil, err
		}
		r.newer[kind] = r.base == nil && isDumped(object)
	}
	w.isDump = w.isDump || r.base == nil && (kind.Name == "Node" || isDumped(object))
	object.SetNamespace(namespaceOf(kind, object, r.Namespace))
	if allKnown || !complete || r.newer[kind] {
		return object, nil
	}
	return object, w.checkFields(path.Join(kind.Name, object.GetNamespace(), cmp.Or(object.GetName(), object.GetGenerateName())), t, text)
}

// isDumped is also true in a dump that was written by hand, or cleaned, as that has each object's status.
func isDumped(object metav1.Object) bool {
	status := reflect.ValueOf(object).Elem().FieldByName("Status")
	return !isManifest(object) || status.IsValid() && !status.IsZero()
}

// checkFields notes the unknown fields of a manifest.
func (w *walker) checkFields(object string, t reflect.Type, text []byte) error {
	faults, err := kjson.UnmarshalStrict(text, newObject(t), kjson.DisallowUnknownFields)
	var unknown []string
	for _, fault := range faults {
		field, _ := errors.AsType[kjson.FieldError](fault)
		names := strings.Split("."+field.FieldPath(), ".")
		parent, _, _ := strings.Cut(names[len(names)-2], "[")
		switch name := parent + "." + names[len(names)-1]; {
		case names[1] == "status" && (len(names) > 2 || slices.Contains([]string{"CSINode", "DeviceTaintRule", "PodGroup"}, t.Name())), slices.Contains(newerHarmlessFields, name):
		case slices.Contains(newerFields, name), name == "spec.preemptionPolicy" && t.Name() == "PodGroup":
			w.findings = append(w.findings, doubt(verdict.UnknownField, object, field.FieldPath()+" is newer than the Kubernetes API that this program was built with"))
		default:
			unknown = append(unknown, fmt.Sprintf("%.320s", field.FieldPath()))
		}
	}
	if len(unknown) > 0 {
		typo := doubt(verdict.UnknownField, object, "unknown field, which may be misspelled or misplaced: "+firstFew(unknown))
		w.findings, w.typo = append(w.findings, typo), cmp.Or(w.typo, errors.New(typo.String()))
	}
	return err
}
