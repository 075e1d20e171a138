package dump

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/internal/schedconfig"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// Options returns what [cluster.ParseConfiguration] makes of the last
// KubeSchedulerConfiguration that was read, with the profiles of those in ConfigMaps. It
// also fails if Carina's settings are faulty, as no decision would then be sound.
func (r *Reader) Options() (cluster.Options, error) {
	if _, err := r.carinaConfig(); err != nil {
		return cluster.Options{}, err
	}
	var options cluster.Options
	var findings []verdict.Finding
	profiles := map[string]cluster.Profile{}
	for _, e := range r.current(deployedKind) {
		if r.isIdle(e) {
			findings = append(findings, doubt(verdict.UnknownScheduler, "", e.source+": it is left out, as it is for the default scheduler but no pod mounts it: if it is in use, give the file itself"))
		}
	}
	for _, e := range r.configurations() {
		parsed, err := cluster.ParseConfiguration(e.text)
		if e.kind == deployedKind && err != nil { // Perhaps no scheduler uses it.
			findings = append(findings, doubt(verdict.UnknownScheduler, "", e.source+": "+err.Error()))
			continue
		} else if err != nil {
			return cluster.Options{}, fmt.Errorf("%s: %w", e.source, err)
		}
		// The embedded profile is the default scheduler's.
		_, hadDefault := profiles[v1.DefaultSchedulerName]
		if _, hasDefault := parsed.Profiles[v1.DefaultSchedulerName]; hasDefault || !hadDefault {
			options = parsed
		}
		maps.Copy(profiles, parsed.Profiles)
		options.Profiles = profiles
	}
	options.InputFindings = findings
	return options, nil
}

// PluginArgs returns the args that the configuration gives a plugin, such as "Arbiter",
// in the profile for a pod's spec.schedulerName. Without any, they are zero.
func PluginArgs[Args any](r *Reader, scheduler, plugin string) (Args, error) {
	var args, none Args
	for _, e := range slices.Backward(r.configurations()) {
		c, err := schedconfig.Parse(e.text)
		if err != nil && e.kind == deployedKind { // Options has a finding for it.
			continue
		} else if err != nil {
			return none, fmt.Errorf("%s: %s: %w", e.source, e.kind.Name, err)
		}
		i := slices.IndexFunc(c.Profiles, func(p schedconfig.Profile) bool { return p.SchedulerName == cmp.Or(scheduler, v1.DefaultSchedulerName) })
		if i < 0 {
			continue
		}
		for _, config := range c.Profiles[i].PluginConfig {
			if config.Name == plugin && len(config.Args) > 0 {
				err = kubejson.Unmarshal(config.Args, &args)
			}
		}
		if err != nil {
			return none, fmt.Errorf("%s: %s: args of %s: %w", e.source, e.kind.Name, plugin, err)
		}
		break
	}
	return args, nil
}

// configurations returns those that count. If two have the same scheduler name, the later one is used.
func (r *Reader) configurations() []entry {
	// Kustomize leaves the old versions of a ConfigMap behind, under other names.
	all := slices.SortedStableFunc(slices.Values(r.current(deployedKind)), func(a, b entry) int { return cmp.Compare(age(a.object), age(b.object)) })
	given := r.entries[configurationKind]
	return append(slices.DeleteFunc(all, r.isIdle), given[max(len(given)-1, 0):]...)
}

// isIdle is true for a configuration for the default scheduler in a dumped ConfigMap that no
// pod mounts. Anybody may create such a ConfigMap, and it must not change every answer.
func (r *Reader) isIdle(deployed entry) bool {
	c, err := schedconfig.Parse(deployed.text)
	if err != nil || isManifest(deployed.object) || !slices.ContainsFunc(c.Profiles, func(p schedconfig.Profile) bool { return p.SchedulerName == v1.DefaultSchedulerName }) {
		return false
	}
	name, _, _ := strings.Cut(deployed.object.GetName(), "/")
	return !slices.ContainsFunc(r.entries[builtIn["Pod"]], func(e entry) bool {
		pod, _ := e.object.(*v1.Pod)
		return pod.Namespace == deployed.object.GetNamespace() && slices.ContainsFunc(pod.Spec.Volumes, func(v v1.Volume) bool { return v.ConfigMap != nil && v.ConfigMap.Name == name })
	})
}

// age orders objects by their creation. A manifest is yet to be created.
func age(object metav1.Object) int64 {
	if created := object.GetCreationTimestamp(); !created.IsZero() {
		return created.Unix()
	}
	return math.MaxInt64
}

// mayHoldSettings is a quick check, so that other ConfigMaps are not decoded and their faults cause no error.
func mayHoldSettings(text []byte) bool {
	return bytes.Contains(text, []byte(configurationKind.Name)) || strings.HasSuffix(identify(text, "").GetName(), carinaSuffix)
}

// deployedKind is that of the configurations in ConfigMaps. Each is named after its ConfigMap and key.
var deployedKind = Kind{Name: configurationKind.Name, Namespaced: true}

// addDeployed does nothing in an overlay, whose schedulers do not run yet.
func (w *walker) addDeployed(m *v1.ConfigMap) {
	for _, key := range slices.Sorted(maps.Keys(m.Data)) {
		if w.reader.base != nil || !strings.Contains(m.Data[key], configurationKind.Name) {
			continue
		}
		p := w.reader.newParser(fmt.Sprintf("%s: %.253s", describe(configMapKind, m), key), strings.NewReader(m.Data[key]))
		if err := p.parse(); err != nil { // It may be a script that writes one.
			w.warn(fmt.Sprintf("%s: skipped, though it speaks of a %s: %v", p.source, configurationKind.Name, err))
		} else if i := slices.IndexFunc(p.entries, func(e entry) bool { return e.kind == configurationKind }); i >= 0 {
			names := &metav1.ObjectMeta{Namespace: m.Namespace, Name: m.Name + "/" + key, CreationTimestamp: m.CreationTimestamp}
			w.entries = append(w.entries, entry{deployedKind, w.source + ": " + p.source, names, p.entries[i].text})
		}
	}
}
