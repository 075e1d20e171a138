package extender

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"testing"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/localstorage"
	"github.com/schedpolicy/schedpolicy/priorities"
)

func TestMain(m *testing.M) {
	klog.SetLogger(klog.Logger{})
	m.Run()
}

// A choice is a policy, with the objects and settings that a test gives it.
type choice struct {
	name    Policy
	weight  int64
	objects cluster.Objects
	// set, unless nil, changes the options.
	set     func(*Options)
	scripts *scripts
}

func (c choice) weighing(weight int64) choice {
	c.weight = weight
	return c
}

func (c choice) with(set func(*Options)) choice {
	c.set = set
	return c
}

func policiesOf(choices ...choice) *Policies {
	options := Options{Policies: map[Policy]int64{}}
	for _, c := range choices {
		options.Policies[c.name] = c.weight
		if c.set != nil {
			c.set(&options)
		}
	}
	p := newPolicies(options)
	for _, c := range choices {
		p.add(c.objects)
		p.scripts = cmp.Or(c.scripts, p.scripts)
	}
	return p
}

func (p *Policies) add(objects cluster.Objects) {
	p.cluster.Update(func(s *cluster.Snapshot) *cluster.Snapshot { return s.With(objects) })
}

// testNode is in the zone that its name starts with.
func testNode(name string) *v1.Node {
	return &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{v1.LabelHostname: name, v1.LabelTopologyZone: name[:1]}}}
}

func testNodes(names ...string) (nodes []*v1.Node) {
	for _, name := range names {
		nodes = append(nodes, testNode(name))
	}
	return nodes
}

// testPod is running and ready, if it has a node. Its UID is its name.
func testPod(name, app, node string) *v1.Pod {
	pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, UID: types.UID(name), Labels: map[string]string{"app": app}}}
	pod.Spec.NodeName = node
	if node != "" {
		pod.Status = v1.PodStatus{Phase: v1.PodRunning, Conditions: []v1.PodCondition{{Type: v1.PodReady, Status: v1.ConditionTrue}}}
	}
	return pod
}

func selecting(app string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}
}

func spreading(pod *v1.Pod, key string, when v1.UnsatisfiableConstraintAction) *v1.Pod {
	pod.Spec.TopologySpreadConstraints = append(pod.Spec.TopologySpreadConstraints,
		v1.TopologySpreadConstraint{TopologyKey: key, MaxSkew: 1, WhenUnsatisfiable: when, LabelSelector: selecting(pod.Labels["app"])})
	return pod
}

func claiming(pod *v1.Pod, claim string) *v1.Pod {
	pod.Spec.Volumes = []v1.Volume{{Name: "data", VolumeSource: v1.VolumeSource{PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: claim}}}}
	return pod
}

func spreadOf(nodes []*v1.Node, pods ...*v1.Pod) choice {
	return choice{name: TopologySpread, weight: 1, objects: cluster.Objects{Nodes: nodes, Pods: pods}}
}

// dataClaim is the claim shop/data, for 10 GiB, and its class.
func dataClaim(provisioner string, parameters map[string]string) ([]*v1.PersistentVolumeClaim, []*storagev1.StorageClass) {
	claim := &v1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "data", UID: "data"}}
	claim.Spec.StorageClassName, claim.Spec.Resources.Requests = new("local"), v1.ResourceList{v1.ResourceStorage: resource.MustParse("10Gi")}
	return []*v1.PersistentVolumeClaim{claim}, []*storagev1.StorageClass{{
		ObjectMeta: metav1.ObjectMeta{Name: "local"}, Provisioner: provisioner, Parameters: parameters,
		VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	}}
}

func carinaOf(freeGiB map[string]int) choice {
	var o cluster.Objects
	o.PersistentVolumeClaims, o.StorageClasses = dataClaim("carina.storage.io", map[string]string{"carina.storage.io/disk-group-name": "fast"})
	for name, free := range freeGiB {
		report := &localstorage.NodeStorageResource{ObjectMeta: metav1.ObjectMeta{Name: name}}
		report.Status.Allocatable = map[string]localstorage.Amount{"carina.storage.io/fast": localstorage.Amount(free)}
		o.Nodes, o.NodeStorageResources = append(o.Nodes, testNode(name)), append(o.NodeStorageResources, report)
	}
	return choice{name: LocalStorage, weight: 1, objects: o}
}

func openLocalOf(groupGiB map[string]int) choice {
	var o cluster.Objects
	o.PersistentVolumeClaims, o.StorageClasses = dataClaim("local.csi.aliyun.com", map[string]string{"volumeType": "LVM"})
	for name, size := range groupGiB {
		report := &priorities.NodeLocalStorage{ObjectMeta: metav1.ObjectMeta{Name: name}}
		report.Status.FilteredStorageInfo.VolumeGroups = []string{"vg"}
		report.Status.NodeStorageInfo.VolumeGroups = []priorities.VolumeGroup{{Name: "vg", Allocatable: priorities.Amount(size) << 30}}
		o.Nodes, o.NodeLocalStorages = append(o.Nodes, testNode(name)), append(o.NodeLocalStorages, report)
	}
	return choice{name: Priorities, weight: 1, objects: o}
}

func byName(pod *v1.Pod, names ...string) extenderv1.ExtenderArgs {
	return extenderv1.ExtenderArgs{Pod: pod, NodeNames: new(append([]string{}, names...))}
}

func byObject(pod *v1.Pod, names ...string) extenderv1.ExtenderArgs {
	list := new(v1.NodeList)
	for _, name := range names {
		list.Items = append(list.Items, *testNode(name))
	}
	return extenderv1.ExtenderArgs{Pod: pod, Nodes: list}
}

type form func(pod *v1.Pod, names ...string) extenderv1.ExtenderArgs

func inBothForms(t *testing.T, test func(*testing.T, form)) {
	t.Run("names", func(t *testing.T) { test(t, byName) })
	t.Run("objects", func(t *testing.T) { test(t, byObject) })
}

func send(handler http.Handler, method, path string, body io.Reader) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequest(method, path, body))
	return response
}

// call goes through JSON both ways, as the scheduler's calls do.
func call[Result, Args any](t *testing.T, policies *Policies, path string, args Args) (result Result) {
	t.Helper()
	body, err := json.Marshal(args)
	if err != nil {
		t.Fatal(err)
	}
	response := send(NewMux(policies), http.MethodPost, path, bytes.NewReader(body))
	if err := json.Unmarshal(response.Body.Bytes(), &result); response.Code != http.StatusOK || err != nil {
		t.Fatalf("%s answers %d: %s", path, response.Code, response.Body)
	}
	return result
}

func wantEqual[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %s, want %s", what, show(got), show(want))
	}
}

func show[T any](value T) string {
	text, err := json.Marshal(value)
	if err != nil {
		return fmt.Sprint(value)
	}
	return string(text)
}
