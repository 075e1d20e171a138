package main

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// A section explains the pods of one workload that get one summary, by the first of them.
type section struct {
	workload cluster.Workload
	pods     []*v1.Pod
	fits     bool
	verdict  verdict.Verdict
	// gist is the answer in one line.
	gist string
	text string
}

// printOverview opens with the stuck workloads, and a line for each section, if there are several.
func printOverview(ctx context.Context, in *input, pods []*v1.Pod, stuck stuckReport, out *printer) (verdict.Verdict, error) {
	sections, err := in.sectionsOf(ctx, pods, out.progress)
	if err != nil {
		return "", err
	}
	v, zones := verdict.Yes, newZoneCounter(in.snapshot)
	for i, s := range sections {
		out.progress.count("workloads explained", i, len(sections))
		if err := in.writeSection(ctx, s, zones, out); err != nil {
			return "", err
		}
		v = worse(v, s.verdict)
	}
	slices.SortStableFunc(sections, func(a, b *section) int {
		return cmp.Or(compareBools(a.fits, b.fits), cmp.Compare(len(b.pods), len(a.pods)))
	})
	var texts []string
	if len(stuck.Workloads) > 0 {
		page := out.newPage()
		stuck.writeTo(page)
		texts = append(texts, page.String())
	}
	if len(sections) > 1 {
		texts = append(texts, overview(sections, out.newPage()))
	}
	for _, s := range sections {
		texts = append(texts, s.text)
	}
	return v, out.write(strings.Join(texts, "\n"))
}

func (in *input) sectionsOf(ctx context.Context, pods []*v1.Pod, progress *progress) (sections []*section, err error) {
	type cause struct {
		workload cluster.Workload
		summary  string
	}
	byCause := map[cause]*section{}
	var c cause
	for i, pod := range pods {
		progress.count("pods", i, len(pods))
		// A pod that is like the one before it joins its section, even with no controller.
		if i == 0 || !in.snapshot.Alike(pods[i-1], pod) {
			c = cause{workload: in.snapshot.WorkloadOf(pod)}
			if len(pods) > 1 {
				decision, err := in.snapshot.Decide(ctx, pod, in.options)
				if err != nil {
					return nil, err
				}
				c.summary = decision.Summary()
			}
		}
		if byCause[c] == nil {
			byCause[c] = &section{workload: c.workload}
			sections = append(sections, byCause[c])
		}
		byCause[c].pods = append(byCause[c].pods, pod)
	}
	return sections, nil
}

// writeSection keeps only the text, since a report is as large as the cluster.
func (in *input) writeSection(ctx context.Context, s *section, zones *zoneCounter, out *printer) error {
	pod, page := s.pods[0], out.newPage()
	decision, err := in.snapshot.Decide(ctx, pod, in.options)
	if err != nil {
		return err
	}
	r, err := in.newReport(ctx, pod, decision, out.progress)
	if err != nil {
		return err
	}
	title := keyOf(pod).String()
	if len(s.pods) > 1 {
		title += " and " + strconv.Itoa(len(s.pods)-1) + " more"
	}
	page.line("%s: %s", title, r.Summary)
	r.writeNodes(page)
	if r.turnsOnReplicas() {
		writeZones(page, s.workload, zones.replicasOf(pod), nil)
	}
	page.gap()
	best, fits := decision.Best()
	if fits {
		r.writeBest(page, best, pod)
	}
	if in.options.Nodes == nil && in.options.Policies == nil {
		r.writeDisagreement(page, reportedBy(pod))
	}
	if r.Preemption != nil {
		writePreemption(page, r.Preemption, len(in.objects.Budgets) > 0)
	}
	page.notChecked(r.NotChecked)
	s.fits, s.verdict, s.gist, s.text = fits, decision.Verdict(), r.gist(best), page.String()
	return nil
}

func overview(sections []*section, page *page) string {
	var stuck, fitting, widest int
	for _, s := range sections {
		widest = max(widest, length(s.workload.String()), len("WORKLOAD"))
		if s.fits {
			fitting += len(s.pods)
		} else {
			stuck += len(s.pods)
		}
	}
	page.line("%s, each on its own: %d with no node, %d with one.", count(stuck+fitting, "pod"), stuck, fitting)
	page.gap()
	page.row("PODS", "WORKLOAD", "ANSWER")
	room := page.width - len("PODS") - widest - 2*columnGap
	if room < narrowestColumn {
		room = max(page.width-hangingIndent, narrowestColumn)
	}
	for _, s := range sections {
		page.row(strconv.Itoa(len(s.pods)), s.workload.String(), shorten(s.gist, room))
	}
	return page.String()
}

// compareBools puts false first.
func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	default:
		return -1
	}
}
