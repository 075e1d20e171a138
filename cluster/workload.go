package cluster

import (
	"fmt"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/controllers"
)

// A Workload names a controller of pods. In JSON it is "Kind/namespace/name".
type Workload struct {
	// Kind is as in a manifest, such as "StatefulSet".
	Kind      string
	Namespace string
	Name      string
}

// String returns "Kind/namespace/name".
func (w Workload) String() string { return w.Kind + "/" + w.Namespace + "/" + w.Name }

// MarshalText returns "Kind/namespace/name".
func (w Workload) MarshalText() ([]byte, error) { return []byte(w.String()), nil }

// UnmarshalText undoes [Workload.MarshalText].
func (w *Workload) UnmarshalText(text []byte) error {
	parts := strings.SplitN(string(text), "/", 3)
	if len(parts) != 3 {
		return fmt.Errorf("%q is not KIND/NAMESPACE/NAME", text)
	}
	*w = Workload{parts[0], parts[1], parts[2]}
	return nil
}

// WorkloadOf returns the pod's controller, or that controller's Deployment. For a
// pod without a controller it returns the pod itself, with the kind "Pod".
func (s *Snapshot) WorkloadOf(pod *v1.Pod) Workload {
	return Workload(controllers.WorkloadOf(s.state(), pod))
}
