package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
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
	switch {
	case err != nil && len(stuck.Workloads) == 0:
		return "", err
	case len(pods)+len(stuck.Workloads) == 0:
		out.remark("No pod is waiting for a node. Name one with -pod NS/NAME to see where it would fit, or give manifests with -apply.")
		v, err = verdict.Yes, nil
	case o.json:
		v, err = printDecisions(ctx, in, pods, out)
	default:
		v, err = printOverview(ctx, in, pods, stuck, out)
	}
	if err == nil && o.json && len(stuck.Workloads) > 0 {
		err = printAnswer(out, stuck, nil)
	}
	if len(pods)+len(stuck.Workloads) == 0 {
		for _, f := range stuck.Findings {
			if f.Effect != verdict.EffectNone {
				out.remark("explain: the verdict is unknown: " + f.String())
			}
		}
	}
	return worse(v, stuck.Verdict), err
}

// A stuckReport lists workloads that are stuck, in the form of the command's JSON.
type stuckReport struct {
	cluster.Answer
	Workloads map[cluster.Workload]cluster.WorkloadResult `json:"workloads"`
}

// stuckWorkloads leaves out those that -n and -workload do not ask about, and those of
// which a Pending pod says it all.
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
		chosen := w.Namespace == cmp.Or(o.namespace, w.Namespace) && (len(o.workloads) == 0 || slices.Contains(o.workloads, w))
		if midRollout := result.Ready > result.Updated; !chosen || pending[w.String()] && (o.json || !midRollout) {
			delete(all.Workloads, w)
			dropped[w.String()] = true
		}
	}
	findings := slices.DeleteFunc(all.Findings, func(f verdict.Finding) bool { return dropped[f.Object] && f.Effect != verdict.EffectUnknown })
	return stuckReport{cluster.Answer{Verdict: verdict.Of(findings), Findings: findings}, all.Workloads}, nil
}

func (r stuckReport) writeTo(page *page) {
	page.line("Stuck: %s.", count(len(r.Workloads), "workload"))
	page.gap()
	page.row("WORKLOAD", "READY", "UPDATED", "WHY")
	for _, w := range slices.SortedFunc(maps.Keys(r.Workloads), func(a, b cluster.Workload) int { return cmp.Compare(a.String(), b.String()) }) {
		result := r.Workloads[w]
		page.row(w.String(), fmt.Sprintf("%d/%d", result.Ready, result.Desired), strconv.Itoa(result.Updated), result.Why)
	}
}

// printDecisions prints a document for each pod. Replicas are neighbours by name,
// and share all of it but the head.
func printDecisions(ctx context.Context, in *input, pods []*v1.Pod, out *printer) (v verdict.Verdict, err error) {
	type head struct {
		Pod string `json:"pod"`
		cluster.Answer
		Reported string `json:"reported,omitempty"`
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
			r, err := in.newReport(ctx, pod, decision, out.progress)
			if err != nil {
				return "", err
			}
			answer = cluster.Answer{Verdict: decision.Verdict(), Findings: append([]verdict.Finding{}, decision.Findings()...)}
			if body, err = encode(r); err != nil {
				return "", err
			}
		}
		for j := len(in.inputFindings()); j < len(answer.Findings); j++ {
			answer.Findings[j].Object = "Pod/" + keyOf(pod).String()
		}
		own, err := encode(head{keyOf(pod).String(), answer, reportedBy(pod)})
		if err != nil {
			return "", err
		}
		if err := out.write(own[:len(own)-1] + "," + body[1:] + "\n"); err != nil {
			return "", err
		}
		v = worse(v, answer.Verdict)
	}
	return v, nil
}
