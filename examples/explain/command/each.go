package command

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/examples/explain/report"
)

// split returns a question for each of the nodes on its own, or for those of each zone.
func (q whatIf) split(snapshot *cluster.Snapshot, byZone bool) (each []whatIf) {
	groups := map[string]int{}
	for _, node := range slices.Concat(q.drained, q.failed) {
		one, key := whatIf{Question: q.Question, remove: q.remove, buying: q.buying}, node
		if n := snapshot.Node(node); byZone {
			if one.zone = "(none)"; n != nil {
				one.zone = cmp.Or(n.Labels[v1.LabelTopologyZone], one.zone)
			}
			key = one.zone
		}
		if _, seen := groups[key]; !seen {
			groups[key], each = len(each), append(each, one)
		}
		if own := &each[groups[key]]; len(q.drained) > 0 {
			own.drained = append(own.drained, node)
		} else {
			own.failed = append(own.failed, node)
		}
	}
	slices.SortStableFunc(each, func(a, b whatIf) int { return cmp.Compare(a.zone, b.zone) })
	return each
}

// answerEach answers the questions on every core, and prints the answers in order.
func answerEach(ctx context.Context, in *input, questions []whatIf, out *printer) (verdict.Verdict, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type answer struct {
		report.WhatIf
		err error
	}
	// The channel's size bounds how many answers are being worked out or wait to be printed.
	inOrder := make(chan chan answer, 2*runtime.GOMAXPROCS(0))
	go func() {
		defer close(inOrder)
		for _, q := range questions {
			done := make(chan answer, 1)
			select {
			case inOrder <- done:
			case <-ctx.Done():
				return
			}
			go func() {
				r, err := q.answer(ctx, in)
				done <- answer{r, err}
			}()
		}
	}()
	table, printed := report.NewEach(), 0
	for done := range inOrder {
		a := <-done
		if a.err == nil && out.format == jsonFormat {
			a.err = out.print(a.WhatIf)
		}
		if a.err != nil {
			return "", a.err
		}
		table.Add(a.WhatIf)
		printed++
		out.progress.count("questions", printed, len(questions))
	}
	if err := ctx.Err(); err != nil || out.format == jsonFormat {
		return table.Verdict, err
	}
	return table.Verdict, out.print(table)
}
