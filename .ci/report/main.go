// Report reads the output of repeated benchmarks, and prints each one's medians and
// its ratio to its baseline. If BenchmarkClusterCycle is among them, it also draws the
// chart of cost against cluster size.
//
//	go run ./.ci/report CHART.svg <RESULTS
package main

import (
	"bufio"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A benchmark holds the value of each run, by unit.
type benchmark map[string][]float64

// cost is in nanoseconds: CPU time where the benchmark reports it, else time on the clock.
func (b benchmark) cost() []float64 {
	if runs, ok := b["cpu-ns/op"]; ok {
		return runs
	}
	return b["ns/op"]
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: report CHART.svg <RESULTS")
	}
	names, results, err := parse(os.Stdin)
	if err != nil {
		log.Fatal(err)
	}
	for _, name := range names {
		fmt.Printf("%-50s %s\n", name, describe(results[name], results[baselineOf(name)]))
	}
	if chart, complete := drawChart(results); complete {
		if err := os.WriteFile(os.Args[1], chart, 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

func parse(in io.Reader) (names []string, results map[string]benchmark, err error) {
	results = map[string]benchmark{}
	lines := bufio.NewScanner(in)
	for lines.Scan() {
		fields := strings.Fields(lines.Text())
		if len(fields) < 4 || !strings.HasPrefix(fields[0], "Benchmark") {
			continue
		}
		name := strings.TrimPrefix(fields[0], "Benchmark")
		if results[name] == nil {
			names, results[name] = append(names, name), benchmark{}
		}
		for pair := range slices.Chunk(fields[2:], 2) {
			value, err := strconv.ParseFloat(pair[0], 64)
			if err != nil || len(pair) < 2 {
				return nil, nil, fmt.Errorf("not a benchmark's result: %s", lines.Text())
			}
			results[name][pair[1]] = append(results[name][pair[1]], value)
		}
	}
	return names, results, lines.Err()
}

var cpuSuffix = regexp.MustCompile(`-\d+$`)

// baselineOf names the benchmark to compare with: "Cycle/typical/baseline-2" for "Cycle/typical/ours-2".
func baselineOf(name string) string {
	if strings.HasPrefix(path.Base(name), "baseline") {
		return ""
	}
	return path.Dir(name) + "/baseline" + cpuSuffix.FindString(name)
}

func describe(b, baseline benchmark) string {
	cost := b.cost()
	text := fmt.Sprintf("%v (%v to %v)", duration(median(cost)), duration(slices.Min(cost)), duration(slices.Max(cost)))
	if baseline != nil {
		text += fmt.Sprintf("  ratio %v", twoDigits(median(baseline.cost())/median(cost)))
	}
	for _, unit := range slices.Sorted(maps.Keys(b)) {
		if unit != "cpu-ns/op" {
			text += fmt.Sprintf("  %s %s", strconv.FormatFloat(twoDigits(median(b[unit])), 'f', -1, 64), unit)
		}
	}
	return text
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func twoDigits(value float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 2, 64), 64)
	return rounded
}

func duration(nanoseconds float64) time.Duration { return time.Duration(twoDigits(nanoseconds)) }
