package arbiter_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/arbiter"
)

func TestResultConversion(t *testing.T) {
	for expression, want := range map[string]int64{
		"0": 0, "100": 100, "99.99": 99, "100.9": 100, "-0.9": 0, "'42'": 42, "' 0x10 '": 16, "true": 1, "[42]": 42, "null": 0, "''": 0,
		"{valueOf() { return 7 }}": 7,
	} {
		if got := runOnce(t, returning(expression)); got.Result != want || got.Failure != nil {
			t.Errorf("%s: got %v, want %d", expression, got, want)
		}
	}
	for expression, shown := range map[string]string{
		"101": "101", "150": "150", "-1": "-1", "-3": "-3", "NaN": "NaN", "1/0": "Infinity", "-1/0": "-Infinity", "2**64": "18446744073709552000",
		"undefined": "undefined", "{}": "an object", "Promise.resolve(5)": "a promise", "score": "a function", "'high'": `"high"`,
	} {
		got := runOnce(t, returning(expression))
		failsWith(t, got.Failure, arbiter.ErrInvalidResult)
		same(t, got.String(), "kube-system/s (weight 1) failed: score returned "+shown+", not a number from 0 to 100")
		same(t, got.Result, 0)
	}
}

func TestFailuresNameTheirCauseAndPlace(t *testing.T) {
	for _, c := range []struct {
		source string
		cause  error
		want   string
	}{
		{"var x = 1;", arbiter.ErrNoScoreFunction, "s on node a: the script defines no function named score"},
		{"var score = 5;", arbiter.ErrNoScoreFunction, "s on node a: the script defines no function named score"},
		{"function score() {\n  return node.labels.zone;\n}", arbiter.ErrThrown, "s:2:22 on node a: TypeError: Cannot read property 'zone' of undefined"},
		{"// é\r\n'é€'; throw 'top'", arbiter.ErrThrown, "s:2:7 on node a: top"},
		{"\ufeffthrow 'marked'", arbiter.ErrThrown, "s:1:1 on node a: marked"},
		{"Object.defineProperty(this, 'score', {get() {\nthrow 'got' }})", arbiter.ErrThrown, "s:2:1 on node a: got"},
		{"function score() {\n  return eval('missing');\n}", arbiter.ErrThrown, "s:2:14 on node a: ReferenceError: missing is not defined"},
		{`throw 'a\nb\x1b[0m'`, arbiter.ErrThrown, `s:1:1 on node a: a\nb\x1b[0m`},
		{"throw {toString() { throw 1 }}", arbiter.ErrThrown, "s:1:1 on node a: a value that has no text"},
		{"throw 'x'.repeat(1e6)", arbiter.ErrThrown, "s:1:1 on node a: " + strings.Repeat("x", 512) + "..."},
		{returning("{valueOf() { throw 'late' }}"), arbiter.ErrThrown, "s:1:40 on node a: late"},
		{"function score() { try { score() } catch (e) {} }", arbiter.ErrThrown, "s:1:31 on node a: calls are nested more than 1024 deep"},
		{"function score() {\n  return 1 +;\n}", arbiter.ErrInvalidScript, "s:2:13: SyntaxError: Unexpected token ;"},
		{"let a;\nlet a;", arbiter.ErrInvalidScript, "s:2:5: SyntaxError: Identifier 'a' has already been declared"},
		{"1;" + strings.Repeat(" ", arbiter.MaxSourceSize-1), arbiter.ErrInvalidScript, "s: the script has 262145 bytes, and the limit is 262144"},
	} {
		got := runOnce(t, c.source).Failure
		failsWith(t, got, c.cause)
		if got.Error() != "kube-system/"+c.want {
			t.Errorf("got %.600q, want %q", got, c.want)
		}
		if _, err := arbiter.Compile("s", c.source); (err != nil) != errors.Is(got, arbiter.ErrInvalidScript) || err != nil && err.Error() != c.want {
			t.Errorf("Compile gives %v for %q", err, c.want)
		}
	}
	for _, source := range []string{returning("1n"), returning("Symbol()"), returning("[1].map(score)"), "console.info('x')"} {
		failsWith(t, runOnce(t, source).Failure, arbiter.ErrThrown)
	}
}

func TestFailureTouchesNothingElse(t *testing.T) {
	scores, failures := scoreWith(t, []string{"a", "b", "c"},
		newScore("kube-system/broken", 1, "function score( {"),
		newScore("kube-system/picky", 1, "function score() { if (node.raw.metadata.name === 'b') throw 'no'; return 100 }"),
		newScore("kube-system/sound", 2, returning("50")))
	same(t, scores, []int64{50, 25, 50})
	same(t, texts(failures), []string{"kube-system/broken:1:18: SyntaxError: Unexpected end of input", "kube-system/picky:1:56 on node b: no"})
}

func TestScriptsThatMustRun(t *testing.T) {
	for _, source := range []string{
		"var score = function () { return 7 }",
		"let score = () => 7",
		"const score = () => 2 ** 3 - 1",
		"\ufefffunction score() {\r\n  return 7; // with a byte order mark\r\n}",
		"let node = {n: 7}; const pod = 0, console = 0; function score() { return node.n }",
		"function score() { return arguments.length + 7 }",
		"function depth(n) { return n ? depth(n - 1) : 7 } function score() { return depth(1000) }",
		returning("7") + strings.Repeat(" ", arbiter.MaxSourceSize-len(returning("7"))),
	} {
		if got := runOnce(t, source); got.Result != 7 {
			t.Errorf("%.100q: %v", source, got)
		}
	}
}

func TestNoWayOut(t *testing.T) {
	same(t, see(t, measured(), subject(), arbiter.Options{}, "[typeof require, typeof process, typeof setTimeout, typeof fetch, Object.keys(console)]"),
		`["undefined","undefined","undefined","undefined",["error","log","warn"]]`)

	// If the parser read this map, stack traces would name its source.
	file := filepath.Join(t.TempDir(), "script.map")
	if err := os.WriteFile(file, []byte(`{"version": 3, "sources": ["secret.js"], "names": [], "mappings": "AACA;AACA;AACA"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	source := "console.log(new Error().stack)\n//# sourceMappingURL=file://" + filepath.ToSlash(file)
	for _, source := range []string{source, "eval(" + strconv.Quote(source) + ")"} {
		if trace := runOnce(t, source).Log[0]; strings.Contains(trace, "secret") {
			t.Errorf("%q read the file: %s", source, trace)
		}
	}
}

func TestConsole(t *testing.T) {
	for call, want := range map[string]string{
		`log()`:                             "",
		`warn('%s is %d%%', 'cpu', '12.5')`: "cpu is 12.5%",
		`error('%j %j', {a: [1]}, 'x')`:     `{"a":[1]} "x"`,
		`log('%d %j', 'x', undefined)`:      "NaN undefined",
		`log('%x %s %s %', 1)`:              "%x 1 %s %",
		`log('spare', {}, [1, 2], null)`:    "spare [object Object] 1,2 null",
		`log(node, 'é')`:                    "[object Object] é",
	} {
		same(t, runOnce(t, "console."+call).Log, []string{want})
	}
}

func TestLogIsCapped(t *testing.T) {
	log := runOnce(t, "for (let i = 0; i < 200; i++) console.log('x'.repeat(1023))").Log
	same(t, len(log), 66)
	same(t, log[64:], []string{"...", "(the rest of the log is dropped)"})
}

func TestLogReachesTheCallerInOrder(t *testing.T) {
	var lines []string
	source := "console.log('top'); function score() { console.log('in'); throw 1 }"
	snap := arbiter.NewSnapshot(arbiter.Objects{Nodes: newNodes("a", "b", "c"), Scores: []*arbiter.Score{newScore("shop/s", 1, source)}})
	options := arbiter.Options{Parallelism: 3, Log: func(script, node, line string) { lines = append(lines, script+" "+node+" "+line) }}
	evaluate(t, snap, subject(), options).Score(t.Context(), []string{"c", "unknown", "a", "b"})
	same(t, lines, []string{"shop/s c top", "shop/s c in", "shop/s a top", "shop/s a in", "shop/s b top", "shop/s b in"})
}

func TestScoreDoesNotDependOnListening(t *testing.T) {
	for _, effect := range []string{
		"console.log('%s', {toString() { n = 9 }})",
		"console.log({toString() { n = 9 }})",
		"JSON.stringify = () => n = 9; console.log('%j', 1)",
		"try { console.log('%d', 1n) } catch (e) { n = 9 }",
		"console.log(); console.log('%s %d', 1, 'x'); n = 9",
	} {
		scores, _ := scoreWith(t, []string{"a"}, newScore("shop/s", 1, "let n = 0; "+effect+"; function score() { return n }"))
		same(t, scores, []int64{9})
	}
}

func TestDebugLine(t *testing.T) {
	options := arbiter.Options{Debug: true, Scripts: compile(t, "'use strict'; console.log('own');\nundeclared = 1;")}
	result := evaluate(t, measured(), subject(), options).Explain(t.Context(), []string{"a"})[0].Scripts[0]
	both := func(global string) string { return see(t, measured(), subject(), arbiter.Options{}, global) }
	same(t, result.Log, []string{"[arbiter] pod: " + both("pod") + " node: " + both("node"), "own"})
	same(t, result.Failure.Line, 2)
}

func TestInputsActLikeOrdinaryObjects(t *testing.T) {
	pod := subject()
	pod.Labels = map[string]string{"b": "1", "c": "2", "a": "3", "__proto__": "4"}
	snap := measured()
	for expression, want := range map[string]string{
		"Object.keys(pod.raw.metadata.labels)":                                               `["__proto__","a","b","c"]`,
		"[Object.keys(pod), Object.keys(node), pod.obi, node.obi]":                           `[["metric","obi","raw"],["cpuReq","memReq","metric","obi","raw"],null,null]`,
		"[node.raw === node.raw, pod.raw.spec.containers[0] === pod.raw.spec.containers[0]]": "[true,true]",
		"(pod.raw.spec.containers.push({}), pod.raw.spec.containers.length)":                 "2",
		"[Array.isArray(pod.raw.spec.containers), node instanceof Object]":                   "[true,true]",
		"(delete node.raw, node.z = 1, ['raw' in node, Object.keys(node)])":                  `[false,["cpuReq","memReq","metric","obi","z"]]`,
		"Object.defineProperty(Object.defineProperty(node, 'cpuReq', {}), 'x', {}).cpuReq":   "0",
		"node.raw.metadata":                       `{"creationTimestamp":null,"name":"a"}`,
		"node.raw.status.daemonEndpoints":         `{"kubeletEndpoint":{"Port":0}}`,
		"Object.values(node.raw.status.nodeInfo)": `["","","","","","","","","",""]`,
	} {
		same(t, see(t, snap, pod, arbiter.Options{}, expression), want)
	}
	for text, want := range map[string]string{"2000m": "2", "1.5": "1500m", "2048Mi": "2Gi", "1.5Gi": "1536Mi", "1000M": "1G"} {
		same(t, see(t, snap, newPod("shop/web", "", resources(text, "")), arbiter.Options{}, "pod.raw.spec.containers[0].resources.limits.cpu"), `"`+want+`"`)
	}
}

func TestNoStatePassesBetweenRuns(t *testing.T) {
	const source = `
		var leaks = [globalThis.mark, [].mark, node.mark, pod.mark, pod.raw.mark, pod.metric.cpu.mark, console.mark, console.log.mark,
			pod.raw.spec.containers[1], /a/g.lastIndex || undefined];
		globalThis.mark = Array.prototype.mark = pod.raw.mark = pod.metric.cpu.mark = console.mark = console.log.mark = 1;
		Object.setPrototypeOf(node, {mark: 1});
		Object.setPrototypeOf(pod, {mark: 1});
		pod.raw.spec.containers.push(1);
		function score() { return 50 + leaks.filter(x => x !== undefined).length }`
	nodes := []string{"a", "b", "a", "b"}
	snap := arbiter.NewSnapshot(arbiter.Objects{Nodes: newNodes(nodes...), Scores: []*arbiter.Score{newScore("shop/s", 1, source), newScore("shop/t", 1, source)}})
	eval := evaluate(t, snap, subject(), arbiter.Options{})
	for range 2 {
		scores, _ := eval.Score(t.Context(), nodes)
		same(t, scores, []int64{50, 50, 50, 50})
	}
}

func TestRandomnessIsSeeded(t *testing.T) {
	draw := func(pod *v1.Pod, nodes ...string) []int64 {
		snap := arbiter.NewSnapshot(arbiter.Objects{Nodes: newNodes(nodes...)})
		scores, _ := evaluate(t, snap, pod, arbiter.Options{Scripts: compile(t, returning("100 * Math.random()"))}).Score(t.Context(), nodes)
		return scores
	}
	first := draw(subject(), "a", "b", "c", "d")
	same(t, draw(subject(), "d", "a"), []int64{first[3], first[0]})
	if slices.Min(first) == slices.Max(first) || slices.Equal(first, draw(newPod("shop/other", ""), "a", "b", "c", "d")) {
		t.Errorf("%v should vary with the node and with the pod", first)
	}
}

func TestTimeComesFromTheOptions(t *testing.T) {
	const times = "[Date.now(), new Date(), node.metric.cpu.startTime, node.metric.cpu.endTime]"
	same(t, see(t, measured(), subject(), arbiter.Options{Now: now}, times), `[1767225600000,"2026-01-01T00:00:00.000Z","2025-12-31T23:00:00Z","2026-01-01T01:00:00Z"]`)
	same(t, see(t, measured(), subject(), arbiter.Options{}, "Date.now()"), "0")
}
