package report

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/schedpolicy/schedpolicy/cluster/fleet"
)

// A chart is two areas over one axis, with a dashed line. It is 300 wide and 100 high.
type chart struct {
	Title, Caption string
	// Total and Part are the points of polygons.
	Total, Part string
	GoalY       float64
	// Top, Start and End are the labels of the axes.
	Top, Start, End string
}

// A level holds from its x up to the next level's.
type level struct{ x, y float64 }

// area returns the points of the stairs that the levels make, up to x = width.
func area(levels []level, width, height float64) string {
	var points strings.Builder
	y := 0.0
	add := func(x float64) { fmt.Fprintf(&points, "%.1f,%.1f ", 300*x/width, 100-100*y/height) }
	for _, l := range append(levels, level{width, 0}) {
		add(l.x)
		y = l.y
		add(l.x)
	}
	return points.String()
}

// mostCharts is how many rollouts are drawn.
const mostCharts = 12

func writeRollouts(page *page, workloads []*placedWorkload) {
	var charts []chart
	for _, w := range workloads {
		if len(w.Steps) < 2 || len(charts) == mostCharts {
			continue
		}
		var all, fresh []level
		top := max(w.Desired, 1)
		for i, step := range w.Steps {
			all, fresh = append(all, level{float64(i), float64(step.Old + step.New)}), append(fresh, level{float64(i), float64(step.New)})
			top = max(top, step.Old+step.New)
		}
		width, height := float64(len(w.Steps)), float64(top)
		charts = append(charts, chart{
			Title: EscapeLine(w.String()), Total: area(all, width, height), Part: area(fresh, width, height), GoalY: 100 - 100*float64(w.Desired)/height,
			Top: strconv.Itoa(top), Start: "start", End: fmt.Sprintf("end: %d of %d ready, %d updated", w.Ready, w.Desired, w.Updated),
			Caption: "Ready pods: grey old, blue new. The line is what it wants.",
		})
	}
	page.charts("Progress", charts...)
}

func priceChart(plan *fleet.Plan, what string) chart {
	levels, evicted := []level{{0, plan.Price.Before}}, 0
	for _, step := range plan.Steps {
		evicted += step.Evicted
		levels = append(levels, level{float64(evicted), step.Price})
	}
	// The last price needs some width too.
	width := 1.05 * float64(max(evicted, 1))
	return chart{
		Title: fmt.Sprintf("%s: %s to %s", what, money(plan.Price.Before), money(plan.Price.After)),
		Part:  area(levels, width, plan.Price.Before), GoalY: 100 - 100*plan.Price.LowerBound/plan.Price.Before,
		Top: money(plan.Price.Before), Start: "0", End: count(evicted, "eviction"),
		Caption: "It falls at the end of each step. The line is the lower bound, " + money(plan.Price.LowerBound) + ".",
	}
}

func (p *page) charts(heading string, charts ...chart) {
	if p.format == HTML && len(charts) > 0 {
		p.heading(heading)
		p.blocks = append(p.blocks, &block{Kind: chartBlock, Charts: charts})
	}
}
