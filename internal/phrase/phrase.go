// Package phrase holds the turns of speech that explanations share.
package phrase

import (
	"fmt"
	"path"
	"strings"

	v1 "k8s.io/api/core/v1"
)

// UnknownNode explains the verdict on a name that the snapshot lacks.
const UnknownNode = "the node is not in the snapshot"

// Domain turns topology.kubernetes.io/zone and a into "zone a".
func Domain(key, value string) string {
	if value == "" {
		value = `""`
	}
	return path.Base(key) + " " + value
}

// OwnDomain is [Domain] for the node being explained. It leaves out a hostname, so that
// nodes in the same situation get the same text.
func OwnDomain(key, value string) string {
	if key == v1.LabelHostname {
		return "the node"
	}
	return Domain(key, value)
}

// Count gives "1 pod" or "2 pods".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// List gives "a", "a and b" or "a, b and c", with this word in place of "and".
func List(items []string, conjunction string) string {
	last := len(items) - 1
	if last < 1 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:last], ", ") + " " + conjunction + " " + items[last]
}
