package cluster_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

var rewrite = flag.Bool("rewrite", false, "write what the scripts print into their files")

// TestScripts plays the files in testdata/scripts, whose README has the commands.
func TestScripts(t *testing.T) {
	files, _ := filepath.Glob("testdata/scripts/*.txt")
	if len(files) == 0 {
		t.Fatal("there are no scripts")
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txt"), func(t *testing.T) {
			blocks := strings.Split(strings.TrimSpace(string(must(os.ReadFile(file)))), "\n\n")
			snap := new(cluster.Snapshot)
			for i, block := range blocks {
				commands, want, isQuestion := strings.Cut(block, "\n----")
				q := parseQuestion(t, snap, commands)
				result := q.ask(t)
				if !isQuestion && result.Verdict != verdict.Yes {
					t.Fatalf("%s\nsets up the cluster, but ends in\n%s", commands, describe(result))
				}
				if !isQuestion || q.keep {
					snap = result.Snapshot
				}
				if got := "\n" + describe(result); isQuestion && got != want {
					if blocks[i] = commands + "\n----" + got; !*rewrite {
						t.Errorf("%s\n---- got:%s\n---- want:%s", commands, got, want)
					}
				}
			}
			if *rewrite {
				same(t, os.WriteFile(file, []byte(strings.Join(blocks, "\n\n")+"\n"), 0o600), nil)
			}
		})
	}
}

// A question is one block of a script.
type question struct {
	snap        *cluster.Snapshot
	options     cluster.SimulateOptions
	changes     []cluster.Change
	keep, stuck bool
}

func parseQuestion(t *testing.T, snap *cluster.Snapshot, commands string) question {
	q := question{snap: snap}
	q.options.Now = time.Date(2026, time.June, 1, 12, 0, 0, 0, time.UTC)
	var manifests []string
	for line := range strings.SplitSeq(strings.ReplaceAll(commands, "\n ", " "), "\n") {
		command, rest, _ := strings.Cut(line, " ")
		switch args := strings.Fields(rest); command {
		case "#":
		case "new":
			q.snap = new(cluster.Snapshot)
		case "given":
			q.snap = q.snap.With(parse(t, expand(t, rest)))
		case "apply":
			manifests = append(manifests, expand(t, rest))
		case "scale":
			q.changes = append(q.changes, cluster.Scale(named(args[0], args[1]), int32(must(strconv.Atoi(args[2])))))
		case "delete":
			q.changes = append(q.changes, cluster.Delete(named(args[0], args[1])))
		case "drain":
			q.changes = append(q.changes, cluster.DrainNodes(args...))
		case "remove":
			q.changes = append(q.changes, cluster.RemoveNodes(args...))
		case "fail":
			q.changes = append(q.changes, cluster.FailNodes(args...))
		case "grow":
			q.options.Templates = append(q.options.Templates, parse(t, expand(t, rest)).Nodes...)
		case "force":
			q.options.Force = true
		case "keep":
			q.keep = true
		case "stuck":
			q.stuck = true
		default:
			t.Fatalf("unknown command: %s", line)
		}
	}
	if manifests != nil {
		q.changes = append(q.changes, cluster.Apply(parse(t, manifests...)))
	}
	return q
}

// ask also checks that the answer is the same each time, and for a caller who wants only the verdict.
func (q question) ask(t *testing.T) *cluster.Result {
	if q.stuck {
		return must(q.snap.Stuck(t.Context(), q.options.Options))
	}
	if q.changes == nil {
		return &cluster.Result{Answer: cluster.Answer{Verdict: verdict.Yes}, Snapshot: q.snap}
	}
	result := must(q.snap.Simulate(t.Context(), q.options, q.changes...))
	same(t, describe(must(q.snap.Simulate(t.Context(), q.options, q.changes...))), describe(result))
	q.options.VerdictOnly = true
	same(t, must(q.snap.Simulate(t.Context(), q.options, q.changes...)).Verdict, result.Verdict)
	return result
}

// describe leaves out the namespace, which is always "default".
func describe(r *cluster.Result) string {
	lines := []string{string(r.Verdict)}
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	for _, f := range r.Findings {
		add("%s (%s) %s", f.Code, f.Effect, f)
	}
	for _, name := range slices.SortedFunc(maps.Keys(r.Workloads), func(a, b cluster.Workload) int { return strings.Compare(a.String(), b.String()) }) {
		w, steps := r.Workloads[name], ""
		for _, step := range w.Steps {
			steps += fmt.Sprintf(" %d+%d", step.Old, step.New)
		}
		add("%s: %d/%d ready, %d updated, lowest %d;%s", name, w.Ready, w.Desired, w.Updated, w.LowestReady, steps)
	}
	if len(r.Pods) > 0 {
		add("pods: %s", places(r))
	}
	if r.Outcome != "" {
		add("drain: %s", fates(r))
	}
	if len(r.NewNodes) > 0 {
		add("added: %s", strings.Join(r.NewNodes, " "))
	}
	return strings.ReplaceAll(strings.Join(lines, "\n"), "default/", "")
}
