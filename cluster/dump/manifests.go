package dump

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "sigs.k8s.io/json"

	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// These are valid in Kubernetes v1.37, but k8s.io/api v0.34 lacks them. Each is given
// with the name of its parent.
var (
	// These are kept in another form, or nothing that is judged here depends on them.
	newerHarmlessFields = strings.Fields(`emptyDir.mode secret.defaultUser configMap.defaultUser projected.defaultUser downwardAPI.defaultUser
		items.user serviceAccountToken.user clusterTrustBundle.user podCertificate.user podCertificate.userAnnotations
		volumeMounts.bindMountOptions httpGet.protocol grpc.mode spec.serviceAccountTokenInSecrets spec.skipNodeOperations
		spec.schedulingGroup`)
	// These may change an answer.
	newerFields = strings.Fields(`spec.evictionResponders spec.scheduling spec.podPreemptionPolicy
		spec.preventPodSchedulingIfMissing spec.partitionTypeAttribute devices.nodeAllocatableResources consumesCounters.compatibilityGroups
		exactly.derivedAttributes firstAvailable.derivedAttributes`)
)

// isManifest reports whether no API server has seen the object.
func isManifest(object metav1.Object) bool {
	return object.GetUID() == "" && object.GetCreationTimestamp().Time.IsZero()
}

// decode returns the object, and doubts about its fields. An object has no unknown field
// and no negative amount as a rule, and then it is decoded just once.
func (r *Reader) decode(kind Kind, t reflect.Type, text []byte) (metav1.Object, []verdict.Finding, error) {
	if r.strict == nil {
		r.strict, r.tolerant, r.unusual = newSharingOptions(strictOptions), newSharingOptions(plainOptions), map[Kind]bool{}
	}
	// The types of custom resources have only the fields that are read.
	checked := strings.HasPrefix(t.PkgPath(), "k8s.io/api/")
	if object := newObject(t); checked && !r.unusual[kind] && json.Unmarshal(text, object, r.strict) == nil {
		return object, nil, nil
	}
	object := newObject(t)
	if err := unmarshal(text, object, r.tolerant); err != nil || !checked {
		return object, nil, err
	}
	// A newer cluster gives unknown fields to all its objects of a kind.
	r.unusual[kind] = r.base == nil && !isManifest(object)
	if r.unusual[kind] {
		return object, nil, nil
	}
	if err := unmarshal(text, newObject(t), noNegativeLists); err != nil {
		return nil, nil, err
	}
	if r.base == nil && hasStatus(object) { // of a dump that was written by hand, or cleaned
		r.unusual[kind] = true
		return object, nil, nil
	}
	findings, err := r.checkFields(t, text)
	return object, findings, err
}

func hasStatus(object metav1.Object) bool {
	status := reflect.ValueOf(object).Elem().FieldByName("Status")
	return status.IsValid() && !status.IsZero()
}

// checkFields refuses an unknown field in an overlay, as kubectl apply does. Elsewhere
// the object may be part of a dump, so the field only leaves the verdict unknown.
func (r *Reader) checkFields(t reflect.Type, text []byte) (findings []verdict.Finding, err error) {
	faults, err := kjson.UnmarshalStrict(text, newObject(t), kjson.DisallowUnknownFields)
	if err != nil {
		return nil, err
	}
	var unknown []string
	for _, fault := range faults {
		field, _ := errors.AsType[kjson.FieldError](fault)
		path := field.FieldPath()
		names := strings.Split("."+path, ".")
		parent, _, _ := strings.Cut(names[len(names)-2], "[")
		switch name := parent + "." + names[len(names)-1]; {
		case names[1] == "status" && (len(names) > 2 || t.Name() == "CSINode"), slices.Contains(newerHarmlessFields, name):
		case slices.Contains(newerFields, name):
			findings = append(findings, doubt(verdict.UnknownField, "%s is newer than the Kubernetes API that this program was built with", path))
		default:
			unknown = append(unknown, fmt.Sprintf("%.320s", path))
		}
	}
	if len(unknown) == 0 {
		return findings, nil
	}
	message := "unknown field, which may be misspelled or misplaced: " + firstFew(unknown)
	if r.base != nil {
		return nil, errors.New(message)
	}
	return append(findings, doubt(verdict.UnknownField, "%s", message)), nil
}

func doubt(code verdict.Code, format string, args ...any) verdict.Finding {
	return verdict.Finding{Code: code, Message: fmt.Sprintf(format, args...), Effect: verdict.EffectUnknown}
}

var noNegativeLists = withUnmarshalers(json.UnmarshalFromFunc(refuseNegative))

// refuseNegative is for requests, limits and the like. A negative one would make room.
func refuseNegative(decoder *jsontext.Decoder, list *v1.ResourceList) error {
	inStatus := jsontext.Pointer("/status").Contains(decoder.StackPointer())
	if err := json.UnmarshalDecode(decoder, (*map[v1.ResourceName]resource.Quantity)(list)); err != nil || inStatus {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(*list)) {
		if amount := (*list)[name]; amount.Sign() < 0 {
			return fmt.Errorf("%.320s is %s, but must not be negative", name, &amount)
		}
	}
	return nil
}
