package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
	"github.com/schedpolicy/schedpolicy/topologyspread/topologyspreadtest"
)

// The verdicts are the FailedScheduling events of a real kube-scheduler.
func TestSummariesEqualARealClustersEvents(t *testing.T) {
	var verdicts struct{ Pending map[string]string }
	content, err := os.ReadFile("testdata/cluster-verdicts.json")
	if err == nil {
		err = json.Unmarshal(content, &verdicts)
	}
	if err != nil || len(verdicts.Pending) == 0 {
		t.Fatal("no verdicts: ", err)
	}
	for pod, want := range verdicts.Pending {
		if got := explainJSON[placementJSON](t, "", "-f", "testdata/cluster.yaml", "-pod", pod).Summary; got != want {
			t.Errorf("%s:\n got %s\nwant %s", pod, got, want)
		}
	}
}

func TestTheSampleIsExplainedWithNoArguments(t *testing.T) {
	wantText(t, explain("").stdout, "Pod/shop/web-2 on a-0, zone a would hold 2", "explain -workload Pod/ml/infer-0", "which counts although its only node is tainted", "Not checked: ")
}

func TestAKitsDumpGetsTheLibrarysAnswer(t *testing.T) {
	for seed := range fixture.Cases(40) {
		s := topologyspreadtest.Scenarios().Example(seed)
		got := explainJSON[placementJSON](t, s.Dump(), "-f", "-", "-pod", "prod/incoming", "-policy", "topologyspread").Policies["topologyspread"]
		fits := topologyspreadtest.Filter(s)
		scores := topologyspreadtest.Score(s, fits)
		for _, node := range s.NodeNames() {
			i, row := slices.Index(fits, node), got.Nodes[node]
			if row.Fits != (i >= 0) || i >= 0 && row.Score != scores[i] {
				t.Fatalf("node %s: got %+v, want %v with %v, in\n%s", node, row, fits, scores, s.Dump())
			}
		}
	}
}

func TestTheNodePolicy(t *testing.T) {
	const (
		room      = `"status":{"allocatable":{"cpu":"2","memory":"1Gi","pods":"2"}}`
		oneCPU    = `"containers":[{"resources":{"requests":{"cpu":"1"}}}]`
		fits      = "1/1 nodes are available."
		twoCPUs   = `"containers":[{"resources":{"requests":{"cpu":"2"}}}]`
		byName    = `"affinity":{"nodeAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":{"nodeSelectorTerms":[{"matchFields":[{"key":"metadata.name","operator":"In","values":["%s"]}]}]}}}`
		podOnNode = `{"kind":"Pod","metadata":{"name":"%s"},"spec":{"nodeName":"n",` + oneCPU + `},"status":{"phase":"%s"}}`
	)
	running := func(name string) string { return fmt.Sprintf(podOnNode, name, "Running") }
	for name, c := range map[string]struct {
		node, pod string
		others    []string
		want      string
	}{
		"cordon before taint": {`"unschedulable":true,"taints":[{"key":"k","effect":"NoSchedule"}]`, "", nil, "1 node(s) were unschedulable."},
		"tolerated cordon":    {`"unschedulable":true`, `"tolerations":[{"operator":"Exists"}]`, nil, fits},
		"taint before labels": {`"taints":[{"key":"k","effect":"NoExecute"}]`, `"nodeSelector":{"a":"b"}`, nil, "1 node(s) had untolerated taint(s)."},
		"soft taint":          {`"taints":[{"key":"k","effect":"PreferNoSchedule"}]`, "", nil, fits},
		"node selector":       {"", `"nodeSelector":{"a":"b"}`, nil, "1 node(s) didn't match Pod's node affinity/selector."},
		"names another node":  {`"unschedulable":true`, fmt.Sprintf(byName, "m"), nil, "1 node(s) didn't satisfy plugin(s) [NodeAffinity]."},
		"names this node":     {"", fmt.Sprintf(byName, "n"), nil, fits},
		"exact fit":           {"", oneCPU, []string{running("a")}, fits},
		"every shortage":      {"", `"containers":[{"resources":{"limits":{"cpu":"1","x.io/gpu":"1"}}}]`, []string{running("a"), running("b")}, "1 Insufficient cpu, 1 Insufficient x.io/gpu, 1 Too many pods."},
		"init container":      {"", `"initContainers":[{"resources":{"requests":{"memory":"2Gi"}}}]`, nil, "1 Insufficient memory."},
		"pod-level limit":     {"", `"resources":{"limits":{"cpu":"3"}}`, nil, "1 Insufficient cpu."},
		"finished neighbour":  {"", twoCPUs, []string{fmt.Sprintf(podOnNode, "a", "Succeeded")}, fits},
		"its own copy":        {"", `"nodeName":"n",` + twoCPUs, nil, fits},
	} {
		t.Run(name, func(t *testing.T) {
			input := listJSON(append(c.others,
				`{"kind":"Node","metadata":{"name":"n"},"spec":{`+c.node+`},`+room+`}`,
				`{"kind":"Pod","metadata":{"name":"p"},"spec":{`+c.pod+`}}`)...)
			if got := explainJSON[placementJSON](t, input, "-f", "-", "-pod", "p").Summary; !strings.HasSuffix(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestOnlyNodesThatPassEveryPolicyAreScored(t *testing.T) {
	got := explainJSON[placementJSON](t, "", "-pod", "shop/api-3", "-nodes", "a-0,c-0,typo", "-policy", "topologyspread,node")
	nodes := got.Policies["topologyspread"].Nodes
	if len(nodes) != 3 || nodes["a-0"].Score != 100 || !nodes["c-0"].Fits || nodes["c-0"].Score != 0 || nodes["typo"].Fits {
		t.Errorf("got %+v", nodes)
	}
	wantText(t, string(nodes["c-0"].Explanation), `"score":0`)
}

func TestAPolicysErrorAdmitsNoNode(t *testing.T) {
	input := listJSON(nodeJSON, `{"kind":"Pod","metadata":{"name":"p"},"spec":{"topologySpreadConstraints":[{"topologyKey":"k","whenUnsatisfiable":"DoNotSchedule"}]}}`)
	got := explainJSON[placementJSON](t, input, "-f", "-")
	wantText(t, got.Policies["topologyspread"].Error, "maxSkew")
	wantText(t, got.Summary, "0/1 nodes are available: invalid pod: ")
	if got.Policies["topologyspread"].Nodes["n"].Fits {
		t.Error("node n fits")
	}
}

func TestWhatWasNotCheckedIsNamed(t *testing.T) {
	pod := `{"kind":"Pod","metadata":{"name":"p","ownerReferences":[{"apiVersion":"apps/v1","kind":"ReplicaSet","name":"rs","controller":true}]},
		"spec":{"affinity":{"podAntiAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":[{}]}},"containers":[{"ports":[{"hostPort":80}]}]}}`
	wantText(t, explain(listJSON(nodeJSON, pod), "-f", "-").stdout,
		"Not checked: default constraints, which could not be worked out: the input has no ReplicaSet rs.")
	if out := explain(listJSON(nodeJSON, podJSON), "-f", "-").stdout; strings.Contains(out, "Not checked") {
		t.Errorf("nothing is left open for a plain pod, but got:\n%s", out)
	}
	wantText(t, explain(listJSON(nodeJSON, pod, `{"kind":"Service","metadata":{"name":"s"}}`), "-f", "-", "-policy", "topologyspread").stdout,
		"policy node", "the input has no ReplicaSet rs")
}

func TestHandWrittenObjects(t *testing.T) {
	unnamed := `{"kind":"Pod","metadata":{"generateName":"p-"}}`
	wantText(t, explain(listJSON(`{"kind":"Node","metadata":{"name":"n"}}`, unnamed, unnamed), "-f", "-").stdout,
		"default/p-1 and 1 more: 1/1 nodes are available.", "resource requests on nodes without a status")
}

func TestFiveThousandNodesFitOnAScreen(t *testing.T) {
	items := []string{podJSON, `{"kind":"Service","metadata":{"name":"s"},"spec":{"selector":{"app":"x"}}}`}
	items[0] = strings.Replace(podJSON, `"name":"p"`, `"name":"p","labels":{"app":"x"}`, 1)
	for i := range 5000 {
		items = append(items, fmt.Sprintf(`{"kind":"Node","metadata":{"name":"n%d","labels":{"topology.kubernetes.io/zone":"z%d"}},
			"spec":{"unschedulable":%t},"status":{"allocatable":{"cpu":"%dm","pods":"9"}}}`, i, i%100, i%7 == 0, i))
	}
	out := explain(listJSON(items...), "-f", "-").stdout
	if lines := strings.Count(out, "\n"); lines > 25 {
		t.Errorf("%d lines:\n%s", lines, out)
	}
	wantText(t, out, "2571/5000 nodes are available: 1714 Insufficient cpu, 715 node(s) were unschedulable.", "n1999 refused node insufficient cpu: 2 requested, 1.999 free of 1.999 1713 more")
}

func TestControlCharactersNeverReachTheTerminal(t *testing.T) {
	const evil = `\u001b[2J\u009b\u007f\u202e\t\r`
	input := listJSON(strings.Replace(nodeJSON, `"n"`, `"n`+evil+`"`, 1), strings.Replace(podJSON, `"p"`, `"p`+evil+`"`, 1))
	for _, format := range []string{"table", "json"} {
		out := explain(input, "-f", "-", "-o", format).stdout
		if out == "" || strings.ContainsFunc(out, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
			t.Errorf("%s: %q", format, out)
		}
	}
	if got := explainJSON[placementJSON](t, input, "-f", "-").Pod; got != "default/p\x1b[2J\u009b\x7f\u202e\t\r" {
		t.Errorf("the JSON reads back as %q", got)
	}
}

func TestTheManualShowsRealOutput(t *testing.T) {
	t.Setenv("COLUMNS", "")
	checkShownOutput(t, "../../README.md")
	checkShownOutput(t, "../../docs/explain.md")
}

func checkShownOutput(t *testing.T, page string) {
	readme, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	_, session, _ := strings.Cut(string(readme), "$ go run ./examples/explain")
	session, _, _ = strings.Cut(session, "```")
	args, want, _ := strings.Cut(session, "\n")
	if got := explain("", strings.Fields(args)...).stdout; got != want {
		t.Errorf("%s should show:\n%s", page, got)
	}
}
