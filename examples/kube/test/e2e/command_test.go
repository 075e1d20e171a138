package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	configv1 "k8s.io/kube-scheduler/config/v1"

	"github.com/schedpolicy/schedpolicy/examples/kube/internal/controlplane"
)

// runAsScheduler is the variable that makes the test binary act as cmd/scheduler. The
// command changes feature gates, so it cannot share a process with the API server.
const runAsScheduler = "E2E_RUN_AS_SCHEDULER"

// A process is the scheduler's command, with the shipped Deployment's arguments.
type process struct {
	c       *cluster
	logFile string
	exited  chan struct{}
	command *exec.Cmd
}

func (c *cluster) startCommand(setup schedulerSetup, flags ...string) *process {
	p := &process{c: c, logFile: filepath.Join(c.t.TempDir(), "log"), exited: make(chan struct{})}
	log := must(os.Create(p.logFile))
	p.command = exec.Command(must(os.Executable()), slices.Concat(c.schedulerArgs(setup), []string{"--secure-port=0"}, flags)...)
	p.command.Env, p.command.Stdout, p.command.Stderr = append(os.Environ(), runAsScheduler+"=1"), log, log
	c.check(p.command.Start())
	c.check(log.Close())
	go func() {
		_ = p.command.Wait() // The exit code is read from ProcessState.
		close(p.exited)
	}()
	c.t.Cleanup(func() {
		_ = p.command.Process.Kill() // It may have exited already.
		<-p.exited
	})
	c.schedulerName = "schedpolicy"
	return p
}

func (p *process) log() string { return string(must(os.ReadFile(p.logFile))) }

func (p *process) wantLog(texts ...string) {
	p.c.t.Helper()
	for _, text := range texts {
		if !strings.Contains(p.log(), text) {
			p.c.t.Errorf("the log lacks %q:\n%s", text, p.log())
		}
	}
}

func (p *process) wantExit(code int, texts ...string) {
	p.c.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.c.t.Fatalf("the scheduler is still running:\n%s", p.log())
	}
	if got := p.command.ProcessState.ExitCode(); got != code {
		p.c.t.Errorf("the scheduler exited with %d, want %d:\n%s", got, code, p.log())
	}
	p.wantLog(texts...)
}

// newClusterServing turns APIs on and off, to look like an older server.
func newClusterServing(t *testing.T, runtimeConfig string) *cluster {
	c := newClusterOn(t, controlplane.Start(t, "--runtime-config="+runtimeConfig))
	c.install(basicConfig)
	c.addNode("only", "a", 8)
	return c
}

func (p *process) wantToSchedule(turnedOff ...string) {
	p.c.t.Helper()
	p.c.addPod("web", "web")
	p.c.eventually("the pod is bound", func() bool {
		select {
		case <-p.exited:
			p.c.t.Fatalf("the scheduler exited:\n%s", p.log())
		default:
		}
		return p.c.pod("web").Spec.NodeName == "only"
	})
	p.wantLog(turnedOff...)
	if got := strings.Count(p.log(), "Turned off a feature"); got != len(turnedOff) {
		p.c.t.Errorf("%d features were turned off, want %v:\n%s", got, turnedOff, p.log())
	}
}

func TestTheCommandKeepsEveryFeatureOnACurrentCluster(t *testing.T) {
	c := newPluginCluster(t)
	c.addNode("only", "a", 8)
	c.startCommand(withPlugins(basicConfig), "--feature-gates=GenericWorkload=true").
		wantExit(1, "does not serve podgroups in scheduling.k8s.io/v1beta1", "pass --feature-gates=GenericWorkload=false")
	c.startCommand(withPlugins(basicConfig), "--leader-elect-resource-name=other").
		wantExit(1, "could never lead", `leases.coordination.k8s.io \"other\" is forbidden`)
	c.startCommand(withPlugins(basicConfig)).wantToSchedule()
}

func TestTheCommandRunsWithoutDeviceTaintRules(t *testing.T) {
	c := newClusterServing(t, "resource.k8s.io/v1/devicetaintrules=false")
	c.startCommand(withPlugins(basicConfig), "--feature-gates=DRADeviceTaintRules=true").
		wantExit(1, "does not serve devicetaintrules in resource.k8s.io/v1", "pass --feature-gates=DRADeviceTaintRules=false")
	c.startCommand(withPlugins(basicConfig)).wantToSchedule(`feature="DRADeviceTaintRules"`)
}

func TestTheCommandRunsWithoutDynamicResources(t *testing.T) {
	c := newClusterServing(t, "resource.k8s.io/v1=false")
	c.startCommand(withPlugins(basicConfig), "--emulated-version=1.36").
		wantExit(1, "does not serve resourceclaims in resource.k8s.io/v1", "pass --emulated-version=1.34 --feature-gates=DynamicResourceAllocation=false")
	c.startCommand(withPlugins(basicConfig)).wantToSchedule(`feature="DynamicResourceAllocation"`)
}

func TestTheCommandLeavesItToTheUserToIgnoreClaimsOfAnOlderVersion(t *testing.T) {
	c := newClusterServing(t, "resource.k8s.io/v1=false,resource.k8s.io/v1beta2=true")
	refusing := c.startCommand(withPlugins(basicConfig))
	refusing.wantExit(1, "does not serve resourceclaims in resource.k8s.io/v1", "the cluster has them in v1beta2", "run the extender")

	_, wayOut, _ := strings.Cut(refusing.log(), "pass ")
	wayOut, _, _ = strings.Cut(wayOut, ". ")
	c.startCommand(withPlugins(basicConfig), strings.Fields(wayOut)...).wantToSchedule()
}

func TestTheCommandPrintsItsVersionWithoutACluster(t *testing.T) {
	c := newPluginCluster(t)
	noCluster := schedulerSetup{config: basicConfig, edit: func(config *configv1.KubeSchedulerConfiguration) {
		config.ClientConnection.Kubeconfig = filepath.Join(t.TempDir(), "missing")
	}}
	c.startCommand(noCluster).wantExit(1, "missing: no such file")
	c.startCommand(noCluster, "--version").wantExit(0, "Kubernetes v")
}
