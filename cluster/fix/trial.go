package fix

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

// An edit is one thing to do. It has one of editPods, edited, deletes and addLike.
type edit struct {
	kind    Kind
	summary string
	// editPods changes the workload's template, or if that cannot change, its waiting pods.
	editPods func(*v1.PodSpec)
	// edited is an object as it is to be.
	edited  apiObject
	deletes []cluster.Key
	// movesOff is the node of those pods, if their replacements must not come back to it.
	movesOff string
	// addLike is a node of which to add as many copies as it takes.
	addLike *v1.Node
}

type apiObject interface {
	metav1.Object
	runtime.Object
}

func keyOf(o metav1.Object) cluster.Key { return cluster.Key(object.Key(o)) }

func kindOf(o apiObject) string { return reflect.TypeOf(o).Elem().Name() }

// A trial is the question with an idea carried out.
type trial struct {
	Question
	// first are the changes that come before those of the question.
	first  []cluster.Change
	fix    Fix
	result *cluster.Result
}

// mostNewNodes keeps a fix small.
const mostNewNodes = 20

// try returns nil if the idea changes nothing or does harm, or if no trials are left.
func (s *search) try(ctx context.Context, i idea) (t *trial, err error) {
	t = &trial{Question: s.Question, fix: Fix{For: s.workload}}
	var summaries []string
	var podEdits []func(*v1.PodSpec)
	for _, e := range i {
		if summaries = append(summaries, e.summary); e.kind != "" && !slices.Contains(t.fix.Kinds, e.kind) {
			t.fix.Kinds = append(t.fix.Kinds, e.kind)
		}
		switch {
		case e.editPods != nil:
			podEdits = append(podEdits, e.editPods)
		case e.edited != nil && !s.put(t, e.edited):
			return nil, nil //nolint:nilnil // there is nothing to try
		case e.addLike != nil:
			t.Options.Templates, t.Options.MaxNodes = []*v1.Node{e.addLike}, mostNewNodes
		}
		t.fix.Deleted, t.fix.MovedOff = append(t.fix.Deleted, e.deletes...), cmp.Or(e.movesOff, t.fix.MovedOff)
	}
	t.fix.Summary = strings.Join(summaries, ", and ")
	if len(podEdits) > 0 && !s.editPods(t, podEdits) || s.trialsLeft == 0 {
		return nil, nil //nolint:nilnil // there is nothing to try
	}
	s.trialsLeft--
	if harmless, err := t.deletePods(ctx); err != nil || !harmless {
		return nil, err
	}
	if t.result, err = t.Snapshot.Simulate(ctx, t.Options, append(t.first, t.AllChanges()...)...); err == nil {
		t.fix.Verdict = t.result.Verdict
		if len(s.Options.Templates) == 0 && len(t.Options.Templates) > 0 {
			t.fix.NewNodes = t.result.Added
		}
	}
	return t, err
}

// deletePods reports false if a move would cost some workload a pod.
func (t *trial) deletePods(ctx context.Context) (harmless bool, err error) {
	var deletions []cluster.Change
	for _, pod := range t.fix.Deleted {
		deletions = append(deletions, cluster.Delete(cluster.Workload{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name}))
		t.Pods = slices.DeleteFunc(slices.Clone(t.Pods), func(p *v1.Pod) bool { return keyOf(p) == pod })
	}
	node, commands := t.Snapshot.Node(t.fix.MovedOff), deleteCommands(t.fix.Deleted)
	if node == nil {
		t.first, t.fix.Commands = append(t.first, deletions...), append(t.fix.Commands, commands...)
		return true, nil
	}
	commands = slices.Concat([]string{"kubectl cordon " + quote(node.Name)}, commands, []string{"kubectl uncordon " + quote(node.Name)})
	t.fix.Commands = append(commands, t.fix.Commands...)
	cordoned := new(*node)
	cordoned.Spec.Unschedulable = true
	moved, err := t.Snapshot.With(cluster.Objects{Nodes: []*v1.Node{cordoned}}).Simulate(ctx, cluster.SimulateOptions{Options: t.Options.Options}, deletions...)
	if err != nil {
		return false, err
	}
	t.Snapshot = moved.Snapshot.With(cluster.Objects{Nodes: []*v1.Node{node}})
	return moved.Verdict != verdict.No && !slices.ContainsFunc(moved.Findings, func(f verdict.Finding) bool { return f.Code == verdict.Preempted }), nil
}

// editPods reports whether that changed anything.
func (s *search) editPods(t *trial, edits []func(*v1.PodSpec)) (changed bool) {
	editAll := func(spec *v1.PodSpec) {
		for _, edit := range edits {
			edit(spec)
		}
	}
	workload, isManifest := s.find(s.workload)
	// Neither a pod nor a Job's template can change once it exists.
	if isManifest || object.TemplateOf(workload) != nil && s.workload.Kind != "Job" {
		own, _ := workload.DeepCopyObject().(apiObject)
		if pod, isPod := own.(*v1.Pod); isPod {
			editAll(&pod.Spec)
		} else if template := object.TemplateOf(own); template != nil {
			editAll(&template.Spec)
		}
		return s.put(t, own)
	}
	t.Pods = slices.Clone(t.Pods)
	for i, pod := range t.Pods {
		if s.Snapshot.WorkloadOf(pod) != s.workload {
			continue
		}
		t.Pods[i] = pod.DeepCopy()
		editAll(&t.Pods[i].Spec)
		if operations := diff(pod, t.Pods[i]); len(operations) > 0 && !changed {
			changed = true
			t.fix.Patches = append(t.fix.Patches, Patch{Object: nameOf(pod), Operations: operations})
			t.fix.Summary += "; its pods must be created anew for that"
		}
	}
	return changed
}

// put makes an edited object part of a trial, and reports whether it differs from the original.
func (s *search) put(t *trial, edited apiObject) bool {
	original, isManifest := s.find(cluster.Workload{Kind: kindOf(edited), Namespace: edited.GetNamespace(), Name: edited.GetName()})
	if original == nil {
		return false
	}
	patch := Patch{Object: nameOf(edited), InManifest: isManifest, Operations: diff(original, edited)}
	t.fix.Patches = append(t.fix.Patches, patch)
	if isManifest {
		t.Manifests = new(with(*t.Manifests, edited))
	} else {
		t.first = append(t.first, cluster.Apply(with(cluster.Objects{}, edited)))
		t.fix.Commands = append(t.fix.Commands, patchCommand(edited, patch.Operations))
	}
	return len(patch.Operations) > 0
}

// find returns an object of any kind, or nil. A manifest counts before what exists.
func (s *search) find(name cluster.Workload) (o apiObject, isManifest bool) {
	if s.Manifests != nil {
		if o = findIn(s.Manifests, name); o != nil {
			return o, true
		}
	}
	return findIn(new(s.existing()), name), false
}

// listOf returns the field that holds a kind, or an empty list.
func listOf(objects *cluster.Objects, kind string) reflect.Value {
	for field, list := range reflect.ValueOf(objects).Elem().Fields() {
		if field.Type.Kind() == reflect.Slice && field.Type.Elem().Elem().Name() == kind {
			return list
		}
	}
	return reflect.ValueOf([]apiObject(nil))
}

func findIn(objects *cluster.Objects, name cluster.Workload) apiObject {
	for _, item := range listOf(objects, name.Kind).Seq2() {
		if o, ok := reflect.TypeAssert[apiObject](item); ok && !item.IsNil() && o.GetNamespace() == name.Namespace && o.GetName() == name.Name {
			return o
		}
	}
	return nil
}

// with returns the objects with one more, which takes the place of any of its name.
func with(objects cluster.Objects, o apiObject) cluster.Objects {
	list := listOf(&objects, kindOf(o))
	own, replaced := reflect.Zero(list.Type()), false
	for _, item := range list.Seq2() {
		if other, _ := reflect.TypeAssert[apiObject](item); !item.IsNil() && keyOf(other) == keyOf(o) {
			item, replaced = reflect.ValueOf(o), true
		}
		own = reflect.Append(own, item)
	}
	if !replaced {
		own = reflect.Append(own, reflect.ValueOf(o))
	}
	list.Set(own)
	return objects
}
