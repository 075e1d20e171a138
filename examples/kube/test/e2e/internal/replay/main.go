// Replay compares the simulation with recorded runs of a real control plane. It takes
// the directory that the end-to-end tests' flag -record wrote.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/schedpolicy/schedpolicy/examples/kube/test/e2e/internal/scenario"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: replay DIRECTORY")
	}
	if err := replay(context.Background(), os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func replay(ctx context.Context, dir string) error {
	seeds, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var tally scenario.Tally
	var failures []error
	for _, seed := range seeds {
		runs, err := scenario.ReadRuns(filepath.Join(dir, seed.Name()))
		if err != nil {
			return err
		}
		failures = append(failures, compare(ctx, runs, &tally))
	}
	fmt.Print(&tally)
	return errors.Join(failures...)
}

// compare returns nil if the simulation agrees with any of a scenario's runs.
func compare(ctx context.Context, runs []scenario.Recording, tally *scenario.Tally) error {
	var differences []error
	for i, r := range runs {
		err := r.Compare(ctx)
		if err == nil {
			tally.Add(r, i+1, true)
			return nil
		}
		differences = append(differences, fmt.Errorf("== seed %d, run %d, %s:\n%w", r.Seed, i+1, r.Kind, err))
	}
	tally.Add(runs[len(runs)-1], len(runs), false)
	return errors.Join(differences...)
}
