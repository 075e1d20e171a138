package admission_test

import (
	"strings"
	"testing"
)

func TestPodSecurity(t *testing.T) {
	const strict = "runAsNonRoot: true, allowPrivilegeEscalation: false, seccompProfile: {type: RuntimeDefault}, capabilities: {drop: [ALL]}"
	secured := func(context, spec string) string {
		return "Pod p spec: {containers: [{securityContext: {" + context + "}}], " + spec + "}"
	}
	sysctl := secured("", "securityContext: {sysctls: [{name: net.ipv4.tcp_rmem}]}")
	for _, row := range []struct{ policy, pod, want string }{
		{"privileged:latest", secured("privileged: true", ""), ""},
		{"baseline:latest", secured("", ""), ""},
		{"baseline:latest", secured("privileged: true, capabilities: {add: [CHOWN, NET_ADMIN]}", "hostPID: true, volumes: [{hostPath: {}}]"),
			"hostPID, a hostPath volume, a privileged container, the capability NET_ADMIN"},
		{"baseline:latest", "Pod p spec: {hostNetwork: true, initContainers: [{ports: [{containerPort: 1}]}]}", "hostNetwork, a hostPort"},
		{"baseline:latest", "Pod p spec: {containers: [{livenessProbe: {tcpSocket: {host: a}}}]}", "a probe or hook that names a host"},
		{"baseline:v1.33", "Pod p spec: {containers: [{livenessProbe: {tcpSocket: {host: a}}}]}", ""},
		{"baseline:latest", secured("seLinuxOptions: {user: u}, seccompProfile: {type: Unconfined}, appArmorProfile: {type: Unconfined}", ""),
			"an unconfined appArmorProfile, an unconfined seccompProfile, seLinuxOptions of its own"},
		{"baseline:v1.18", secured("", "") + ", metadata: {annotations: {seccomp.security.alpha.kubernetes.io/pod: unconfined}}", "an unconfined seccompProfile"},
		{"baseline:v1.31", sysctl, "the sysctl net.ipv4.tcp_rmem"},
		{"baseline:v1.32", sysctl, ""},
		{"baseline:latest", secured("procMount: Unmasked", "hostUsers: false"), ""},
		{"restricted:latest", secured(strict+", procMount: Unmasked", "hostUsers: false"), "an unmasked procMount"},
		{"restricted:latest", secured(strict, "volumes: [{name: a}, {name: b, secret: {}}]"), ""},
		{"restricted:latest", secured(strict+", runAsUser: 0", "volumes: [{nfs: {}}]"), "a volume of a restricted type, runAsUser is 0"},
		{"restricted:latest", secured("", ""), "runAsNonRoot is not true, allowPrivilegeEscalation is not false, no seccompProfile, capabilities.drop lacks ALL"},
		{"restricted:latest", secured("", "os: {name: windows}, securityContext: {runAsNonRoot: true}"), ""},
	} {
		level, version, _ := strings.Cut(row.policy, ":")
		namespace := "Namespace ns metadata: {labels: {pod-security.kubernetes.io/enforce: " + level + ", pod-security.kubernetes.io/enforce-version: " + version + "}}"
		if row.want != "" {
			row.want = `PodSecurity: violates PodSecurity "` + row.policy + `": ` + row.want
		}
		checkCreations(t, []creation{{row.pod, []string{namespace}, row.want}})
	}
	checkCreations(t, []creation{{secured("", ""), []string{"Namespace ns metadata: {labels: {pod-security.kubernetes.io/warn: restricted}}"}, ""}})
}
