package e2e

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spf13/pflag"
	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/component-base/cli"
	"k8s.io/klog/v2"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/kubernetes/cmd/kube-scheduler/app"
	"k8s.io/kubernetes/cmd/kube-scheduler/app/options"
	"sigs.k8s.io/yaml"

	"github.com/schedpolicy/schedpolicy/examples/kube/internal/controlplane"
	"github.com/schedpolicy/schedpolicy/examples/kube/internal/preflight"
	"github.com/schedpolicy/schedpolicy/examples/kube/plugin"
)

const (
	deployDir = "../../deploy"
	// patience is far below the five minutes after which the scheduler retries a
	// pod for no reason, so a missed requeue fails a test.
	patience = 60 * time.Second
)

func TestMain(m *testing.M) {
	if os.Getenv(runAsScheduler) != "" {
		os.Exit(cli.Run(preflight.NewSchedulerCommand(plugin.Register)))
	}
	if os.Getenv("E2E_LOG") == "" {
		// SetOutput would still copy errors to stderr, where they bury a test's failure.
		klog.SetSlogLogger(slog.New(slog.DiscardHandler))
	}
	m.Run()
}

// A cluster is a control plane, and an administrator's access to it.
type cluster struct {
	t      *testing.T
	admin  *rest.Config
	client kubernetes.Interface
	mapper *restmapper.DeferredDiscoveryRESTMapper
	// schedulerName is that of the scheduler last started, which new pods ask for.
	schedulerName string
}

// newCluster starts a control plane and applies these files to it.
func newCluster(t *testing.T, files ...string) *cluster {
	return newClusterOn(t, controlplane.Start(t), files...)
}

func newClusterOn(t *testing.T, admin *rest.Config, files ...string) *cluster {
	client := kubernetes.NewForConfigOrDie(admin)
	c := &cluster{t: t, admin: admin, client: client, mapper: restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(client.Discovery()))}
	for _, file := range files {
		c.apply(string(must(os.ReadFile(file))))
	}
	return c
}

// must is for set-up that does not fail in a working test.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (c *cluster) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *cluster) eventually(what string, done func() bool) {
	c.t.Helper()
	err := wait.PollUntilContextTimeout(c.t.Context(), 25*time.Millisecond, patience, true, func(context.Context) (bool, error) { return done(), nil })
	if err != nil {
		for _, pod := range c.pods() {
			c.t.Logf("pod %s: node %q, nominated %q, refusal %q", pod.Name, pod.Spec.NodeName, pod.Status.NominatedNodeName, refusal(&pod))
		}
		c.t.Fatal("timed out waiting until ", what)
	}
}

// apply creates or changes the objects in YAML documents, refusing unknown fields.
func (c *cluster) apply(documents string) {
	c.t.Helper()
	decoder, client := utilyaml.NewYAMLToJSONDecoder(strings.NewReader(documents)), dynamic.NewForConfigOrDie(c.admin)
	for {
		var object unstructured.Unstructured
		err := decoder.Decode(&object.Object)
		if errors.Is(err, io.EOF) {
			return
		}
		c.check(err)
		if len(object.Object) == 0 {
			continue
		}
		kind := object.GroupVersionKind()
		var mapping *meta.RESTMapping
		c.eventually(kind.Kind+" is served", func() bool {
			mapping, err = c.mapper.RESTMapping(kind.GroupKind(), kind.Version)
			if err != nil {
				c.mapper.Reset()
			}
			return err == nil
		})
		_, err = client.Resource(mapping.Resource).Namespace(object.GetNamespace()).Apply(c.t.Context(), object.GetName(), &object, metav1.ApplyOptions{FieldManager: "e2e", Force: true})
		c.check(err)
	}
}

// kubeconfig writes a file with which to act as a service account in kube-system.
func (c *cluster) kubeconfig(serviceAccount string) string {
	token := must(c.client.CoreV1().ServiceAccounts(metav1.NamespaceSystem).CreateToken(c.t.Context(), serviceAccount, &authenticationv1.TokenRequest{}, metav1.CreateOptions{}))
	file := filepath.Join(c.t.TempDir(), "kubeconfig")
	c.check(clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"e2e": {Server: c.admin.Host, CertificateAuthorityData: c.admin.CAData, TLSServerName: c.admin.ServerName}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"e2e": {Token: token.Status.Token}},
		Contexts:       map[string]*clientcmdapi.Context{"e2e": {Cluster: "e2e", AuthInfo: "e2e"}},
		CurrentContext: "e2e",
	}, file))
	return file
}

// A schedulerSetup says how to run kube-scheduler.
type schedulerSetup struct {
	// config is a shipped file, relative to the deploy directory. The scheduler
	// runs as the Deployment of that install would run it.
	config string
	// serviceAccount, unless empty, replaces the Deployment's.
	serviceAccount string
	// edit, unless nil, changes the configuration after it is read.
	edit     func(*configv1.KubeSchedulerConfiguration)
	registry []app.Option
	// withoutElection must be set if edit turns leader election off, which no shipped configuration may.
	withoutElection bool
}

// startScheduler runs a scheduler until stop is called or the test ends.
func (c *cluster) startScheduler(setup schedulerSetup) (stop func()) {
	c.t.Helper()
	stop, err := c.tryScheduler(setup)
	c.check(err)
	return stop
}

// tryScheduler does what app.Run does, which cannot be called here because it
// ends the process when it stops leading. It serves no port.
func (c *cluster) tryScheduler(setup schedulerSetup) (stop func(), err error) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	stop = sync.OnceFunc(func() { cancel(); running.Wait() })
	c.t.Cleanup(stop)

	opts, flags := options.NewOptions(), pflag.NewFlagSet("scheduler", pflag.ContinueOnError)
	for _, section := range opts.Flags.FlagSets {
		flags.AddFlagSet(section)
	}
	c.check(flags.Parse(append(c.schedulerArgs(setup), "--secure-port=0")))
	config, scheduler, err := app.Setup(ctx, opts, setup.registry...)
	if err != nil {
		return stop, err
	}
	c.schedulerName = config.ComponentConfig.Profiles[0].SchedulerName
	config.EventBroadcaster.StartRecordingToSink(ctx.Done())
	config.InformerFactory.Start(ctx.Done())
	config.DynInformerFactory.Start(ctx.Done())
	syncCtx, cancelSync := context.WithTimeout(ctx, patience)
	defer cancelSync()
	config.InformerFactory.WaitForCacheSync(syncCtx.Done())
	if err := errors.Join(scheduler.WaitForHandlersSync(syncCtx), syncCtx.Err()); err != nil {
		return stop, err
	}

	election := config.LeaderElection
	if election == nil {
		if setup.withoutElection {
			running.Go(func() { scheduler.Run(ctx) })
			return stop, nil
		}
		return stop, errors.New("leader election is off")
	}
	leading := make(chan struct{})
	election.Callbacks = leaderelection.LeaderCallbacks{OnStartedLeading: func(context.Context) { close(leading) }, OnStoppedLeading: func() {}}
	running.Go(func() { leaderelection.RunOrDie(ctx, *election) })
	select {
	case <-leading:
		running.Go(func() { scheduler.Run(ctx) })
		return stop, nil
	case <-syncCtx.Done():
		return stop, errors.New("the scheduler did not get its lease")
	}
}

// schedulerArgs returns the rendered Deployment's arguments. The configuration
// that it mounts is written to a file, with the access of its service account.
func (c *cluster) schedulerArgs(setup schedulerSetup) []string {
	install := render(setup.config)
	pod := install.scheduler()
	args := slices.Concat(pod.Containers[0].Command[1:], pod.Containers[0].Args)
	i := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "--config=") })

	var config configv1.KubeSchedulerConfiguration
	c.check(yaml.UnmarshalStrict([]byte(install.mountedFile(pod, strings.TrimPrefix(args[i], "--config="))), &config))
	config.ClientConnection.Kubeconfig = c.kubeconfig(cmp.Or(setup.serviceAccount, pod.ServiceAccountName))
	config.ClientConnection.QPS = -1
	if setup.edit != nil {
		setup.edit(&config)
	}
	file := filepath.Join(c.t.TempDir(), "scheduler.yaml")
	c.check(os.WriteFile(file, must(yaml.Marshal(config)), 0o600))
	args[i] = "--config=" + file
	return args
}
