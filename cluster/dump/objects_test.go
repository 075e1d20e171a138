package dump_test

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/arbiter"
	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/dump"
	"github.com/schedpolicy/schedpolicy/internal/kinds"
	"github.com/schedpolicy/schedpolicy/localstorage"
)

func readFile(t *testing.T, name string) *dump.Reader {
	t.Helper()
	r := new(dump.Reader)
	if err := r.ReadPath(t.Context(), "testdata/"+name); err != nil {
		t.Fatal(err)
	}
	return r
}

func TestRecordedInputs(t *testing.T) {
	for name, want := range map[string]string{
		"bundle":                            "Node n1, Pod demo/web-0",
		"cluster-info-dump.txt":             "Node n1, Pod demo/dns-0, Pod demo/web-0",
		"generated-name.yaml":               "Node n1, Pod default/web-2, Pod default/web-3",
		"objects-dropped-after-comment.txt": "Node n1, Pod demo/web-0, Pod demo/fill-0",
	} {
		t.Run(name, func(t *testing.T) { wantNames(t, readFile(t, name), want) })
	}
}

func TestMergeMayOverrideAKey(t *testing.T) {
	labels := readFile(t, "yaml-merge.yaml").Objects().Nodes[1].Labels
	if want := map[string]string{"pool": "web", v1.LabelTopologyZone: "b"}; !reflect.DeepEqual(labels, want) {
		t.Errorf("got %v, want %v", labels, want)
	}
	text := "a: &a {k: a, l: a}\nb: &b {k: b, l: b, m: b}\nkind: Node\nmetadata: {name: x, labels: {k: own, <<: [*a, *b]}}\n"
	labels = read(t, text).Objects().Nodes[0].Labels
	if want := map[string]string{"k": "own", "l": "a", "m": "b"}; !reflect.DeepEqual(labels, want) {
		t.Errorf("got %v, want %v", labels, want)
	}
}

func TestOldBudgetWithEmptySelectorCoversNothing(t *testing.T) {
	const item = `{"metadata":{"name":"b"},"spec":{"selector":{}}}`
	for version, wantNil := range map[string]bool{"policy/v1beta1": true, "policy/v1": false} {
		text := `{"items":[` + item + `],"kind":"PodDisruptionBudgetList","apiVersion":"` + version + `"}`
		if b := read(t, text).Objects().Budgets[0]; (b.Spec.Selector == nil) != wantNil || b.APIVersion != version {
			t.Errorf("%s: got %s with the selector %v", version, b.APIVersion, b.Spec.Selector)
		}
	}
	if b := readFile(t, "old-budget-in-typed-list.yaml").Objects().Budgets[0]; b.Spec.Selector != nil {
		t.Errorf("got the selector %v", b.Spec.Selector)
	}
}

func TestGeneratedNameYieldsToALaterInput(t *testing.T) {
	const generated = `{"kind":"Pod","metadata":{"generateName":"web-"}}`
	r := read(t, generated+generated)
	first := r.Objects().Pods[0]
	if err := r.Read(t.Context(), "more", strings.NewReader(`{"kind":"Pod","metadata":{"name":"web-1"}}`)); err != nil {
		t.Fatal(err)
	}
	wantNames(t, r, "Pod default/web-2, Pod default/web-3, Pod default/web-1")
	if first.Name != "web-1" {
		t.Errorf("a pod that was handed out is now named %s", first.Name)
	}
}

func TestOverlayAvoidsTheNamesBelowIt(t *testing.T) {
	const generated = `{"kind":"Pod","metadata":{"generateName":"web-"}}`
	r := read(t, generated+`{"kind":"Pod","metadata":{"name":"web-2"}}`)
	for _, want := range []string{"Pod default/web-3", "Pod default/web-4"} {
		r = r.Overlay()
		if err := r.Read(t.Context(), "more", strings.NewReader(generated)); err != nil {
			t.Fatal(err)
		}
		wantNames(t, r, want)
	}
}

func TestIdentity(t *testing.T) {
	scale := func(uid string) string { return `{"kind":"Scale","metadata":{"name":"s","uid":"` + uid + `"}}` }
	r := read(t, scale("1")+scale("2")+scale("1")+nodeJSON+`{"kind":"Node","metadata":{"name":"a","namespace":"x"}}`)
	wantNames(t, r, "Node a, Scale default/s, Scale default/s")
	if !r.Has("Pod", "Node") || r.Has("Pod") {
		t.Error("Has does not tell the kinds apart")
	}
}

func TestOnlyWhatNobodyReadsIsTrimmed(t *testing.T) {
	var text string
	for _, kind := range []string{"Node", "Pod", "CSIStorageCapacity", "Deployment"} {
		text += fmt.Sprintf(`{"kind":%q,"metadata":{"name":"x","annotations":{"own":"1",%q:"{}"},"managedFields":[{"fieldsV1":{ "f:capacity": {} }}]}}`,
			kind, v1.LastAppliedConfigAnnotation)
	}
	o := read(t, text).Objects()
	for object, want := range map[metav1.Object][2]int{o.Nodes[0]: {2, 1}, o.Pods[0]: {2, 1}, o.CSIStorageCapacities[0]: {1, 1}, o.Deployments[0]: {1, 0}} {
		if got := [2]int{len(object.GetAnnotations()), len(object.GetManagedFields())}; got != want {
			t.Errorf("%T has %v annotations and managers, want %v", object, got, want)
		}
	}
	if fields, _ := o.CSIStorageCapacities[0].ManagedFields[0].FieldsV1.MarshalJSON(); string(fields) != `{"f:capacity":{}}` {
		t.Errorf("got the fields %s", fields)
	}
}

func TestReplicasShareTheirPartsSafely(t *testing.T) {
	replica := podYAML + "  tolerations: [{key: a}, {key: b}, {key: c}]\n"
	pods := read(t, listYAML(replica, strings.Replace(replica, "name: p", "name: q", 1))).Objects().Pods
	p, q := pods[0].Spec.Tolerations, pods[1].Spec.Tolerations
	if &p[0] != &q[0] || len(p) != 3 || cap(p) != 3 || cap(q) != 3 {
		t.Errorf("got %v at %p and %v at %p, with room for %d and %d", p, p, q, q, cap(p), cap(q))
	}
}

func TestEveryKindOfTheObjectsHasARow(t *testing.T) {
	for field := range reflect.TypeFor[cluster.Objects]().Fields() {
		if field.Type.Kind() != reflect.Slice || field.Name == "Others" {
			continue
		}
		if _, ok := kinds.Named(field.Type.Elem().Elem().Name()); !ok {
			t.Errorf("package kinds has no row for %s", field.Name)
		}
	}
}

func TestCommandFetchesWhatEveryClusterServes(t *testing.T) {
	fetched := strings.Split(strings.Fields(dump.Command)[2], ",")
	for name, want := range map[string]bool{
		"pods": true, "pdb": true, "controllerrevisions": true, "cronjobs": true, "resourcequotas": true,
		"configmaps": false, "deviceclasses": false, "scores": false, "": false,
	} {
		if slices.Contains(fetched, name) != want {
			t.Errorf("%q is in %v: want %t", name, fetched, want)
		}
	}
}

func TestDecodeGivesArbitersKinds(t *testing.T) {
	const score = `{"apiVersion":"arbiter.k8s.com.cn/v1alpha1","kind":"Score","metadata":{"name":"s"},"spec":{"weight":2}}`
	r := read(t, nodeJSON+score)
	o, err := dump.Decode[arbiter.Objects](r)
	if err != nil || o.Nodes[0] != r.Objects().Nodes[0] || o.Scores[0].Namespace != "default" || o.Scores[0].Spec.Weight != 2 {
		t.Errorf("got %+v, %v", o, err)
	}
	_, err = dump.Decode[arbiter.Objects](read(t, strings.Replace(score, ":2", ":[]", 1)))
	wantError(t, err, "in: Score default/s: spec.weight: the value is a list, but must be a number")
}

func TestDecodeGivesACallersKinds(t *testing.T) {
	type Job struct {
		metav1.ObjectMeta `json:"metadata"`
		Queue             string `json:"queue"`
	}
	type own struct {
		Jobs       []*Job
		ConfigMaps []*v1.ConfigMap
	}
	const text = `{"apiVersion":"batch.volcano.sh/v1alpha1","kind":"Job","metadata":{"name":"theirs"},"queue":"q"}
		{"apiVersion":"batch/v1","kind":"Job","metadata":{"name":"plain"}} {"kind":"ConfigMap","metadata":{"name":"m"},"data":{"k":"v"}}`
	r := &dump.Reader{Kinds: []dump.Kind{{Group: "batch.volcano.sh", Name: "Job", Namespaced: true}, {Name: "ConfigMap", Namespaced: true}}}
	if err := r.Read(t.Context(), "in", strings.NewReader(text)); err != nil {
		t.Fatal(err)
	}
	wantNames(t, r, "Job default/plain")
	if o, err := dump.Decode[own](r); err != nil || len(o.Jobs) != 1 || o.Jobs[0].Queue != "q" || o.ConfigMaps[0].Data["k"] != "v" {
		t.Errorf("got %+v, %v", o, err)
	}

	_, err := dump.Decode[own](read(t, text))
	wantError(t, err, "the kind of dump_test.Job was not kept: add it to Reader.Kinds")
	_, err = dump.Decode[struct{ All []*v1.ConfigMap }](read(t, text))
	wantError(t, err, "the kind of v1.ConfigMap was not kept")
	_, err = dump.Decode[[]*Job](r)
	wantError(t, err, "needs a struct")
}

func TestConfiguration(t *testing.T) {
	const text = `kind: KubeSchedulerConfiguration
profiles:
- pluginConfig: [{name: InterPodAffinity, args: {ignorePreferredTermsOfExistingPods: true}}, {name: Arbiter, args: {homeNamespace: one}}]
- {schedulerName: other, pluginConfig: [{name: Arbiter, args: {homeNamespace: two}}]}
- {schedulerName: faulty, pluginConfig: [{name: Arbiter, args: {homeNamespace: 3}}]}
`
	r := read(t, "kind: KubeSchedulerConfiguration\n---\n"+text)
	wantWarnings(t, r, "in: its KubeSchedulerConfiguration replaces the one in in")
	if o, err := r.Options(); err != nil || !o.Profiles[v1.DefaultSchedulerName].PodAffinity.IgnorePreferredTermsOfExistingPods {
		t.Errorf("got %+v, %v", o, err)
	}
	type args struct {
		Home string `json:"homeNamespace"`
	}
	for scheduler, want := range map[string]string{"": "one", "other": "two", "unknown": ""} {
		if got, err := dump.PluginArgs[args](r, scheduler, "Arbiter"); err != nil || got.Home != want {
			t.Errorf("scheduler %q: got %q, %v, want %q", scheduler, got.Home, err, want)
		}
	}
	_, err := dump.PluginArgs[args](r, "faulty", "Arbiter")
	wantError(t, err, "in: KubeSchedulerConfiguration: args of Arbiter: ")

	if o, err := read(t, podJSON).Options(); err != nil || !reflect.ValueOf(o).IsZero() {
		t.Errorf("without a configuration: got %+v, %v", o, err)
	}
	_, err = readFile(t, "bad-configuration.yaml").Options()
	wantError(t, err, "bad-configuration.yaml: KubeSchedulerConfiguration: ")
	if !errors.Is(err, cluster.ErrInvalidOptions) {
		t.Errorf("%v is not ErrInvalidOptions", err)
	}
}

func TestCarinasConfigMap(t *testing.T) {
	configMap := func(namespace, name, config string) string {
		return fmt.Sprintf(`{"kind":"ConfigMap","metadata":{"namespace":%q,"name":%q},"data":{"config.json":%q}}`, namespace, name, config)
	}
	strategy := func(s string) string { return `{"schedulerStrategy":"` + s + `"}` }
	ceph, helm := configMap("ceph", "ceph-csi-config", `[{"clusterID":"1"}]`), configMap("kube-system", "a-csi-config", strategy("helm"))
	usual := configMap("a", localstorage.ConfigMapName, strategy("name"))
	for want, text := range map[localstorage.Strategy]string{
		"helm":      ceph + helm,
		"name":      usual + helm,
		"namespace": configMap("kube-system", localstorage.ConfigMapName, strategy("namespace")) + usual,
	} {
		if got := read(t, text).Objects().CarinaConfig; got == nil || got.Strategy != want {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
	if got := readFile(t, "carina-helm-configmap.yaml").Objects().CarinaConfig; got == nil || len(got.DiskSelectors) != 2 {
		t.Errorf("from the chart: got %+v", got)
	}
	if r := read(t, ceph+`{"kind":"ConfigMap","metadata":{"name":"x"},"data":7}`); r.Objects().CarinaConfig != nil || r.Has("ConfigMap") {
		t.Error("another's ConfigMap was kept")
	}
	faulty := configMap("backup", localstorage.ConfigMapName, "{")
	_, err := read(t, faulty).Options()
	wantError(t, err, "in: ConfigMap backup/carina-csi-config: ")
	r := read(t, faulty+usual)
	wantWarnings(t, r, err.Error())
	if _, err := r.Options(); err != nil || r.Objects().CarinaConfig == nil {
		t.Errorf("a faulty copy that does not hold gave %v", err)
	}
}

func TestARepeatedLabelKeepsItsLastValue(t *testing.T) {
	for _, text := range []string{
		"kind: Node\nmetadata:\n  name: a\n  labels:\n    version: '1.0'\n    app: web\n    version: canary\n",
		`{"kind":"Node","metadata":{"name":"a","labels":{"version":"1.0","app":"web","version":"canary"}}}`,
	} {
		labels := read(t, text).Objects().Nodes[0].Labels
		if want := map[string]string{"app": "web", "version": "canary"}; !reflect.DeepEqual(labels, want) {
			t.Errorf("got %v, want %v", labels, want)
		}
	}
}

func TestALargeMapKeepsEveryKey(t *testing.T) {
	var text strings.Builder
	text.WriteString("kind: Node\nmetadata:\n  name: a\n  labels: &l\n    <<: {k999: merged, more: merged}\n")
	want := map[string]string{"more": "merged"}
	for i := range 1000 {
		fmt.Fprintf(&text, "    k%d: own\n", i)
		want[fmt.Sprint("k", i)] = "own"
	}
	node := read(t, text.String()+"  annotations: *l\n").Objects().Nodes[0]
	if !reflect.DeepEqual(node.Labels, want) || !reflect.DeepEqual(node.Annotations, want) {
		t.Errorf("got %d labels and %d annotations, with k999: %s", len(node.Labels), len(node.Annotations), node.Labels["k999"])
	}
}
