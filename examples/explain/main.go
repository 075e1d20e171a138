// Explain says where a pod fits and why, and what a drain, an install or more
// nodes would do, from a kubectl dump. With no arguments it explains an embedded
// sample cluster, and explain -h says how to make a dump.
//
//	explain -f dump.json -pod shop/web-1
//	explain -f dump.json -drain node-7
//	explain -f dump.json -apply chart.yaml -grow node-7
//
// The exit status is 0 if the question was answered, whatever the answer, 1 for
// input that cannot answer it, and 2 for wrong usage. With -exit-code it is 3 if
// the verdict is no, and 4 if it is unknown.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime/debug"

	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

func main() {
	os.Exit(run(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) (exitStatus int) {
	o, err := parseFlags(args, stdout)
	v := verdict.Yes
	if err == nil {
		v, err = answer(ctx, o, stdin, newPrinter(o.json, stdout, stderr))
	}
	switch {
	case errors.Is(err, flag.ErrHelp):
		return 0
	case err == nil && o.exitCode && v == verdict.No:
		return 3
	case err == nil && o.exitCode && v == verdict.Unknown:
		return 4
	case err == nil:
		return 0
	}
	fmt.Fprintln(stderr, "explain:", escapeLine(err.Error()))
	if _, wrongUsage := errors.AsType[usageError](err); wrongUsage {
		return 2
	}
	return 1
}

// answer prints the answer, and returns its verdict.
func answer(ctx context.Context, o *options, stdin io.Reader, out *printer) (v verdict.Verdict, err error) {
	defer out.progress.clear()
	if o.version {
		return verdict.Yes, out.write("explain " + version() + "\n")
	}
	in := new(input)
	err = in.load(ctx, o, stdin, out)
	defer in.sandbox.Close()
	switch {
	case err != nil:
		return "", err
	case len(o.evict) > 0:
		return answerEvictions(ctx, in, o, out)
	case o.consolidate:
		return answerConsolidation(ctx, in, o, out)
	case o.changes():
		return answerWhatIf(ctx, in, o, out)
	default:
		return answerDecisions(ctx, in, o, out)
	}
}

// version is the module's, as the go command stamps it into a build.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
