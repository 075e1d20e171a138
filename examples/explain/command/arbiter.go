package command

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
	"github.com/schedpolicy/schedpolicy/arbiter/sandbox"
	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/dump"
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

// arbiterPlugin is the name under which a scheduler's configuration weighs the scripts.
const arbiterPlugin = "Arbiter"

// readArbiterArgs takes a scheduler's configuration as the plugin does, where
// only the home namespace supplies scripts unless others are named.
func (in *input) readArbiterArgs(pod *v1.Pod) (arbiterArgs, error) {
	args, err := dump.PluginArgs[arbiterArgs](in.reader, pod.Spec.SchedulerName, arbiterPlugin)
	if len(args.ScriptNamespaces) == 0 && in.reader.Has("KubeSchedulerConfiguration") {
		args.ScriptNamespaces = []string{cmp.Or(args.HomeNamespace, metav1.NamespaceSystem)}
	}
	return args, err
}

// joinArbiter has the snapshot score with the input's scripts, or with that of -script.
func (in *input) joinArbiter(ctx context.Context, o *options) error {
	objects, err := dump.Decode[arbiter.Objects](in.reader)
	if err != nil {
		return err
	}
	p := &scriptPolicy{input: in, snapshot: arbiter.NewSnapshot(objects), limiter: arbiter.NewLimiter(runtime.GOMAXPROCS(0) + 1), memo: new(arbiter.Memo)}
	if o.sandbox {
		in.sandbox, _ = sandbox.New(sandbox.Options{}) // The defaults are valid.
	}
	if o.script != "" {
		script, err := in.compileScript(ctx, o.script)
		if err != nil {
			return err
		}
		p.local = []*arbiter.Script{script}
		if len(objects.Scores) > 0 {
			in.skip("the input's Score scripts, which were skipped: -script runs in their place")
		}
	}
	in.snapshot = in.snapshot.WithPolicy(arbiterPlugin, p)
	return nil
}

// A scriptPolicy is package arbiter as a [cluster.Policy].
type scriptPolicy struct {
	input    *input
	snapshot *arbiter.Snapshot
	local    []*arbiter.Script
	limiter  *arbiter.Limiter
	memo     *arbiter.Memo
}

func (p scriptPolicy) Update(added, removed cluster.Objects) cluster.Policy {
	p.snapshot = p.snapshot.Without(arbiter.Objects{Nodes: removed.Nodes, Pods: removed.Pods}).With(arbiter.Objects{Nodes: added.Nodes, Pods: added.Pods})
	return p
}

func (p scriptPolicy) Evaluate(ctx context.Context, _ *cluster.Snapshot, pod *v1.Pod) (cluster.Evaluation, error) {
	args, err := p.input.readArbiterArgs(pod)
	if err != nil {
		return cluster.Evaluation{}, err
	}
	eval, err := p.snapshot.Evaluate(pod, arbiter.Options{
		HomeNamespace: args.HomeNamespace, ScriptNamespaces: args.ScriptNamespaces, Scripts: p.local,
		Now: p.input.options.Now, MaxMetricAge: args.MaxMetricAge.Duration, EstimateNewPods: args.EstimateNewPods,
		RunTimeout: scriptRunTimeout, CallTimeout: scriptCallTimeout, Parallelism: runtime.GOMAXPROCS(0),
		Sandbox: p.input.sandbox, TrustScores: p.input.sandbox == nil, Limiter: p.limiter, Memo: p.memo,
	})
	if err != nil {
		// Only the args can be at fault.
		return cluster.Evaluation{}, fmt.Errorf("KubeSchedulerConfiguration: args of Arbiter: %w", err)
	}
	// The scripts run once, so that an explanation is that of the score.
	results := map[string]*arbiter.Explanation{}
	return cluster.Evaluation{
		Score: func(nodes []string) (scores []int64) {
			explanations := eval.Explain(ctx, nodes)
			if args.Normalize {
				normalizeScripted(explanations)
			}
			for i, node := range nodes {
				results[node], scores = &explanations[i], append(scores, explanations[i].Score)
			}
			return scores
		},
		Explain: func(nodes []string) []fmt.Stringer {
			explanations := make([]fmt.Stringer, len(nodes))
			for i, node := range nodes {
				if x := results[node]; x != nil {
					explanations[i] = briefExplanation{x}
				}
			}
			return explanations
		},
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

// compileScript takes a file as editors save it, byte order mark and all.
func (in *input) compileScript(ctx context.Context, name string) (*arbiter.Script, error) {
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
	if in.sandbox == nil {
		return arbiter.Compile(name, string(source))
	}
	ctx, cancel := context.WithTimeout(ctx, scriptRunTimeout)
	defer cancel()
	return in.sandbox.Compile(ctx, name, string(source))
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

// Notes returns the scripts' logs and diagnostics.
func (x briefExplanation) Notes() (notes []string) {
	for _, result := range x.Scripts {
		lines := result.Log
		if more := len(lines) - logLinesInTable; more > 0 {
			lines = append(slices.Clone(lines[:logLinesInTable]), fmt.Sprintf("(%d more; -o json lists them)", more))
		}
		for _, line := range lines {
			notes = append(notes, result.Script+" logs: "+line)
		}
		if len(result.SpoilsReuse) > 0 {
			notes = append(notes, result.Script+" must run again for each replica, as it reads "+strings.Join(result.SpoilsReuse, ", "))
		}
	}
	for _, diagnostic := range x.Diagnostics {
		notes = append(notes, diagnostic.Message)
	}
	return notes
}
