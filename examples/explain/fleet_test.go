package main

import (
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
