package clustertest

import (
	"iter"
	"reflect"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
)

// UpdatesEqualRebuild checks that a snapshot which has followed changes decides as
// one built afresh from the same objects. It adds, replaces and removes objects of
// every kind, and empties and refills a node.
func UpdatesEqualRebuild(s Scenario, policy cluster.Policy) error {
	if _, err := s.firstAnswer(policy); err != nil {
		return err
	}
	for v := range s.versions(policy) {
		if err := s.sameAnswer("after "+v.change+", the answer is not that of a rebuild", s.answerOn(snapshotOf(v.holds, policy)), v.snapshot); err != nil {
			return err
		}
	}
	return nil
}

// KeepsOlderSnapshots checks that a snapshot decides as it did, whatever snapshots
// have been made from it since. A policy whose Update writes to shared state fails.
func KeepsOlderSnapshots(s Scenario, policy cluster.Policy) error {
	if _, err := s.firstAnswer(policy); err != nil {
		return err
	}
	var older []version
	var answers []answer
	for v := range s.versions(policy) {
		older, answers = append(older, v), append(answers, s.answerOn(v.snapshot))
	}
	for i, v := range older {
		if err := s.sameAnswer("later updates changed the answer of the snapshot made by "+v.change, answers[i], v.snapshot); err != nil {
			return err
		}
	}
	return nil
}

// A version is a snapshot after a change, with the objects that it should hold.
type version struct {
	change   string
	snapshot *cluster.Snapshot
	holds    cluster.Objects
}

// versions yields a history of changes. Each snapshot is made from the one before,
// and not until that has been yielded.
func (s Scenario) versions(policy cluster.Policy) iter.Seq[version] {
	type step struct {
		change string
		apply  func(*cluster.Snapshot) *cluster.Snapshot
		holds  cluster.Objects
	}
	with := func(change string, added, holds cluster.Objects) step {
		return step{change, func(snap *cluster.Snapshot) *cluster.Snapshot { return snap.With(added) }, holds}
	}
	without := func(change string, removed, holds cluster.Objects) step {
		return step{change, func(snap *cluster.Snapshot) *cluster.Snapshot { return snap.Without(removed) }, holds}
	}
	all := s.Objects
	even, odd, renamed := everyOther(all, 0), everyOther(all, 1), passNamesOn(all)
	even.CarinaConfig = nil
	steps := []step{
		with("adding every second object", odd, odd),
		with("adding all objects, each under the name of the next of its kind", renamed, renamed),
		with("replacing all objects", all, all),
		without("removing every second object", even, odd),
		without("removing the same objects again", even, odd),
		with("adding the removed objects again", even, all),
	}
	if len(all.Nodes) > 0 && all.Nodes[0] != nil {
		node, emptied := all.Nodes[0], all
		onNode := func(pod *v1.Pod) bool { return pod != nil && pod.Spec.NodeName == node.Name }
		emptied.Pods = slices.DeleteFunc(slices.Clone(all.Pods), onNode)
		pods := slices.DeleteFunc(slices.Clone(all.Pods), func(pod *v1.Pod) bool { return !onNode(pod) })
		steps = append(steps,
			step{"emptying node " + node.Name, func(snap *cluster.Snapshot) *cluster.Snapshot { return snap.WithNode(node, nil) }, emptied},
			step{"refilling node " + node.Name, func(snap *cluster.Snapshot) *cluster.Snapshot { return snap.WithNode(node, pods) }, all})
	}
	steps = append(steps,
		without("removing all objects", all, cluster.Objects{}),
		with("removing all objects and adding every second one", even, even))

	return func(yield func(version) bool) {
		snapshot := snapshotOf(cluster.Objects{}, policy)
		for _, step := range steps {
			snapshot = step.apply(snapshot)
			if !yield(version{step.change, snapshot, step.holds}) {
				return
			}
		}
	}
}

// everyOther keeps every second object of each kind, starting at this place.
func everyOther(objects cluster.Objects, first int) cluster.Objects {
	return rewriteLists(objects, func(list []metav1.Object) (kept []metav1.Object) {
		for i := first; i < len(list); i += 2 {
			kept = append(kept, list[i])
		}
		return kept
	})
}

// passNamesOn gives a copy of each object the identity of the next of its kind.
// That changes what every name stands for, without knowing any kind.
func passNamesOn(objects cluster.Objects) cluster.Objects {
	return rewriteLists(objects, func(list []metav1.Object) (renamed []metav1.Object) {
		for i, o := range list {
			shallow := reflect.New(reflect.TypeOf(o).Elem())
			shallow.Elem().Set(reflect.ValueOf(o).Elem())
			copied, next := shallow.Interface().(metav1.Object), list[(i+1)%len(list)]
			copied.SetNamespace(next.GetNamespace())
			copied.SetName(next.GetName())
			copied.SetUID(next.GetUID())
			renamed = append(renamed, copied)
		}
		return renamed
	})
}

// rewriteLists replaces the objects of each kind, leaving out nil entries.
func rewriteLists(objects cluster.Objects, rewrite func([]metav1.Object) []metav1.Object) cluster.Objects {
	for _, field := range reflect.ValueOf(&objects).Elem().Fields() {
		if field.Kind() != reflect.Slice {
			continue
		}
		var list []metav1.Object
		for _, item := range field.Seq2() {
			if !item.IsNil() {
				list = append(list, item.Interface().(metav1.Object))
			}
		}
		field.SetZero()
		for _, o := range rewrite(list) {
			field.Set(reflect.Append(field, reflect.ValueOf(o)))
		}
	}
	return objects
}
