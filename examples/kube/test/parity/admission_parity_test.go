package parity

import (
	"fmt"
	"math/rand"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	"pgregory.net/rapid"
	"sigs.k8s.io/randfill"

	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// checkAdmission compares the simulation with the API server for each draw. It fails
// unless each of the outcomes came up, so that no generator can go blunt unseen.
func checkAdmission(t *testing.T, outcomes []verdict.Code, draw func(w manifestWriter) (held []runtime.Object, old, manifest runtime.Object)) {
	seen := map[verdict.Code]int{}
	rapid.Check(t, func(t *rapid.T) {
		held, old, manifest := draw(manifestWriter{t})
		if old != nil {
			held = append(held, old)
		}
		want, got := admissionServer{t, held}.submit(old, manifest), simulateAdmission(t, held, manifest)
		seen[want.code]++
		switch got.code { // The server's errors do not tell these apart.
		case verdict.MissingClass:
			got.code = verdict.Forbidden
		case verdict.QuotaNeedsResources:
			got.code = verdict.QuotaExceeded
		}
		_, words, _ := strings.Cut(want.message, " is forbidden: ")
		if got.code != want.code || want.code == verdict.QuotaExceeded && !strings.HasSuffix(got.message, words) {
			t.Fatalf("got %v\nwant %v", got, want)
		}
		if want.code == "" {
			ours, theirs := admittedFields(got), admittedFields(want)
			if old != nil {
				// The server only ever raises a quota's use. The library also lowers it, as the controller soon does.
				for name, used := range theirs.Used {
					ours.Used[name] = quota.Max(ours.Used[name], used)
				}
			}
			wantSameValue(t, ours, theirs)
		}
	})
	t.Log(seen)
	for _, code := range outcomes {
		if seen[code] == 0 && !t.Failed() {
			t.Errorf("no draw ended in %q", code)
		}
	}
}

func wantSameValue[T any](t *rapid.T, got, want T) {
	if !equality.Semantic.DeepEqual(got, want) {
		t.Fatalf("(-want +got):\n%s", cmp.Diff(want, got))
	}
}

// What admission decides, for those who read an object after it.
type admissionResult struct {
	Used map[string]v1.ResourceList
	Pod  v1.PodSpec
}

func admittedFields(a admitted) admissionResult {
	result := admissionResult{Used: map[string]v1.ResourceList{}}
	for _, q := range a.quotas {
		if used := quota.RemoveZeros(q.Status.Used); len(used) > 0 {
			result.Used[q.Name] = used
		}
	}
	if pod, isPod := a.object.(*v1.Pod); isPod {
		// The defaults of a template change no decision, so the library leaves them out.
		template := &v1.PodTemplate{Template: v1.PodTemplateSpec{Spec: *pod.Spec.DeepCopy()}}
		legacyscheme.Scheme.Default(template)
		result.Pod = template.Template.Spec
		result.Pod.EnableServiceLinks = nil
		for _, c := range slices.Concat(result.Pod.InitContainers, result.Pod.Containers) {
			if c.SecurityContext != nil {
				c.SecurityContext.AppArmorProfile = nil // The server copies it from an annotation.
			}
		}
	}
	return result
}

func (w manifestWriter) classes() []runtime.Object {
	return []runtime.Object{
		w.object("PriorityClass.scheduling.k8s.io", "high", "value: 100"),
		w.object("PriorityClass.scheduling.k8s.io", "polite", "value: 10, preemptionPolicy: Never"),
		w.object("PriorityClass.scheduling.k8s.io", "usual", "value: 5", w.oneIn(3, "globalDefault: true")),
		w.object("RuntimeClass.node.k8s.io", "kata", "overhead: {podFixed: {cpu: 250m, memory: 256Mi}}, scheduling: {nodeSelector: {runtime: kata}, tolerations: [{key: kata, operator: Exists}]}"),
	}
}

func TestAdmissionByClassesAndLimitRanges(t *testing.T) {
	checkAdmission(t, []verdict.Code{"", verdict.Invalid, verdict.Forbidden, verdict.LimitRange}, func(w manifestWriter) ([]runtime.Object, runtime.Object, runtime.Object) {
		spec := w.sizedPod(w.oneIn(3, "runtimeClassName: "+w.mostly("kata", "typo")),
			w.oneIn(8, "priority: 100", "priority: 0", "preemptionPolicy: Never", "overhead: {cpu: 250m, memory: 256Mi}", "nodeSelector: {runtime: runc}"))
		return append(w.classes(), w.limitRange()), nil, w.object("Pod", "p", spec)
	})
}

func TestAdmissionOfPodsByQuotas(t *testing.T) {
	resources := []string{
		"pods: 1|2|9", "count/pods: 2|9", "cpu: 2|9", "requests.cpu: 3|9", "limits.cpu: 4|20", "memory: 4Gi|20Gi", "requests.memory: 20Gi", "limits.memory: 4Gi|20Gi",
		"ephemeral-storage: 1Gi", "limits.ephemeral-storage: 1Gi", "hugepages-2Mi: 4Mi", "requests.hugepages-2Mi: 4Mi", "requests.a.io/gpu: 0|1", "limits.a.io/gpu: 0",
		"requests.deviceclass.resource.kubernetes.io/fast: 1", "services: 0",
	}
	checkAdmission(t, []verdict.Code{"", verdict.QuotaExceeded}, func(w manifestWriter) ([]runtime.Object, runtime.Object, runtime.Object) {
		held := w.classes()
		pod := func(name string) runtime.Object {
			return w.object("Pod", name, w.sizedPod(w.oneIn(4, "runtimeClassName: kata")))
		}
		for i := range w.number(3) {
			if created, ok := (admissionServer{w.t, held}).submit(nil, pod(fmt.Sprint("held-", i))).object.(*v1.Pod); ok {
				resized := "containerStatuses: [" + yamlMap("name: c", w.oneIn(2, "allocatedResources: {cpu: 2}"), w.oneIn(2, "resources: {requests: {cpu: 1}, limits: {cpu: 5}}")) + "]"
				status := w.one("phase: Running", "phase: Pending", "phase: Failed", resized, resized+", conditions: [{type: PodResizePending, reason: Infeasible}]")
				created.Status, created.Spec.NodeName = w.object("Pod", "status", "status: {"+status+"}").(*v1.Pod).Status, "a"
				held = append(held, created)
			}
		}
		for _, name := range []string{"a", "b"}[:1+w.number(2)] {
			scope := w.one("Terminating", "NotTerminating", "BestEffort", "NotBestEffort", "PriorityClass", "CrossNamespacePodAffinity")
			held = append(held, w.quota(name, resources, "scopes: ["+scope+"]", w.classScope("PriorityClass")))
		}
		if w.number(2) == 1 {
			held = append(held, w.object("LimitRange", "r", "spec: {limits: [{type: Container, default: {cpu: 1, memory: 1Gi}}]}"))
		}
		return held, nil, pod("p")
	})
}

func TestAdmissionOfClaimsAndServices(t *testing.T) {
	const gold = "gold.storageclass.storage.k8s.io/"
	resources := []string{
		"persistentvolumeclaims: 1|2", "count/persistentvolumeclaims: 1|2", "requests.storage: 3Gi|5Gi", gold + "requests.storage: 2Gi|4Gi", gold + "persistentvolumeclaims: 1",
		"services: 1|2", "count/services: 1|2", "services.nodeports: 1|3", "services.loadbalancers: 0|1",
	}
	checkAdmission(t, []verdict.Code{"", verdict.Invalid, verdict.LimitRange, verdict.QuotaExceeded}, func(w manifestWriter) (held []runtime.Object, old, manifest runtime.Object) {
		class := "storageClassName: " + w.one("gold", "iron")
		claim := func(name, size, more string) runtime.Object {
			return w.object("PersistentVolumeClaim", name, more, "spec: "+yamlMap(w.mostly(class, "storageClassName: gold"), "volumeAttributesClassName: "+w.mostly("high", "low"),
				"accessModes: "+w.mostly("[ReadWriteOnce]", "[ReadWriteMany]"), "resources: {requests: {storage: "+size+"}}"))
		}
		service := func(name, more string) runtime.Object {
			return w.object("Service", name, more, "spec: "+yamlMap("ports: [{port: 1}, {port: 2, "+w.oneIn(2, "nodePort: 30000")+"}]",
				w.one("", "type: NodePort", "type: LoadBalancer", "type: LoadBalancer, allocateLoadBalancerNodePorts: false")))
		}
		const exists = "metadata: {uid: u, resourceVersion: '1'}"
		held = []runtime.Object{
			w.limitRange(), w.quota("q", resources, w.classScope("VolumeAttributesClass"), "scopes: [NotTerminating]"),
			claim("held", "1Gi", w.oneIn(3, "status: {allocatedResources: {storage: 2Gi}}", "status: {currentVolumeAttributesClassName: low}")), service("held", ""),
			w.object("StorageClass.storage.k8s.io", "gold", "allowVolumeExpansion: true"), w.object("StorageClass.storage.k8s.io", "iron", "allowVolumeExpansion: true"),
		}
		if w.number(2) == 1 {
			old, manifest = service("s", exists), service("s", "")
		} else {
			status := w.one("phase: Pending", "phase: Bound, capacity: {storage: "+w.one("1Gi", "2Gi")+"}")
			old, manifest = claim("c", "2Gi", exists+", status: {"+status+"}"), claim("c", w.mostly(w.one("1Gi", "1536Mi", "2Gi", "3Gi"), "0"), "")
		}
		if w.number(2) == 1 {
			old = nil
		}
		return held, old, manifest
	})
}

func TestAdmissionByPodSecurity(t *testing.T) {
	checkAdmission(t, []verdict.Code{"", verdict.PodSecurity}, func(w manifestWriter) ([]runtime.Object, runtime.Object, runtime.Object) {
		const label = "pod-security.kubernetes.io/enforce"
		version := w.one("", "latest", fmt.Sprint("v1.", w.number(40)), fmt.Sprint("v1.", 17+w.number(22)))
		held := []runtime.Object{w.object("Namespace", admissionNamespace, "metadata: {labels: "+yamlMap(
			label+": "+w.mostly(w.one("baseline", "restricted"), "privileged", "typo"), yamlField(label+"-version", w.mostly(version, "v1.05", "typo")))+"}")}
		for {
			// The library does not validate security contexts.
			if pod := w.object("Pod", "p", w.securedPod()...); (admissionServer{t: w.t}).submit(nil, pod).code == "" {
				return held, nil, pod
			}
		}
	})
}

func TestAdmissionValidatesPods(t *testing.T) {
	checkAdmission(t, []verdict.Code{"", verdict.Invalid}, func(w manifestWriter) ([]runtime.Object, runtime.Object, runtime.Object) {
		return nil, nil, w.object("Pod", "p", "metadata: {labels: {app: web, rev: a}}", "spec: {"+w.constrainedPod()+"}")
	})
}

func TestAdmissionValidatesWorkloads(t *testing.T) {
	checkAdmission(t, []verdict.Code{"", verdict.Invalid}, func(w manifestWriter) (_ []runtime.Object, old, manifest runtime.Object) {
		kind := w.one("Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "Job.batch", "PodDisruptionBudget.policy")
		name := w.mostly("web", "a.b", "Web", strings.Repeat("a", 64))
		if kind == "PodDisruptionBudget.policy" {
			name = "web"
		}
		manifest = w.object(kind, name, "spec: "+w.workload(kind))
		if w.number(2) == 1 {
			old = admissionServer{t: w.t}.submit(nil, w.object(kind, name, "spec: "+w.workload(kind))).object
		}
		if held, isJob := old.(*batchv1.Job); isJob { // kubectl apply keeps what the server added.
			spec := &manifest.(*batchv1.Job).Spec
			spec.Selector = held.Spec.Selector
			for key, value := range held.Spec.Template.Labels {
				if key != "app" {
					spec.Template.Labels[key] = value
				}
			}
		}
		return nil, old, manifest
	})
}

func TestAdmissionValidatesQuotasAndLimitRanges(t *testing.T) {
	checkAdmission(t, []verdict.Code{"", verdict.Invalid}, func(w manifestWriter) (_ []runtime.Object, old, manifest runtime.Object) {
		kind, spec := "LimitRange", w.doubtfulLimitRange
		if w.number(2) == 1 {
			kind, spec = "ResourceQuota", w.doubtfulQuota
		}
		if w.number(3) == 2 {
			old = admissionServer{t: w.t}.submit(nil, w.object(kind, "r", spec())).object
		}
		return nil, old, w.object(kind, "r", spec())
	})
}

func TestAdmissionOfChangesToPods(t *testing.T) {
	checkAdmission(t, []verdict.Code{"", verdict.Invalid}, func(w manifestWriter) (_ []runtime.Object, old, manifest runtime.Object) {
		// The server replaces a pod and kubectl apply patches it, so each manifest names every field.
		pod := func(gates, selector, tolerations string) runtime.Object {
			const a, b = "{key: a, operator: Exists}", "{key: b, operator: Exists}"
			terms := w.mostly("{matchExpressions: ["+w.mostly(a, a+", "+b, b+", "+a, "")+"]}", "{matchExpressions: ["+a+"]}, {matchExpressions: ["+b+"]}")
			affinity := "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" + terms + "]}}}"
			return w.object("Pod", "p", "spec: "+yamlMap(affinity, "schedulingGates: "+gates, "nodeSelector: "+selector, "tolerations: "+tolerations,
				"activeDeadlineSeconds: "+w.mostly("5", "4", "6"), "hostname: "+w.mostly("a", "b"),
				"containers: [{name: c, image: "+w.one("'app:1'", "'app:2'")+", resources: {requests: {cpu: "+w.mostly("1", "1000m", "2")+"}}}]"))
		}
		const toleration = "{key: a, operator: Exists}"
		old = admissionServer{t: w.t}.submit(nil, pod(w.one("[]", "[{name: a}]", "[{name: a}, {name: b}]"), "{a: b}", "["+toleration+"]")).object
		return nil, old, pod(w.one("[]", "[{name: a}]"), w.mostly(w.one("{a: b}", "{a: b, c: d}"), "{a: c}", "{a: b, 'c d': e}"),
			"["+yamlFields(toleration, w.oneIn(2, w.mostly("{key: b, value: c}", "{key: b, operator: Exists, value: c}")))+"]")
	})
}

// TestAdmissionComparesTemplatesAfterDefaulting fills in every field of a template at random, so
// a default that the library lacks shows. A Job tells whether its template has changed.
func TestAdmissionComparesTemplatesAfterDefaulting(t *testing.T) {
	images := []string{"", "app", "app:1", "app:latest", "a.io:5000/b/app", "localhost/app:latest", "App", "Host/app", "a b", "app@sha256:" + strings.Repeat("0", 64)}
	changes := 0
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewSource(rapid.Int64().Draw(t, "seed")))
		var spec v1.PodSpec
		randfill.New().RandSource(random).NilChance(0.5).NumElements(0, 2).Funcs(
			func(s *string, c randfill.Continue) { *s = []string{"", "", images[c.Intn(len(images))]}[c.Intn(3)] },
			func(n *int32, c randfill.Continue) { *n = c.Int31n(2) },
			func(q *resource.Quantity, c randfill.Continue) {
				*q = *resource.NewScaledQuantity(c.Int63n(3000), resource.Micro)
			},
			func(m *metav1.ObjectMeta, _ randfill.Continue) { *m = metav1.ObjectMeta{} },
		).Fill(&spec)
		spec.EphemeralContainers = nil // No template may have them.
		blankSome(reflect.ValueOf(&spec).Elem(), func() bool { return random.Intn(3) == 0 })

		old := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: admissionNamespace, Name: "j"}, Spec: batchv1.JobSpec{Template: v1.PodTemplateSpec{Spec: spec}}}
		manifest := old.DeepCopy()
		if random.Intn(2) == 0 {
			blankSome(reflect.ValueOf(&manifest.Spec.Template.Spec).Elem(), func() bool { return random.Intn(100) == 0 })
		}
		defaulted := manifest.DeepCopy()
		legacyscheme.Scheme.Default(defaulted)
		legacyscheme.Scheme.Default(old)
		old.UID, old.Status.Conditions = "u", []batchv1.JobCondition{{Type: batchv1.JobComplete, Status: v1.ConditionTrue}}
		want := !equality.Semantic.DeepEqual(defaulted.Spec.Template, old.Spec.Template)
		if got := simulateAdmission(t, []runtime.Object{old}, manifest); strings.HasSuffix(got.message, "spec.template cannot be changed") != want {
			t.Fatalf("got %v, want a change: %t\n%s", got, want, cmp.Diff(manifest.Spec.Template, old.Spec.Template))
		}
		if want {
			changes++
		}
	})
	if changes == 0 {
		t.Error("no template changed")
	}
}

// blankSome unsets fields at any depth. It reaches the named string types, which randfill never leaves empty.
func blankSome(v reflect.Value, chosen func() bool) {
	switch v.Kind() {
	case reflect.Pointer:
		blankSome(v.Elem(), chosen)
	case reflect.Slice:
		for _, item := range v.Seq2() {
			blankSome(item, chosen)
		}
	case reflect.Struct:
		for _, field := range v.Fields() {
			if field.CanSet() && field.Kind() != reflect.Struct && chosen() {
				field.SetZero()
			} else if field.CanSet() && field.Type() != reflect.TypeFor[resource.Quantity]() {
				blankSome(field, chosen)
			}
		}
	default:
	}
}
