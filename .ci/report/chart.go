package main

import (
	"bytes"
	"fmt"
	"math"
	"strings"
)

// sizes are the scenarios of BenchmarkClusterCycle that differ only in their size.
var sizes = []struct {
	scenario string
	nodes    float64
}{{"100-nodes", 100}, {"500-nodes", 500}, {"1500-nodes", 1500}, {"typical", 5000}}

var lines = []struct {
	side, label, colour string
	// shift moves the label down, so that those of close lines do not overlap.
	shift float64
}{
	{"baseline-all-nodes", "kube-scheduler, every node", "#767676", -4},
	{"baseline", "kube-scheduler, by default", "#c4510a", 6},
	{"ours", "schedpolicy, every node", "#0b62b8", 0},
}

// Both axes are logarithmic.
func x(nodes float64) float64       { return 80 + 235*math.Log10(nodes/100) }
func y(nanoseconds float64) float64 { return 320 - 54*math.Log10(nanoseconds/1e4) }

// drawChart returns an SVG image, and false if a result that it needs is missing.
func drawChart(results map[string]benchmark) (chart []byte, complete bool) {
	var svg bytes.Buffer
	text := func(x, y float64, anchor, colour, words string) {
		fmt.Fprintf(&svg, "<text x=\"%.0f\" y=\"%.0f\" text-anchor=%q fill=%q>%s</text>\n", x, y, anchor, colour, words)
	}
	fmt.Fprintln(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="760" height="375" viewBox="0 0 760 375" font-family="sans-serif" font-size="13">`)
	fmt.Fprintln(&svg, `<rect width="760" height="375" fill="white"/>`)
	text(20, 26, "start", "black", "CPU time to place one pod")
	for i, label := range []string{"10 µs", "100 µs", "1 ms", "10 ms", "100 ms", "1 s"} {
		height := y(math.Pow10(4 + i))
		fmt.Fprintf(&svg, "<path d=\"M%.0f %.0fH%.0f\" stroke=\"#ddd\"/>\n", x(100), height, x(5000))
		text(x(100)-10, height+4, "end", "black", label)
	}
	for _, size := range sizes {
		text(x(size.nodes), 340, "middle", "black", fmt.Sprint(size.nodes))
	}
	text(x(700), 362, "middle", "black", "Nodes, with 30 pods on each")

	for _, line := range lines {
		var points []string
		var cost float64
		for _, size := range sizes {
			result, ok := results["ClusterCycle/"+size.scenario+"/"+line.side]
			if !ok {
				return nil, false
			}
			cost = median(result.cost())
			points = append(points, fmt.Sprintf("%.0f,%.0f", x(size.nodes), y(cost)))
			fmt.Fprintf(&svg, "<circle cx=\"%.0f\" cy=\"%.0f\" r=\"3.5\" fill=%q/>\n", x(size.nodes), y(cost), line.colour)
		}
		fmt.Fprintf(&svg, "<polyline points=%q fill=\"none\" stroke=%q stroke-width=\"2\"/>\n", strings.Join(points, " "), line.colour)
		text(x(5000)+12, y(cost)+4+line.shift, "start", line.colour, fmt.Sprintf("%s: %v ms", line.label, twoDigits(cost/1e6)))
	}
	fmt.Fprintln(&svg, "</svg>")
	return svg.Bytes(), true
}
