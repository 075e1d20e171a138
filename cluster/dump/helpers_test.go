package dump_test

import (
	"context"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/cluster/dump"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
)

func TestMain(m *testing.M) { fixture.RunSeeded(m, 300) }

const (
	nodeJSON = `{"apiVersion":"v1","kind":"Node","metadata":{"name":"a"},"status":{"allocatable":{"cpu":"1"}}}`
	podJSON  = `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"p"},"spec":{"containers":[{"resources":{"requests":{"cpu":"2"}}}]}}`
	nodeYAML = "apiVersion: v1\nkind: Node\nmetadata:\n  name: a\nstatus:\n  allocatable: {cpu: 1}\n"
	podYAML  = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: p\nspec:\n  containers:\n  - resources:\n      requests: {cpu: 2}\n"
)

// padding is long enough for a cut to follow the item that ends with it.
var padding = "# " + strings.Repeat("x", 33<<10) + "\n"

func listJSON(items ...string) string {
	return `{"apiVersion":"v1","items":[` + strings.Join(items, ",") + `],"kind":"List"}`
}

func listYAML(items ...string) string {
	return "apiVersion: v1\nitems:\n" + sequence("", items...) + "kind: List\n"
}

// sequence makes each YAML document an item, with its dash after the indent.
func sequence(indent string, items ...string) string {
	var text strings.Builder
	for _, item := range items {
		prefix := "- "
		for line := range strings.Lines(item) {
			text.WriteString(indent + prefix + line)
			prefix = "  "
		}
	}
	return text.String()
}

func logs(text string) string {
	return "==== START logs for container c of pod demo/p ====\n" + text + "==== END logs for container c of pod demo/p ====\n"
}

func utf16(t fixture.Fataler, order unicode.Endianness, text string) string {
	encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func tryRead(text string) (*dump.Reader, error) {
	r := new(dump.Reader)
	return r, r.Read(context.Background(), "in", strings.NewReader(text))
}

func read(t fixture.Fataler, text string) *dump.Reader {
	t.Helper()
	r, err := tryRead(text)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// names lists the reader's objects, as in "Node a, Pod default/p".
func names(r *dump.Reader) string {
	var all []string
	for field, list := range reflect.ValueOf(r.Objects()).Fields() {
		if list.Kind() != reflect.Slice || field.Name == "Others" {
			continue
		}
		for _, item := range list.Seq2() {
			o, _ := reflect.TypeAssert[metav1.Object](item)
			all = append(all, item.Type().Elem().Name()+" "+strings.TrimPrefix(o.GetNamespace()+"/"+o.GetName(), "/"))
		}
	}
	return strings.Join(all, ", ")
}

func wantNames(t *testing.T, r *dump.Reader, want string) {
	t.Helper()
	if got := names(r); got != want {
		t.Errorf("read %q, want %q", got, want)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %.500v\nwant %s", err, want)
	}
}

func wantWarnings(t *testing.T, r *dump.Reader, want ...string) {
	t.Helper()
	if got := r.Warnings(); strings.Join(got, "\n") != strings.Join(want, "\n") {
		t.Errorf("got the warnings %q\nwant %q", got, want)
	}
}
