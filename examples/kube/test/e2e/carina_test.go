package e2e

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	configv1 "k8s.io/kube-scheduler/config/v1"
)

const carinaScheduler = "carina-scheduler"

// carinasWebhook hands each pod with a volume to Carina's scheduler, unless the pod
// opts out as it can from v0.14. In these tests every volume is Carina's.
func carinasWebhook(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	var pod v1.Pod
	mustSucceed(json.NewDecoder(r.Body).Decode(&review))
	mustSucceed(json.Unmarshal(review.Request.Object.Raw, &pod))
	review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
	if _, optsOut := pod.Annotations["carina.storage.io/custom-scheduler-plugin"]; !optsOut && len(pod.Spec.Volumes) > 0 {
		review.Response.PatchType = new(admissionv1.PatchTypeJSONPatch)
		review.Response.Patch = fmt.Appendf(nil, `[{"op": "add", "path": "/spec/schedulerName", "value": %q}]`, carinaScheduler)
	}
	mustSucceed(json.NewEncoder(w).Encode(review))
}

func (c *cluster) startCarinasWebhook() {
	server := httptest.NewTLSServer(http.HandlerFunc(carinasWebhook))
	c.t.Cleanup(server.Close)
	ca := must(json.Marshal(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	c.apply(fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: carina-hook},
		webhooks: [{name: pod-hook.carina.storage.io, clientConfig: {url: %q, caBundle: %s}, sideEffects: None, admissionReviewVersions: [v1],
			namespaceSelector: {matchExpressions: [{key: carina.storage.io/webhook, operator: NotIn, values: [ignore]}]},
			rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}]}]}`, server.URL, ca))
	c.waitUntilTheWebhookTakesPods(true)
}

// waitUntilTheWebhookTakesPods is needed because admission learns of a change a moment later.
func (c *cluster) waitUntilTheWebhookTakesPods(want bool) {
	probe := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "probe"}, Spec: v1.PodSpec{
		Containers: []v1.Container{{Name: "app", Image: "app"}}, Volumes: []v1.Volume{{Name: "data"}},
	}}
	c.eventually(fmt.Sprint("the webhook takes pods: ", want), func() bool {
		admitted := must(c.client.CoreV1().Pods(namespace).Create(c.t.Context(), probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}))
		return (admitted.Spec.SchedulerName == carinaScheduler) == want
	})
}

func TestEachWayPastCarinasWebhook(t *testing.T) {
	c := newPluginCluster(t, testCRDs)
	c.addBigAndSmallNode()
	c.addClass("carina", "carina.storage.io", "{carina.storage.io/disk-group-name: fast}")
	c.reportDiskGroup("small", 100)
	c.startDriver()
	c.startCarinasWebhook()
	stop := c.startScheduler(withPlugins(basicConfig))

	c.addPod("taken", "db", c.claiming("carina", 10))
	c.addPod("annotated", "db", c.claiming("carina", 10), func(pod *v1.Pod) {
		pod.Annotations = decode[map[string]string]([]byte(fromManual("the annotation `(carina[^`]+)`")))
	})
	c.wantNode("annotated", "small")

	label := fromManual(`kubectl label namespace \S+ (carina\S+=\w+)`)
	c.apply(fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {%s}}}", namespace, strings.Replace(label, "=", ": ", 1)))
	c.waitUntilTheWebhookTakesPods(false)
	c.addPod("labelled", "db", c.claiming("carina", 10))
	c.wantNode("labelled", "small")

	if taken := c.pod("taken").Spec; taken.SchedulerName != carinaScheduler || taken.NodeName != "" {
		t.Fatalf("the webhook's pod asks for %s and is on %q, want it waiting for Carina's scheduler", taken.SchedulerName, taken.NodeName)
	}
	stop()
	c.startScheduler(withPlugins(basicConfig, func(p *configv1.KubeSchedulerProfile) {
		p.SchedulerName = new(fromManual("`schedulerName: (carina[^`]+)`"))
	}))
	c.wantNode("taken", "small")
}

// With Carina's chart, the ConfigMap bears the name of the release.
func TestBothAdaptersReadTheConfigMapOfCarinasChart(t *testing.T) {
	c := newPluginCluster(t, testCRDs)
	c.install(extenderConfig)
	c.addBigAndSmallNode()
	c.addClass("carina", "carina.storage.io", "{carina.storage.io/disk-group-name: fast}")
	c.reportDiskGroup("big", 20)
	c.reportDiskGroup("small", 1000)
	name := fromManual(`--carina-config-map=([\w-]+)`)
	c.apply(fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: kube-system},
		data: {config.json: '{"schedulerStrategy": "spreadout"}'}}`, name))
	c.addClaimAhead("extender", "carina")
	c.startDriver()

	c.startScheduler(withPlugins(basicConfig, withArgs("local-storage", fmt.Sprintf(`{"carinaConfigMap":%q}`, name))))
	c.addPod("plugin", "db", c.claiming("carina", 10))
	c.wantNode("plugin", "small")

	c.startExtender(extenderAccount, "--carina-config-map="+name).startScheduler(asShipped)
	c.addPod("extender", "db", c.claiming("carina", 10))
	c.wantNode("extender", "small")
}
