package runner

import (
	"fmt"

	"github.com/schedpolicy/schedpolicy/arbiter/internal/jsonview"
)

// All that a run can learn lies below two roots. One holds what is the same for
// every node of a job, and the other what is not. These are their keys.
const (
	KeyPod  = "pod"
	KeyNode = "node"
	KeyNow  = "Date.now()"
	KeySeed = "Math.random()"
)

// PodRoot returns the root that holds the pod, the time and the job's part of the seed.
func (j *Job) PodRoot() jsonview.Object { return (*podRoot)(j) }

type podRoot Job

func (*podRoot) Keys() []string { return []string{KeyNow, KeySeed, KeyPod} }

func (r *podRoot) Field(key string) (jsonview.Value, bool) {
	switch key {
	case KeyPod:
		return r.Pod, true
	case KeyNow:
		return fmt.Sprint(r.Now.Unix(), r.Now.Nanosecond()), true
	case KeySeed:
		return fmt.Sprintf("%q", r.Seed), true
	default:
		return nil, false
	}
}

// A NodeRoot holds the node, and its part of the seed.
type NodeRoot struct{ Node Node }

// Keys implements [jsonview.Object].
func (NodeRoot) Keys() []string { return []string{KeySeed, KeyNode} }

// Field implements [jsonview.Object].
func (r NodeRoot) Field(key string) (jsonview.Value, bool) {
	switch key {
	case KeyNode:
		return r.Node.Global(), true
	case KeySeed:
		return r.Node.Name(), true
	default:
		return nil, false
	}
}
