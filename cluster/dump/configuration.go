package dump

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/localstorage"
)

// Options returns what [cluster.ParseConfiguration] makes of the last
// KubeSchedulerConfiguration that was read, or the zero value if there was none.
func (r *Reader) Options() (cluster.Options, error) {
	e, ok := r.configuration()
	if !ok {
		return cluster.Options{}, nil
	}
	options, err := cluster.ParseConfiguration(e.text)
	if err != nil {
		return cluster.Options{}, fmt.Errorf("%s: %w", e.source, err)
	}
	return options, nil
}

// PluginArgs returns the args that the last KubeSchedulerConfiguration gives a plugin,
// such as "Arbiter", in the profile for a pod's spec.schedulerName. Without any, they
// are zero.
func PluginArgs[Args any](r *Reader, scheduler, plugin string) (Args, error) {
	var args, none Args
	e, ok := r.configuration()
	if !ok {
		return none, nil
	}
	text, err := findArgs(e.text, cmp.Or(scheduler, v1.DefaultSchedulerName), plugin)
	if len(text) > 0 {
		err = kubejson.Unmarshal(text, &args)
	}
	if err != nil {
		return none, fmt.Errorf("%s: %s: args of %s: %w", e.source, e.kind.Name, plugin, err)
	}
	return args, nil
}

func findArgs(text []byte, scheduler, plugin string) (json.RawMessage, error) {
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
		return nil, err
	}
	for _, profile := range configuration.Profiles {
		for _, config := range profile.PluginConfig {
			if config.Name == plugin && cmp.Or(profile.SchedulerName, v1.DefaultSchedulerName) == scheduler {
				return config.Args, nil
			}
		}
	}
	return nil, nil
}

func (r *Reader) configuration() (entry, bool) {
	all := r.entries[configurationKind]
	if len(all) == 0 {
		return entry{}, false
	}
	return all[len(all)-1], true
}

const carinaSuffix = "-csi-config"

// mayBeCarinas spares decoding the other ConfigMaps, and failing on their faults.
func mayBeCarinas(text []byte) bool {
	return strings.HasSuffix(identify(text).GetName(), carinaSuffix)
}

// isCarinas reports whether the ConfigMap holds Carina's settings. Carina's chart
// names it RELEASE-csi-config, but Ceph's driver has such a name and key too.
func isCarinas(m *v1.ConfigMap) bool {
	text, ok := m.Data[localstorage.ConfigMapKey]
	if !ok || !strings.HasSuffix(m.Name, carinaSuffix) {
		return false
	}
	text = strings.ToLower(text)
	return strings.Contains(m.Name, "carina") || strings.Contains(text, `"diskselector"`) || strings.Contains(text, `"schedulerstrategy"`)
}

func parseCarinas(m *v1.ConfigMap) (*localstorage.Config, error) {
	return localstorage.ParseConfig([]byte(m.Data[localstorage.ConfigMapKey]))
}

// carinaConfig prefers, of several ConfigMaps, the usual name and then the usual namespace.
func (r *Reader) carinaConfig() *localstorage.Config {
	var candidates []*v1.ConfigMap
	for _, e := range r.current(configMapKind) {
		if m, ok := e.object.(*v1.ConfigMap); ok && isCarinas(m) {
			candidates = append(candidates, m)
		}
	}
	if len(candidates) == 0 {
		return nil
	}
	rank := func(value, usual string) string {
		if value == usual {
			return ""
		}
		return value
	}
	chosen := slices.MinFunc(candidates, func(a, b *v1.ConfigMap) int {
		return cmp.Or(
			cmp.Compare(rank(a.Name, localstorage.ConfigMapName), rank(b.Name, localstorage.ConfigMapName)),
			cmp.Compare(rank(a.Namespace, metav1.NamespaceSystem), rank(b.Namespace, metav1.NamespaceSystem)),
		)
	})
	config, _ := parseCarinas(chosen) // it parsed when it was read
	return config
}
