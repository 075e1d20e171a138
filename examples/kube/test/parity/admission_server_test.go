package parity

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/resourcequota"
	"k8s.io/apiserver/pkg/endpoints/request"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/tools/cache"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	_ "k8s.io/kubernetes/pkg/apis/apps/install" // These register defaults and conversions.
	_ "k8s.io/kubernetes/pkg/apis/batch/install"
	"k8s.io/kubernetes/pkg/apis/core"
	_ "k8s.io/kubernetes/pkg/apis/core/install"
	_ "k8s.io/kubernetes/pkg/apis/node/install"
	_ "k8s.io/kubernetes/pkg/apis/policy/install"
	_ "k8s.io/kubernetes/pkg/apis/scheduling/install"
	_ "k8s.io/kubernetes/pkg/apis/storage/install"
	evaluators "k8s.io/kubernetes/pkg/quota/v1/evaluator/core"
	"k8s.io/kubernetes/pkg/registry/apps/daemonset"
	"k8s.io/kubernetes/pkg/registry/apps/deployment"
	"k8s.io/kubernetes/pkg/registry/apps/statefulset"
	"k8s.io/kubernetes/pkg/registry/batch/job"
	"k8s.io/kubernetes/pkg/registry/core/limitrange"
	"k8s.io/kubernetes/pkg/registry/core/persistentvolumeclaim"
	podregistry "k8s.io/kubernetes/pkg/registry/core/pod"
	quotaregistry "k8s.io/kubernetes/pkg/registry/core/resourcequota"
	"k8s.io/kubernetes/pkg/registry/policy/poddisruptionbudget"
	"k8s.io/kubernetes/plugin/pkg/admission/limitranger"
	"k8s.io/kubernetes/plugin/pkg/admission/priority"
	"k8s.io/kubernetes/plugin/pkg/admission/runtimeclass"
	securityapi "k8s.io/pod-security-admission/api"
	securitypolicy "k8s.io/pod-security-admission/policy"
	"k8s.io/utils/clock"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// admitted is how a request to create or update an object ends.
type admitted struct {
	// code is "" if the object is accepted.
	code    verdict.Code
	message string
	object  runtime.Object
	quotas  []*v1.ResourceQuota
}

// An admissionServer calls the API server's own defaults, plugins and validation, in
// its order, but has no network and no storage. All objects are in one namespace.
type admissionServer struct {
	t    *rapid.T
	held []runtime.Object
}

const admissionNamespace = "ns"

func (s admissionServer) check(err error) {
	if err != nil {
		s.t.Fatal(err)
	}
}

// stored returns the objects of one type, with their defaults.
func stored[O runtime.Object](s admissionServer) (objects []O) {
	for _, o := range s.held {
		if typed, ok := o.DeepCopyObject().(O); ok {
			legacyscheme.Scheme.Default(typed)
			objects = append(objects, typed)
		}
	}
	return objects
}

func (s admissionServer) internal(o runtime.Object) runtime.Object {
	o = o.DeepCopyObject()
	legacyscheme.Scheme.Default(o)
	converted, err := legacyscheme.Scheme.ConvertToVersion(o, runtime.InternalGroupVersioner)
	s.check(err)
	return converted
}

func strategyOf(o runtime.Object) rest.RESTCreateUpdateStrategy {
	switch o.(type) {
	case *v1.Pod:
		return podregistry.Strategy
	case *v1.PersistentVolumeClaim:
		return persistentvolumeclaim.Strategy
	case *v1.LimitRange:
		return limitrange.Strategy
	case *v1.ResourceQuota:
		return quotaregistry.Strategy
	case *appsv1.Deployment:
		return deployment.Strategy
	case *appsv1.StatefulSet:
		return statefulset.Strategy
	case *appsv1.DaemonSet:
		return daemonset.Strategy
	case *batchv1.Job:
		return job.Strategy
	case *policyv1.PodDisruptionBudget:
		return poddisruptionbudget.Strategy
	}
	return nil
}

// submit creates the manifest, or replaces old with it.
func (s admissionServer) submit(old, manifest runtime.Object) admitted {
	kind, o := manifest.GetObjectKind().GroupVersionKind(), s.internal(manifest)
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	metadata, operation := o.(metav1.Object), admission.Create
	if old == nil {
		rest.FillObjectMetaSystemFields(metadata)
	} else {
		old, operation = s.internal(old), admission.Update
	}
	metadata.SetResourceVersion("1")
	ctx := request.WithRequestInfo(request.WithNamespace(context.Background(), admissionNamespace), &request.RequestInfo{APIGroup: kind.Group, APIVersion: kind.Version})
	attributes := admission.NewAttributesRecord(o, old, kind, admissionNamespace, metadata.GetName(), resource, "", operation, nil, false, nil)

	pod, isPod := o.(*core.Pod)
	if isPod {
		if err := s.mutatePod(ctx, pod, attributes); err != nil {
			return admitted{code: verdict.Forbidden, message: err.Error()}
		}
	}
	var err error
	if strategy := strategyOf(manifest); strategy != nil && old == nil {
		err = rest.BeforeCreate(strategy, ctx, o)
	} else if strategy != nil {
		err = rest.BeforeUpdate(strategy, ctx, o, old)
	}
	if err != nil {
		return admitted{code: verdict.Invalid, message: err.Error()}
	}
	for _, r := range stored[*v1.LimitRange](s) {
		if err := new(limitranger.DefaultLimitRangerActions).ValidateLimit(r, resource.Resource, o); err != nil {
			return admitted{code: verdict.LimitRange, message: err.Error()}
		}
	}
	created, err := legacyscheme.Scheme.ConvertToVersion(o, kind.GroupVersion())
	s.check(err)
	if isPod {
		if result := s.podSecurity(created.(*v1.Pod)); !result.Allowed {
			return admitted{code: verdict.PodSecurity, message: result.ForbiddenDetail()}
		}
	}
	quotas, err := s.charge(attributes)
	if err != nil {
		return admitted{code: verdict.QuotaExceeded, message: err.Error()}
	}
	return admitted{object: created, quotas: quotas}
}

var noRuntimeClasses = fake.NewSimpleClientset()

func (s admissionServer) mutatePod(ctx context.Context, pod *core.Pod, attributes admission.Attributes) error {
	for _, r := range stored[*v1.LimitRange](s) {
		s.check(limitranger.PodMutateLimitFunc(r, pod))
	}
	factory := informers.NewSharedInformerFactory(nil, 0)
	for _, class := range stored[*schedulingv1.PriorityClass](s) {
		s.check(factory.Scheduling().V1().PriorityClasses().Informer().GetStore().Add(class))
	}
	for _, class := range stored[*nodev1.RuntimeClass](s) {
		s.check(factory.Node().V1().RuntimeClasses().Informer().GetStore().Add(class))
	}
	priorities, runtimes := priority.NewPlugin(), runtimeclass.NewRuntimeClass()
	priorities.SetExternalKubeInformerFactory(factory)
	runtimes.SetExternalKubeInformerFactory(factory)
	runtimes.SetExternalKubeClientSet(noRuntimeClasses)
	runtimes.SetReadyFunc(nil)
	for _, step := range []func(context.Context, admission.Attributes, admission.ObjectInterfaces) error{priorities.Admit, runtimes.Admit, runtimes.Validate} {
		if err := step(ctx, attributes, nil); err != nil {
			return err
		}
	}
	return nil
}

var securityChecks, securityError = securitypolicy.NewEvaluator(securitypolicy.DefaultChecks(), nil)

func (s admissionServer) podSecurity(pod *v1.Pod) securitypolicy.AggregateCheckResult {
	s.check(securityError)
	policy := securityapi.Policy{Enforce: securityapi.LevelVersion{Level: securityapi.LevelPrivileged, Version: securityapi.LatestVersion()}}
	for _, namespace := range stored[*v1.Namespace](s) {
		policy, _ = securityapi.PolicyToEvaluate(namespace.Labels, policy) // A bad label has a meaning too.
	}
	return securitypolicy.AggregateCheckResults(securityChecks.EvaluatePod(policy.Enforce, &pod.ObjectMeta, &pod.Spec))
}

func (s admissionServer) evaluators() []quota.Evaluator {
	list := func(resource schema.GroupVersionResource) (cache.GenericLister, error) {
		index := cache.NewIndexer(cache.MetaNamespaceKeyFunc, cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc})
		for _, o := range stored[runtime.Object](s) {
			if own, _ := meta.UnsafeGuessKindToResource(o.GetObjectKind().GroupVersionKind()); own == resource {
				s.check(index.Add(o))
			}
		}
		return cache.NewGenericLister(index, resource.GroupResource()), nil
	}
	return []quota.Evaluator{
		evaluators.NewPodEvaluator(list, clock.RealClock{}), evaluators.NewPersistentVolumeClaimEvaluator(list), evaluators.NewServiceEvaluator(list),
	}
}

// charge first gives each quota the status that the quota controller would.
func (s admissionServer) charge(attributes admission.Attributes) (charged []*v1.ResourceQuota, err error) {
	var quotas []v1.ResourceQuota
	for _, q := range stored[*v1.ResourceQuota](s) {
		q.Status = v1.ResourceQuotaStatus{Hard: q.Spec.Hard}
		for _, evaluator := range s.evaluators() {
			usage, err := evaluator.UsageStats(quota.UsageStatsOptions{
				Namespace: admissionNamespace, Scopes: q.Spec.Scopes, ScopeSelector: q.Spec.ScopeSelector,
				Resources: evaluator.MatchingResources(quota.ResourceNames(q.Spec.Hard)),
			})
			s.check(err)
			q.Status.Used = quota.Add(q.Status.Used, quota.Mask(usage.Used, quota.ResourceNames(q.Spec.Hard)))
		}
		quotas = append(quotas, *q)
	}
	all := s.evaluators()
	if i := slices.IndexFunc(all, func(e quota.Evaluator) bool { return e.GroupResource() == attributes.GetResource().GroupResource() }); i >= 0 {
		if quotas, err = resourcequota.CheckRequest(quotas, attributes, all[i], nil); err != nil {
			return nil, err
		}
	}
	for i := range quotas {
		charged = append(charged, &quotas[i])
	}
	return charged, nil
}

func (a admitted) String() string { return fmt.Sprintf("%q %s", a.code, a.message) }
