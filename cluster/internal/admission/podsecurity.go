package admission

import (
	"math"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// The Pod Security Standards are written out here, and compared with
// k8s.io/pod-security-admission in a parity test. That module would add the API server
// and client-go to every user's module graph, and its v0.34 lacks the later rules.

const (
	enforceLabel        = "pod-security.kubernetes.io/enforce"
	enforceVersionLabel = "pod-security.kubernetes.io/enforce-version"
)

// A review collects the rules that one pod breaks.
type review struct {
	pod *v1.Pod
	// minor is the version of the standards, such as 30 for v1.30.
	minor  int
	broken []string
}

func (r *review) forbid(found bool, what string) {
	if found && !slices.Contains(r.broken, what) {
		r.broken = append(r.broken, what)
	}
}

func checkPodSecurity(s *state.State, pod *v1.Pod) error {
	namespace := state.Get[*v1.Namespace](s, "", pod.Namespace)
	if namespace == nil {
		return nil
	}
	level, set := namespace.Labels[enforceLabel]
	if !set || level == "privileged" {
		return nil
	}
	r, version := review{pod: pod, minor: math.MaxInt}, "latest"
	if text, pinned := strings.CutPrefix(namespace.Labels[enforceVersionLabel], "v1."); pinned {
		if minor, err := strconv.Atoi(text); err == nil && minor >= 0 && strconv.Itoa(minor) == text {
			r.minor, version = minor, "v1."+text
		}
	}
	r.baseline()
	if level != "baseline" { // The API server takes a level that it does not know for the strictest.
		level = "restricted"
		r.restricted()
	}
	if len(r.broken) == 0 {
		return nil
	}
	return refuse(verdict.PodSecurity, "violates PodSecurity \"%s:%s\": %s", level, version, strings.Join(r.broken, ", "))
}

var (
	noPodContext v1.PodSecurityContext
	noContext    v1.SecurityContext
)

func podContext(spec *v1.PodSpec) *v1.PodSecurityContext {
	if spec.SecurityContext == nil {
		return &noPodContext
	}
	return spec.SecurityContext
}

func contextOf(c *v1.Container) *v1.SecurityContext {
	if c.SecurityContext == nil {
		return &noContext
	}
	return c.SecurityContext
}

var baselineCapabilities = []v1.Capability{
	"AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE", "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT",
}

// safeSysctls holds the version from which each is allowed.
var safeSysctls = map[string]int{
	"kernel.shm_rmid_forced": 0, "net.ipv4.ip_local_port_range": 0, "net.ipv4.ip_unprivileged_port_start": 0,
	"net.ipv4.ping_group_range": 0, "net.ipv4.tcp_syncookies": 0,
	"net.ipv4.ip_local_reserved_ports": 27,
	"net.ipv4.tcp_fin_timeout":         29, "net.ipv4.tcp_keepalive_intvl": 29, "net.ipv4.tcp_keepalive_probes": 29, "net.ipv4.tcp_keepalive_time": 29,
	"net.ipv4.tcp_rmem": 32, "net.ipv4.tcp_wmem": 32,
	"net.ipv4.tcp_notsent_lowat": 37, "net.ipv4.tcp_slow_start_after_idle": 37,
}

// inUserNamespace reports whether the pod gets the milder rules for pods whose root
// user is not the node's.
func (r *review) inUserNamespace() bool {
	return r.minor >= 35 && !ptr.Deref(r.pod.Spec.HostUsers, true)
}

func (r *review) baseline() {
	spec, own := &r.pod.Spec, podContext(&r.pod.Spec)
	r.forbid(spec.HostNetwork, "hostNetwork")
	r.forbid(spec.HostPID, "hostPID")
	r.forbid(spec.HostIPC, "hostIPC")
	for i := range spec.Volumes {
		r.forbid(spec.Volumes[i].HostPath != nil, "a hostPath volume")
	}
	for _, sysctl := range own.Sysctls {
		if since, safe := safeSysctls[sysctl.Name]; !safe || r.minor < since {
			r.forbid(true, "the sysctl "+sysctl.Name)
		}
	}
	r.profiles(own.AppArmorProfile, own.SELinuxOptions, own.SeccompProfile, own.WindowsOptions)
	r.annotations()
	for c := range containers(spec) {
		r.baselineContainer(c)
	}
}

func (r *review) baselineContainer(c *v1.Container) {
	own := contextOf(c)
	r.forbid(ptr.Deref(own.Privileged, false), "a privileged container")
	r.forbid(!r.inUserNamespace() && unmasksProc(own), "an unmasked procMount")
	r.profiles(own.AppArmorProfile, own.SELinuxOptions, own.SeccompProfile, own.WindowsOptions)
	for _, capability := range ptr.Deref(own.Capabilities, v1.Capabilities{}).Add {
		if !slices.Contains(baselineCapabilities, capability) {
			r.forbid(true, "the capability "+string(capability))
		}
	}
	for _, port := range c.Ports {
		r.forbid(port.HostPort != 0, "a hostPort")
	}
	r.forbid(r.minor >= 34 && callsOtherHost(c), "a probe or hook that names a host")
}

func callsOtherHost(c *v1.Container) bool {
	namesHost := func(get *v1.HTTPGetAction, socket *v1.TCPSocketAction) bool {
		return get != nil && get.Host != "" || socket != nil && socket.Host != ""
	}
	return slices.ContainsFunc(probesOf(c), func(p *v1.Probe) bool { return namesHost(p.HTTPGet, p.TCPSocket) }) ||
		slices.ContainsFunc(hooksOf(c), func(h *v1.LifecycleHandler) bool { return namesHost(h.HTTPGet, h.TCPSocket) })
}

func unmasksProc(own *v1.SecurityContext) bool {
	return ptr.Deref(own.ProcMount, v1.DefaultProcMount) != v1.DefaultProcMount
}

// profiles has the rules for what both a pod and a container can set.
func (r *review) profiles(appArmor *v1.AppArmorProfile, seLinux *v1.SELinuxOptions, seccomp *v1.SeccompProfile, windows *v1.WindowsSecurityContextOptions) {
	r.forbid(appArmor != nil && appArmor.Type != v1.AppArmorProfileTypeRuntimeDefault && appArmor.Type != v1.AppArmorProfileTypeLocalhost, "an unconfined appArmorProfile")
	r.forbid(r.minor >= 19 && seccomp != nil && seccomp.Type != v1.SeccompProfileTypeRuntimeDefault && seccomp.Type != v1.SeccompProfileTypeLocalhost, "an unconfined seccompProfile")
	r.forbid(windows != nil && ptr.Deref(windows.HostProcess, false), "a hostProcess")
	if seLinux != nil {
		usual := slices.Contains([]string{"", "container_t", "container_init_t", "container_kvm_t"}, seLinux.Type) || r.minor >= 31 && seLinux.Type == "container_engine_t"
		r.forbid(!usual || seLinux.User != "" || seLinux.Role != "", "seLinuxOptions of its own")
	}
}

// annotations is for the profiles that were annotations before they became fields.
func (r *review) annotations() {
	confined := func(profile string) bool {
		return profile == "runtime/default" || strings.HasPrefix(profile, "localhost/")
	}
	unconfined := false
	for key, profile := range r.pod.Annotations {
		unconfined = unconfined || strings.HasPrefix(key, "container.apparmor.security.beta.kubernetes.io/") && profile != "" && !confined(profile)
	}
	r.forbid(unconfined, "an unconfined appArmorProfile")
	if r.minor >= 19 {
		return
	}
	seccomp := func(key string) {
		profile, set := r.pod.Annotations[key]
		r.forbid(set && !confined(profile) && profile != "docker/default", "an unconfined seccompProfile")
	}
	seccomp("seccomp.security.alpha.kubernetes.io/pod")
	for c := range containers(&r.pod.Spec) {
		seccomp("container.seccomp.security.alpha.kubernetes.io/" + c.Name)
	}
}

func (r *review) restricted() {
	spec, pod := &r.pod.Spec, podContext(&r.pod.Spec)
	for i := range spec.Volumes {
		other := spec.Volumes[i].VolumeSource
		other.ConfigMap, other.CSI, other.DownwardAPI, other.EmptyDir, other.Ephemeral = nil, nil, nil, nil, nil
		other.Image, other.PersistentVolumeClaim, other.Projected, other.Secret = nil, nil, nil, nil
		other.HostPath = nil // The baseline has reported it.
		r.forbid(other != v1.VolumeSource{}, "a volume of a restricted type")
	}
	r.user(pod.RunAsUser, ptr.Deref(pod.RunAsNonRoot, true))
	for c := range containers(spec) {
		own := contextOf(c)
		r.user(own.RunAsUser, ptr.Deref(own.RunAsNonRoot, ptr.Deref(pod.RunAsNonRoot, false)))
		r.forbid(unmasksProc(own), "an unmasked procMount")
		if r.minor >= 25 && isWindows(spec) {
			continue // The rest is for Linux.
		}
		r.forbid(r.minor >= 8 && ptr.Deref(own.AllowPrivilegeEscalation, true), "allowPrivilegeEscalation is not false")
		r.forbid(r.minor >= 19 && own.SeccompProfile == nil && pod.SeccompProfile == nil, "no seccompProfile")
		capabilities := ptr.Deref(own.Capabilities, v1.Capabilities{})
		r.forbid(r.minor >= 22 && !slices.Contains(capabilities.Drop, "ALL"), "capabilities.drop lacks ALL")
		for _, capability := range capabilities.Add {
			if r.minor >= 22 && capability != "NET_BIND_SERVICE" {
				r.forbid(true, "the capability "+string(capability))
			}
		}
	}
}

func (r *review) user(id *int64, nonRoot bool) {
	if !r.inUserNamespace() {
		r.forbid(!nonRoot, "runAsNonRoot is not true")
		r.forbid(r.minor >= 23 && id != nil && *id == 0, "runAsUser is 0")
	}
}
