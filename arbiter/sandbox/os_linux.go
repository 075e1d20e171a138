package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// executable is the running program, even if its file has since been replaced.
func executable() (string, error) { return "/proc/self/exe", nil }

// tieToHost has the kernel kill the worker when the host dies, which works even if the
// worker is too stuck to see its input end.
func tieToHost(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }

// prepareLimits turns core dumps off, and returns the bytes that now count against
// RLIMIT_DATA.
func prepareLimits() (int64, error) {
	// If the machine runs out of memory, the kernel should kill the worker rather than
	// its host. Not every container allows this, and the limits hold without it.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	if err := syscall.Setrlimit(syscall.RLIMIT_CORE, new(syscall.Rlimit)); err != nil {
		return 0, err
	}
	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return 0, err
	}
	var other, dataPages int64
	_, err = fmt.Sscan(string(statm), &other, &other, &other, &other, &other, &dataPages)
	return dataPages * int64(os.Getpagesize()), err
}

// limitData sets RLIMIT_DATA. RLIMIT_AS would not do, because Go reserves far more
// address space than it uses.
func limitData(bytes int64) error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_DATA, &limit); err != nil {
		return err
	}
	limit.Cur = min(uint64(bytes), limit.Max)
	return syscall.Setrlimit(syscall.RLIMIT_DATA, &limit)
}
