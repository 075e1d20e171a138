// Kubectl_complete-whatif completes the arguments of kubectl whatif. kubectl looks for a
// program of this name on the PATH.
package main

import (
	"os"
	"os/exec"
)

func main() {
	plugin := exec.Command("kubectl-whatif", append([]string{"__complete"}, os.Args[1:]...)...)
	plugin.Stdout = os.Stdout
	if plugin.Run() != nil {
		os.Exit(1)
	}
}
