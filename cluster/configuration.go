package cluster

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
)

// A configuration is the part of a KubeSchedulerConfiguration that bears on a decision.
type configuration struct {
	metav1.TypeMeta `json:",inline"`
	Profiles        []profileConfiguration `json:"profiles"`
	Extenders       []extender             `json:"extenders"`
}

type profileConfiguration struct {
	SchedulerName string          `json:"schedulerName"`
	Plugins       extensionPoints `json:"plugins"`
	PluginConfig  []struct {
		Name string          `json:"name"`
		Args json.RawMessage `json:"args"`
	} `json:"pluginConfig"`
}

// ParseConfiguration makes options from a KubeSchedulerConfiguration in YAML or
// JSON: its profiles with their plugins, weights and args, and its extenders. It
// also knows the plugins of examples/kube. An error wraps [ErrInvalidOptions].
//
// Every node is judged, whatever percentageOfNodesToScore says.
func ParseConfiguration(document []byte) (Options, error) {
	options, err := parseConfiguration(document)
	if err != nil {
		return Options{}, asInvalidOptions(fmt.Errorf("KubeSchedulerConfiguration: %w", err))
	}
	return options, nil
}

func parseConfiguration(document []byte) (Options, error) {
	var c configuration
	if err := yaml.Unmarshal(document, &c); err != nil {
		return Options{}, err
	}
	if c.Kind != "KubeSchedulerConfiguration" {
		return Options{}, fmt.Errorf("the document is of the kind %q", c.Kind)
	}
	if len(c.Profiles) == 0 {
		c.Profiles = []profileConfiguration{{}}
	}
	options := Options{Profiles: map[string]Profile{}}
	for _, p := range c.Profiles {
		name := cmp.Or(p.SchedulerName, v1.DefaultSchedulerName)
		if _, taken := options.Profiles[name]; taken {
			return Options{}, fmt.Errorf("two profiles are named %s", name)
		}
		profile, err := p.parse()
		if err != nil {
			return Options{}, fmt.Errorf("profile %s: %w", name, err)
		}
		// As in kube-scheduler, these replace the resources in the plugin's args.
		if ignored := ignoredByScheduler(c.Extenders); len(ignored) > 0 {
			profile.NodeFit.IgnoredResources = ignored
		}
		profile.extenders = c.Extenders
		options.Profiles[name] = profile
	}
	return options, options.Validate()
}

func (c *profileConfiguration) parse() (Profile, error) {
	var p Profile
	p.Filters, p.Weights = c.Plugins.resolve()
	p.preFilters = c.Plugins.preFilters()
	byrow.SetPreFilters(&p.NodeFit, p.preFilters)
	byrow.SetPreFilters(&p.VolumeFit, p.preFilters)
	var faults []error
	var seen []string
	for _, config := range c.PluginConfig {
		if slices.Contains(seen, config.Name) {
			faults = append(faults, fmt.Errorf("%s has args twice", config.Name))
		}
		seen = append(seen, config.Name)
		if len(config.Args) == 0 || c.Plugins.hasTwinInstead(config.Name) {
			continue
		}
		if err := p.setArgs(config.Name, config.Args); err != nil {
			faults = append(faults, fmt.Errorf("args of %s: %w", config.Name, err))
		}
	}
	return p, errors.Join(faults...)
}

// An extender is a web service that a scheduler asks after its plugins.
type extender struct {
	URLPrefix        string `json:"urlPrefix"`
	FilterVerb       string `json:"filterVerb"`
	PrioritizeVerb   string `json:"prioritizeVerb"`
	ManagedResources []struct {
		Name               v1.ResourceName `json:"name"`
		IgnoredByScheduler bool            `json:"ignoredByScheduler"`
	} `json:"managedResources"`
}

func ignoredByScheduler(extenders []extender) (names []v1.ResourceName) {
	for _, e := range extenders {
		for _, r := range e.ManagedResources {
			if r.IgnoredByScheduler {
				names = append(names, r.Name)
			}
		}
	}
	return names
}

// concerns reports whether a scheduler would ask the extender where the pod goes.
func (e *extender) concerns(pod *v1.Pod) bool {
	if e.FilterVerb == "" && e.PrioritizeVerb == "" {
		return false
	}
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for _, r := range e.ManagedResources {
			_, requested := c.Resources.Requests[r.Name]
			if _, limited := c.Resources.Limits[r.Name]; requested || limited {
				return true
			}
		}
	}
	return len(e.ManagedResources) == 0
}

// address leaves out any password, since people paste what they are shown.
func (e *extender) address() string {
	if u, err := url.Parse(e.URLPrefix); err == nil {
		return u.Redacted()
	}
	return "a malformed address"
}
