package cluster

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/schedconfig"
	"github.com/schedpolicy/schedpolicy/internal/merge"
)

// ParseConfiguration makes options from a KubeSchedulerConfiguration in YAML or
// JSON: its profiles with their plugins, weights and args, and its extenders. It
// also knows the plugins of examples/kube. An error wraps [ErrInvalidOptions].
//
// The embedded Profile is that of the default scheduler. What you change in it afterwards
// holds for every profile of the configuration.
//
// Every node is judged, whatever percentageOfNodesToScore says.
func ParseConfiguration(document []byte) (Options, error) {
	options, err := parseConfiguration(document)
	if err != nil {
		return Options{}, asInvalidOptions(fmt.Errorf("%s: %w", schedconfig.Kind, err))
	}
	return options, nil
}

func parseConfiguration(document []byte) (Options, error) {
	c, err := schedconfig.Parse(document)
	if err != nil {
		return Options{}, err
	}
	options := Options{Profiles: map[string]Profile{}, parsed: new(Profile)}
	for i := range c.Profiles {
		p := &c.Profiles[i]
		if options.Profiles[p.SchedulerName], err = profileFrom(c, p); err != nil {
			return Options{}, fmt.Errorf("profile %s: %w", p.SchedulerName, err)
		}
		if p.SchedulerName == v1.DefaultSchedulerName {
			// Each profile gets its own copy, so that changing a list or a map of one does not change the others.
			options.Profile, _ = profileFrom(c, p)
			*options.parsed, _ = profileFrom(c, p)
		}
	}
	return options, options.Validate()
}

func profileFrom(c *schedconfig.Configuration, from *schedconfig.Profile) (Profile, error) {
	known := knownPlugins()
	resolved := from.Plugins.Resolve(known)
	p := Profile{
		Filters: resolved.Filters, Weights: resolved.Weights,
		preFilters: resolved.PreFilters, extenders: c.Extenders, neverPreempts: !from.Plugins.Preempts(),
	}
	for _, policy := range builtIns {
		if policy.configure != nil {
			policy.configure(&p, from)
		}
	}
	var faults []error
	seen := map[string]bool{}
	for _, config := range from.PluginConfig {
		if seen[config.Name] {
			faults = append(faults, fmt.Errorf("%s has args twice", config.Name))
		}
		seen[config.Name] = true
		policy, plugin := findPlugin(schedconfig.Original(config.Name))
		if policy == nil || policy.readArgs == nil || len(config.Args) == 0 || from.Plugins.Replaces(config.Name, known) {
			continue
		}
		if err := policy.readArgs(&p, plugin.Name, config.Args); err != nil {
			faults = append(faults, fmt.Errorf("args of %s: %w", config.Name, err))
		}
	}
	// As in kube-scheduler, these replace the resources in the plugin's args.
	if ignored := c.IgnoredResources(); len(ignored) > 0 {
		p.NodeFit.IgnoredResources = ignored
	}
	return p, errors.Join(faults...)
}

// profileOf returns the profile of a scheduler, or the embedded one if it has none.
func (o *Options) profileOf(scheduler string) Profile {
	profile, configured := o.Profiles[scheduler]
	if !configured {
		return o.Profile
	}
	if o.parsed != nil {
		copyChanges(reflect.ValueOf(&profile).Elem(), reflect.ValueOf(o.parsed).Elem(), reflect.ValueOf(&o.Profile).Elem())
	}
	return profile
}

// copyChanges sets in a struct each field, and each weight, that differs between before and after.
func copyChanges(to, before, after reflect.Value) {
	for field, value := range to.Fields() {
		was, is := before.Field(field.Index[0]), after.Field(field.Index[0])
		switch {
		case !field.IsExported() || reflect.DeepEqual(was.Interface(), is.Interface()):
		case field.Type.Kind() == reflect.Struct && field.Type != reflect.TypeFor[time.Time]():
			copyChanges(value, was, is)
		case field.Name == "Weights":
			weights, _ := reflect.TypeAssert[map[string]int64](value)
			old, _ := reflect.TypeAssert[map[string]int64](was)
			edited, _ := reflect.TypeAssert[map[string]int64](is)
			value.Set(reflect.ValueOf(withChanges(weights, old, edited)))
		default:
			value.Set(is)
		}
	}
}

func withChanges(weights, before, after map[string]int64) map[string]int64 {
	changed := maps.Clone(weights)
	for plugin := range merge.Maps(before, after) {
		was, had := before[plugin]
		if is, has := after[plugin]; !has {
			delete(changed, plugin)
		} else if !had || is != was {
			changed = merge.Maps(changed, map[string]int64{plugin: is})
		}
	}
	return changed
}
