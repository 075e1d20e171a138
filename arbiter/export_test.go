package arbiter

import "github.com/schedpolicy/schedpolicy/arbiter/internal/jsonview"

// SetPodGlobal lets a test put Go code where a script reads its pod.
func (e *Evaluation) SetPodGlobal(pod jsonview.Object) { e.pod = pod }
