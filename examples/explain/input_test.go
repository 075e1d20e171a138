package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const (
	nodeJSON = `{"apiVersion":"v1","kind":"Node","metadata":{"name":"n"},"status":{"allocatable":{"cpu":"1","pods":"9"}}}`
	podJSON  = `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"p"},"spec":{"containers":[{"resources":{"requests":{"cpu":"2"}}}]}}`
	bothYAML = `# A comment.
---
apiVersion: v1
kind: Node
metadata:
  name: "n"
status:
  allocatable: {cpu: 1, pods: 9}
---
---
apiVersion: v1
kind: Pod
metadata:
  name: p
spec:
  containers:
  - resources: {limits: {cpu: 2}}
`
)

func listJSON(items ...string) string {
	return `{"apiVersion":"v1","kind":"List","items":[` + strings.Join(items, ",") + `]}`
}

func TestEveryWayOfSavingGivesOneAnswer(t *testing.T) {
	utf16 := func(order unicode.Endianness, text string) string {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
		if err != nil {
			t.Fatal(err)
		}
		return encoded
	}
	bare := strings.NewReplacer(`"apiVersion":"v1","kind":"Node",`, "", `"apiVersion":"v1","kind":"Pod",`, "").Replace
	list, crlf := listJSON(nodeJSON, podJSON), strings.ReplaceAll(bothYAML, "\n", "\r\n")
	for name, input := range map[string]string{
		"JSON list":            list,
		"YAML list":            "kind: List\nitems:\n- " + nodeJSON + "\n- " + podJSON,
		"YAML documents":       bothYAML,
		"concatenated JSON":    nodeJSON + podJSON,
		"JSON lines":           nodeJSON + "\n" + podJSON + "\n",
		"JSON array":           "[" + nodeJSON + "," + podJSON + "]",
		"list of lists":        listJSON(listJSON(nodeJSON), listJSON(podJSON)),
		"typed lists":          `{"apiVersion":"v1","kind":"NodeList","items":[` + bare(nodeJSON) + `]}{"kind":"PodList","items":[` + bare(podJSON) + `]}`,
		"unknown kinds":        listJSON(nodeJSON, podJSON, `{"kind":"Widget","items":7}`, `{"apiVersion":"serving.knative.dev/v1","kind":"Service","spec":7}`),
		"unknown fields":       strings.ReplaceAll(list, `"metadata":{`, `"future":[1],"metadata":{"novel":true,`),
		"an outdated copy":     listJSON(strings.Replace(nodeJSON, `"1"`, `"64"`, 1), podJSON, nodeJSON),
		"a hash like a number": strings.ReplaceAll(list, `"metadata":{`, `"metadata":{"labels":{"commit":"5e123456"},`),
		"capacity only":        strings.Replace(list, "allocatable", "capacity", 1),
		"CRLF":                 crlf,
		"BOM and JSON":         "\uFEFF" + list,
		"BOM and YAML":         "\uFEFF" + bothYAML,
		"UTF-16 LE and YAML":   utf16(unicode.LittleEndian, crlf),
		"UTF-16 BE and JSON":   utf16(unicode.BigEndian, list),
	} {
		t.Run(name, func(t *testing.T) {
			got := explainJSON[placementJSON](t, input, "-f", "-")
			if got.Pod != "default/p" || got.Summary != "0/1 nodes are available: 1 Insufficient cpu." {
				t.Errorf("got %s: %s", got.Pod, got.Summary)
			}
		})
	}
}

func TestFilesAddUp(t *testing.T) {
	file := filepath.Join(t.TempDir(), "nodes.json")
	if err := os.WriteFile(file, []byte(nodeJSON), 0o600); err != nil {
		t.Fatal(err)
	}
	wantText(t, explain(podJSON, "-f", file, "-f", "-").stdout, "1 Insufficient cpu")
	wantText(t, explain(podJSON, "-f", "-", "-f", file, "-max-input", "200").stderr, "nodes.json: the input is larger than 200; raise the limit with -max-input")
}

func TestAppliedManifestsJoinTheDump(t *testing.T) {
	file := filepath.Join(t.TempDir(), "job.json")
	if err := os.WriteFile(file, []byte(`{"kind":"Pod","metadata":{"generateName":"web-"}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	cluster := nodeJSON + `{"kind":"Pod","metadata":{"name":"web-1"},"spec":{"nodeName":"n"}}`
	wantText(t, explain(cluster, "-f", "-", "-apply", file, "-o", "json").stdout, `{"pod":"default/web-2","workload":"Pod/default/web-2","node":"n"}`)
	wantText(t, explain(cluster, "-f", "-", "-apply", file, "-max-input", "200").stderr, "job.json: the input is larger than 200")
}

func TestWarningsGoToStandardError(t *testing.T) {
	r := explain("", "-f", "../../cluster/dump/testdata/bundle", "-f", "-")
	wantText(t, r.stdout, "1/1 nodes are available")
	wantText(t, r.stderr, "bundle: skipped 2 files that hold no objects", "explain: warning: standard input: it holds no objects")
}

func TestBrokenInputGetsOneClearLine(t *testing.T) {
	both := listJSON(nodeJSON, podJSON)
	for name, c := range map[string]struct {
		input, args, want string
	}{
		"no file":            {"", "-f missing.yaml", "open missing.yaml"},
		"no nodes in a list": {listJSON(podJSON), "", "the input has no nodes; make a full dump with: kubectl get nodes,pods"},
		"no nodes":           {podJSON, "", "the input has no nodes"},
		"no pods":            {nodeJSON, "", "the input has no pods"},
		"no such pod":        {both, "-pod shop/q", "the input has no pod shop/q, but it has default/p"},
		"other namespace":    {both, "-pod shop/p", "the input has no pod shop/p, but it has default/p"},
		"joined YAML":        {"kind: List\nitems: []\nkind: List\nitems: []\n", "", `line 3: the key "kind" is given twice; if files were joined, put a line of --- between them`},
		"kind in lower case": {strings.Replace(both, `"Node"`, `"node"`, 1), "", `item 1: the kind "node" is spelled Node`},
		"kind with a period": {strings.Replace(both, `"Node"`, `"Node."`, 1), "", `"Node." cannot be a kind`},
		"huge exponent":      {strings.Replace(both, `"2"`, `"1e999999999"`, 1), "", `requests.cpu: "1e999999999" is not a quantity`},
		"tiny exponent":      {strings.Replace(both, `"2"`, `1e-999999999`, 1), "", `requests.cpu: 1e-999999999 is not a quantity`},
		"bad plugin args":    {both + `{"kind":"KubeSchedulerConfiguration","profiles":[{"pluginConfig":[{"name":"PodTopologySpread","args":{"defaultingType":7}}]}]}`, "", "standard input: KubeSchedulerConfiguration: profile default-scheduler: args of PodTopologySpread"},
		"bad configuration":  {both + `{"kind":"KubeSchedulerConfiguration","profiles":[{"pluginConfig":[{"name":"PodTopologySpread","args":{"defaultingType":"Lst"}}]}]}`, "-policy node", "Lst"},
		"cut short":          {both[:100], "", "standard input: the input is truncated"},
		"bad YAML":           {bothYAML + "---\na: [\n", "", "invalid YAML: line 19"},
		"kubectl table":      {"NAME  READY\nweb   1/1\n", "", "not a Kubernetes object: save with kubectl's -o yaml or -o json"},
		"no kind":            {listJSON(nodeJSON, `{"metadata":{"name":"x"}}`), "", "document 1: item 2: the object has no kind"},
		"no name":            {`{"kind":"Pod"}`, "", "the Pod has no metadata.name"},
		"bad quantity":       {strings.Replace(both, `"2"`, `"two"`, 1), "", "item 2: Pod default/p: spec.containers[0].resources.requests.cpu: \"two\" is not a quantity"},
		"wrong type":         {strings.Replace(both, `"name":"n"`, `"name":"n","labels":{"rack":1}`, 1), "", "Node n: metadata.labels.rack: the value is a number"},
		"too large":          {both, "-max-input 100", "the input is larger than 100"},
		"nested lists":       {listJSON(listJSON(listJSON(listJSON(listJSON())))), "", "lists are nested more than 4 deep"},
		"nested values":      {`{"a":` + strings.Repeat("[", 100_000), "", "exceeded max depth"},
		"escape in name":     {`{"kind":"Node","metadata":{"name":"\u001b[2J\n"},"spec":7}`, "", `Node \x1b[2J\n: spec`},
	} {
		t.Run(name, func(t *testing.T) {
			r := explain(c.input, append([]string{"-f", "-"}, strings.Fields(c.args)...)...)
			if r.status != 1 || r.stdout != "" || strings.Count(r.stderr, "\n") != 1 {
				t.Errorf("got %+v, want status 1 and one line on standard error", r)
			}
			wantText(t, r.stderr, c.want)
		})
	}
}

func TestWrongUsage(t *testing.T) {
	for args, want := range map[string]string{
		"-nope":                                  "flag provided but not defined: -nope",
		"dump.yaml":                              "files go after -f",
		"-o yaml":                                `"yaml" is not one of table, json`,
		"-policy node,spread":                    `"spread" is not one of node, volumes, topologyspread`,
		"-policy ,":                              "the list is empty",
		"-pod a/b/c":                             "is not NS/NAME",
		"-rules strict":                          "is not one of eviction, preemption",
		"-max-input 1e999999999":                 "is not a size such as",
		"-scheduler-strategy bogus -policy node": "bogus",
		"-now yesterday":                         "-now",
		"-evict a/b -drain a-0":                  "-evict and -drain ask different questions",
		"-drain a-0 -pod shop/x":                 "-pod and -workload need -together",
	} {
		r := explain("", strings.Fields(args)...)
		if r.status != 2 {
			t.Errorf("%s: status %d, want 2", args, r.status)
		}
		wantText(t, r.stderr, want)
	}
	if r := explain("", "-h"); r.status != 0 || !strings.Contains(r.stdout, "-drain NODE") {
		t.Errorf("-h: %+v", r)
	}
}
