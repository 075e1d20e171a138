package sandbox

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/schedpolicy/schedpolicy/arbiter"
	"github.com/schedpolicy/schedpolicy/arbiter/internal/procstat"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
)

func theWorker(t *testing.T) procstat.Process {
	t.Helper()
	children := procstat.Children(os.Getpid())
	if len(children) != 1 {
		t.Fatalf("got the workers %v, want one", children)
	}
	return children[0]
}

// eventually fails the test if the condition does not come to hold.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatal("still waiting until ", what)
		}
	}
}

// isIdle watches the process for several of the ticks in which its time is counted.
func isIdle(pid int) bool {
	before, _ := procstat.Of(pid)
	time.Sleep(50 * time.Millisecond)
	after, _ := procstat.Of(pid)
	return after.CPU == before.CPU
}

// peakOfWorkers is the most memory that any worker which has ended ever had resident.
func peakOfWorkers(t *testing.T) (bytes int64) {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage); err != nil {
		t.Fatal(err)
	}
	return int64(usage.Maxrss) << 10 //nolint:unconvert // it has 32 bits on some systems
}

func TestNoRunawayScriptHarmsItsHost(t *testing.T) {
	text, err := os.ReadFile("testdata/runaway.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var scripts map[string]string
	if err := yaml.UnmarshalStrict(text, &scripts); err != nil {
		t.Fatal(err)
	}
	scripts["the longest sum"] = "const a = 1; a" + strings.Repeat("+a", arbiter.MaxSourceSize/2-10)
	scripts["the deepest brackets"] = strings.Repeat("[", arbiter.MaxSourceSize)

	for _, name := range slices.Sorted(maps.Keys(scripts))[:fixture.Cases(len(scripts))] {
		t.Run(name, func(t *testing.T) {
			options := arbiter.Options{Sandbox: open(t, Options{MemoryLimit: 64 << 20}), RunTimeout: 500 * time.Millisecond}
			scores, failures := onTwoNodes(t, options, healthy, scripts[name], healthy).Score(t.Context(), bothNodes)
			same(t, scores, []int64{60, 60})
			if len(failures) == 0 || failures[0].Script != "kube-system/s1" || errors.Is(failures[0], arbiter.ErrNoWorker) {
				t.Fatalf("got the failures %v", failures)
			}

			worker := theWorker(t)
			eventually(t, "the worker is idle", func() bool { return isIdle(worker.PID) })
			options.Sandbox.Close()
			same(t, procstat.Children(os.Getpid()), nil)
		})
	}
	// Several scripts write 1 GiB or more, if they are let.
	if peak := peakOfWorkers(t); peak >= mappedPerByte<<30 {
		t.Errorf("a worker grew to %d MiB", peak>>20)
	}
}

func TestOnlyAStuckScriptCostsTheWorker(t *testing.T) {
	options := arbiter.Options{Sandbox: open(t, Options{}), RunTimeout: 500 * time.Millisecond}
	same(t, procstat.Children(os.Getpid()), nil)
	wantScore(t, onTwoNodes(t, options, healthy), 90)
	first := theWorker(t).PID

	wantScore(t, onTwoNodes(t, options, endless, healthy), 45, arbiter.ErrTimeout)
	same(t, theWorker(t).PID, first)

	wantScore(t, onTwoNodes(t, options, stuck), 0, arbiter.ErrTimeout)
	same(t, procstat.Children(os.Getpid()), nil)
	wantScore(t, onTwoNodes(t, options, stuck, healthy), 45, arbiter.ErrLimited)
}

func TestAWorkerKilledWhileIdleIsNoScriptsFault(t *testing.T) {
	eval := onTwoNodes(t, arbiter.Options{Sandbox: open(t, Options{})}, healthy)
	wantScore(t, eval, 90)
	for range 10 {
		if err := syscall.Kill(theWorker(t).PID, syscall.SIGKILL); err != nil {
			t.Fatal(err)
		}
		// The worker may well be dying still.
		wantScore(t, eval, 90)
	}
}

func TestTheWorkerInheritsNoCredentials(t *testing.T) {
	t.Setenv("CLOUD_TOKEN", "made up")
	t.Setenv("TZ", "Asia/Tokyo")
	wantScore(t, onTwoNodes(t, arbiter.Options{Sandbox: open(t, Options{})}, healthy), 90)
	read := func(file string) []string {
		text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", theWorker(t).PID, file))
		if err != nil {
			t.Fatal(err)
		}
		return strings.FieldsFunc(string(text), func(r rune) bool { return r == 0 })
	}
	same(t, read("cmdline"), []string{"arbiter-sandbox"})
	environment := slices.DeleteFunc(read("environ"), func(entry string) bool {
		return strings.HasPrefix(entry, "LD_LIBRARY_PATH=") || strings.HasPrefix(entry, "ZONEINFO=")
	})
	same(t, environment, []string{"ARBITER_SANDBOX_WORKER=268435456", "GOMAXPROCS=2", "TZ=Asia/Tokyo"})
}

// The test starts itself again, as a host that it can kill.
func TestTheWorkerDiesWithItsHost(t *testing.T) {
	const asHost = "SANDBOX_TEST_HOST"
	if os.Getenv(asHost) != "" {
		onTwoNodes(t, arbiter.Options{Sandbox: open(t, Options{})}, stuck).Score(t.Context(), bothNodes)
		return
	}
	host := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "^"+t.Name()+"$")
	host.Env = append(os.Environ(), asHost+"=1")
	if err := host.Start(); err != nil {
		t.Fatal(err)
	}
	var workers []procstat.Process
	eventually(t, "the worker is stuck", func() bool {
		workers = procstat.Children(host.Process.Pid)
		return len(workers) == 1 && workers[0].CPU > 300*time.Millisecond
	})
	if err := host.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = host.Wait() // it says that the host was killed
	eventually(t, "the worker has ended", func() bool {
		worker, exists := procstat.Of(workers[0].PID)
		return !exists || worker.Ended
	})
}
