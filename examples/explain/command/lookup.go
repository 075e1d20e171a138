package command

import (
	"fmt"
	"path"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/dump"
)

func keyOf(o metav1.Object) cluster.Key {
	return cluster.Key{Namespace: o.GetNamespace(), Name: o.GetName()}
}

// namesOf returns each object's name, after its namespace if it has one.
func namesOf[O metav1.Object](objects []O) []string {
	names := make([]string, len(objects))
	for i, o := range objects {
		names[i] = path.Join(o.GetNamespace(), o.GetName())
	}
	return names
}

func (in *input) pod(key cluster.Key) (*v1.Pod, error) {
	if pod := in.snapshot.Pod(key.Namespace, key.Name); pod != nil {
		return pod, nil
	}
	return nil, in.lacksOne("pod", key.String(), namesOf(in.objects.Pods))
}

// workloadNames returns the namespace and name of each workload of a kind.
func workloadNames(o cluster.Objects, kind string) []string {
	switch kind {
	case "Deployment":
		return namesOf(o.Deployments)
	case "ReplicaSet":
		return namesOf(o.ReplicaSets)
	case "ReplicationController":
		return namesOf(o.ReplicationControllers)
	case "StatefulSet":
		return namesOf(o.StatefulSets)
	case "DaemonSet":
		return namesOf(o.DaemonSets)
	case "Job":
		return namesOf(o.Jobs)
	case "CronJob":
		return namesOf(o.CronJobs)
	case "Pod":
		return namesOf(o.Pods)
	default:
		return nil
	}
}

func hasWorkload(o cluster.Objects, w cluster.Workload) bool {
	return slices.Contains(workloadNames(o, w.Kind), w.Namespace+"/"+w.Name)
}

func (in *input) lacksWorkload(w cluster.Workload) error {
	return in.lacksOne(w.Kind, w.Namespace+"/"+w.Name, workloadNames(in.objects, w.Kind))
}

// lacksOne reports that the input has no object of this kind and name. It names the
// nearest of the others, or if there are none, says how to get them.
func (in *input) lacksOne(kind, name string, others []string) error {
	switch {
	case in.isSample:
		return in.lacks(kind + " " + name)
	case in.isLive && len(others) > 0:
		return fmt.Errorf("the cluster has no %s %s, but it has %s", kind, name, nearest(name, others))
	case len(others) == 0:
		return in.lacks(fmt.Sprintf("%s %s, and no other", kind, name))
	default:
		return fmt.Errorf("the input has no %s %s, but it has %s", kind, name, nearest(name, others))
	}
}

// lacks reports that the input has no such thing, as in "nodes".
func (in *input) lacks(what string) error {
	if in.isLive {
		return fmt.Errorf("the cluster has no %s, as far as the account may see", what)
	}
	if in.isSample {
		return fmt.Errorf("the embedded sample has no %s; to read your own cluster, pass -f with a dump from: %s", what, dump.Command)
	}
	return fmt.Errorf("the input has no %s; make a full dump with: %s", what, dump.Command)
}

// nearest prefers the same name in another namespace, and then the fewest edits.
func nearest(name string, others []string) (best string) {
	const longestName = 320 // a namespace and a name
	name, fewest := name[:min(len(name), longestName)], -1
	for _, other := range slices.Sorted(slices.Values(others)) {
		if path.Base(other) == path.Base(name) {
			return other
		}
		if edits := editDistance(name, other[:min(len(other), longestName)]); fewest < 0 || edits < fewest {
			best, fewest = other, edits
		}
	}
	return best
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
