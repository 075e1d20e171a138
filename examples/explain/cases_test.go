package main

import (
	"bytes"
	"encoding/json"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// eachCase runs a subtest for each line of a JSON Lines file.
func eachCase[Case any](t *testing.T, file string, run func(*testing.T, Case)) {
	content, err := os.ReadFile(file)
	if err != nil || len(content) == 0 {
		t.Fatalf("no cases in %s (%v)", file, err)
	}
	for line := range bytes.Lines(content) {
		t.Run(decode[struct{ Name string }](t, string(line)).Name, func(t *testing.T) { run(t, decode[Case](t, string(line))) })
	}
}

func decode[Value any](t *testing.T, text string) (value Value) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

// The totals and summaries were recorded from kube-scheduler's default profile.
func TestRecordedDecisions(t *testing.T) {
	type verdict struct {
		Summary string
		Totals  map[string]int64
	}
	eachCase(t, "testdata/profile.jsonl", func(t *testing.T, c struct {
		Pod     string
		Objects json.RawMessage
		Want    verdict
	}) {
		got := explainJSON[verdict](t, string(c.Objects), "-f", "-", "-pod", c.Pod, "-policy", "node,volumes,topologyspread,podaffinity")
		if c.Want.Summary != "" && got.Summary != c.Want.Summary || c.Want.Summary == "" && !reflect.DeepEqual(got.Totals, c.Want.Totals) {
			t.Errorf("got %+v, want %+v", got, c.Want)
		}
	})
}

// Most of these inputs were made from a user's report, which the case names. A case
// wants a value at each of some paths into the list of printed documents.
func TestReportedInputs(t *testing.T) {
	t.Chdir("testdata")
	eachCase(t, "inputs.jsonl", func(t *testing.T, c struct {
		Args []string
		Want json.RawMessage
	}) {
		r := explain("", append([]string{"-o", "json"}, c.Args...)...)
		documents := decode[any](t, "["+strings.Join(strings.Split(strings.TrimSpace(r.stdout), "\n"), ",")+"]")
		met := func(want map[string]any) bool {
			exit, _ := want["exit"].(float64)
			delete(want, "exit")
			for path, value := range want {
				if !reflect.DeepEqual(follow(documents, strings.Split(path, ".")), follow(value, nil)) {
					return false
				}
			}
			return r.status == int(exit)
		}
		either := string(c.Want) // Some cases accept either of two answers.
		if !strings.HasPrefix(either, "[") {
			either = "[" + either + "]"
		}
		if !slices.ContainsFunc(decode[[]map[string]any](t, either), met) {
			t.Errorf("want %s, got %+v", c.Want, r)
		}
	})
}

// follow walks decoded JSON, in which * stands for every item. An absent field, false
// and "" are all nil.
func follow(value any, path []string) any {
	if len(path) == 0 {
		if value == false || value == "" {
			return nil
		}
		return value
	}
	switch value := value.(type) {
	case map[string]any:
		return follow(value[path[0]], path[1:])
	case []any:
		var items []any
		for i, item := range value {
			if path[0] == strconv.Itoa(i) {
				return follow(item, path[1:])
			}
			items = append(items, follow(item, path[1:]))
		}
		if path[0] == "*" {
			return items
		}
	}
	return nil
}
