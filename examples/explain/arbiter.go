package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/arbiter"
	"github.com/schedpolicy/schedpolicy/internal/manifest"
)

// A person can wait longer than a scheduler, and a busy laptop should not change
// the answer.
const (
	scriptRunTimeout  = 5 * time.Second
	scriptCallTimeout = 2 * time.Minute
)

const logLinesInTable = 5

// arbiterArgs are the Arbiter plugin's args that change a score.
type arbiterArgs struct {
	HomeNamespace    string          `json:"homeNamespace"`
	ScriptNamespaces []string        `json:"scriptNamespaces"`
	MaxMetricAge     metav1.Duration `json:"maxMetricAge"`
	EstimateNewPods  bool            `json:"estimateNewPods"`
	Normalize        bool            `json:"normalize"`
}

// readArbiterArgs takes a scheduler's configuration as the plugin does, where
// only the home namespace supplies scripts unless others are named.
func readArbiterArgs(c *cluster, pod *v1.Pod) (arbiterArgs, error) {
	args, err := manifest.PluginArgs[arbiterArgs](c.objects, pod.Spec.SchedulerName, "Arbiter")
	if len(args.ScriptNamespaces) == 0 && c.objects.Has("KubeSchedulerConfiguration") {
		args.ScriptNamespaces = []string{cmp.Or(args.HomeNamespace, metav1.NamespaceSystem)}
	}
	return args, err
}

// arbiterByDefault runs only the sample's scripts unasked.
func arbiterByDefault(c *cluster, _ *options) (run bool, skipped string) {
	if c.isSample || !c.objects.Has("Score") {
		return c.isSample, ""
	}
	return false, "the input's Score scripts, which were skipped: they are someone else's code, and run only if -policy names arbiter"
}

func prepareArbiter(c *cluster, o *options) (evaluator, error) {
	objects, err := manifest.Decode[arbiter.Objects](c.objects)
	if err != nil {
		return nil, err
	}
	var local []*arbiter.Script
	var notChecked []string
	if o.script != "" {
		script, err := readScript(o.script)
		if err != nil {
			return nil, err
		}
		if local = []*arbiter.Script{script}; len(objects.Scores) > 0 {
			notChecked = []string{"the input's Score scripts, which were skipped: -script runs in their place"}
		}
	}
	snap, limiter := arbiter.NewSnapshot(objects), arbiter.NewLimiter(runtime.GOMAXPROCS(0)+1)
	return func(pod *v1.Pod) (evaluation, error) {
		args, err := readArbiterArgs(c, pod)
		if err != nil {
			return evaluation{}, inputError{err}
		}
		eval, err := snap.Evaluate(pod, arbiter.Options{
			HomeNamespace: args.HomeNamespace, ScriptNamespaces: args.ScriptNamespaces, Scripts: local,
			Now: c.now, MaxMetricAge: args.MaxMetricAge.Duration, EstimateNewPods: args.EstimateNewPods,
			RunTimeout: scriptRunTimeout, CallTimeout: scriptCallTimeout, Limiter: limiter, Parallelism: runtime.GOMAXPROCS(0),
		})
		if err != nil {
			// Only the args can be at fault, and scripts never refuse a node.
			return evaluation{}, inputError{fmt.Errorf("KubeSchedulerConfiguration: args of Arbiter: %w", err)}
		}
		return evaluation{
			explain: func(nodes []string) []row {
				explanations := eval.Explain(context.Background(), nodes)
				if args.Normalize {
					normalizeScripted(explanations)
				}
				return rowsOf(explanations, arbiterRow)
			},
			notChecked: notChecked,
		}, nil
	}, nil
}

func normalizeScripted(explanations []arbiter.Explanation) {
	scores := make([]int64, len(explanations))
	for i, x := range explanations {
		scores[i] = x.Score
	}
	for i, score := range arbiter.NormalizeScore(scores) {
		explanations[i].Score = score
	}
}

// readScript takes a file as editors save it, byte order mark and all.
func readScript(name string) (*arbiter.Script, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // only read from
	source, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), arbiter.MaxSourceSize+1))
	if err != nil {
		return nil, err
	}
	switch {
	case len(source) > arbiter.MaxSourceSize:
		return nil, fmt.Errorf("%s: a script may have %d KiB at most", name, arbiter.MaxSourceSize>>10)
	case slices.Contains(source[:min(len(source), 2)], 0):
		return nil, fmt.Errorf("%s: the file is binary, or UTF-16 with no byte order mark: save it as UTF-8", name)
	case slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(name)):
		return nil, fmt.Errorf("%s: -script takes JavaScript: give a Score's manifest with -f and -policy arbiter", name)
	}
	return arbiter.Compile(name, string(source))
}

// briefExplanation leaves logs and diagnostics to lines of their own in the
// table. Its JSON is the whole explanation.
type briefExplanation struct{ *arbiter.Explanation }

func (x briefExplanation) String() string {
	if len(x.Scripts) == 0 {
		return arbiter.Explanation{Reason: x.Reason}.String()
	}
	var parts []string
	for _, result := range x.Scripts {
		parts = append(parts, result.String())
	}
	return strings.Join(parts, "; ")
}

func arbiterRow(x *arbiter.Explanation) row {
	r := newRow(x.Reason, &x.Score, briefExplanation{x})
	for _, result := range x.Scripts {
		lines := result.Log
		if more := len(lines) - logLinesInTable; more > 0 {
			lines = append(slices.Clone(lines[:logLinesInTable]), fmt.Sprintf("(%d more; -o json lists them)", more))
		}
		for _, line := range lines {
			r.details = append(r.details, result.Script+" logs: "+line)
		}
	}
	for _, diagnostic := range x.Diagnostics {
		r.details = append(r.details, diagnostic.Message)
	}
	return r
}
