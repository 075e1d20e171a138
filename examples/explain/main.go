// Explain says where a pod fits and why, or what evictions would do to their
// disruption budgets, from a kubectl dump. With no arguments it explains an
// embedded sample cluster.
//
//	kubectl get nodes,pods,services,replicasets,statefulsets,pdb -A -o json > dump.json
//	explain -f dump.json -pod shop/web-1
//	explain -f dump.json -drain node-7
//
// The exit status is 0 if the question was answered, whatever the answer, 1 for
// input that cannot answer it, and 2 for wrong usage.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/schedpolicy/schedpolicy/internal/printable"
)

func main() {
	os.Exit(run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

func run(args []string, stdin io.Reader, stdout, stderr io.Writer) (exitStatus int) {
	err := answer(args, stdin, stdout, stderr)
	if err == nil || errors.Is(err, flag.ErrHelp) {
		return 0
	}
	fmt.Fprintln(stderr, "explain:", printable.Line(err.Error()))
	if _, wrongUsage := errors.AsType[usageError](err); wrongUsage {
		return 2
	}
	return 1
}

func answer(args []string, stdin io.Reader, stdout, stderr io.Writer) error {
	o, err := parseFlags(args, stdout)
	if err != nil {
		return err
	}
	progress := newProgress(stderr)
	defer progress.clear()
	c, err := load(o, stdin, progress)
	if err != nil {
		return err
	}
	out := &printer{json: o.json, stdout: stdout, stderr: stderr, progress: progress}
	if len(o.evict) > 0 || o.drain != "" {
		return answerEvictions(c, o, out)
	}
	return answerPlacements(c, o, out)
}
