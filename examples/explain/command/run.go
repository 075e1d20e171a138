// Package command is the explain command, which the kubectl plugin runs too. It reads flags and
// input, asks the library, and has package report draw the answer.
package command

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"runtime/debug"

	"github.com/schedpolicy/schedpolicy/cluster/dump"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/examples/explain/report"
)

// A Command is one run of the program.
type Command struct {
	// Name is what the user types, such as "explain".
	Name           string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Cluster, unless nil, is read when there is no -f. Otherwise an embedded sample is.
	Cluster Cluster
}

// A Cluster is a live cluster.
type Cluster interface {
	// AddFlags defines the flags that choose it, such as -context.
	AddFlags(*flag.FlagSet)
	// Namespace returns that of the user's context.
	Namespace() (string, error)
	// Read lists the resources in all namespaces, and passes over those that the cluster lacks.
	// For one that is forbidden it gives the reader the server's Status. It calls progress from
	// one goroutine at a time.
	Read(ctx context.Context, r *dump.Reader, resources []dump.Resource, progress func(objects int)) error
}

// Run returns the exit status: 0 if the question was answered, whatever the answer, 1 for input
// that cannot answer it, and 2 for wrong usage. With -exit-code it is 3 if the verdict is no, and
// 4 if it is unknown.
func (c Command) Run(ctx context.Context, args []string) int {
	if len(args) > 0 && args[0] == "__complete" {
		c.complete(ctx, args[1:])
		return 0
	}
	o, err := c.parseFlags(args)
	v := verdict.Yes
	if err == nil {
		v, err = c.answer(ctx, o)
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
	if _, wrongUsage := errors.AsType[usageError](err); wrongUsage {
		fmt.Fprintf(c.Stderr, "%s: %s (see %[1]s -h)\n", c.Name, report.EscapeLine(err.Error()))
		return 2
	}
	fmt.Fprintf(c.Stderr, "%s: %s\n", c.Name, report.EscapeLine(err.Error()))
	return 1
}

// answer prints the answer, and returns its verdict.
func (c Command) answer(ctx context.Context, o *options) (verdict.Verdict, error) {
	out := c.newPrinter(o.format)
	defer out.progress.clear()
	if o.version {
		return verdict.Yes, out.write(c.Name + " " + version() + "\n")
	}
	in := &input{Command: c}
	err := in.load(ctx, o, out)
	defer in.sandbox.Close()
	switch {
	case err != nil:
		return "", err
	case o.share != "":
		return verdict.Yes, in.share(o, out)
	case len(o.headroom) > 0:
		return answerHeadroom(ctx, in, o, out)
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
