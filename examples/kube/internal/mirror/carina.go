package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"github.com/schedpolicy/schedpolicy/localstorage"
)

// Carina says where the configuration of package localstorage comes from.
type Carina struct {
	// Namespace and ConfigMap, if empty, are those of Carina's own manifests.
	Namespace, ConfigMap string
	// Strategy, if set, replaces the ConfigMap's, and also holds without one.
	Strategy localstorage.Strategy
}

// strategies has open-local's spelling too, since one profile may hold both plugins.
var strategies = map[string]localstorage.Strategy{
	"": "", "binpack": localstorage.Binpack, "spreadout": localstorage.Spreadout, "spread": localstorage.Spreadout,
}

func (c Carina) strategy() (strategy localstorage.Strategy, known bool) {
	strategy, known = strategies[strings.ToLower(string(c.Strategy))]
	return strategy, known
}

// Validate reports a value that would otherwise be ignored without a word.
func (c Carina) Validate() error {
	var faults []error
	if _, known := c.strategy(); !known {
		faults = append(faults, fmt.Errorf("%w: the strategy is %q, want binpack or spreadout", localstorage.ErrInvalidOptions, c.Strategy))
	}
	if c.ConfigMap != "" && len(validation.IsDNS1123Subdomain(c.ConfigMap)) > 0 {
		faults = append(faults, fmt.Errorf("%w: %q is not the name of a ConfigMap", localstorage.ErrInvalidOptions, c.ConfigMap))
	}
	return errors.Join(faults...)
}

// followCarinaConfig keeps the mirror's configuration that of the ConfigMap. While
// that is broken the last good one stays, and while it is missing the default holds.
func followCarinaConfig[S Snapshot[S, Objects], Objects any](
	ctx context.Context, m *Mirror[S, Objects], c Cluster, carina Carina, wrap func(*localstorage.Config) Objects,
) error {
	logger := klog.FromContext(ctx)
	strategy, _ := carina.strategy()
	reset := func(s S) S { return s.With(wrap(&localstorage.Config{Strategy: strategy})) }
	changed := func(s S, configMap *v1.ConfigMap) S {
		config, err := localstorage.ParseConfig([]byte(configMap.Data[localstorage.ConfigMapKey]))
		if err != nil {
			logger.Error(err, "Keeping Carina's previous configuration", "configMap", klog.KObj(configMap))
			return s
		}
		config.Strategy = cmp.Or(strategy, config.Strategy)
		return s.With(wrap(config))
	}
	deleted := func(s S, configMap *v1.ConfigMap) S {
		logger.Info("Carina's configuration was deleted, and defaults apply until it returns", "configMap", klog.KObj(configMap))
		return reset(s)
	}

	m.Update(reset)
	configMap := Resource{
		GroupVersionResource: v1.SchemeGroupVersion.WithResource("configmaps"),
		Namespace:            cmp.Or(carina.Namespace, metav1.NamespaceSystem), Name: cmp.Or(carina.ConfigMap, localstorage.ConfigMapName),
	}
	return runInformer[v1.ConfigMap](ctx, c, configMap, func(informer cache.SharedIndexInformer) error {
		return handle(m, informer, changed, deleted)
	})
}
