package dump_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/dump"
)

// forms are ways to write the node a and the pod p.
func forms(t testing.TB) map[string]string {
	bare := strings.NewReplacer(`"apiVersion":"v1","kind":"Node",`, "", `"apiVersion":"v1","kind":"Pod",`, "", "apiVersion: v1\nkind: Node\n", "").Replace
	list, documents := listJSON(nodeJSON, podJSON), nodeYAML+"---\n"+podYAML
	windows := strings.NewReplacer("\n", "\r\n").Replace
	return map[string]string{
		"JSON list":              list,
		"JSON array":             "[" + nodeJSON + ", null, " + podJSON + "]",
		"concatenated JSON":      nodeJSON + podJSON,
		"JSON after a comment":   "# saved\n" + nodeJSON + " # the node\n" + podJSON,
		"JSON with separators":   "---\n" + nodeJSON + "\n--- " + podJSON + "\n...\n",
		"JSON, then YAML":        nodeJSON + "\n---\n" + podYAML,
		"a trailing comma":       listJSON(nodeJSON, podJSON, ""),
		"a comment in JSON":      listJSON(nodeJSON, " # the pod\n"+podJSON),
		"list of lists":          "[" + listJSON(listJSON(nodeJSON), listJSON(podJSON)) + "]",
		"typed lists":            `{"kind":"NodeList","apiVersion":"v1","items":[` + bare(nodeJSON) + `]}{"apiVersion":"v1","items":[` + bare(podJSON) + `],"kind":"PodList"}`,
		"an empty list":          list + `{"kind":"List","items":null}`,
		"unknown kinds":          listJSON(nodeJSON, podJSON, `{"kind":"Widget","items":7}`, `{"apiVersion":"v1","kind":"Secret"}`, `{"items":[1,{}],"kind":"Menu"}`, `{"apiVersion":"serving.knative.dev/v1","kind":"Service","metadata":{"uid":"1"},"spec":7}`),
		"unknown fields":         strings.ReplaceAll(list, `"metadata":{`, `"future":[1],"metadata":{"Name":"other",`),
		"escaped keys":           strings.ReplaceAll(list, `"kind"`, `"\u006bind"`),
		"an outdated copy":       listJSON(strings.Replace(nodeJSON, `"1"`, `"64"`, 1), podJSON, nodeJSON),
		"a copy in a typed list": `{"apiVersion":"v1","items":[` + bare(strings.Replace(nodeJSON, `"1"`, `"64"`, 1)) + "," + nodeJSON + `],"kind":"NodeList"}` + podJSON,

		"YAML documents":      "%YAML 1.1\n# A comment.\n--- # the node\n" + nodeYAML + "---\n---\nnull\n---\n" + podYAML + "...\n",
		"YAML list":           listYAML(nodeYAML, podYAML),
		"typed YAML list":     "apiVersion: v1\nitems:\n" + sequence("", bare(nodeYAML)) + "kind: NodeList\n---\n" + podYAML,
		"indented items":      "kind: List\nitems: # two\n\n" + sequence("  ", nodeYAML) + "# The pod.\n" + sequence("  ", podYAML),
		"an indented list":    "  kind: List\n  items:\n" + sequence("  ", nodeYAML, podYAML),
		"YAML sequence":       sequence("", nodeYAML, podYAML),
		"JSON items":          "kind: List\nitems:\n- " + nodeJSON + "\n- " + podJSON,
		"flow style":          "---\n{\n  kind: \"List\",\n  items: [" + nodeJSON + ", " + podJSON + ",],\n}\n",
		"an alias":            strings.Replace(listYAML(nodeYAML, strings.Replace(podYAML, "v1", "*v", 1)), "- apiVersion: v1", "- apiVersion: &v v1", 1),
		"a dash in quotes":    strings.Replace(listYAML(nodeYAML, podYAML), "  status:", "  note: \"a\n- b\"\n  status:", 1),
		"items in quotes":     "note: \"\nitems:\n- kind: Pod\"\n" + listYAML(nodeYAML, podYAML),
		"a separator in text": nodeYAML + "note: |\n  ---\n  kind: Pod\n---\n" + podYAML,

		"a list in pieces":         listYAML(nodeYAML+padding, podYAML),
		"indented items in pieces": "kind: List\nitems:\n" + sequence("  ", nodeYAML+padding, podYAML+padding) + "other:\n- a\n- b\n",
		"only items in pieces":     sequence("", nodeYAML+padding, podYAML+padding, "null\n"),
		"an alias across a cut":    "apiVersion: &v v1\nkind: List\nitems:\n" + sequence("", strings.Replace(nodeYAML, "v1", "&w v1", 1)+padding, "- null\n"+padding, strings.Replace(podYAML, "v1", "*w", 1)),
		"a late trailing comma":    listJSON(nodeJSON, strings.Repeat(" ", 1<<19)+podJSON, ""),
		"kubectl's warning":        "Warning: this API is deprecated\n" + listYAML(nodeYAML, podYAML),
		"gzip":                     gzipped(t, list),

		"JSON with logs": nodeJSON + "\n" + logs(`{"kind":"Pod","metadata":{"name":"q"}}`+"\n---\n\xff\x00no line end") + logs("") + podJSON + "\nCluster info dumped to standard output\n",
		"YAML with logs": listYAML(nodeYAML) + logs("---\nkind: Pod\n") + "---\n" + listYAML(podYAML),

		"CRLF":                windows(listYAML(nodeYAML, podYAML)),
		"bare CR":             strings.ReplaceAll(documents, "\n", "\r"),
		"BOM and JSON":        "\uFEFF" + list,
		"joined files' BOMs":  "\uFEFF" + nodeJSON + "\uFEFF" + podJSON,
		"BOMs and separators": "\uFEFF---\n" + nodeYAML + "\uFEFF---\n" + podYAML,
		"UTF-16 LE and YAML":  utf16(t, unicode.LittleEndian, windows(documents)),
		"UTF-16 BE and JSON":  utf16(t, unicode.BigEndian, list),
	}
}

func TestEveryFormGivesTheSameObjects(t *testing.T) {
	plain := read(t, nodeJSON+podJSON)
	wantNames(t, plain, "Node a, Pod default/p")
	for name, text := range forms(t) {
		t.Run(name, func(t *testing.T) {
			for _, stream := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
				var r dump.Reader
				if err := r.Read(t.Context(), "in", stream); err != nil {
					t.Fatal(err)
				}
				if diff := cmp.Diff(plain.Objects(), r.Objects(), cmpopts.IgnoreTypes(cluster.Doubts{})); diff != "" {
					t.Error(diff)
				}
				wantWarnings(t, &r)
			}
		})
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	both, bothYAML := listJSON(nodeJSON, podJSON), listYAML(nodeYAML, podYAML)
	edit := func(text, from, to string) string { return strings.Replace(text, from, to, 1) }
	for name, c := range map[string]struct{ text, want string }{
		"JSON cut short":           {"\n" + both[:100], "in: the input is truncated: it ends in line 2, in the middle of a JSON value"},
		"YAML cut short":           {"apiVersion: v1\nitems:\n" + sequence("", nodeYAML), "document 1: the list has no kind, which kubectl writes last: the input may be truncated"},
		"cut within the kind":      {strings.TrimSuffix(bothYAML, "st\n"), `the kind "Li" has items but is no List: it may be misspelled or truncated`},
		"cut within quotes":        {podYAML + "note: \"a", "invalid YAML: line 9: found unexpected end of stream; the input may be truncated"},
		"cut within logs":          {both + "\n" + logs("a\n")[:60], "the input is truncated: the logs that start in line 2 have no end"},
		"bad JSON":                 {nodeJSON + "\n" + edit(podJSON, `,"spec"`, "\n\"spec\""), `in: line 3: invalid character '"' after object value`},
		"bad YAML":                 {nodeYAML + "---\na: b\nc: d: e\n", "in: from line 8: invalid YAML: line 9: mapping values are not allowed"},
		"tabs":                     {edit(podYAML, "  name", "\tname"), "invalid YAML: line 4: found character that cannot start any token; YAML is indented with spaces"},
		"a Markdown fence":         {"```yaml\n" + podYAML + "```\n", "remove the Markdown fences"},
		"a comment with slashes":   {"// saved\n{\n" + podYAML, "a comment starts with #"},
		"a no-break space":         {edit(podYAML, ": v1", ":\u00a0v1"), "the text has no-break spaces"},
		"a no-break indent":        {podYAML + "\u00a0\u00a0nodeName: a\n", "line 9: the line is indented with no-break spaces"},
		"joined YAML":              {bothYAML + bothYAML, `line 18: the key "apiVersion" is given twice; if files were joined, put a line of --- between them`},
		"joined with a BOM":        {"kind: Node\nmetadata: {name: a}\n\uFEFFkind: Pod\n", `line 3: the key "kind" is given twice`},
		"joined flow style":        {"{kind: Node, metadata: {name: a}}\n{kind: Pod, metadata: {name: p}}\n", "invalid YAML"},
		"items twice":              {edit(both, `"kind":"List"`, `"kind":"List","items":[]`), `the key "items" is given twice`},
		"a field twice":            {edit(podJSON, `"spec":{`, `"spec":{"containers":[],`), "Pod default/p: spec.containers is given twice"},
		"a template":               {edit(podYAML, "name: p", "name: {{ .Name }}"), "line 4: a key is a map or a list; if this is a template, render it first"},
		"kubectl's table":          {"NAME  READY\nweb   1/1\n", "not a Kubernetes object: save with kubectl's -o yaml or -o json"},
		"compressed":               {"\xfd7zXZ\x00", "only gzip and zip are read"},
		"kubectl's warning":        {"Warning: v1 Endpoints is deprecated in v1.33+\n{\n    \"apiVersion\": \"v1\",\n    \"items\": []\n}\n", "line 1 is a warning from kubectl"},
		"an item without its dash": {edit(bothYAML, "- apiVersion: v1\n  kind: Pod", "  apiVersion: v1\n  kind: Pod"), `line 10: the key "kind" is given twice`},
		"a map twice":              {podYAML + "    resources: {}\n", `line 9: the key "resources" is given twice`},
		"a Kustomization":          {"apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n", "give it the output of kubectl kustomize"},
		"a fault after a cut":      {listYAML(nodeYAML+padding, podYAML+"a: b: c\n"), "from line 10: invalid YAML: line 18: mapping values"},
		"a template after a cut":   {listYAML(nodeYAML+padding, podYAML+"a: {{ .b }}\n"), "line 18: a key is a map"},
		"a cut within quotes":      {listYAML(nodeYAML+padding+"note: \"a") + "\n- b\"\n", "invalid YAML"},
		"long lists joined":        {strings.Repeat(listYAML(nodeYAML+padding, podYAML), 2), "is given twice"},
		"a key around the items":   {"kind: List\n" + listYAML(nodeYAML+padding, podYAML), `the key "kind" is given twice`},
		"a key after a sequence":   {sequence("", nodeYAML+padding, podYAML) + "kind: List\n", `the key "kind" is given twice`},
		"UTF-16 with no BOM":       {utf16(t, unicode.LittleEndian, both)[2:], "in UTF-16 with a byte-order mark"},
		"Latin-1":                  {podYAML + "# caf\xe9 au lait\n", "the input must be text in UTF-8"},
		"no kind":                  {listJSON(nodeJSON, `{"metadata":{"name":"x"}}`), "in: document 1: item 2: the object has no kind"},
		"no name":                  {nodeYAML + "---\nkind: Pod\n", "in: document 2 (line 8): the Pod has no metadata.name"},
		"kind in lower case":       {edit(both, `"Node"`, `"node"`), `item 1: the kind "node" is spelled Node`},
		"kind with a period":       {edit(both, `"Node"`, `"Node."`), `"Node." cannot be a kind`},
		"items that are a map":     {`{"kind":"List","items":` + podJSON + `}`, "the items of the List are not a list"},
		"a pod with items":         {edit(podJSON, `"spec"`, `"items":[],"spec"`), `the kind "Pod" has items but is no List`},
		"bad quantity":             {edit(both, `"2"`, `"two"`), `item 2: Pod default/p: spec.containers[0].resources.requests.cpu: "two" is not a quantity`},
		"huge exponent":            {edit(both, `"2"`, `"1e999999999"`), `requests.cpu: "1e999999999" is not a quantity`},
		"tiny exponent":            {edit(both, `"2"`, `1e-999999999`), `requests.cpu: 1e-999999999 is not a quantity`},
		"a bad toleration":         {podYAML + "  tolerations: [{}, {key: 1}]\n", "spec.tolerations[1].key: the value is a number"},
		"a request twice":          {edit(both, `"cpu":"2"`, `"cpu":"2","cpu":"3"`), "spec.containers[0].resources.requests.cpu is given twice"},
		"a list of requests":       {edit(both, `{"cpu":"2"}`, `[]`), "spec.containers[0].resources.requests: the value is a list, but must be a map"},
		"bad time":                 {edit(podYAML, "name: p", "name: p\n  creationTimestamp: 2026-01-02"), `Pod default/p: metadata.creationTimestamp: "2026-01-02" is not a time`},
		"a number as a label":      {edit(nodeYAML, "name: a", "name: a\n  labels: {rack: 1}"), "Node a: metadata.labels.rack: the value is a number, but must be a string: put it in quotes"},
		"no as a label":            {edit(nodeYAML, "name: a", "name: a\n  labels: {country: no}"), "metadata.labels.country: the value is false, but must be a string"},
		"a map for a list":         {edit(podYAML, "- resources", "  resources"), "spec.containers: the value is a map, but must be a list"},
		"a number in quotes":       {podYAML + "  priority: \"1\"\n", "spec.priority: the value is a string, but must be a number"},
		"a fraction":               {podYAML + "  priority: 1.5\n", "spec.priority: 1.5 does not fit an int32"},
		"infinity":                 {podYAML + "  priority: .inf\n", "line 9: .inf is not a finite number"},
		"a merged scalar":          {podYAML + "<<: 7\n", "from line 1: yaml: map merge requires map"},
		"nested lists":             {listJSON(listJSON(listJSON(listJSON(listJSON())))), "lists are nested more than 4 deep"},
		"nested values":            {`{"a":` + strings.Repeat("[", 100_000), "exceeded max depth"},
	} {
		t.Run(name, func(t *testing.T) {
			r, err := tryRead(c.text)
			wantError(t, err, c.want)
			wantNames(t, r, "")
		})
	}
}

func TestDoubtfulObjectsGetOneWarning(t *testing.T) {
	const old = `{"apiVersion":"extensions/v1beta1","kind":"Deployment","metadata":{"name":"d"}}`
	for text, want := range map[string]string{
		"\n":      "in: it holds no objects",
		old + old: "in: skipped every Deployment of apiVersion extensions/v1beta1: that kind is read from apps/v1",
		strings.Replace(podJSON, "v1", "apps/v1", 1):   "in: skipped every Pod of apiVersion apps/v1: that kind is read from v1",
		strings.Replace(podJSON, `"Pod"`, `"Pods"`, 1): "in: skipped every Pods: apiVersion v1 has no such kind",
		"kind: List\nItems:\n" + sequence("", podYAML): `in: a List has no key "items"`,
	} {
		wantWarnings(t, read(t, text), want)
	}
}

func TestBrokenStreamIsNotBlamedOnSyntax(t *testing.T) {
	broken := errors.New("the disk is gone")
	for _, text := range []string{podJSON[:40], podJSON, podYAML, ""} {
		var r dump.Reader
		err := r.Read(t.Context(), "in", io.MultiReader(strings.NewReader(text), iotest.ErrReader(broken)))
		if !errors.Is(err, broken) || err.Error() != "in: the disk is gone" {
			t.Errorf("after %q: got %v", text, err)
		}
	}
}
