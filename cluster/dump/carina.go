package dump

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/localstorage"
)

const carinaSuffix = "-csi-config"

// isCarinas reports whether the ConfigMap holds Carina's settings. The name is not enough:
// Carina's chart uses RELEASE-csi-config, and Ceph's driver has such a name and key too.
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
	rank := func(e entry) string { // "false" sorts before "true"
		name, namespace := e.object.GetName(), e.object.GetNamespace()
		return fmt.Sprintln(name != localstorage.ConfigMapName, name, namespace != metav1.NamespaceSystem, namespace)
	}
	return parseCarinas(slices.MinFunc(candidates, func(a, b entry) int { return cmp.Compare(rank(a), rank(b)) }))
}
