package dump

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/kinds"
)

// A Resource is something to list in a live cluster.
type Resource struct {
	schema.GroupVersionResource
	Kind string
	// Typed is set if the kind is read into its type from k8s.io/api. [Reader.Add] takes
	// those in this version. Give any other to [Reader.Read] as JSON.
	Typed bool
}

// Resources returns all that a [Reader] has a use for. A cluster may lack some of them.
func Resources() (resources []Resource) {
	for k := range kinds.All() {
		if t := goTypes[builtIn[k.Name]]; k.Listing != kinds.Never {
			resources = append(resources, Resource{k.GroupVersionResource(), k.Name, t != nil && strings.HasPrefix(t.PkgPath(), "k8s.io/api/")})
		}
	}
	return resources
}

// Add adds objects that a client has decoded already. The reader owns them from then on.
func (r *Reader) Add(source string, objects ...metav1.Object) error {
	var f found
	for _, object := range objects {
		t := reflect.TypeOf(object).Elem()
		row, _ := kinds.Named(t.Name())
		if goTypes[builtIn[row.Name]] != t || row.Listing == kinds.Never {
			return fmt.Errorf("%s: a %s cannot be added: give it to Read as JSON", source, t)
		}
		setType(object, row.GroupVersionResource().GroupVersion().WithKind(row.Name))
		trim(object)
		f.entries = append(f.entries, entry{kind: builtIn[row.Name], source: source, object: object})
	}
	r.keep(f)
	return nil
}

// addRefusal keeps a Status that says that a list was forbidden, and reports whether it was one.
func (w *walker) addRefusal(text []byte) bool {
	status := new(metav1.Status)
	if json.Unmarshal(text, status, lenient) != nil || status.Reason != metav1.StatusReasonForbidden || status.Details == nil {
		return false
	}
	status.Message = "" // It names the account.
	w.refusals, w.sawObject, w.sawRead = append(w.refusals, status), true, true
	return true
}

// Refusals returns each Status in the input by which an API server forbade a list. Each is also
// a doubt with the code [verdict.Withheld]. Write them into any dump that you make of the objects.
func (r *Reader) Refusals() []*metav1.Status { return slices.Clone(r.refusals) }

func (r *Reader) withheld() (findings []verdict.Finding) {
	for _, status := range r.refusals {
		resource := schema.GroupResource{Group: status.Details.Group, Resource: status.Details.Kind}
		f := verdict.NotChecked(verdict.Withheld, verdict.EffectUnknown, fmt.Sprintf("%s, which the account may not list", resource))
		f.Object = resource.String()
		findings = append(findings, f)
	}
	return findings
}
