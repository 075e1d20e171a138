package arbiter

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

const schedulerName = "default"

// A scriptIndex holds the Scores, and what each namespace's Scheduler names.
type scriptIndex struct {
	byNamespace immutable.Map[string, immutable.Map[string, *Script]]
	named       immutable.Map[string, string]
}

func (x *scriptIndex) put(b *immutable.Batch, objects Objects) {
	for score := range object.NonNil(objects.Scores) {
		held := x.byNamespace.Slot(b, score.Namespace).Slot(b, score.Name)
		if *held != nil && (*held).code.Source == score.Spec.Logic {
			*held = (*held).WithWeight(score.Spec.Weight) // stays compiled
		} else {
			*held = newScript(object.Key(score).String(), score.Spec.Logic, score.Spec.Weight)
		}
	}
	for scheduler := range object.NonNil(objects.Schedulers) {
		if scheduler.Name == schedulerName {
			x.named.Set(b, scheduler.Namespace, scheduler.Spec.Score)
		}
	}
}

func (x *scriptIndex) delete(b *immutable.Batch, objects Objects) {
	for score := range object.NonNil(objects.Scores) {
		scripts := x.byNamespace.Slot(b, score.Namespace)
		scripts.Delete(b, score.Name)
		if scripts.Len() == 0 {
			x.byNamespace.Delete(b, score.Namespace)
		}
	}
	for scheduler := range object.NonNil(objects.Schedulers) {
		if scheduler.Name == schedulerName {
			x.named.Delete(b, scheduler.Namespace)
		}
	}
}

// A choice is the scripts for one pod, and why others were skipped.
type choice struct {
	scripts     []*Script
	diagnostics []Diagnostic
}

func (c *choice) note(script, format string, args ...any) {
	c.diagnostics = append(c.diagnostics, Diagnostic{Script: script, Message: fmt.Sprintf(format, args...)})
}

// choose takes the enabled Scores of the nearest namespace. If there are none, it
// takes the Score that the Scheduler names.
func (x *scriptIndex) choose(podNamespace string, o Options) choice {
	if len(o.Scripts) > 0 {
		return choice{scripts: o.Scripts}
	}
	var c choice
	offered := x.nearest(&c, podNamespace, o)
	for _, script := range offered {
		if script.weight > 0 && !script.blank() {
			c.scripts = append(c.scripts, script)
		}
	}
	var named *Script
	if len(c.scripts) == 0 {
		named = x.chooseNamed(&c, o)
	}
	for _, script := range offered {
		switch {
		case script == named:
		case script.blank():
			c.note(script.name, "Score %s is ignored: its logic is blank", script.name)
		case script.weight <= 0:
			c.note(script.name, "Score %s is ignored: it has no positive weight", script.name)
		}
	}
	return c
}

// chooseNamed adds to c the Score that the home namespace's Scheduler names, if it
// can run. It returns that Score, or nil if there is none.
func (x *scriptIndex) chooseNamed(c *choice, o Options) *Script {
	name, hasScheduler := x.named.Get(o.HomeNamespace)
	if !hasScheduler || !o.allows(o.HomeNamespace) {
		return nil
	}
	named := x.byNamespace.At(o.HomeNamespace).At(name)
	if named == nil || named.blank() {
		c.note(o.HomeNamespace+"/"+name, "Scheduler %s/%s names Score %q, which is missing or blank", o.HomeNamespace, schedulerName, name)
	} else {
		c.scripts = []*Script{named.WithWeight(1)}
	}
	return named
}

// nearest returns the Scores, enabled or not, of the first namespace that has any.
func (x *scriptIndex) nearest(c *choice, podNamespace string, o Options) []*Script {
	namespaces := []string{cmp.Or(podNamespace, o.HomeNamespace), o.HomeNamespace, metav1.NamespaceSystem}
	if podNamespace == metav1.NamespaceSystem {
		namespaces = namespaces[:1]
	}
	for _, namespace := range slices.Compact(namespaces) {
		held := x.byNamespace.At(namespace)
		if held.Len() == 0 {
			continue
		}
		if !o.allows(namespace) {
			c.note("", "the Scores of namespace %s are ignored: it may not supply scripts", namespace)
			continue
		}
		var scripts []*Script
		for _, name := range slices.Sorted(held.Keys()) {
			scripts = append(scripts, held.At(name))
		}
		return scripts
	}
	return nil
}

func (s *Script) blank() bool { return strings.TrimSpace(s.code.Source) == "" }
