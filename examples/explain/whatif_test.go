package main

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

const (
	realCluster = "-f testdata/cluster.yaml "
	twoNodes    = "-f testdata/inputs/two-nodes.yaml "
	chart       = "-apply testdata/inputs/chart.yaml "
	precheck    = "-f testdata/inputs/upgrade-precheck.yaml "
)

func TestQuestionsAndTheirTables(t *testing.T) {
	for args, c := range map[string]struct {
		status int
		want   []string
	}{
		realCluster: {3, []string{
			"3 pods, each on its own: 3 with no node, 0 with one.", "1 Deployment/shop/batch on a-1, insufficient cpu: 16 requested",
			"explain -f testdata/cluster.yaml -workload Deployment/shop/batch",
		}},
		realCluster + "-workload sts/shop/db":                                 {3, []string{"words: 0/7 nodes", "ZONE REPLICAS OF StatefulSet/shop/db a █ 1 b █ 1 c 0", "→ tolerate the taint gpu:NoSchedule kubectl -n shop patch"}},
		realCluster + "-workload sts/shop/dv":                                 {1, []string{"no pod of StatefulSet/shop/dv, but it has StatefulSet/shop/db"}},
		realCluster + "-n shp":                                                {1, []string{"no pod in namespace shp, but it has shop"}},
		realCluster + "-n shop -pod db-1":                                     {3, []string{"shop/db-1: on a-0, zone a would hold 2"}},
		realCluster + "-scale deploy/shop/wev=9":                              {1, []string{"no Deployment shop/wev, but it has shop/web"}},
		realCluster + "-scale deploy/shop/web=1":                              {0, []string{"Verdict: yes.", "Deployment/shop/web 1/1"}},
		realCluster + "-scale deploy/shop/web=9":                              {3, []string{"pods get a node.", "shop/web-69968fdb95-kqc4p: 0/7 nodes"}},
		realCluster + "-drain a0":                                             {1, []string{"no node a0, but it has a-0"}},
		realCluster + "-drain-selector zone=z":                                {1, []string{"no node has labels that match zone=z"}},
		"-pod shop/api-3 -pod data/db-0":                                      {0, []string{"2 pods, each on its own: 0 with no node, 2 with one.", "Best: b-0."}},
		"-together -n data":                                                   {0, []string{"2/2 pods get a node."}},
		"-evict shop/api-0":                                                   {0, []string{"1/1 pods can go now"}},
		"-evict shop/api-0,shop/api-1":                                        {3, []string{"1/2 pods can go now"}},
		twoNodes + chart:                                                      {3, []string{"StatefulSet/demo/cache 2/3 2 0 _▂▅ ✗ n1, n2; 1 with no node", "which this pod's anti-affinity to app=cache selects"}},
		twoNodes + chart + "-grow n2":                                         {0, []string{"3/3 pods get a node. That takes 1 new node like n2."}},
		twoNodes + chart + "-grow n3":                                         {1, []string{"no node n3, but it has n1"}},
		twoNodes + chart + "-scale sts/demo/cache=2":                          {0, []string{"2/2 pods get a node."}},
		twoNodes + chart + "-scale sts/demo/cache=5":                          {3, []string{"the pod cache-2 finds no node", "StatefulSet/demo/cache 2/5"}},
		precheck + "-drain n1":                                                {0, []string{"Drain of n1: drains in 1 wave.", "└─ now demo/web-0 ──▶ n"}},
		precheck + "-drain-selector= -each":                                   {3, []string{"1 blocked, 0 with stranded pods, 2 drained.", "n2 no 1 blocked by 1 pod: demo/index-0 stays"}},
		"-f testdata/inputs/drain-leaves-pod-pending.yaml -drain n3 -remove":  {0, []string{"drains in 1 wave"}},
		"-f testdata/inputs/drain-leaves-pod-pending.yaml -drain n3 -grow n3": {0, []string{"That takes 1 new node like n3."}},
		twoNodes + "node/n1":                                                  {2, []string{"say what happens to node/n1"}},
		realCluster + "-headroom deploy/shop/web":                             {3, []string{"room for no more replicas", "The next finds no node: on a-0, zone a"}},
		"-drain a-0 -n shop":                                                  {2, []string{"-n has no effect"}},
		twoNodes + chart + "-nodes n9":                                        {3, []string{"warning: -nodes: the input has no node n9, but it has n1"}},
		"-each-zone":                                                          {3, []string{"a no 3 Pod/shop/api-0: its node dies", "warning: this answer is about the sample cluster"}},
		"-fail c-0":                                                           {3, []string{"Pod/ml/train-large 0/1 0 0 █_ ✗"}},
		"-version":                                                            {0, []string{"explain "}},
		"-each":                                                               {2, []string{"-each needs -drain"}},
		"-grow a-0":                                                           {2, []string{"-grow and -force need a change"}},
		"-scale deploy/shop/web":                                              {2, []string{"with a number of replicas"}},
		"-scale ds/shop/agent=1":                                              {2, []string{"a DaemonSet cannot be scaled"}},
		"-drain-selector a==,=":                                               {2, []string{"-drain-selector"}},
		chart + "-pod shop/web-2":                                             {2, []string{"need -together"}},
		"-policy node -scheduler-strategy x":                                  {2, []string{"-scheduler-strategy"}},
	} {
		t.Run(args, func(t *testing.T) {
			r := explain("", strings.Fields(args+" -exit-code")...)
			if wantText(t, r.stdout+r.stderr, c.want...); r.status != c.status {
				t.Errorf("status %d, want %d", r.status, c.status)
			}
			if r := explain("", strings.Fields(args)...); r.status != c.status%3 {
				t.Errorf("without -exit-code: status %d", r.status)
			}
		})
	}
}

func TestTablesFitTheWidth(t *testing.T) {
	for _, width := range []int{60, 80, 200} {
		t.Setenv("COLUMNS", fmt.Sprint(width))
		for _, args := range []string{"", realCluster, realCluster + "-drain a-0,b-0", realCluster + "-drain-selector= -each", twoNodes + chart} {
			for line := range strings.SplitSeq(explain("", strings.Fields(args)...).stdout, "\n") {
				isCommand := strings.HasPrefix(line, "    kubectl ") || strings.HasPrefix(line, "    explain ")
				if utf8.RuneCountInString(line) > width && !isCommand {
					t.Errorf("explain %s is wider than %d: %s", args, width, line)
				}
			}
		}
	}
}

func TestTheNearestMissComesFirst(t *testing.T) {
	node := func(name, spec string, cpus int) string {
		return fmt.Sprintf("---\nkind: Node\nmetadata: {name: %s}\nspec: {%s}\nstatus: {allocatable: {cpu: %d, pods: 9}}\n", name, spec, cpus)
	}
	input := node("a-tainted", "taints: [{key: k, effect: NoSchedule}]", 9) + node("b-cordoned", "unschedulable: true", 9) + node("c-small", "", 1) +
		node("d-full", "", 4) + podOfCPUs("x", 4, "nodeName: d-full") + node("e-nearly", "", 4) + podOfCPUs("z", 2, "nodeName: e-nearly") + podOfCPUs("new", 3, "")
	out := explain(input, "-f", "-").stdout
	rest := out
	for _, name := range []string{"e-nearly", "d-full", "b-cordoned", "a-tainted"} {
		var found bool
		_, rest, found = strings.Cut(rest, name)
		if !found {
			t.Fatalf("%s is out of order in:\n%s", name, out)
		}
	}
}

func TestTheSchedulersOwnMessage(t *testing.T) {
	const agreed = "0/1 nodes are available: 1 Insufficient cpu. preemption: 0/1 nodes are available: 1 No preemption victims found for incoming pod."
	ask := func(cpus int, reported string, args ...string) string {
		status := "status: {conditions: [{type: PodScheduled, status: 'False', message: '" + reported + "'}]}\n"
		return explain(fullNode("n0", "")+podOfCPUs("new", cpus, "")+status, append(args, "-f", "-")...).stdout
	}
	if out := ask(1, agreed); strings.Contains(out, "The scheduler") {
		t.Errorf("it agrees, but got:\n%s", out)
	}
	wantText(t, ask(0, agreed), "The scheduler disagrees", "It reported: 0/1 nodes are available: 1 Insufficient cpu.")
	wantText(t, ask(1, "0/1 nodes are available: 1 Too many pods."), "own message differs: 0/1 nodes are available: 1 Too many pods.")
	wantText(t, ask(0, agreed, "-o", "json"), `"reported":"`+agreed+`"`, `"best":["n0"]`, `"totals":{"n0":`)
}

func TestReplicasAreShownOnceAndPrintedEach(t *testing.T) {
	input := fullNode("n0", "") + podOfCPUs("other", 0, "")
	for i := range 50 {
		input += podOfCPUs(fmt.Sprint("web-", i), 1, "")
	}
	table := explain(input, "-f", "-").stdout
	wantText(t, table, "51 pods, each on its own: 50 with no node, 1 with one.", "50 Pod/default/web-0 on n0, insufficient cpu")
	if lines := strings.Count(table, "\n"); lines > 25 {
		t.Errorf("%d lines:\n%s", lines, table)
	}
	documents := strings.Split(strings.TrimSpace(explain(input, "-f", "-", "-o", "json").stdout), "\n")
	if alone := explain(input, "-f", "-", "-o", "json", "-pod", "web-9", "-fixes=false").stdout; len(documents) != 51 || documents[50]+"\n" != alone {
		t.Errorf("got %d documents, of which the last is\n%s\nand not\n%s", len(documents), documents[len(documents)-1], alone)
	}
}

func TestApplyTakesItsNamespaceFromTheFlag(t *testing.T) {
	manifest := "kind: Pod\nmetadata: {name: a}\n---\nkind: Pod\nmetadata: {name: b, namespace: default}\n"
	wantText(t, explain(manifest, "-apply", "-", "-n", "shop", "-o", "json").stdout, `"pod":"shop/a"`, `"pod":"default/b"`)
}

// withWeb returns a file of these objects, with a Deployment shop/web that runs on the first node.
func withWeb(t *testing.T, template string, objects ...string) (dump, manifest string) {
	manifest = fileWith(t, "{kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {"+template+" containers: [{name: c}]}}}}")
	for i, zone := range []string{"a", "b"} {
		objects = append(objects, fmt.Sprintf("{kind: Node, metadata: {name: n%d, labels: {topology.kubernetes.io/zone: %s}}, status: {allocatable: {cpu: 4, pods: 9}}}", i, zone))
	}
	dump = fileWith(t, "")
	explain(strings.Join(objects, "\n---\n"), "-f", "-", "-apply", manifest, "-n", "shop", "-save", dump)
	return dump, manifest
}

func TestAnUpgradeInTheWrongNamespace(t *testing.T) {
	dump, manifest := withWeb(t, "", "{kind: Namespace, metadata: {name: shop}}", "{kind: Namespace, metadata: {name: staging}}")
	for namespace, want := range map[string]string{
		"shop":    "Verdict: yes. WORKLOAD",
		"staging": "Verdict: yes. · Deployment/staging/web: it is new in this namespace; to upgrade the one in shop, pass -n shop",
		"shpo":    "Verdict: unknown. ? Deployment/shpo/web: it is new in this namespace",
	} {
		wantText(t, explain("", "-f", dump, "-apply", manifest, "-n", namespace).stdout, want)
	}
	faulty := "{kind: Pod, metadata: {name: p}, spec: {priority: high}}"
	wantText(t, explain(faulty, "-f", dump, "-apply", "-", "-n", "shop").stderr, "Pod shop/p: spec.priority")
}

func TestAnOutageShowsDowntime(t *testing.T) {
	dump, _ := withWeb(t, "")
	wantText(t, explain("", "-f", dump, "-each-zone").stdout, "a yes 1 every workload recovers; but no pod of Deployment/shop/web is ready for a time b yes 0 every workload recovers")
}

func TestTheCauseIsNotTheNodeThatGoes(t *testing.T) {
	dump, _ := withWeb(t, "nodeSelector: {topology.kubernetes.io/zone: a},")
	for _, flag := range []string{"-drain", "-fail"} {
		wantText(t, explain("", "-f", dump, flag, "n0").stdout, "finds no node: on n1, topology.kubernetes.io/zone=a is required")
	}
}

func TestApplyPassesNothingOverInSilence(t *testing.T) {
	for manifests, want := range map[string]string{
		"Pulled: example.com/chart:1\nDigest: sha256:0\n---\nkind: Pod\n": "Helm's own report",
		"": "hold no objects",
		"apiVersion: example.com/v1\nkind: Queue\nmetadata: {name: a}\nspec: {replicas: 3}\n": "Verdict: unknown. ? Queue/default/a",
		"apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n":                  "kubectl kustomize",
		"apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n":      "give that with -f",
		"kind: Pod\nmetadata:\n  name: a\n  labels:\n    app: a\n    app: a\n":                "1/1 pods get a node",
		"kind: Pod\nmetadata:\n  name: a\n  labels:\n    app: a\n    app: b\n":                "1/1 pods get a node",
	} {
		r := explain(manifests, "-apply", "-")
		wantText(t, r.stdout+r.stderr, want)
	}
}

func TestNewMountOptionsStartARollout(t *testing.T) {
	set := func(options string) string {
		return fileWith(t, `{kind: StatefulSet, metadata: {name: db}, spec: {selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}},
			spec: {volumes: [{name: v, emptyDir: {}}], containers: [{name: c, volumeMounts: [{name: v, mountPath: /v, bindMountOptions: [`+options+`]}]}]}}}}`)
	}
	saved := fileWith(t, "")
	explain("{kind: Node, metadata: {name: n1}, status: {allocatable: {pods: 9}, declaredFeatures: [VolumeBindMountOptions]}}", "-f", "-", "-apply", set("noexec"), "-save", saved)
	for options, rolls := range map[string]bool{"noexec": false, "nosuid": true, "": true} {
		if r := explain("", "-f", saved, "-apply", set(options)); strings.Contains(r.stdout, "1/1 pods get a node") != rolls || r.status != 0 {
			t.Errorf("with [%s]: %+v", options, r)
		}
	}
}
