package main

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
)

func TestEveryQuestionHasAReportThatStartsWithItsVerdict(t *testing.T) {
	for _, question := range []string{
		realCluster, realCluster + "-pod shop/db-1", realCluster + "-drain a-0", realCluster + "-each-zone", realCluster + "-headroom deploy/shop/web",
		realCluster + "-consolidate", twoNodes + chart, twoNodes, "-evict shop/api-0",
	} {
		for format, start := range map[string]string{"markdown": `\A### . Verdict: (yes|no|unknown)\n`, "html": `</style>\s*<h1 class="\w+">Verdict: `} {
			if r := explain("", strings.Fields(question+" -o "+format)...); !regexp.MustCompile(start).MatchString(r.stdout) {
				t.Errorf("%s -o %s: %+v", question, format, r)
			}
		}
	}
	wantText(t, explain("", strings.Fields(twoNodes+chart+"-o html")...).stdout, "<h2>Nodes by zone</h2>", "<h2>Progress</h2>", "<polygon")
}

func TestTextFromTheClusterStaysText(t *testing.T) {
	const evil = "<script>alert(1)</script> ![x](https://example.com/x) @team #12 a|b *c* `d`"
	input := fmt.Sprintf(`
- {kind: Node, metadata: {name: %q, labels: {topology.kubernetes.io/zone: %[1]q}}, spec: {taints: [{key: %[1]q, effect: NoSchedule}]}, status: {allocatable: {pods: 9}}}
- {kind: Pod, metadata: {name: %[1]q}}`, evil)
	for _, question := range [][]string{nil, {"-together"}} {
		html := explain(input, append(question, "-f", "-", "-o", "html")...).stdout
		if strings.Contains(html, "<script") || !strings.Contains(html, "&lt;script&gt;alert(1)") || strings.Contains(html, "ZgotmplZ") {
			t.Errorf("in HTML:\n%s", html)
		}
		markdown := explain(input, append(question, "-f", "-", "-o", "markdown")...).stdout
		outsideCode := regexp.MustCompile("(?s)```sh\n.*?\n```|``` .*? ```|`[^`\n]*`").ReplaceAllString(markdown, "")
		if found := regexp.MustCompile("[<@*\\[`]|#1|://").FindString(outsideCode); found != "" || !strings.Contains(markdown, "`@team`") || !strings.Contains(markdown, `a\|b`) {
			t.Errorf("%q is not in a code span:\n%s", found, markdown)
		}
	}
}

func TestReportsStaySmallForALargeCluster(t *testing.T) {
	var items []string
	for i := range max(1000, fixture.Cases(5000)) {
		items = append(items,
			fmt.Sprintf(`{"kind":"Node","metadata":{"name":"n%d","labels":{"topology.kubernetes.io/zone":"z%d"}},"status":{"allocatable":{"cpu":"4","pods":"9"}}}`, i, i%3),
			fmt.Sprintf(`{"kind":"Pod","metadata":{"name":"p%d"},"spec":{"nodeName":"n%[1]d"}}`, i))
	}
	for format, most := range map[string]int{"markdown": 65_536, "html": 2 << 20} {
		r := explain(listJSON(items...), "-f", "-", "-drain-selector", "topology.kubernetes.io/zone=z0", "-fixes=false", "-o", format)
		if r.status != 0 || len(r.stdout) > most {
			t.Errorf("%s: status %d, %d bytes", format, r.status, len(r.stdout))
		}
	}
}

func TestKubectlsSpellings(t *testing.T) {
	for theirs, ours := range map[string]string{
		"sts/db -n shop": "-workload StatefulSet/shop/db",
		"--namespace=shop pod/db-1 --output json":     "-pod shop/db-1 -o json",
		"--scale deployment.apps/web=1 -n shop":       "-scale Deployment/shop/web=1",
		"-nshop -ojson sts/db":                        "-workload StatefulSet/shop/db -o json",
		"--drain node/a-0,nodes/b-0":                  "-drain a-0,b-0",
		"-n shop --evict web-69968fdb95-kqc4p":        "-evict shop/web-69968fdb95-kqc4p",
		"-n shop --headroom deploy/web --output=html": "-headroom deploy/shop/web -o html",
	} {
		got, want := explain("", strings.Fields(realCluster+theirs)...), explain("", strings.Fields(realCluster+ours)...)
		if got != want || got.status != 0 {
			t.Errorf("%s gives\n%+v\nand %s gives\n%+v", theirs, got, ours, want)
		}
	}
}
