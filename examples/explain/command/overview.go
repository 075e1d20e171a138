package command

import (
	"context"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/examples/explain/report"
)

// printOverview gives each workload and cause a line. It goes through the nodes, and looks for
// fixes, only if pods or workloads are named or there is just one.
func printOverview(ctx context.Context, in *input, o *options, pods []*v1.Pod, stuck stuckReport, out *printer) (verdict.Verdict, error) {
	overview := &report.Pods{Answer: cluster.Answer{Verdict: stuck.Verdict}, Snapshot: in.snapshot, Stuck: stuck.Workloads, HasBudgets: len(in.objects.Budgets) > 0}
	overview.Findings = slices.DeleteFunc(slices.Clone(stuck.Findings), func(f verdict.Finding) bool { return f.Effect == verdict.EffectNo })
	if err := in.addSections(ctx, overview, pods, out.progress); err != nil {
		return "", err
	}
	workloads := slices.Collect(maps.Keys(stuck.Workloads))
	for _, s := range overview.Sections {
		workloads = append(workloads, s.Workload)
	}
	slices.SortFunc(workloads, func(a, b cluster.Workload) int { return strings.Compare(a.String(), b.String()) })
	if !o.namesPods() && len(slices.Compact(workloads)) > 1 {
		overview.Command = in.commandLine(o)
		return overview.Verdict, out.print(overview)
	}
	for i, s := range overview.Sections {
		out.progress.count("workloads explained", i, len(overview.Sections))
		decision, err := in.snapshot.Decide(ctx, s.Pods[0], in.options)
		if err != nil {
			return "", err
		}
		if s.Details = in.describe(in.snapshot, decision); in.options.Nodes == nil && in.options.Policies == nil && len(s.Pods[0].Spec.SchedulingGates) == 0 {
			s.Details.Reported = reportedBy(s.Pods[0])
		}
	}
	var err error
	if overview.Verdict == verdict.No {
		if overview.Fixes, err = in.fixesFor(ctx, o, pods, stuck); err != nil {
			return "", err
		}
	}
	return overview.Verdict, out.print(overview)
}

// addSections sorts the pods by workload and cause, and adds their verdicts and findings.
func (in *input) addSections(ctx context.Context, overview *report.Pods, pods []*v1.Pod, progress *progress) error {
	type key struct {
		workload cluster.Workload
		cause    string
	}
	sections := map[key]*report.Section{}
	var k key
	for i, pod := range pods {
		progress.count("pods", i, len(pods))
		// A pod that is like the one before it joins its section, even with no controller.
		if i == 0 || !in.snapshot.Alike(pods[i-1], pod) {
			decision, err := in.snapshot.Decide(ctx, pod, in.options)
			if err != nil {
				return err
			}
			s := &report.Section{Workload: in.snapshot.WorkloadOf(pod), Cause: decision.Cause(), Fitting: len(decision.Feasible())}
			if k = (key{workload: s.Workload}); s.Cause != nil {
				k.cause = s.Cause.String()
			}
			if sections[k] == nil {
				s.Best, _ = decision.Best()
				if s.Preemption, err = in.preemption(ctx, pod, decision, progress); err != nil {
					return err
				}
				sections[k], overview.Sections = s, append(overview.Sections, s)
			}
			overview.Verdict = report.Worse(overview.Verdict, decision.Verdict())
			for _, f := range decision.Findings() {
				if f.Code != verdict.Unschedulable && !slices.ContainsFunc(overview.Findings, func(known verdict.Finding) bool { return known.Message == f.Message }) {
					overview.Findings = append(overview.Findings, f)
				}
			}
		}
		sections[k].Pods = append(sections[k].Pods, pod)
	}
	return nil
}

// commandLine returns the command with the flags that chose the input and the policies.
func (in *input) commandLine(o *options) string {
	words := []string{in.Name}
	for _, arg := range o.inputArgs {
		words = append(words, report.ShellWord(arg))
	}
	return strings.Join(words, " ")
}
