package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/schedpolicy/schedpolicy/arbiter"
	"github.com/schedpolicy/schedpolicy/arbiter/arbitertest"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
)

const scriptedDump = `
kind: Node
metadata: {name: n0}
---
kind: Pod
metadata: {name: web, namespace: shop}
---
kind: Score
metadata: {name: loud, namespace: kube-system}
spec:
  weight: 3
  logic: |
    for (let i = 0; i < 7; i++) console.log('line %d \x1b[2J', i);
    function score() { return 80 }
---
kind: Score
metadata: {name: rash, namespace: kube-system}
spec: {weight: 1, logic: "function score() {\n  throw 'no'\n}"}
`

func scriptFile(t *testing.T, source string) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), "local.js")
	if err := os.WriteFile(name, []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}

func TestArbiterSkipsTheScriptsOfADump(t *testing.T) {
	for _, args := range [][]string{{"-f", "-"}, {"-f", "-", "-policy", "node"}} {
		answer := explainJSON[placementJSON](t, scriptedDump, args...)
		if _, ran := answer.Policies["arbiter"]; ran {
			t.Errorf("%q ran the scripts", args)
		}
		wantText(t, strings.Join(answer.NotChecked, "\n"), "Score scripts, which were skipped", "-policy names arbiter")
	}
}

func TestArbiterShowsEachScript(t *testing.T) {
	table := explain(scriptedDump, "-f", "-", "-policy", "arbiter").stdout
	wantText(t, table,
		"60: kube-system/loud (weight 3) gave 80; kube-system/rash (weight 1) failed at 2:3: no",
		`kube-system/loud logs: line 4 \x1b[2J`, "(2 more; -o json lists them)", "no metrics")
	if strings.Contains(table, "\x1b") {
		t.Errorf("a raw escape in %q", table)
	}

	var x arbiter.Explanation
	answer := explainJSON[placementJSON](t, scriptedDump, "-f", "-", "-policy", "arbiter")
	if err := json.Unmarshal(answer.Policies["arbiter"].Nodes["n0"].Explanation, &x); err != nil {
		t.Fatal(err)
	}
	if x.Score != 60 || len(x.Scripts[0].Log) != 7 || x.Scripts[1].Failure.Line != 2 {
		t.Errorf("got %v", x)
	}
	bare, _, _ := strings.Cut(scriptedDump, "kind: Score")
	wantText(t, explain(bare, "-f", "-", "-policy", "arbiter").stdout, "0: no script applies")
}

func TestArbiterRunsTheSampleUnasked(t *testing.T) {
	nodes := explainJSON[placementJSON](t, "", "-pod", "shop/api-3").Policies["arbiter"].Nodes
	if nodes["a-1"].Score != 20 || nodes["b-1"].Score != 90 {
		t.Errorf("got %+v", nodes)
	}
}

func TestArbiterLocalScript(t *testing.T) {
	const source = "// é\r\nfunction score() { return new Date().getUTCDate() }\r\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(source)
	if err != nil {
		t.Fatal(err)
	}
	for _, saved := range []string{source, "\ufeff" + source, utf16} {
		answer := explainJSON[placementJSON](t, scriptedDump, "-f", "-", "-policy", "arbiter", "-now", "2026-03-17T00:00:00Z", "-script", scriptFile(t, saved))
		if got := answer.Policies["arbiter"].Nodes["n0"].Score; got != 17 {
			t.Errorf("%q scores %d", saved, got)
		}
		wantText(t, strings.Join(answer.NotChecked, "\n"), "-script runs in their place")
	}
}

func TestArbiterRefusesABadLocalScript(t *testing.T) {
	for want, file := range map[string]string{
		"local.js:2:1: SyntaxError":       scriptFile(t, "function score(\n}"),
		"256 KiB at most":                 scriptFile(t, strings.Repeat(" ", arbiter.MaxSourceSize+1)),
		"UTF-16 with no byte order":       scriptFile(t, "/\x00/\x00"),
		"1:7: SyntaxError: Invalid UTF-8": scriptFile(t, "// caf\xe9"),
		"-script takes JavaScript":        "command/sample/arbiter.yaml",
		"absent.js":                       filepath.Join(t.TempDir(), "absent.js"),
	} {
		r := explain("", "-script", file)
		if wantText(t, r.stderr, want); r.status != 1 {
			t.Errorf("%s: status %d", want, r.status)
		}
	}
}

func TestArbiterReadsArgsAsThePluginDoes(t *testing.T) {
	const dump = scriptedDump + `---
kind: Score
metadata: {name: own, namespace: shop}
spec: {weight: 1, logic: "function score() { return 7 }"}
`
	configured := func(args string) string {
		return dump + "---\nkind: KubeSchedulerConfiguration\nprofiles: [{pluginConfig: [{name: Arbiter, args: " + args + "}]}]\n"
	}
	for input, want := range map[string]int64{
		dump:                                     7,
		configured("{}"):                         60,
		configured("{scriptNamespaces: []}"):     60,
		configured("{homeNamespace: ops}"):       0,
		configured("{homeNamespace: shop}"):      7,
		configured("{scriptNamespaces: [shop]}"): 7,
		configured("{normalize: true}"):          100,
	} {
		if got := explainJSON[placementJSON](t, input, "-f", "-", "-policy", "arbiter").Policies["arbiter"].Nodes["n0"].Score; got != want {
			t.Errorf("got %d, want %d with %q", got, want, strings.TrimPrefix(input, dump))
		}
	}
	for _, args := range []string{"{maxMetricAge: soon}", "{maxMetricAge: -1m}"} {
		r := explain(configured(args), "-f", "-", "-policy", "arbiter")
		if wantText(t, r.stderr, "args of Arbiter"); r.status != 1 {
			t.Errorf("%s: status %d", args, r.status)
		}
	}
}

func TestArbiterReplaysTheKitsDumps(t *testing.T) {
	for seed := range fixture.Cases(40) {
		s := arbitertest.Scenarios().Example(seed)
		command, _, _ := strings.Cut(s.Dump(), "\n")
		args := strings.Fields(strings.Replace(strings.TrimPrefix(command, "# explain"), "FILE", "-", 1))
		nodes := explainJSON[placementJSON](t, s.Dump(), args...).Policies["arbiter"].Nodes
		var got []int64
		for _, node := range s.NodeNames() {
			got = append(got, nodes[node].Score)
		}
		if want := arbitertest.Score(s, s.NodeNames()); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v for %#v", got, want, s)
		}
	}
}

func TestARunawayScriptIsAFailureAndNoCrash(t *testing.T) {
	script := filepath.Join(t.TempDir(), "flat.js")
	if err := os.WriteFile(script, []byte("function score() { const a = [1]; a.push(a); return a.flat(Infinity).length }"), 0o600); err != nil {
		t.Fatal(err)
	}
	r := explain("", "-script", script, "-pod", "shop/api-3")
	wantText(t, r.stdout, "it ended the sandbox's worker: stack overflow", "Best:")
}

func TestTheSandboxChangesNoAnswer(t *testing.T) {
	if with, without := explain("", "-o", "json"), explain("", "-o", "json", "-sandbox=false"); with != without || with.stdout == "" {
		t.Errorf("with it:\n%v\nwithout:\n%v", with, without)
	}
}
