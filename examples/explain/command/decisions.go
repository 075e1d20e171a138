package command

import (
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/fix"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/examples/explain/report"
)

// answerDecisions explains each chosen pod on its own. Unless pods are named, it also
// lists the workloads that are stuck.
func answerDecisions(ctx context.Context, in *input, o *options, out *printer) (v verdict.Verdict, err error) {
	if len(in.objects.Nodes) == 0 {
		return "", in.lacks("nodes")
	}
	stuck, err := in.stuckWorkloads(ctx, o)
	if err != nil {
		return "", err
	}
	pods, err := in.chosenPods(o)
	if err != nil && len(stuck.Workloads) == 0 {
		return "", err
	}
	isQuiet := len(pods)+len(stuck.Workloads) == 0
	switch {
	case isQuiet && (out.format == report.Table || out.format == jsonFormat):
		in.remarkOnQuiet(o, stuck, out)
		return stuck.Verdict, nil
	case out.format != jsonFormat:
		return printOverview(ctx, in, o, pods, stuck, out)
	}
	fixes := map[cluster.Workload][]fix.Fix{}
	if o.namesPods() {
		all, err := in.fixesFor(ctx, o, pods, stuck)
		if err != nil {
			return "", err
		}
		for _, f := range all {
			if _, isStuck := stuck.Workloads[f.For]; isStuck {
				stuck.Fixes = append(stuck.Fixes, f)
			} else {
				fixes[f.For] = append(fixes[f.For], f)
			}
		}
	}
	if v, err = printDecisions(ctx, in, pods, fixes, out); err == nil && len(stuck.Workloads) > 0 {
		err = printJSON(out, stuck)
	}
	return report.Worse(v, stuck.Verdict), err
}

func (in *input) remarkOnQuiet(o *options, stuck stuckReport, out *printer) {
	elsewhere := slices.DeleteFunc(in.snapshot.PodsOn(""), func(pod *v1.Pod) bool { return !report.IsActive(pod) || o.asksAbout(pod.Namespace) })
	if len(elsewhere) > 0 {
		out.remark(fmt.Sprintf("No pod is waiting for a node in the namespace %s. In others %d are, which -A shows.", o.namespace, len(elsewhere)))
	} else {
		out.remark("No pod is waiting for a node. Name one with -pod NS/NAME to see where it would fit, or give manifests with -apply.")
	}
	for _, f := range stuck.Findings {
		if f.Effect != verdict.EffectNone {
			out.remark(in.Name + ": the verdict is unknown: " + f.String())
		}
	}
}

// A stuckReport lists workloads that are stuck, in the form of the command's JSON.
type stuckReport struct {
	cluster.Answer
	Workloads map[cluster.Workload]cluster.WorkloadResult `json:"workloads"`
	// Fixes are those of -workload.
	Fixes []fix.Fix `json:"fixes,omitempty"`
}

// stuckWorkloads leaves out those that -n and -workload do not ask about, and those that a Pending
// pod explains already.
func (in *input) stuckWorkloads(ctx context.Context, o *options) (stuckReport, error) {
	if len(o.pods) > 0 {
		return stuckReport{Answer: cluster.Answer{Verdict: verdict.Yes}}, nil
	}
	all, err := in.snapshot.Stuck(ctx, in.options)
	if err != nil {
		return stuckReport{}, err
	}
	pending, dropped := map[string]bool{}, map[string]bool{}
	for _, f := range all.Findings {
		pending[f.Object] = f.Code == verdict.Unschedulable
	}
	for w, result := range all.Workloads {
		chosen := o.asksAbout(w.Namespace) && (len(o.workloads) == 0 || slices.Contains(o.workloads, w))
		if midRollout := result.Ready > result.Updated; !chosen || pending[w.String()] && (o.format == jsonFormat || !midRollout) {
			delete(all.Workloads, w)
			dropped[w.String()] = true
		}
	}
	findings := slices.DeleteFunc(all.Findings, func(f verdict.Finding) bool { return dropped[f.Object] && f.Effect != verdict.EffectUnknown })
	return stuckReport{Answer: cluster.Answer{Verdict: verdict.Of(findings), Findings: findings}, Workloads: all.Workloads}, nil
}

// describe goes through the nodes of the snapshot on which a decision was made.
func (in *input) describe(snapshot *cluster.Snapshot, decision *cluster.Decision) *report.Decision {
	candidates := in.options.Nodes
	if candidates == nil {
		candidates = namesOf(snapshot.Nodes())
	}
	return report.NewDecision(decision, candidates, in.running)
}

// preemption looks for victims, if the pod fits nowhere and that could help. Otherwise it returns nil.
func (in *input) preemption(ctx context.Context, pod *v1.Pod, decision *cluster.Decision, progress *progress) (p *cluster.Preemption, err error) {
	_, fits := decision.Best()
	if _, rejection := decision.Rejection(); !fits && rejection == nil {
		options := in.options
		options.Progress = func(done, total int) { progress.count("nodes searched for victims", done, total) }
		if p, err = in.snapshot.Preempt(ctx, pod, options); err != nil {
			return nil, err
		}
		for i := range p.Findings {
			p.Findings[i].Object = "" // Replicas share this answer.
		}
	}
	return p, nil
}

// printDecisions prints a document for each pod. Replicas are next to each other by name, and
// their documents differ only in the first fields.
func printDecisions(ctx context.Context, in *input, pods []*v1.Pod, fixes map[cluster.Workload][]fix.Fix, out *printer) (v verdict.Verdict, err error) {
	type head struct {
		Pod string `json:"pod"`
		cluster.Answer
		Reported string    `json:"reported,omitempty"`
		Fixes    []fix.Fix `json:"fixes,omitempty"`
	}
	var answer cluster.Answer
	v, body := verdict.Yes, ""
	for i, pod := range pods {
		out.progress.count("pods", i, len(pods))
		if i == 0 || !in.snapshot.Alike(pods[i-1], pod) {
			decision, err := in.snapshot.Decide(ctx, pod, in.options)
			if err != nil {
				return "", err
			}
			r := in.describe(in.snapshot, decision)
			if r.Preemption, err = in.preemption(ctx, pod, decision, out.progress); err != nil {
				return "", err
			}
			answer = cluster.Answer{Verdict: decision.Verdict(), Findings: append([]verdict.Finding{}, decision.Findings()...)}
			if body, err = report.JSON(r); err != nil {
				return "", err
			}
		}
		for j := len(in.inputFindings()); j < len(answer.Findings); j++ {
			answer.Findings[j].Object = "Pod/" + keyOf(pod).String()
		}
		workload := in.snapshot.WorkloadOf(pod)
		own, err := report.JSON(head{keyOf(pod).String(), answer, reportedBy(pod), fixes[workload]})
		delete(fixes, workload)
		if err != nil {
			return "", err
		}
		if err := out.write(own[:len(own)-1] + "," + body[1:] + "\n"); err != nil {
			return "", err
		}
		v = report.Worse(v, answer.Verdict)
	}
	return v, nil
}
