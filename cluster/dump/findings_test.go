package dump_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/dump"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// wantFinding wants none if the text is empty.
func wantFinding(t *testing.T, r *dump.Reader, code verdict.Code, text string) {
	t.Helper()
	options, err := r.Options()
	if err != nil {
		t.Fatal(err)
	}
	got := slices.Concat(r.Objects().Doubts.Findings, options.InputFindings)
	if text == "" && len(got) == 0 {
		return
	}
	if text == "" || len(got) != 1 || got[0].Code != code || got[0].Effect != verdict.EffectUnknown || !strings.Contains(got[0].String(), text) {
		t.Errorf("got the findings %+v\nwant %q", got, text)
	}
}

func overlay(t *testing.T, r *dump.Reader, text string) error {
	return r.Overlay().Read(t.Context(), "chart", strings.NewReader(text))
}

func TestAnUnknownFieldIsHarmlessOnlyInADump(t *testing.T) {
	typo := strings.Replace(podYAML, "requests", "request", 1)
	const message = "unknown field, which may be misspelled or misplaced: spec.containers[0].resources.request"
	exported := strings.Replace(typo, "name: p", "name: q\n  uid: '1'", 1)
	for name, c := range map[string]struct{ text, finding string }{
		"among nodes":             {typo + "---\n" + nodeYAML, "Pod/default/p: " + message},
		"with an empty status":    {nodeYAML + "---\n" + typo + "status: {}\n", message},
		"from a cluster":          {exported, ""},
		"a dump written by hand":  {typo + "status: {phase: Running}\n", ""},
		"a manifest after a dump": {exported + "---\n" + typo, "Pod/default/p: " + message},
	} {
		t.Run(name, func(t *testing.T) {
			wantFinding(t, read(t, c.text), verdict.UnknownField, c.finding)
			wantError(t, overlay(t, read(t, nodeJSON), c.text), message)
		})
	}
	_, err := tryRead(typo)
	wantError(t, err, "in: Pod/default/p: "+message)
	misplaced := "kind: Deployment\nmetadata: {name: d}\nspec: {nodeSelector: {a: b}, Replicas: 3}\ntemplate: {}\n"
	wantError(t, overlay(t, new(dump.Reader), misplaced), "chart: Deployment/default/d: unknown field, which may be misspelled or misplaced: spec.Replicas, spec.nodeSelector, template")
}

func TestANewerFieldIsNoTypo(t *testing.T) {
	r := read(t, nodeJSON)
	harmless := podYAML + "    livenessProbe: {grpc: {port: 1, mode: TLS}}\n  volumes: [{name: v, emptyDir: {mode: 448}}]\nstatus: {future: 1}\n"
	const ofCarina = "---\nkind: LogicVolume\nmetadata: {name: v}\nspec: {notRead: 1}\n"
	if err := overlay(t, r, harmless+ofCarina); err != nil {
		t.Fatal(err)
	}
	wantFinding(t, r, "", "")

	r = r.Overlay()
	if err := r.Read(t.Context(), "chart", strings.NewReader(podYAML+"  evictionResponders: [{name: example.com/r}]\n")); err != nil {
		t.Fatal(err)
	}
	want := "Pod/default/p: spec.evictionResponders is newer than"
	if _, linked := reflect.TypeFor[v1.PodSpec]().FieldByName("EvictionResponders"); linked {
		want = ""
	}
	wantFinding(t, r, verdict.UnknownField, want)
}

func TestANegativeRequestIsRefused(t *testing.T) {
	negative := strings.Replace(podYAML, "cpu: 2", "cpu: -2", 1)
	const node = "kind: Node\nmetadata: {name: a}\nstatus: {allocatable: {cpu: -2}}\n"
	for _, text := range []string{negative, node + "---\n" + negative + "status: {phase: Pending}\n", "a: unknown\n" + negative} {
		_, err := tryRead(text)
		wantError(t, err, "Pod default/p: spec.containers[0].resources.requests: cpu is -2, but must not be negative")
	}
	claim := "kind: PersistentVolumeClaim\nmetadata: {name: c, uid: '1'}\nspec: {resources: {requests: {storage: -1Gi}}}\n"
	wantError(t, overlay(t, new(dump.Reader), claim), `spec.resources.requests: storage is -1Gi, but must not be negative`)
}

func TestOnePageOfAListIsIncomplete(t *testing.T) {
	page := func(kind, token string) string {
		return `{"apiVersion":"v1","items":[],"kind":"` + kind + `","metadata":{"continue":"` + token + `"}}`
	}
	wantFinding(t, read(t, page("PodList", "abc")), verdict.IncompleteInput, "in: the PodList has metadata.continue")
	wantFinding(t, read(t, zipOf(t, "a", page("List", "abc"))), verdict.IncompleteInput, "the List has metadata.continue")
	wantFinding(t, read(t, page("PodList", "")+page("EventList", "abc")), "", "")
}

func TestClusterInfoDumpOfTwoNamespacesIsIncomplete(t *testing.T) {
	list := func(kind string) string { return `{"kind":"` + kind + `List","apiVersion":"v1","items":[]}` }
	namespace := list("Event") + list("ReplicationController") + list("Service") + list("Pod")
	wantFinding(t, read(t, list("Node")+strings.Repeat(namespace, 2)), verdict.IncompleteInput, "run kubectl cluster-info dump with -A")
	wantFinding(t, read(t, list("Node")+strings.Repeat(namespace, 4)), "", "")
	wantFinding(t, read(t, list("Node")+list("Pod")), "", "")
}

func TestPodsThatWorkloadsReportMustBeThere(t *testing.T) {
	const early, late = "2026-01-01T12:00:00Z", "2026-01-01T12:00:20Z"
	workload := func(kind, name, created, status string, pods int) string {
		text := fmt.Sprintf(`{"kind":%q,"metadata":{"name":%q,"creationTimestamp":%q},"spec":{"selector":{"matchLabels":{"app":%[2]q,"team":"a"}}},"status":{%[4]s}}`, kind, name, created, status)
		for i := range pods {
			text += fmt.Sprintf(`{"kind":"Pod","metadata":{"name":"%s-%d","creationTimestamp":%q,"labels":{"app":%[1]q,"team":"a"}}}`, name, i, early)
		}
		return text
	}
	ready := func(name string, reported, pods int) string {
		return workload("Deployment", name, early, fmt.Sprintf(`"observedGeneration":1,"replicas":%d,"readyReplicas":%[1]d`, reported), pods)
	}
	for name, c := range map[string]struct{ text, want string }{
		"all are there":         {ready("web", 3, 3), ""},
		"one is being replaced": {ready("web", 3, 2), ""},
		"two are":               {ready("web", 9, 8) + ready("cron", 1, 0), ""},
		"a few of many":         {ready("web", 500, 492) + ready("worker", 3, 0), ""},
		"scaled up since":       {workload("Deployment", "web", early, `"observedGeneration":2,"replicas":20,"readyReplicas":2`, 2), ""},
		"made since":            {ready("web", 1, 1) + workload("Deployment", "new", late, `"replicas":9`, 0), ""},
		"a manifest":            {workload("Deployment", "web", early, "", 0), ""},

		"no pods at all":      {ready("web", 1, 0), "Deployment default/web (1 of 1)"},
		"a DaemonSet's":       {ready("web", 3, 3) + workload("DaemonSet", "agent", early, `"currentNumberScheduled":2`, 0), "DaemonSet default/agent (2 of 2)"},
		"a Job's":             {workload("Job", "batch", early, `"active":3,"ready":3`, 0), "Job default/batch (3 of 3)"},
		"most of a few":       {ready("web", 3, 1), "Deployment default/web (2 of 3)"},
		"those of one node":   {ready("web", 10, 2), "Deployment default/web (8 of 10)"},
		"a tenth of many":     {ready("web", 450, 450) + workload("StatefulSet", "db", early, `"replicas":50`, 0), "StatefulSet default/db (50 of 50)"},
		"another namespace's": {strings.Replace(ready("web", 2, 2), `"name":"web"`, `"name":"web","namespace":"shop"`, 1), "Deployment shop/web (2 of 2)"},
	} {
		t.Run(name, func(t *testing.T) { wantFinding(t, read(t, c.text), verdict.IncompleteInput, c.want) })
	}
	r := read(t, nodeJSON)
	if err := overlay(t, r, ready("web", 3, 0)); err != nil {
		t.Fatal(err)
	}
	wantFinding(t, r, "", "")
}

func TestConfigurationsInConfigMaps(t *testing.T) {
	configMap := func(name, created, file string) string {
		return fmt.Sprintf(`{"kind":"ConfigMap","metadata":{"name":%q,"creationTimestamp":"%s-01-01T00:00:00Z"},"data":{"config.yaml":%q}}`+"\n", name, created, file)
	}
	configuration := func(scheduler string, weight int) string {
		return fmt.Sprintf("kind: KubeSchedulerConfiguration\nprofiles:\n- {schedulerName: %s, pluginConfig: [{name: InterPodAffinity, args: {hardPodAffinityWeight: %d}}]}\n", scheduler, weight)
	}
	const mounting = `{"kind":"Pod","metadata":{"name":"scheduler"},"spec":{"volumes":[{"name":"v","configMap":{"name":"a"}}]}}`
	r := read(t, mounting+configMap("new", "2026", configuration("packer", 2))+configMap("old", "2025", configuration("packer", 3))+
		configMap("a", "2025", configuration("default-scheduler", 4))+configMap("b", "2025", configuration("given", 5))+"---\n"+configuration("given", 6))
	options, err := r.Options()
	if err != nil {
		t.Fatal(err)
	}
	type args struct {
		Weight int32 `json:"hardPodAffinityWeight"`
	}
	for scheduler, want := range map[string]int32{"packer": 2, "default-scheduler": 4, "given": 6} {
		profile, ok := options.Profiles[scheduler]
		if !ok {
			profile = options.Profile
		}
		got, err := dump.PluginArgs[args](r, scheduler, "InterPodAffinity")
		if weight := profile.PodAffinity.HardPodAffinityWeight; weight == nil || *weight != want || got.Weight != want || err != nil {
			t.Errorf("%s: got %+v, and the args %v, %v; want the weight %d", scheduler, profile.PodAffinity, got, err, want)
		}
	}

	wantFinding(t, read(t, configMap("a", "2025", configuration("packer", -1))), verdict.UnknownScheduler, "in: ConfigMap default/a: config.yaml: KubeSchedulerConfiguration: ")
	idle := read(t, configMap("a", "2025", configuration("default-scheduler", 4)))
	wantFinding(t, idle, verdict.UnknownScheduler, "no pod mounts it")
	if options, _ := idle.Options(); options.PodAffinity.HardPodAffinityWeight != nil {
		t.Error("a ConfigMap that no pod mounts configures the default scheduler")
	}
	script := read(t, configMap("a", "2025", "cat <<END\nkind: KubeSchedulerConfiguration\nEND\n"))
	if script.Has("KubeSchedulerConfiguration") || len(script.Warnings()) != 1 {
		t.Errorf("a script gave the warnings %q", script.Warnings())
	}
}
