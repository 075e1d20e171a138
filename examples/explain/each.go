package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// split returns a question for each of the nodes on its own, or for those of each zone.
func (q whatIf) split(snapshot *cluster.Snapshot, byZone bool) (each []whatIf) {
	groups := map[string]int{}
	for _, node := range slices.Concat(q.drained, q.failed) {
		one, key := whatIf{changes: q.changes, remove: q.remove, buying: q.buying}, node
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
func answerEach(ctx context.Context, in *input, options cluster.SimulateOptions, questions []whatIf, out *printer) (verdict.Verdict, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type answer struct {
		whatIfReport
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
				r, err := q.answer(ctx, in, options)
				done <- answer{r, err}
			}()
		}
	}()
	table, printed := newEachTable(), 0
	for done := range inOrder {
		a := <-done
		if a.err == nil && out.json {
			a.err = printAnswer(out, a.whatIfReport, nil)
		}
		if a.err != nil {
			return "", a.err
		}
		table.add(a.whatIfReport)
		printed++
		out.progress.count("questions", printed, len(questions))
	}
	if err := ctx.Err(); err != nil || out.json {
		return table.verdict, err
	}
	return table.verdict, printAnswer(out, table, func(page *page) { table.writeTo(in, page) })
}

// An eachTable gives each answer a line, with the first of its troubles.
type eachTable struct {
	verdict  verdict.Verdict
	verdicts map[verdict.Verdict]int
	outcomes map[cluster.DrainOutcome]int
	byZone   bool
	rows     [][]string
	idle     []cluster.Budget
	gaps     map[string]bool
}

func newEachTable() *eachTable {
	return &eachTable{verdict: verdict.Yes, verdicts: map[verdict.Verdict]int{}, outcomes: map[cluster.DrainOutcome]int{}, gaps: map[string]bool{}}
}

func (t *eachTable) add(r whatIfReport) {
	t.verdict, t.byZone = worse(t.verdict, r.Verdict), r.Zone != ""
	t.verdicts[r.Verdict]++
	for _, gap := range r.NotChecked {
		t.gaps[gap] = true
	}
	if len(t.rows) == 0 {
		t.idle = slices.DeleteFunc(r.Budgets, func(b cluster.Budget) bool { return b.Warning == "" || b.CurrentHealthy > 0 })
	}
	var parts []string
	if r.Outcome != "" {
		t.outcomes[r.Outcome]++
		parts = append(parts, r.drainOutcome())
	}
	switch {
	case r.Outcome != "" && r.Outcome != cluster.DrainCompletes:
		first := r.troubleFirst()[0]
		parts[0] += ": " + first.Pod.String() + " " + fate(first)
	case r.Verdict != verdict.Yes:
		parts = append(parts, r.Findings[0].String())
		if others := r.othersShort(); others != "" {
			parts = append(parts, "also short: "+others)
		}
	case r.Outcome == "":
		parts = append(parts, "every workload recovers")
	}
	if len(r.NewNodes) > 0 {
		parts = append(parts, "takes "+count(len(r.NewNodes), "new node"))
	}
	pods := len(r.Moves)
	if r.Outcome == "" {
		pods = len(r.Pods)
	}
	t.rows = append(t.rows, []string{cmp.Or(r.Zone, r.Drained, r.Failed), string(r.Verdict), strconv.Itoa(pods), strings.Join(append(parts, r.Warnings...), "; ")})
}

// othersShort lists the survivors of the workloads that end short, but for the one of the first finding.
func (r whatIfReport) othersShort() string {
	var short []string
	for name, w := range r.Workloads {
		if w.Ready < w.Desired && name.String() != r.Findings[0].Object {
			short = append(short, fmt.Sprintf("%s %d/%d", name, w.Ready, w.Desired))
		}
	}
	if slices.Sort(short); len(short) == 0 {
		return ""
	}
	return someNames(short, defaultWidth)
}

func (t *eachTable) writeTo(in *input, page *page) {
	unit := "node"
	if t.byZone {
		unit = "zone"
	}
	if len(t.outcomes) > 0 {
		page.line("Each of %s on its own: %d blocked, %d with stranded pods, %d drained.",
			count(len(t.rows), unit), t.outcomes[cluster.DrainBlocked], t.outcomes[cluster.DrainStrands], t.outcomes[cluster.DrainCompletes])
	} else {
		page.line("The failure of each of %s on its own: %d yes, %d no, %d unknown.",
			count(len(t.rows), unit), t.verdicts[verdict.Yes], t.verdicts[verdict.No], t.verdicts[verdict.Unknown])
	}
	page.gap()
	page.row(strings.ToUpper(unit), "VERDICT", "PODS", "OUTCOME")
	for _, row := range t.rows {
		page.row(row...)
	}
	if page.gap(); len(t.outcomes) > 0 {
		in.writeBudgets(page, t.idle)
	}
	page.notChecked(slices.Sorted(maps.Keys(t.gaps)))
}

func worse(a, b verdict.Verdict) verdict.Verdict {
	if a == verdict.No || b == verdict.Yes {
		return a
	}
	return b
}
