package admission

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/internal/merge"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
	"github.com/schedpolicy/schedpolicy/internal/storage/claims"
)

// This file removes from pods and volumes what no answer reads. It is here because an update
// must still be compared with what is left. A template keeps a digest of what it lost, and so
// is the same as a manifest's only if it was before.
const (
	specDigestKey        = "schedpolicy/redacted"
	annotationsDigestKey = "schedpolicy/redacted-annotations"
	// placeholder stands for a text whose presence is read.
	placeholder = "redacted"
)

// readAnnotations are the prefixes of the annotations that some answer reads.
var readAnnotations = []string{
	"schedpolicy/", "deployment.kubernetes.io/", "deprecated.daemonset.template.generation", "batch.kubernetes.io/", "helm.sh/hook",
	"kubectl.kubernetes.io/restartedAt", v1.PodDeletionCost, v1.MirrorPodAnnotationKey, "resource.kubernetes.io/",
	"pv.kubernetes.io/bind-completed", "volume.kubernetes.io/selected-node", v1.BetaStorageClassAnnotation, v1.MigratedPluginsAnnotationKey,
	"storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class", "csi.aliyun.com/", "carina.storage.io/",
	"scheduling.k8s.io/group-name", "scheduling.volcano.sh/group-name", podstate.DoNotDisrupt,
	podstate.SafeToEvict, "cluster-autoscaler.kubernetes.io/scale-down-disabled",
	"container.apparmor.security.beta.kubernetes.io/", "container.seccomp.security.alpha.kubernetes.io/", "seccomp.security.alpha.kubernetes.io/pod",
}

// SplitAnnotations returns the annotations that some answer reads, and the others.
func SplitAnnotations(all map[string]string) (read, others map[string]string) {
	read, others = maps.Clone(all), map[string]string{}
	for key, value := range all {
		if !slices.ContainsFunc(readAnnotations, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			others[key] = value
			delete(read, key)
		}
	}
	return read, others
}

// IsRedacted reports whether a template, a pod, a volume or a class has lost some of its spec.
func IsRedacted(o metav1.Object) bool {
	_, marked := o.GetAnnotations()[specDigestKey]
	return marked
}

// RedactTemplate returns a copy that has the API server's defaults. Doing so twice changes nothing.
func RedactTemplate(template *v1.PodTemplateSpec) *v1.PodTemplateSpec {
	t := new(*template)
	if t.Annotations = withDigest(t.Annotations); !IsRedacted(t) {
		h := new(hider)
		t.Spec = *defaulted(&t.Spec)
		h.podSpec(&t.Spec)
		t.Annotations = merge.Maps(t.Annotations, map[string]string{specDigestKey: h.digest()})
	}
	return t
}

// withDigest puts a digest in the place of the annotations that no answer reads.
func withDigest(annotations map[string]string) map[string]string {
	read, others := SplitAnnotations(annotations)
	if len(others) == 0 {
		return read
	}
	return merge.Maps(read, map[string]string{annotationsDigestKey: new(hider).add(others).digest()})
}

// RedactClaimTemplates returns a copy of those of a StatefulSet. Doing so twice changes nothing.
func RedactClaimTemplates(templates []v1.PersistentVolumeClaim) []v1.PersistentVolumeClaim {
	templates = slices.Clone(templates)
	for i := range templates {
		templates[i].Annotations = withDigest(templates[i].Annotations)
	}
	return templates
}

// These match the parameters of a StorageClass that may hold a credential or an address: the first by
// its key, and the second by a value such as a URL, an IP address, a host's name or a cloud's resource.
var (
	privateKey   = regexp.MustCompile(`(?i)secret|key|passw|pwd|auth|token|credential|user|url|server|endpoint|host|address|monitor|portal|source|share`)
	privateValue = regexp.MustCompile(`//|\\\\|[:@]|[\w-]+\.[\w-]+\.[\w-]+`)
	// poolKey matches those that name a pool of local storage. Placement reads them, so they stay.
	poolKey = regexp.MustCompile(`(?i)^(carina\.storage\.io/.*group-name|topolvm\.io/device-class|vgName|volgroup|vgpattern|poolname)$`)
)

// RedactClass returns a copy without its mount options and its private parameters.
func RedactClass(class *storagev1.StorageClass) *storagev1.StorageClass {
	class = class.DeepCopy()
	class.MountOptions = nil
	for key, value := range class.Parameters {
		if !poolKey.MatchString(key) && (privateKey.MatchString(key) || privateValue.MatchString(value)) {
			class.Parameters[key] = placeholder
			metav1.SetMetaDataAnnotation(&class.ObjectMeta, specDigestKey, "")
		}
	}
	return class
}

// RedactPod returns a copy with a redacted spec. It needs no digest, as a pod is never compared whole.
func RedactPod(pod *v1.Pod) *v1.Pod {
	pod = pod.DeepCopy()
	new(hider).podSpec(&pod.Spec)
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, specDigestKey, "")
	return pod
}

// RedactVolume returns a copy with a redacted source.
func RedactVolume(volume *v1.PersistentVolume) *v1.PersistentVolume {
	original, h := volume, new(hider)
	volume = volume.DeepCopy()
	volume.Spec.MountOptions = nil
	h.emptySources(reflect.ValueOf(&volume.Spec.PersistentVolumeSource).Elem())
	if csi := volume.Spec.CSI; csi != nil {
		volume.Spec.CSI = &v1.CSIPersistentVolumeSource{Driver: csi.Driver, VolumeHandle: csi.VolumeHandle, VolumeAttributes: h.attributes(csi.Driver, csi.VolumeAttributes)}
		if strings.Contains(csi.VolumeHandle, "#") { // That of an NFS or SMB share starts with its server.
			volume.Spec.CSI.VolumeHandle = new(hider).add(csi.VolumeHandle).digest()
		}
	}
	if !same(&original.Spec.PersistentVolumeSource, &volume.Spec.PersistentVolumeSource) {
		metav1.SetMetaDataAnnotation(&volume.ObjectMeta, specDigestKey, "")
	}
	return volume
}

// A hider gathers what is taken out of an object, as JSON.
type hider struct{ hidden []byte }

func (h *hider) add(value any) *hider {
	// An empty list is stored as none.
	if text, _ := json.Marshal(value); !slices.Contains([]string{"null", "[]", "{}"}, string(text)) { // API types always encode.
		h.hidden = append(h.hidden, text...)
	}
	h.hidden = append(h.hidden, '\n')
	return h
}

func (h *hider) digest() string {
	sum := sha256.Sum256(h.hidden)
	return hex.EncodeToString(sum[:8])
}

// hide empties the fields at these addresses.
func (h *hider) hide(fields ...any) {
	for _, field := range fields {
		h.add(field)
		reflect.ValueOf(field).Elem().SetZero()
	}
}

func (h *hider) podSpec(spec *v1.PodSpec) {
	h.hide(&spec.ServiceAccountName, &spec.DeprecatedServiceAccount, &spec.ImagePullSecrets, &spec.HostAliases, &spec.DNSConfig, &spec.Hostname, &spec.Subdomain, &spec.HostnameOverride)
	if c := spec.SecurityContext; c != nil && c.WindowsOptions != nil {
		h.hide(&c.WindowsOptions.GMSACredentialSpec)
	}
	for c := range containers(spec) {
		h.container(c)
	}
	for i := range spec.EphemeralContainers {
		h.container((*v1.Container)(&spec.EphemeralContainers[i].EphemeralContainerCommon))
	}
	for i := range spec.Volumes {
		source := &spec.Volumes[i].VolumeSource
		h.emptySources(reflect.ValueOf(source).Elem())
		if csi := source.CSI; csi != nil {
			h.hide(&csi.NodePublishSecretRef)
			csi.VolumeAttributes = h.attributes(csi.Driver, csi.VolumeAttributes)
		}
		if source.Ephemeral != nil && source.Ephemeral.VolumeClaimTemplate != nil {
			claim := source.Ephemeral.VolumeClaimTemplate
			read, others := SplitAnnotations(claim.Annotations)
			claim.Annotations = read
			h.add(others)
		}
	}
}

func (h *hider) container(c *v1.Container) {
	namesHost := callsOtherHost(c)
	h.hide(&c.Command, &c.Args, &c.WorkingDir, &c.Env, &c.EnvFrom, &c.LivenessProbe, &c.ReadinessProbe, &c.StartupProbe, &c.Lifecycle)
	if namesHost { // Pod Security reads that.
		c.LivenessProbe = &v1.Probe{ProbeHandler: v1.ProbeHandler{TCPSocket: &v1.TCPSocketAction{Host: placeholder}}}
	}
	for i := range c.VolumeMounts {
		h.hide(&c.VolumeMounts[i].MountPath, &c.VolumeMounts[i].SubPath, &c.VolumeMounts[i].SubPathExpr)
	}
	if own := c.SecurityContext; own != nil && own.WindowsOptions != nil {
		h.hide(&own.WindowsOptions.GMSACredentialSpec)
	}
}

// readSources are the kinds of volume of which more is read than their kind: the scheduler
// counts these disks, and finds their conflicts.
var readSources = []string{
	"PersistentVolumeClaim", "Ephemeral", "EmptyDir", "Image", "CSI", "Local", "GCEPersistentDisk", "AWSElasticBlockStore",
	"AzureDisk", "AzureFile", "Cinder", "PortworxVolume", "VsphereVolume", "RBD", "ISCSI",
}

// accessFields say how to reach such a disk, and not which it is.
var accessFields = []string{"SecretRef", "SecretName", "SecretNamespace", "RadosUser", "Keyring", "TargetPortal", "Portals", "InitiatorName", "CephMonitors"}

// emptySources leaves only the kind of any other source, also of those that later releases add.
func (h *hider) emptySources(sources reflect.Value) {
	for kind, source := range sources.Fields() {
		switch {
		case source.IsNil():
		case kind.Name == "HostPath":
			hostPath, _ := reflect.TypeAssert[*v1.HostPathVolumeSource](source)
			mayHoldData := claims.MayHoldData(hostPath)
			if h.hide(hostPath); !mayHoldData {
				hostPath.Path = "/"
			}
		case !slices.Contains(readSources, kind.Name):
			h.hide(source.Interface())
		default:
			for field, value := range source.Elem().Fields() {
				if slices.Contains(accessFields, field.Name) {
					h.hide(value.Addr().Interface())
				}
				if field.Name == "CephMonitors" { // Two images of one name conflict if they share a monitor.
					value.Set(reflect.ValueOf([]string{placeholder}))
				}
			}
		}
	}
}

// attributes keeps those of Carina and open-local, which name a volume's node and pool.
func (h *hider) attributes(driver string, attributes map[string]string) map[string]string {
	if slices.Contains([]string{"carina.storage.io", "local.csi.aliyun.com", "yodaplugin.csi.alibabacloud.com"}, driver) {
		return attributes
	}
	h.add(attributes)
	return nil
}
