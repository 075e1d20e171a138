package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/schedpolicy/schedpolicy/examples/kube/internal/controlplane"
)

// benchTemplate is about as large as that of an ordinary service. The API server adds managed fields.
const benchTemplate = `
metadata:
  labels: {app: APP, app.kubernetes.io/part-of: shop, app.kubernetes.io/version: 1.2.3, team: payments}
  annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9090", checksum/config: 3f786850e387550fdab836ed7e6dc881de23001b}
spec:
  serviceAccountName: default
  containers:
  - name: app
    image: registry.example.com/shop/APP:1.2.3
    args: [--port=8080, --log-level=info, --config=/etc/app/config.yaml]
    env:
    - {name: REGION, value: eu-west-1}
    - {name: DATABASE_HOST, value: db.shop.svc.cluster.local}
    - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
    - {name: PASSWORD, valueFrom: {secretKeyRef: {name: db, key: password}}}
    ports: [{name: http, containerPort: 8080}, {name: metrics, containerPort: 9090}]
    readinessProbe: {httpGet: {path: /ready, port: http}}
    livenessProbe: {httpGet: {path: /live, port: http}}
    resources: {requests: {cpu: 400m, memory: 1Gi}, limits: {memory: 1Gi}}
    volumeMounts: [{name: config, mountPath: /etc/app}, {name: token, mountPath: /var/run/secrets}]
  volumes:
  - {name: config, configMap: {name: APP}}
  - {name: token, projected: {sources: [{serviceAccountToken: {path: token}}, {configMap: {name: kube-root-ca.crt}}]}}
`

// BenchmarkPlugin reports the plugin's own CPU time for a live cluster of 500 nodes and 15,000 pods.
func BenchmarkPlugin(b *testing.B) {
	bin, admin := installPlugin(b), controlplane.Start(b, "--enable-priority-and-fairness=false")
	populate(b, kubernetes.NewForConfigOrDie(admin), 500, 30)
	kubeconfig := writeKubeconfig(b, admin)
	for name, args := range map[string]string{"overview": "-A", "fixes": "rs/huge", "drain": "--drain node-7", "html": "--drain node-7 -o html"} {
		b.Run(name, func(b *testing.B) {
			var cpu time.Duration
			for b.Loop() {
				plugin := exec.CommandContext(b.Context(), filepath.Join(bin, "kubectl-whatif"), strings.Fields(args)...)
				plugin.Env = append(os.Environ(), "KUBECONFIG="+kubeconfig)
				if out, err := plugin.CombinedOutput(); err != nil || !strings.Contains(string(out), "node-") {
					b.Fatalf("%v: %s", err, out)
				}
				cpu += plugin.ProcessState.UserTime() + plugin.ProcessState.SystemTime()
			}
			b.ReportMetric(cpu.Seconds()/float64(b.N), "cpu-s")
		})
	}
}

func writeKubeconfig(b *testing.B, c *rest.Config) string {
	file := filepath.Join(b.TempDir(), "kubeconfig")
	mustSucceed(clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:  map[string]*clientcmdapi.Cluster{"c": {Server: c.Host, CertificateAuthorityData: c.CAData, TLSServerName: c.ServerName}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{"c": {Token: c.BearerToken}},
		Contexts:  map[string]*clientcmdapi.Context{"c": {Cluster: "c", AuthInfo: "c"}}, CurrentContext: "c",
	}, file))
	return file
}

// populate makes as many ReplicaSets as nodes, and one more whose pod fits nowhere.
func populate(b *testing.B, client kubernetes.Interface, nodes, replicas int) {
	ctx, create := b.Context(), metav1.CreateOptions{}
	addSet := func(app, cpu string, homes []string) {
		template := decode[v1.PodTemplateSpec]([]byte(strings.NewReplacer("APP", app, "400m", cpu).Replace(benchTemplate)))
		set := must(client.AppsV1().ReplicaSets(namespace).Create(ctx, &appsv1.ReplicaSet{
			ObjectMeta: metav1.ObjectMeta{Name: app},
			Spec:       appsv1.ReplicaSetSpec{Replicas: new(int32(len(homes))), Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template},
		}, create))
		for i, home := range homes {
			pod := &v1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
			pod.Name, pod.Spec.NodeName = fmt.Sprint(app, "-", i), home
			pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("ReplicaSet"))}
			if pod = must(client.CoreV1().Pods(namespace).Create(ctx, pod, create)); home != "" {
				pod.Status.Phase, pod.Status.Conditions = v1.PodRunning, []v1.PodCondition{{Type: v1.PodScheduled, Status: v1.ConditionTrue}, {Type: v1.PodReady, Status: v1.ConditionTrue}}
				pod.Status.ContainerStatuses = []v1.ContainerStatus{{Name: "app", Image: pod.Spec.Containers[0].Image, Ready: true}}
				must(client.CoreV1().Pods(namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{}))
			}
		}
	}
	var workers sync.WaitGroup
	for worker := range 10 {
		workers.Go(func() {
			for i := worker; i < nodes; i += 10 {
				node := decode[v1.Node]([]byte(nodeYAML(fmt.Sprint("node-", i), 16, "")))
				node.Labels[byZone] = fmt.Sprint("zone-", i%3)
				must(client.CoreV1().Nodes().Create(ctx, &node, create))
				homes := make([]string, replicas)
				for j := range homes {
					homes[j] = fmt.Sprint("node-", (i+j)%nodes)
				}
				addSet(fmt.Sprint("app-", i), "400m", homes)
			}
		})
	}
	workers.Wait()
	addSet("huge", "5", []string{""})
}
