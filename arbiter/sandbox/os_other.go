//go:build !linux

package sandbox

import (
	"os"
	"os/exec"
)

// Other systems get no help from the kernel. The worker watches its own memory, and
// exits when its input ends.

func executable() (string, error)   { return os.Executable() }
func tieToHost(*exec.Cmd)           {}
func prepareLimits() (int64, error) { return 0, nil }
func limitData(int64) error         { return nil }
