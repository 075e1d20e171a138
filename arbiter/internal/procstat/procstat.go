// Package procstat lets tests and benchmarks see a sandbox's workers from outside, through
// Linux's /proc. On other systems it finds no process.
package procstat

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// tick is the unit of the CPU times in /proc.
const tick = 10 * time.Millisecond

// A Process is what /proc/PID/stat says of one.
type Process struct {
	PID, Parent int
	// Ended means that only its exit status is left, for its parent to collect.
	Ended bool
	CPU   time.Duration
}

// Of returns false if there is no such process.
func Of(pid int) (Process, bool) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return Process{}, false
	}
	// The fields are counted from the end of the name, which may hold any character.
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	number := func(i int) int {
		n, _ := strconv.Atoi(fields[i])
		return n
	}
	const state, parent, userTime, systemTime = 0, 1, 11, 12
	return Process{pid, number(parent), fields[state] == "Z", time.Duration(number(userTime)+number(systemTime)) * tick}, true
}

// Children returns the processes that one has started and not yet waited for.
func Children(parent int) (children []Process) {
	paths, _ := filepath.Glob("/proc/[0-9]*")
	for _, path := range paths {
		pid, _ := strconv.Atoi(filepath.Base(path))
		if p, found := Of(pid); found && p.Parent == parent {
			children = append(children, p)
		}
	}
	return children
}

// TotalCPU is the time that this process and its children have used.
func TotalCPU() time.Duration {
	self, _ := Of(os.Getpid())
	total := self.CPU
	for _, child := range Children(os.Getpid()) {
		total += child.CPU
	}
	return total
}
