package dump

import (
	"reflect"

	"github.com/go-json-experiment/json"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// newSharingOptions returns options under which objects share the parts that are
// the same in all replicas of a workload. Those are about a third of a pod's memory.
func newSharingOptions(more ...json.Options) json.Options {
	o := json.JoinOptions(append(more, plainOptions)...)
	return json.JoinOptions(o, json.WithUnmarshalers(json.JoinUnmarshalers(
		json.UnmarshalFromFunc(unmarshalResources), shared[amounts](o), shared[v1.Affinity](o), shared[[]v1.Toleration](o),
		shared[[]v1.TopologySpreadConstraint](o), shared[[]v1.EnvVar](o), shared[[]metav1.OwnerReference](o), plainUnmarshalers,
	)))
}

// shared decodes each distinct text of a T once. Replicas are next to each other in
// a dump, so a small cache finds them.
func shared[T any](options json.Options) *json.Unmarshalers {
	const maxCachedBytes = 1 << 20
	cache, size := map[string]T{}, 0
	return json.UnmarshalFunc(func(text []byte, value *T) error {
		if known, ok := cache[string(text)]; ok {
			*value = known
			return nil
		}
		if err := json.Unmarshal(text, value, options); err != nil {
			return err
		}
		if size > maxCachedBytes {
			clear(cache)
			size = 0
		}
		// Without spare capacity, appending to one object's slice cannot touch another's.
		if v := reflect.ValueOf(value).Elem(); v.Kind() == reflect.Slice {
			v.SetCap(v.Len())
		}
		cache[string(text)], size = *value, size+len(text)
		return nil
	})
}
