package manifest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	kubejson "k8s.io/apimachinery/pkg/util/json"
)

// KubeSchedulerConfiguration is the part of kube-scheduler's configuration file
// that holds the plugins' arguments.
type KubeSchedulerConfiguration struct {
	Profiles []profile `json:"profiles"`
}

type profile struct {
	SchedulerName string         `json:"schedulerName,omitempty"`
	PluginConfig  []pluginConfig `json:"pluginConfig"`
}

type pluginConfig struct {
	Name string          `json:"name"`
	Args json.RawMessage `json:"args"`
}

type configurations struct {
	All []*KubeSchedulerConfiguration
}

// PluginArgs returns the arguments of the first of the named plugins that the
// set's KubeSchedulerConfiguration configures for this scheduler. Without any,
// they are zero.
func PluginArgs[Args any](s *Set, scheduler string, plugins ...string) (Args, error) {
	var args Args
	found, err := Decode[configurations](s)
	if err != nil {
		return args, err
	}
	for _, configuration := range found.All {
		for _, p := range configuration.Profiles {
			if cmp.Or(p.SchedulerName, v1.DefaultSchedulerName) != cmp.Or(scheduler, v1.DefaultSchedulerName) {
				continue
			}
			for _, c := range p.PluginConfig {
				if !slices.Contains(plugins, c.Name) || len(c.Args) == 0 {
					continue
				}
				if err := kubejson.Unmarshal(c.Args, &args); err != nil {
					return args, fmt.Errorf("%s: KubeSchedulerConfiguration: args of %s: %w", s.lastSource("KubeSchedulerConfiguration"), c.Name, err)
				}
				return args, nil
			}
		}
	}
	return args, nil
}

// FormatPluginArgs returns the document from which [PluginArgs] reads args.
func FormatPluginArgs[Args any](plugin string, args Args) string {
	encoded, err := json.Marshal(args)
	if err != nil {
		return Comment(fmt.Sprintf("The args of %s cannot be written: %v", plugin, err))
	}
	only := profile{PluginConfig: []pluginConfig{{plugin, encoded}}}
	return Format(configurations{[]*KubeSchedulerConfiguration{{Profiles: []profile{only}}}})
}

func (s *Set) lastSource(kind string) string {
	return s.encoded[kind][len(s.encoded[kind])-1].source
}
