package main

import (
	"context"

	v1 "k8s.io/api/core/v1"
)

// answerDecisions explains each chosen pod on its own.
func answerDecisions(ctx context.Context, in *input, o *options, out *printer) (allFit bool, err error) {
	if len(in.objects.Nodes) == 0 {
		return false, in.lacks("nodes")
	}
	pods, err := in.chosenPods(o)
	switch {
	case err != nil:
		return false, err
	case len(pods) == 0:
		out.remark("No pod is waiting for a node. Name one with -pod NS/NAME to see where it would fit, or give manifests with -apply.")
		return true, nil
	case o.json:
		return printDecisions(ctx, in, pods, out)
	default:
		return printOverview(ctx, in, pods, out)
	}
}

// printDecisions prints a document for each pod. Replicas are neighbours by name,
// and share all of it but the head.
func printDecisions(ctx context.Context, in *input, pods []*v1.Pod, out *printer) (allFit bool, err error) {
	type head struct {
		Pod      string `json:"pod"`
		Reported string `json:"reported,omitempty"`
	}
	allFit, body := true, ""
	for i, pod := range pods {
		out.progress.count("pods", i, len(pods))
		if i == 0 || !in.snapshot.Alike(pods[i-1], pod) {
			decision, err := in.snapshot.Decide(ctx, pod, in.options)
			if err != nil {
				return false, err
			}
			r, err := in.newReport(ctx, pod, decision, out.progress)
			if err != nil {
				return false, err
			}
			allFit = allFit && len(r.Best) > 0
			body, err = encode(r)
			if err != nil {
				return false, err
			}
		}
		own, err := encode(head{keyOf(pod).String(), reportedBy(pod)})
		if err != nil {
			return false, err
		}
		if err := out.write(own[:len(own)-1] + "," + body[1:] + "\n"); err != nil {
			return false, err
		}
	}
	return allFit, nil
}
