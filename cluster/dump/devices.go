package dump

import (
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "sigs.k8s.io/json"

	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// Clusters of v1.32 and v1.33 serve devices in the first of these. Version v1beta2 has the form of v1.
const devicesV1beta1, devicesV1 = "resource.k8s.io/v1beta1", "resource.k8s.io/v1"

// upgradeDevices rewrites an object of v1beta1 as v1. There a device has its fields under
// "basic", and a request has its own directly, where v1 has them under "exactly".
func upgradeDevices(text []byte) ([]byte, error) {
	var object map[string]any
	if err := kjson.UnmarshalCaseSensitivePreserveInts(text, &object); err != nil {
		return nil, err
	}
	for _, device := range mapsAt(object, "spec", "devices") {
		basic, _ := device["basic"].(map[string]any)
		delete(device, "basic")
		maps.Copy(device, basic)
	}
	for _, request := range append(mapsAt(object, "spec", "devices", "requests"), mapsAt(object, "spec", "spec", "devices", "requests")...) {
		if exactly := maps.Clone(request); request["firstAvailable"] == nil {
			delete(exactly, "name")
			maps.DeleteFunc(request, func(key string, _ any) bool { return key != "name" })
			request["exactly"] = exactly
		}
	}
	return json.Marshal(object, sorted)
}

// mapsAt returns the items of a list. What has another form is left for the decoder to refuse.
func mapsAt(object map[string]any, path ...string) (items []map[string]any) {
	value, _, _ := unstructured.NestedFieldNoCopy(object, path...)
	list, _ := value.([]any)
	for _, item := range list {
		if m, ok := item.(map[string]any); ok {
			items = append(items, m)
		}
	}
	return items
}

// missingDeviceClaims finds a dump that has devices and pods that use them, but not the claims that say which.
func (r *Reader) missingDeviceClaims() string {
	if !r.Has("ResourceSlice") {
		return ""
	}
	present := map[identity]bool{}
	for _, e := range r.entries[builtIn["ResourceClaim"]] {
		present[identityOf(e.object)] = true
	}
	for _, e := range r.entries[builtIn["Pod"]] {
		pod, _ := e.object.(*v1.Pod)
		if pod.Spec.NodeName == "" || isManifest(pod) || !podstate.Active(pod) {
			continue
		}
		isMissing := func(name *string) bool {
			return name != nil && !present[identity{namespace: pod.Namespace, name: *name}]
		}
		if len(pod.Spec.ResourceClaims) > 0 && len(present) == 0 || slices.ContainsFunc(claimNamesOf(pod), isMissing) {
			return "the ResourceClaims that name the devices of " + describe(e.kind, pod) + " and its like: add resourceclaims to the dump"
		}
	}
	return ""
}

// claimNamesOf has nil for an entry that names no claim.
func claimNamesOf(pod *v1.Pod) (names []*string) {
	for _, entry := range pod.Spec.ResourceClaims {
		names = append(names, entry.ResourceClaimName)
	}
	for _, status := range pod.Status.ResourceClaimStatuses {
		names = append(names, status.ResourceClaimName)
	}
	if status := pod.Status.ExtendedResourceClaimStatus; status != nil {
		names = append(names, &status.ResourceClaimName)
	}
	return names
}
