package admission_test

import (
	"testing"

	v1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/schedpolicy/schedpolicy/cluster/internal/admission"
)

func templateOf(t testing.TB, text string) *v1.PodTemplateSpec {
	t.Helper()
	template := new(v1.PodTemplateSpec)
	if err := yaml.UnmarshalStrict([]byte("{"+text+"}"), template); err != nil {
		t.Fatal(err)
	}
	return template
}

// A parity test covers every default. This one has the rules around them.
func TestSameTemplate(t *testing.T) {
	container := func(fields string) string { return "spec: {containers: [{" + fields + "}]}" }
	image := func(name, policy string) [2]string {
		return [2]string{container("image: '" + name + "'"), container("image: '" + name + "', imagePullPolicy: " + policy)}
	}
	for pair, want := range map[[2]string]bool{
		{"metadata: {labels: {pod-template-hash: a}}", "metadata: {annotations: {}}, spec: {volumes: []}"}: true,
		{"metadata: {labels: {a: b}}", ""}:                                                   false,
		{"metadata: {annotations: {checksum: a}}", "metadata: {annotations: {checksum: b}}"}: false,
		{"", "spec: {dnsPolicy: ClusterFirst, restartPolicy: Always, schedulerName: default-scheduler, securityContext: {}, terminationGracePeriodSeconds: 30}"}: true,
		{"", "spec: {terminationGracePeriodSeconds: 0}"}: false,
		{"", "spec: {affinity: {}}"}:                     false,
		{"", "spec: {enableServiceLinks: true}"}:         false, // Only a pod gets this default,
		{container("resources: {limits: {cpu: 1}}"), container("resources: {limits: {cpu: 1}, requests: {cpu: 1}}")}:                                          false, // and this one.
		{"spec: {serviceAccount: a}", "spec: {serviceAccountName: a}"}:                                                                                        true,
		{container("resources: {limits: {cpu: 0.0001, memory: 1Gi}}"), container("resources: {limits: {cpu: 1m, memory: 1073741824}}")}:                       true,
		{container("resources: {limits: {cpu: 2m}}"), container("resources: {limits: {cpu: 1m}}")}:                                                            false,
		{container("readinessProbe: {httpGet: {}}"), container("readinessProbe: {httpGet: {path: /, scheme: HTTP}, periodSeconds: 10, failureThreshold: 3}")}: true,
		{"spec: {volumes: [{name: a}, {secret: {}}]}", "spec: {volumes: [{name: a, emptyDir: {}}, {secret: {defaultMode: 420}}]}"}:                            true,
		image("app", "Always"):                   true,
		image("app", "IfNotPresent"):             false,
		image("host:5000/app", "Always"):         true,
		image("host:5000/app:1", "IfNotPresent"): true,
		image("app:latest", "Always"):            true,
		image("IMAGE", "IfNotPresent"):           true,
	} {
		a, b := templateOf(t, pair[0]), templateOf(t, pair[1])
		if admission.SameTemplate(a, b) != want || admission.SameTemplate(b, a) != want {
			t.Errorf("%s and %s: want %t", pair[0], pair[1], want)
		}
		equal(t, a, templateOf(t, pair[0]))
		equal(t, b, templateOf(t, pair[1]))
	}
	equal(t, admission.SameTemplate(nil, templateOf(t, "")), false)
}

func BenchmarkSameTemplate(b *testing.B) {
	const text = "metadata: {labels: {app: web}}, spec: {containers: [{name: c, image: 'app:1', resources: {requests: {cpu: 1}}}], "
	for name, more := range map[string]string{"identical": "", "defaulted": "restartPolicy: Always"} {
		first, second := templateOf(b, text+"}"), templateOf(b, text+more+"}")
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if !admission.SameTemplate(first, second) {
					b.Fatal("they differ")
				}
			}
		})
	}
}
