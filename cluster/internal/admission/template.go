package admission

import (
	"cmp"
	"maps"
	"regexp"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// SameTemplate reports whether two templates are equal once they have the API server's
// defaults. It ignores the label pod-template-hash.
func SameTemplate(a, b *v1.PodTemplateSpec) bool {
	if a == b || a == nil || b == nil {
		return a == b
	}
	return sameTemplateBut(a, b, appsv1.DefaultDeploymentUniqueLabelKey)
}

func sameTemplateBut(a, b *v1.PodTemplateSpec, ignoredLabels ...string) bool {
	if IsRedacted(&a.ObjectMeta) || IsRedacted(&b.ObjectMeta) {
		a, b = RedactTemplate(a), RedactTemplate(b)
	}
	metaA, metaB := a.ObjectMeta, b.ObjectMeta
	metaA.Labels, metaB.Labels = without(a.Labels, ignoredLabels), without(b.Labels, ignoredLabels)
	return same(&metaA, &metaB) && (same(&a.Spec, &b.Spec) || same(defaulted(&a.Spec), defaulted(&b.Spec)))
}

func without(labels map[string]string, keys []string) map[string]string {
	labels = maps.Clone(labels)
	for _, key := range keys {
		delete(labels, key)
	}
	return labels
}

// orDefault sets a field that is unset.
func orDefault[T comparable](field *T, value T) { *field = cmp.Or(*field, value) }

// defaulted returns a copy of a template's spec with the API server's defaults. A pod
// gets some more, such as requests from its limits. Amounts are left as they are,
// because [same] rounds them.
func defaulted(template *v1.PodSpec) *v1.PodSpec {
	spec := template.DeepCopy()
	orDefault(&spec.ServiceAccountName, spec.DeprecatedServiceAccount)
	spec.DeprecatedServiceAccount = spec.ServiceAccountName
	orDefault(&spec.DNSPolicy, v1.DNSClusterFirst)
	orDefault(&spec.RestartPolicy, v1.RestartPolicyAlways)
	orDefault(&spec.SecurityContext, new(v1.PodSecurityContext))
	orDefault(&spec.TerminationGracePeriodSeconds, ptr.To[int64](v1.DefaultTerminationGracePeriodSeconds))
	orDefault(&spec.SchedulerName, v1.DefaultSchedulerName)
	for c := range containers(spec) {
		setContainerDefaults(c)
	}
	for i := range spec.Volumes {
		setVolumeDefaults(&spec.Volumes[i].VolumeSource)
		setDiskDefaults(&spec.Volumes[i].VolumeSource)
	}
	return spec
}

func setContainerDefaults(c *v1.Container) {
	orDefault(&c.ImagePullPolicy, pullPolicy(c.Image))
	orDefault(&c.TerminationMessagePath, v1.TerminationMessagePathDefault)
	orDefault(&c.TerminationMessagePolicy, v1.TerminationMessageReadFile)
	for i := range c.Ports {
		orDefault(&c.Ports[i].Protocol, v1.ProtocolTCP)
	}
	for _, env := range c.Env {
		if from := env.ValueFrom; from != nil {
			setFieldDefaults(from.FieldRef)
			if from.FileKeyRef != nil {
				orDefault(&from.FileKeyRef.Optional, new(bool))
			}
		}
	}
	for _, probe := range probesOf(c) {
		orDefault(&probe.TimeoutSeconds, 1)
		orDefault(&probe.PeriodSeconds, 10)
		orDefault(&probe.SuccessThreshold, 1)
		orDefault(&probe.FailureThreshold, 3)
		setHTTPDefaults(probe.HTTPGet)
		if probe.GRPC != nil {
			orDefault(&probe.GRPC.Service, new(string))
		}
	}
	for _, hook := range hooksOf(c) {
		setHTTPDefaults(hook.HTTPGet)
	}
}

func probesOf(c *v1.Container) []*v1.Probe {
	return nonNil(c.LivenessProbe, c.ReadinessProbe, c.StartupProbe)
}

func hooksOf(c *v1.Container) []*v1.LifecycleHandler {
	if c.Lifecycle == nil {
		return nil
	}
	return nonNil(c.Lifecycle.PostStart, c.Lifecycle.PreStop)
}

func nonNil[T any](pointers ...*T) (set []*T) {
	for _, p := range pointers {
		if p != nil {
			set = append(set, p)
		}
	}
	return set
}

func setHTTPDefaults(get *v1.HTTPGetAction) {
	if get != nil {
		orDefault(&get.Path, "/")
		orDefault(&get.Scheme, v1.URISchemeHTTP)
	}
}

func setFieldDefaults(field *v1.ObjectFieldSelector) {
	if field != nil {
		orDefault(&field.APIVersion, "v1")
	}
}

// repository matches the part of an image's name that follows the registry.
var repository = regexp.MustCompile(`^[a-z0-9]+(([./_]|__|-+)[a-z0-9]+)*$`)

// pullPolicy is Always for the tag "latest", which is also what an image with neither
// tag nor digest means. A name that is not valid, such as "IMAGE", has no tag.
func pullPolicy(image string) v1.PullPolicy {
	name, _, hasDigest := strings.Cut(image, "@")
	if first, rest, found := strings.Cut(name, "/"); found && (strings.ContainsAny(first, ".:") || first != strings.ToLower(first)) {
		name = rest
	}
	name, tag, hasTag := strings.Cut(name, ":")
	if (tag == "latest" || !hasTag && !hasDigest) && repository.MatchString(name) {
		return v1.PullAlways
	}
	return v1.PullIfNotPresent
}

func setVolumeDefaults(v *v1.VolumeSource) {
	if *v == (v1.VolumeSource{}) {
		v.EmptyDir = new(v1.EmptyDirVolumeSource)
	}
	if v.Image != nil {
		orDefault(&v.Image.PullPolicy, pullPolicy(v.Image.Reference))
	}
	if v.HostPath != nil {
		orDefault(&v.HostPath.Type, new(v1.HostPathType))
	}
	if v.Secret != nil {
		orDefault(&v.Secret.DefaultMode, ptr.To(v1.SecretVolumeSourceDefaultMode))
	}
	if v.ConfigMap != nil {
		orDefault(&v.ConfigMap.DefaultMode, ptr.To(v1.ConfigMapVolumeSourceDefaultMode))
	}
	if v.DownwardAPI != nil {
		orDefault(&v.DownwardAPI.DefaultMode, ptr.To(v1.DownwardAPIVolumeSourceDefaultMode))
		setFileDefaults(v.DownwardAPI.Items)
	}
	if v.Projected != nil {
		orDefault(&v.Projected.DefaultMode, ptr.To(v1.ProjectedVolumeSourceDefaultMode))
		for _, source := range v.Projected.Sources {
			if source.DownwardAPI != nil {
				setFileDefaults(source.DownwardAPI.Items)
			}
			if source.ServiceAccountToken != nil {
				orDefault(&source.ServiceAccountToken.ExpirationSeconds, ptr.To[int64](3600))
			}
		}
	}
	if v.Ephemeral != nil && v.Ephemeral.VolumeClaimTemplate != nil {
		setClaimDefaults(&v.Ephemeral.VolumeClaimTemplate.Spec)
	}
}

func setFileDefaults(files []v1.DownwardAPIVolumeFile) {
	for _, file := range files {
		setFieldDefaults(file.FieldRef)
	}
}

func setClaimDefaults(spec *v1.PersistentVolumeClaimSpec) {
	orDefault(&spec.VolumeMode, ptr.To(v1.PersistentVolumeFilesystem))
}

// setDiskDefaults is for the storage drivers that are, or were, part of Kubernetes.
func setDiskDefaults(v *v1.VolumeSource) {
	if v.ISCSI != nil {
		orDefault(&v.ISCSI.ISCSIInterface, "default")
	}
	if v.RBD != nil {
		orDefault(&v.RBD.RBDPool, "rbd")
		orDefault(&v.RBD.RadosUser, "admin")
		orDefault(&v.RBD.Keyring, "/etc/ceph/keyring")
	}
	if v.AzureDisk != nil {
		orDefault(&v.AzureDisk.CachingMode, ptr.To(v1.AzureDataDiskCachingReadWrite))
		orDefault(&v.AzureDisk.FSType, ptr.To("ext4"))
		orDefault(&v.AzureDisk.ReadOnly, new(bool))
		orDefault(&v.AzureDisk.Kind, ptr.To(v1.AzureSharedBlobDisk))
	}
	if v.ScaleIO != nil {
		orDefault(&v.ScaleIO.StorageMode, "ThinProvisioned")
		orDefault(&v.ScaleIO.FSType, "xfs")
	}
}
