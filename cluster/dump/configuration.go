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
// It also fails if Carina's settings are faulty, as no decision would then be sound.
func (r *Reader) Options() (cluster.Options, error) {
	if _, err := r.carinaConfig(); err != nil {
		return cluster.Options{}, err
	}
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

// parseCarinas returns nil for a ConfigMap that is not Carina's.
func parseCarinas(e entry) (*localstorage.Config, error) {
	m, ok := e.object.(*v1.ConfigMap)
	if !ok || !isCarinas(m) {
		return nil, nil
	}
	config, err := localstorage.ParseConfig([]byte(m.Data[localstorage.ConfigMapKey]))
	if err != nil {
		return nil, fmt.Errorf("%s: %s: %w", e.source, describe(e.kind, m), err)
	}
	return config, nil
}

// carinaConfig prefers, of several ConfigMaps, the usual name and then the usual namespace.
func (r *Reader) carinaConfig() (*localstorage.Config, error) {
	candidates := slices.DeleteFunc(r.current(configMapKind), func(e entry) bool {
		m, ok := e.object.(*v1.ConfigMap)
		return !ok || !isCarinas(m)
	})
	if len(candidates) == 0 {
		return nil, nil
	}
	rank := func(value, usual string) string {
		if value == usual {
			return ""
		}
		return value
	}
	return parseCarinas(slices.MinFunc(candidates, func(a, b entry) int {
		return cmp.Or(
			cmp.Compare(rank(a.object.GetName(), localstorage.ConfigMapName), rank(b.object.GetName(), localstorage.ConfigMapName)),
			cmp.Compare(rank(a.object.GetNamespace(), metav1.NamespaceSystem), rank(b.object.GetNamespace(), metav1.NamespaceSystem)),
		)
	}))
}
