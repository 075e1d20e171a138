package main

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/schedpolicy/schedpolicy/examples/explain/command"
)

type result struct {
	status         int
	stdout, stderr string
}

// explain runs the command with this standard input.
func explain(stdin string, args ...string) result {
	var stdout, stderr strings.Builder
	status := command.Command{Name: "explain", Stdin: strings.NewReader(stdin), Stdout: &stdout, Stderr: &stderr}.Run(context.Background(), args)
	return result{status, stdout.String(), stderr.String()}
}

// explainJSON runs the command with -o json, and decodes its one answer.
func explainJSON[Answer any](t *testing.T, stdin string, args ...string) Answer {
	t.Helper()
	r := explain(stdin, append([]string{"-o", "json"}, args...)...)
	var answer Answer
	if err := json.Unmarshal([]byte(r.stdout), &answer); r.status != 0 || err != nil {
		t.Fatalf("explain %q: status %d, %v\n%s%s", args, r.status, err, r.stdout, r.stderr)
	}
	return answer
}

// placementJSON is the contract of a placement, spelled out apart from the
// types that write it.
type placementJSON struct {
	Pod, Summary string
	NotChecked   []string
	Policies     map[string]struct {
		Error string
		Nodes map[string]struct {
			Fits        bool
			Reason      string
			Score       int64
			Explanation json.RawMessage
		}
	}
}

// words undoes the wrapping and padding of a table.
func words(text string) string { return strings.Join(strings.Fields(text), " ") }

func wantText(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(words(got), words(want)) {
			t.Errorf("want %q in:\n%s", want, got)
		}
	}
}
