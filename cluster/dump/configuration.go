package dump

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// Options returns what [cluster.ParseConfiguration] makes of the last
// KubeSchedulerConfiguration that was read, with the profiles of those in ConfigMaps. Its
// InputFindings are the doubts about what the reader and its overlays have read, such as
// a dump that lacks pods. It also fails if Carina's settings are faulty, as no decision
// would then be sound.
func (r *Reader) Options() (cluster.Options, error) {
	if _, err := r.carinaConfig(); err != nil {
		return cluster.Options{}, err
	}
	var options cluster.Options
	findings, profiles := r.inputFindings(), map[string]cluster.Profile{}
	for _, e := range r.configurations() {
		parsed, err := cluster.ParseConfiguration(e.text)
		if _, deployed := e.object.(*v1.ConfigMap); deployed && err != nil { // Perhaps no scheduler uses it.
			findings = append(findings, doubt(verdict.UnknownScheduler, "%s: %v", e.source, err))
			continue
		} else if err != nil {
			return cluster.Options{}, fmt.Errorf("%s: %w", e.source, err)
		}
		maps.Copy(profiles, parsed.Profiles)
		if _, isDefault, _ := findArgs(e.text, v1.DefaultSchedulerName, ""); isDefault {
			options = parsed
		}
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
		text, hasProfile, err := findArgs(e.text, cmp.Or(scheduler, v1.DefaultSchedulerName), plugin)
		if _, deployed := e.object.(*v1.ConfigMap); !hasProfile && (err == nil || deployed) {
			continue
		}
		if len(text) > 0 {
			err = kubejson.Unmarshal(text, &args)
		}
		if err != nil {
			return none, fmt.Errorf("%s: %s: args of %s: %w", e.source, e.kind.Name, plugin, err)
		}
		break
	}
	return args, nil
}

func findArgs(text []byte, scheduler, plugin string) (args json.RawMessage, hasProfile bool, err error) {
	var configuration struct {
		Profiles []struct {
			SchedulerName string `json:"schedulerName"`
			PluginConfig  []struct {
				Name string          `json:"name"`
				Args json.RawMessage `json:"args"`
			} `json:"pluginConfig"`
		} `json:"profiles"`
	}
	if err := kubejson.Unmarshal(text, &configuration); err != nil {
		return nil, false, err
	}
	for _, profile := range configuration.Profiles {
		if cmp.Or(profile.SchedulerName, v1.DefaultSchedulerName) != scheduler {
			continue
		}
		for _, config := range profile.PluginConfig {
			if config.Name == plugin {
				return config.Args, true, nil
			}
		}
		return nil, true, nil
	}
	return nil, false, nil
}

// configurations returns those that count. Of two with one scheduler name, the later holds.
func (r *Reader) configurations() []entry {
	// Kustomize leaves the old versions of a ConfigMap behind, under other names.
	all := slices.SortedStableFunc(slices.Values(r.deployed), func(a, b entry) int { return cmp.Compare(age(a.object), age(b.object)) })
	given := r.entries[configurationKind]
	return append(all, given[max(len(given)-1, 0):]...)
}

// age orders objects by their creation. A manifest is yet to be created.
func age(object metav1.Object) int64 {
	if created := object.GetCreationTimestamp(); !created.IsZero() {
		return created.Unix()
	}
	return math.MaxInt64
}

// mayHoldSettings spares decoding the other ConfigMaps, and failing on their faults.
func mayHoldSettings(text []byte) bool {
	return bytes.Contains(text, []byte(configurationKind.Name)) || strings.HasSuffix(identify(text).GetName(), carinaSuffix)
}

// configurationKeys returns the keys whose files may hold a scheduler's configuration.
func configurationKeys(m *v1.ConfigMap) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m.Data)), func(key string) bool { return !strings.Contains(m.Data[key], configurationKind.Name) })
}

// keepDeployed keeps the configurations in a ConfigMap.
func (r *Reader) keepDeployed(source string, m *v1.ConfigMap) {
	r.deployed = slices.DeleteFunc(r.deployed, func(e entry) bool { return identityOf(e.object) == identityOf(m) })
	for _, key := range configurationKeys(m) {
		p := r.newParser(fmt.Sprintf("%s: %s: %.253s", source, describe(configMapKind, m), key), strings.NewReader(m.Data[key]))
		if err := p.parse(); err != nil { // It may be a script that writes one.
			r.warnings = append(r.warnings, fmt.Sprintf("%s: skipped, though it speaks of a %s: %v", p.source, configurationKind.Name, err))
			continue
		}
		for _, e := range p.entries {
			if e.kind == configurationKind {
				e.object = m
				r.deployed = append(r.deployed, e)
			}
		}
	}
}
