package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const threeMachines = "-machines testdata/inputs/three-machines.csv "

func TestBuyingSavingAndConsolidating(t *testing.T) {
	saved := filepath.Join(t.TempDir(), "after.json")
	ask := func(args string, wants ...string) {
		t.Helper()
		r := explain("", strings.Fields(args+" -exit-code")...)
		if wantText(t, r.stdout+r.stderr, wants...); r.status != 0 {
			t.Errorf("explain %s: status %d\n%s%s", args, r.status, r.stdout, r.stderr)
		}
	}
	ask("-f testdata/inputs/grow-node-pool-from-zero.yaml -together "+threeMachines+"-save "+saved, "Price with 3 new nodes: 0.200 before, 0.800 after.", "batch/std-4")
	// The file has the pool too, and the statuses of its workloads have followed their pods.
	ask("-f "+saved+" -scale deploy/demo/crunch=4 "+threeMachines, "1 1 batch/std-4")
	ask("-f "+saved+" -scale deploy/demo/crunch=1 -save "+saved, "Verdict: yes.")
	ask("-f "+saved+" -consolidate -max-evictions 9 "+threeMachines+"-save "+saved, "Price: 0.800 before, 0.200 after.", "3 steps and 0 evictions", "std-4 ████ 4 █ 1")
	ask("-f "+saved+" -consolidate", "CPUs: 4.000 before, 4.000 after.", "there is no room for its pods on other nodes")
}

func TestAPlanSaysWhereToAskAgain(t *testing.T) {
	node := func(name, metadata string) string {
		return fmt.Sprintf("{kind: Node, metadata: {name: %s, %s}, status: {allocatable: {cpu: 4, pods: 110}}}\n---\n", name, metadata)
	}
	pod := func(name, cpu, spec string) string {
		return fmt.Sprintf(`{kind: Pod, metadata: {name: %s, ownerReferences: [{apiVersion: example.com/v1, kind: Queue, name: %[1]s, uid: %[1]s, controller: true}]},
			spec: {containers: [{name: c, resources: {requests: {cpu: %s}}}], %s}}`, name, cpu, spec) + "\n---\n"
	}
	const fast, kept = "labels: {disk: fast}, ", "annotations: {karpenter.sh/do-not-disrupt: 'true'}"
	// The small pod may land on n3 or on n4. Only in the first case is there room for the large one.
	input := node("n1", "") + node("n2", fast) + node("n3", kept) + node("n4", fast+kept) +
		pod("small", "1", "nodeName: n1") + pod("large", "4", "nodeName: n2, nodeSelector: {disk: fast}")
	r := explain(input, "-f", "-", "-consolidate")
	wantText(t, r.stdout+r.stderr, "2 steps and 2 evictions", "Stop after step 1, at 12.00, and ask again", "ask again, then remove n2")
}

func TestAnOrderShowsItsReserve(t *testing.T) {
	pod := func(name, cpu string) string {
		return fmt.Sprintf("{kind: Pod, metadata: {name: %s}, spec: {containers: [{name: c, resources: {requests: {cpu: %s}}}]}}\n---\n", name, cpu)
	}
	catalogue := filepath.Join(t.TempDir(), "machines.csv")
	if err := os.WriteFile(catalogue, []byte("name,cpu,memory,pods,price\nm,4,16Gi,110,0.1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	// If the small pods come first, the scheduler puts one on each node.
	r := explain(pod("a-large", "4")+pod("b-small", "2")+pod("c-small", "2"), "-f", "-", "-together", "-machines", catalogue)
	wantText(t, r.stdout+r.stderr, "Price with 2 new nodes", "Round 2 is a reserve, for 0.100 more.")
}

func TestAFailedRunLeavesTheSavedFileAlone(t *testing.T) {
	dir := t.TempDir()
	saved := filepath.Join(dir, "after.json")
	if err := os.WriteFile(saved, []byte("earlier"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{{"-drain", "typo", "-save", saved}, {"-drain", "a-0", "-save", dir}} {
		r := explain("", args...)
		content, _ := os.ReadFile(saved)
		if left, _ := filepath.Glob(filepath.Join(dir, "..", ".explain-*")); r.status != 1 || string(content) != "earlier" || len(left) > 0 {
			t.Errorf("%q: status %d, the file has %q, and %q are left", args, r.status, content, left)
		}
	}
}
