package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"
)

// FuzzInput leaves out the policy arbiter: scripts are trusted code.
func FuzzInput(f *testing.F) {
	f.Add(bothYAML, uint8(0))
	f.Add(listJSON(nodeJSON, podJSON), uint8(1))
	files, _ := filepath.Glob("command/sample/*.yaml")
	for i, name := range files {
		content, _ := os.ReadFile(name)
		f.Add(bothYAML+"---\n"+string(content), uint8(i))
	}
	questions := []string{"", "-o json", "-policy node,selectorspread,localstorage,priorities -o json", "-drain a-0", "-evict p -rules preemption -o json", "-drain a-0 -o html", "-o markdown"}
	f.Fuzz(func(t *testing.T, input string, question uint8) {
		args := questions[int(question)%len(questions)]
		r := explain(input, strings.Fields("-f - -now 2026-01-01T12:00:00Z "+args)...)
		if r.status != 0 && (r.status != 1 || strings.Count(r.stderr, "\n")-strings.Count(r.stderr, "explain: warning: ") != 1) {
			t.Errorf("status %d with %q", r.status, r.stderr)
		}
		if strings.ContainsFunc(r.stdout+r.stderr, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
			t.Errorf("a raw control character in %q", r.stdout+r.stderr)
		}
		for line := range strings.Lines(r.stdout) {
			if strings.HasSuffix(args, "json") && !json.Valid([]byte(line)) {
				t.Errorf("not JSON: %s", line)
			}
		}
	})
}
