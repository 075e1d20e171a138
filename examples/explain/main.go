// Explain says where a pod fits and why, and what a drain, an install or more
// nodes would do, from a kubectl dump. With no arguments it explains an embedded
// sample cluster, and explain -h says how to make a dump.
//
//	explain -f dump.json -pod shop/web-1
//	explain -f dump.json -drain node-7
//	explain -f dump.json -apply chart.yaml -grow node-7
package main

import (
	"context"
	"os"

	"github.com/schedpolicy/schedpolicy/examples/explain/command"
)

func main() {
	explain := command.Command{Name: "explain", Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	os.Exit(explain.Run(context.Background(), os.Args[1:]))
}
