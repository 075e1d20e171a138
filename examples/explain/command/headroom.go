package command

import (
	"context"

	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/examples/explain/report"
)

// answerHeadroom answers -headroom.
func answerHeadroom(ctx context.Context, in *input, o *options, out *printer) (verdict.Verdict, error) {
	if len(in.objects.Nodes) == 0 {
		return "", in.lacks("nodes")
	}
	w := o.headroom[0]
	if !hasWorkload(in.objects, w) {
		return "", in.lacksWorkload(w)
	}
	options := in.options
	options.Progress = func(done, total int) { out.progress.count("pods placed", done, total) }
	headroom, err := in.snapshot.Headroom(ctx, w, options)
	if err != nil {
		return "", err
	}
	return headroom.Verdict, out.print(report.Headroom{Headroom: headroom})
}
