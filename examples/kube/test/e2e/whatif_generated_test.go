package e2e

import (
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/schedpolicy/schedpolicy/examples/kube/test/e2e/internal/scenario"
)

var (
	firstSeed = flag.Int("seed", 0, "the seed of the first generated scenario")
	scenarios = flag.Int("scenarios", 36, "how many generated scenarios to run")
	recordDir = flag.String("record", "", "write each real run to a directory under this one")
)

// runOrders has the order of each run of a scenario. A real cluster can take any of
// them, so the first run that ends as simulated is the last.
var runOrders = slices.Repeat([]order{together, startsFirst, stopsFirst}, 2)

func TestGeneratedChangesEndAsSimulated(t *testing.T) {
	plane := newLiveCluster(t)
	plane.apply(documents(scenario.Classes()...))
	var tally scenario.Tally
	for seed := *firstSeed; seed < *firstSeed+*scenarios; seed++ {
		plane.run(fmt.Sprint(seed), func(c *liveCluster) { c.compare(scenario.Generate(seed), &tally) })
	}
	t.Log("\n", &tally)
}

func (c *liveCluster) compare(s scenario.Scenario, tally *scenario.Tally) {
	var r scenario.Recording
	var differences []error
	for i, order := range runOrders {
		r = c.play(s, order)
		if *recordDir != "" {
			c.check(r.Write(filepath.Join(*recordDir, fmt.Sprintf("%04d", s.Seed), fmt.Sprint(i+1))))
		}
		err := r.Compare(c.t.Context())
		if err == nil {
			tally.Add(r, i+1, true)
			return
		}
		differences = append(differences, fmt.Errorf("run %d: %w", i+1, err))
		c.reset()
	}
	tally.Add(r, len(runOrders), false)
	c.t.Errorf("%s:\n%v\nTo see each run's cluster and steps, use -seed %d -scenarios 1 -record DIRECTORY", s.Kind, errors.Join(differences...), s.Seed)
}
