package dump

import (
	"bufio"
	"encoding/json"
	"io"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/internal/kinds"
)

// Write writes the objects, and any others, as a JSON List of plain Kubernetes objects,
// one to a line. The others must name their own kind. Settings that are no objects, such as
// [cluster.Objects.CarinaConfig], are left out.
func Write(w io.Writer, objects cluster.Objects, others ...metav1.Object) error {
	var all []metav1.Object
	for t, list := range objectLists(reflect.ValueOf(objects)) {
		row, known := kinds.Named(t.Name())
		for _, item := range list.Seq2() {
			if item.IsNil() {
				continue
			}
			object := newObject(t) // Objects from listers do not name their kind, and may not be changed.
			reflect.ValueOf(object).Elem().Set(item.Elem())
			if typed, ok := object.(interface{ GetObjectKind() schema.ObjectKind }); ok && known && typed.GetObjectKind().GroupVersionKind().Version == "" {
				setType(object, row.GroupVersionResource().GroupVersion().WithKind(row.Name))
			}
			all = append(all, object)
		}
	}
	out := bufio.NewWriter(w) // It keeps the first error for Flush.
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	_, _ = out.WriteString(`{"apiVersion":"v1","kind":"List","items":[` + "\n")
	for i, object := range append(all, others...) {
		if i > 0 {
			_ = out.WriteByte(',')
		}
		if err := encoder.Encode(object); err != nil {
			return err
		}
	}
	_, _ = out.WriteString("]}\n")
	return out.Flush()
}
