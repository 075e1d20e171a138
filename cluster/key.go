package cluster

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// A Key names a pod or a budget in an answer. In JSON it is "namespace/name".
type Key types.NamespacedName

func keyOf(o metav1.Object) Key { return Key{Namespace: o.GetNamespace(), Name: o.GetName()} }

func keysOf[O metav1.Object](objects []O) (keys []Key) {
	for _, o := range objects {
		keys = append(keys, keyOf(o))
	}
	return keys
}

func asKeys(names []types.NamespacedName) []Key {
	keys := make([]Key, len(names))
	for i, name := range names {
		keys[i] = Key(name)
	}
	return keys
}

// String returns "namespace/name", or "" for the zero Key.
func (k Key) String() string {
	if k == (Key{}) {
		return ""
	}
	return k.Namespace + "/" + k.Name
}

// MarshalText returns "namespace/name".
func (k Key) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText undoes [Key.MarshalText].
func (k *Key) UnmarshalText(text []byte) error {
	k.Namespace, k.Name, _ = strings.Cut(string(text), "/")
	return nil
}

func joinKeys(keys []Key) string {
	texts := make([]string, len(keys))
	for i, key := range keys {
		texts[i] = key.String()
	}
	return strings.Join(texts, ", ")
}
