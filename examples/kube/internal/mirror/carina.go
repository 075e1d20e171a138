package mirror

import (
	"cmp"
	"context"
	"fmt"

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
}

// Validate reports a name that no ConfigMap can have, which would otherwise only seem missing.
func (c Carina) Validate() error {
	if c.ConfigMap != "" && len(validation.IsDNS1123Subdomain(c.ConfigMap)) > 0 {
		return fmt.Errorf("%w: %q is not the name of a ConfigMap", localstorage.ErrInvalidOptions, c.ConfigMap)
	}
	return nil
}

// followCarinaConfig keeps the mirror's configuration that of the ConfigMap. While
// that is broken the last good one stays, and while it is missing the default holds.
func followCarinaConfig[S Snapshot[S, Objects], Objects any](
	ctx context.Context, m *Mirror[S, Objects], c Cluster, carina Carina, wrap func(*localstorage.Config) Objects,
) error {
	logger := klog.FromContext(ctx)
	reset := func(s S) S { return s.With(wrap(new(localstorage.Config))) }
	changed := func(s S, configMap *v1.ConfigMap) S {
		config, err := localstorage.ParseConfig([]byte(configMap.Data[localstorage.ConfigMapKey]))
		if err != nil {
			logger.Error(err, "Keeping Carina's previous configuration", "configMap", klog.KObj(configMap))
			return s
		}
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
