package usage

import (
	"cmp"
	"iter"

	v1 "k8s.io/api/core/v1"
)

// AnyIP is the host IP of a port that is open on all of a node's addresses.
const AnyIP = "0.0.0.0"

// A Port is a port number of one protocol.
type Port struct {
	Protocol v1.Protocol
	Number   int32
}

// A HostPort is a port that a pod opens on its node.
type HostPort struct {
	Port
	IP string
}

// A Binding is where a port is open.
type Binding struct {
	Row int32
	IP  string
}

// Overlaps reports whether p clashes with the same port and protocol on this IP.
func (p HostPort) Overlaps(ip string) bool { return p.IP == ip || p.IP == AnyIP || ip == AnyIP }

// Conflicts reports whether two ports cannot both be open on one node.
func (p HostPort) Conflicts(other HostPort) bool { return p.Port == other.Port && p.Overlaps(other.IP) }

// HostPorts yields the ports that the pod's containers and sidecars open on its
// node. On the host's network that is every port, as the API server would fill
// in for a manifest.
func HostPorts(pod *v1.Pod) iter.Seq[HostPort] {
	return func(yield func(HostPort) bool) {
		open := func(c *v1.Container) bool {
			for _, p := range c.Ports {
				number := p.HostPort
				if pod.Spec.HostNetwork {
					number = cmp.Or(number, p.ContainerPort)
				}
				if number > 0 && !yield(HostPort{Port{cmp.Or(p.Protocol, v1.ProtocolTCP), number}, cmp.Or(p.HostIP, AnyIP)}) {
					return false
				}
			}
			return true
		}
		for i := range pod.Spec.InitContainers {
			if c := &pod.Spec.InitContainers[i]; isSidecar(c) && !open(c) {
				return
			}
		}
		for i := range pod.Spec.Containers {
			if !open(&pod.Spec.Containers[i]) {
				return
			}
		}
	}
}
