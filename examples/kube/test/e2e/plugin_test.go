package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	whatif "github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/fix"
)

const pluginDir = "../../../kubectl-whatif"

// installPlugin follows the manual, and returns the directory of the programs.
func installPlugin(t testing.TB) string {
	dir := t.TempDir()
	install := exec.CommandContext(t.Context(), "go", "install", "-C", pluginDir, "./...")
	install.Env = append(os.Environ(), "GOBIN="+dir)
	if out, err := install.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return dir
}

// A user runs the plugin with a kubeconfig of their own.
type user struct {
	t               *testing.T
	bin, kubeconfig string
}

// newUser has the shipped ClusterRole, less these resources.
func (c *cluster) newUser(bin, name string, without ...string) user {
	role := strings.Replace(string(must(os.ReadFile(pluginDir+"/clusterrole.yaml"))), "name: whatif", "name: "+name, 1)
	for _, resource := range without {
		role = strings.Replace(role, resource, "nothing", 1)
	}
	c.apply(documents(role, fmt.Sprintf(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: %s, namespace: kube-system}}`, name),
		fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: %s},
			roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[1]s}, subjects: [{kind: ServiceAccount, name: %[1]s, namespace: kube-system}]}`, name)))
	u := user{c.t, bin, c.kubeconfig(name)}
	c.eventually("the role is in force", func() bool { return !strings.Contains(u.run("kubectl-whatif", "-A").text, "may not list nodes") })
	return u
}

type pluginRun struct {
	stdout, text string
	*os.ProcessState
}

func (u user) run(program string, args ...string) pluginRun {
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(u.t.Context(), filepath.Join(u.bin, program), args...)
	command.Env, command.Stdout, command.Stderr = []string{"KUBECONFIG=" + u.kubeconfig, "PATH=" + u.bin, "HOME=" + u.t.TempDir()}, &stdout, &stderr
	_ = command.Run() // The exit code is read from ProcessState.
	return pluginRun{stdout.String(), strings.Join(strings.Fields(stdout.String()+stderr.String()), " "), command.ProcessState}
}

func (u user) want(args string, status int, texts ...string) pluginRun {
	u.t.Helper()
	r := u.run("kubectl-whatif", strings.Fields(args+" --exit-code")...)
	if r.ExitCode() != status || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(r.text, text) }) {
		u.t.Errorf("kubectl whatif %s: status %d, want %d and %q in:\n%s", args, r.ExitCode(), status, texts, r.text)
	}
	return r
}

func TestThePlugin(t *testing.T) {
	bin, plane := installPlugin(t), newLiveCluster(t)
	plane.run("with the role and with less", func(c *liveCluster) { c.askAsUsers(bin) })
	for name, stages := range map[string][][]string{
		"AddToleration":   {{nodeYAML("a1", 4, "taints: [{key: gpu, effect: NoSchedule}]"), workloadYAML("Deployment", "web", "", "")}},
		"CorrectSelector": {{nodeYAML("a1", 4, ""), workloadYAML("StatefulSet", "web", "", "nodeSelector: {kubernetes.io/hostnmae: a1}")}},
		"LowerRequest":    {{nodeYAML("a1", 2, ""), strings.Replace(workloadYAML("Deployment", "web", "", ""), "cpu: 1", "cpu: 2500m", 1)}},
		"Uncordon":        {{nodeYAML("a1", 4, "unschedulable: true"), workloadYAML("Deployment", "web", "", "")}},
		"RaiseQuota": {
			{nodeYAML("a1", 8, ""), "{apiVersion: v1, kind: ResourceQuota, metadata: {name: q, namespace: default}, spec: {hard: {requests.cpu: 2}}}"},
			{workloadYAML("Deployment", "web", "replicas: 5", "")},
		},
		"AllowUnavailable": {
			{nodeYAML("a1", 4, ""), workloadYAML("Deployment", "web", "", required("podAntiAffinity", "web"))},
			{strings.Replace(workloadYAML("Deployment", "web", "", required("podAntiAffinity", "web")), "image: app", "image: new", 1)},
		},
		"MovePods": {
			{nodeYAML("a1", 2, ""), nodeYAML("b1", 2, ""), workloadYAML("Deployment", "small", "replicas: 2", "")},
			{strings.Replace(workloadYAML("Deployment", "web", "", ""), "cpu: 1", "cpu: 2", 1)},
		},
	} {
		plane.run(name, func(c *liveCluster) {
			for _, stage := range stages {
				c.apply(documents(stage...))
				c.settle()
			}
			c.makeFix(c.newUser(bin, "reader"), fix.Kind(name))
		})
	}
}

func (c *liveCluster) askAsUsers(bin string) {
	c.apply(documents(
		nodeYAML("a1", 4, ""), nodeYAML("b1", 4, ""), "{apiVersion: v1, kind: Namespace, metadata: {name: other}}",
		strings.Replace(workloadYAML("Deployment", "web", "replicas: 2", ""), "image: app", "image: app, env: [{name: KEY, value: SECRET}]", 1), budgetYAML("web", "minAvailable: 2"),
		strings.Replace(workloadYAML("Deployment", "filler", "replicas: 4", ""), "namespace: default", "namespace: other", 1),
		strings.Replace(workloadYAML("Deployment", "lost", "", "nodeSelector: {pool: none}"), "namespace: default", "namespace: other", 1),
	))
	c.settle()
	reader, limited := c.newUser(bin, "reader"), c.newUser(bin, "limited", "poddisruptionbudgets", "services")
	reader.want("", 0, "No pod is waiting for a node in the namespace default. In others 1 are")
	reader.want("-A", 3, "pool=none is required")
	reader.want("deploy/lost -n other", 3, "pool=none is required")
	reader.want("--headroom deploy/web", 0, "room for 2 more replicas") // The other namespace's pods take up room.
	reader.want("--drain node/a1", 3, "set minAvailable: 1 in the budget default/web")
	reader.want("--cluster e2e --drain a1", 3, "kubectl --cluster e2e -n default patch")
	reader.want("--context none", 1, "context: none")
	if r := reader.want("--scale deploy/web=3", 0); strings.Contains(r.text, "may not list") {
		c.t.Errorf("the role lacks something: %s", r.text)
	}
	limited.want("--scale deploy/web=3", 0, "poddisruptionbudgets.policy, which the account may not list")
	limited.want("--scale deploy/web=1 --scale deploy/other/filler=0 --drain a1", 4, "poddisruptionbudgets.policy")
	c.newUser(bin, "blind", "pods").want("-A", 1, "may not list pods")

	if got := reader.run("kubectl_complete-whatif", "--drain", "a").stdout; got != "a1\n:4\n" {
		c.t.Errorf("the completion of a node: %q", got)
	}
	if got := reader.run("kubectl_complete-whatif", "-n", "other", "deploy/f").stdout; got != "deploy/filler\n:4\n" {
		c.t.Errorf("the completion of a workload: %q", got)
	}
	for _, u := range []user{reader, limited} {
		file := filepath.Join(c.t.TempDir(), "shared.json")
		if r := u.run("kubectl-whatif", "--share", file); !r.Success() || bytes.Contains(must(os.ReadFile(file)), []byte("SECRET")) {
			c.t.Errorf("sharing fails, or gives the secret away: %s", r.text)
		}
		for _, question := range []string{"-A", "--drain a1", "--each-zone", "--scale deploy/web=9"} {
			args := strings.Fields(question + " -o json")
			wantPredicted(c.t, question+" of the dump", u.run("kubectl-whatif", append(args, "-f", file)...).stdout, u.run("kubectl-whatif", args...).stdout)
		}
	}
}

// makeFix carries out the plugin's fix of this kind for the workload web, after which every pod must run.
func (c *liveCluster) makeFix(u user, kind fix.Kind) {
	web := whatif.Workload{Kind: "Deployment", Namespace: "default", Name: "web"}
	if len(c.snapshot().Objects().StatefulSets) > 0 {
		web.Kind = "StatefulSet"
	}
	var answer struct{ Fixes []fix.Fix } // Just one of the documents has them.
	for line := range strings.Lines(u.want(web.String()+" -o json", 3).stdout) {
		c.check(json.Unmarshal([]byte(line), &answer))
	}
	i := slices.IndexFunc(answer.Fixes, func(f fix.Fix) bool { return slices.Contains(f.Kinds, kind) })
	if i < 0 {
		c.t.Fatalf("no such fix among %+v", answer.Fixes)
	}
	for _, patch := range answer.Fixes[i].Patches {
		name := strings.Split(patch.Object, "/")
		resource := c.resource(must(c.mapper.ResourceFor(schema.GroupVersionResource{Resource: strings.ToLower(name[0])})))
		must(resource.Namespace(strings.Join(name[1:len(name)-1], "")).Patch(c.ctx, name[len(name)-1], types.JSONPatchType, must(json.Marshal(patch.Operations)), metav1.PatchOptions{}))
		c.waitUntilIdle()
	}
	setCordon := func(on bool) {
		if node := answer.Fixes[i].MovedOff; node != "" {
			must(c.client.CoreV1().Nodes().Patch(c.ctx, node, types.MergePatchType, fmt.Appendf(nil, `{"spec": {"unschedulable": %t}}`, on), metav1.PatchOptions{}))
		}
		c.settle()
	}
	setCordon(true)
	for _, pod := range answer.Fixes[i].Deleted {
		c.checkUnlessStale(c.client.CoreV1().Pods(pod.Namespace).Delete(c.ctx, pod.Name, metav1.DeleteOptions{}))
	}
	c.settle()
	setCordon(false)
	if slices.ContainsFunc(c.allPods(), func(pod *v1.Pod) bool { return !podutil.IsPodReady(pod) }) {
		c.t.Errorf("after %q:\n%s", answer.Fixes[i].Summary, c.podStates())
	}
	u.want(web.String(), 0, "No pod is waiting")
}
