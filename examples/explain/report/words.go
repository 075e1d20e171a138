package report

import (
	"fmt"
	"strings"

	"github.com/schedpolicy/schedpolicy/cluster"
)

var policyNames = map[string]string{cluster.PolicyNodeFit: "node", cluster.PolicyVolumeFit: "volumes", cluster.PolicyDeviceFit: "devices", "Arbiter": "arbiter"}

// PolicyName turns a policy's name in package cluster into the one that the command uses.
func PolicyName(inLibrary string) string {
	if name, differs := policyNames[inLibrary]; differs {
		return name
	}
	return inLibrary
}

// count gives "1 pod" or "2 pods".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// someNames lists as many names as fit the width, and counts the rest.
func someNames(names []string, width int) string {
	text := names[0]
	for i, name := range names[1:] {
		if len(text)+len(name) > width {
			return fmt.Sprintf("%s and %d more", text, len(names)-1-i)
		}
		text += ", " + name
	}
	return text
}

func join[Name fmt.Stringer](names []Name) string {
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = name.String()
	}
	return strings.Join(texts, ", ")
}

// compareBools puts false first.
func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	default:
		return -1
	}
}
