// Kubectl-whatif is the explain command as a kubectl plugin. Without -f it reads the cluster of
// your current context, and it never changes anything there.
//
//	kubectl whatif -A
//	kubectl whatif deploy/web -n shop
//	kubectl whatif --drain node/n1 -o html > drain.html
package main

import (
	"context"
	"os"
	"runtime/debug"

	_ "k8s.io/client-go/plugin/pkg/client/auth" // as in kubectl

	"github.com/schedpolicy/schedpolicy/examples/explain/command"
	"github.com/schedpolicy/schedpolicy/examples/kubectl-whatif/internal/live"
)

func main() {
	// Nearly all that a listing allocates stays in use, so collecting as often as by default finds little.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(200)
	}
	whatif := command.Command{Name: "kubectl whatif", Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Cluster: live.New()}
	os.Exit(whatif.Run(context.Background(), os.Args[1:]))
}
