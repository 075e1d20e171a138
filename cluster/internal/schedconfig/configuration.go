// Package schedconfig reads a KubeSchedulerConfiguration. It has types of its own for
// the parts that affect a decision, because the module of Kubernetes' types would add
// client-go to every user's go.mod.
package schedconfig

import (
	"cmp"
	"encoding/json"
	"fmt"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// Kind is the kind of a scheduler's configuration.
const Kind = "KubeSchedulerConfiguration"

// A Configuration has at least one profile, and each has a name of its own.
type Configuration struct {
	metav1.TypeMeta `json:",inline"`
	Profiles        []Profile  `json:"profiles"`
	Extenders       []Extender `json:"extenders"`
}

// A Profile is the plugins of one scheduler name.
type Profile struct {
	SchedulerName string         `json:"schedulerName"`
	Plugins       Plugins        `json:"plugins"`
	PluginConfig  []PluginConfig `json:"pluginConfig"`
}

// A PluginConfig holds one plugin's args.
type PluginConfig struct {
	Name string          `json:"name"`
	Args json.RawMessage `json:"args"`
}

// Parse reads a document in YAML or JSON, and fills in the default profile and name.
func Parse(document []byte) (*Configuration, error) {
	c := new(Configuration)
	if err := yaml.Unmarshal(document, c); err != nil {
		return nil, err
	}
	if c.Kind != Kind {
		return nil, fmt.Errorf("the document is of the kind %q", c.Kind)
	}
	if len(c.Profiles) == 0 {
		c.Profiles = []Profile{{}}
	}
	taken := map[string]bool{}
	for i := range c.Profiles {
		p := &c.Profiles[i]
		p.SchedulerName = cmp.Or(p.SchedulerName, v1.DefaultSchedulerName)
		if taken[p.SchedulerName] {
			return nil, fmt.Errorf("two profiles are named %s", p.SchedulerName)
		}
		taken[p.SchedulerName] = true
	}
	return c, nil
}
