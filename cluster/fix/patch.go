package fix

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
)

// A Patch is a change to one object.
type Patch struct {
	// Object is as in a finding. InManifest is set if it is one of the question's manifests.
	Object     string `json:"object"`
	InManifest bool   `json:"inManifest,omitempty"`
	// Operations are a JSON Patch, as in RFC 6902.
	Operations []Operation `json:"operations"`
}

// An Operation is "add", "replace" or "remove" at a path.
type Operation struct {
	Op    string          `json:"op"`
	Path  string          `json:"path"`
	Value json.RawMessage `json:"value,omitempty"`
}

func nameOf(o apiObject) string { return path.Join(kindOf(o), o.GetNamespace(), o.GetName()) }

// diff returns the operations that turn one object into the other.
func diff(before, after apiObject) []Operation {
	var a, b any // API types always encode.
	_, _ = json.Unmarshal(encode(before), &a), json.Unmarshal(encode(after), &b)
	return diffValues("", a, b)
}

func encode[T any](value T) []byte {
	text, _ := json.Marshal(value)
	return text
}

var escapeKey = strings.NewReplacer("~", "~0", "/", "~1")

func diffValues(path string, before, after any) (operations []Operation) {
	if reflect.DeepEqual(before, after) {
		return nil
	}
	oldFields, _ := before.(map[string]any)
	newFields, _ := after.(map[string]any)
	oldItems, _ := before.([]any)
	newItems, _ := after.([]any)
	switch {
	case len(oldFields) > 0 && newFields != nil:
		for _, key := range slices.Sorted(maps.Keys(oldFields)) {
			if _, kept := newFields[key]; !kept {
				operations = append(operations, Operation{Op: "remove", Path: path + "/" + escapeKey.Replace(key)})
			}
		}
		for _, key := range slices.Sorted(maps.Keys(newFields)) {
			operations = append(operations, diffValues(path+"/"+escapeKey.Replace(key), oldFields[key], newFields[key])...)
		}
	case len(oldItems) > 0 && len(newItems) >= len(oldItems):
		for i, item := range newItems {
			if i < len(oldItems) {
				operations = append(operations, diffValues(path+"/"+strconv.Itoa(i), oldItems[i], item)...)
			} else {
				operations = append(operations, Operation{"add", path + "/-", encode(item)})
			}
		}
	case before == nil || oldFields != nil: // A manifest may lack a struct that is empty here.
		operations = []Operation{{"add", path, encode(after)}}
	default:
		operations = []Operation{{"replace", path, encode(after)}}
	}
	return operations
}

func patchCommand(o apiObject, operations []Operation) string {
	if _, isNode := o.(*v1.Node); isNode { // No other fix edits a node.
		return "kubectl uncordon " + quote(o.GetName())
	}
	return fmt.Sprintf("kubectl -n %s patch %s %s --type=json -p %s", quote(o.GetNamespace()), strings.ToLower(kindOf(o)), quote(o.GetName()), quote(string(encode(operations))))
}

func deleteCommands(pods []cluster.Key) (commands []string) {
	byNamespace := map[string][]string{}
	for _, pod := range pods {
		byNamespace[pod.Namespace] = append(byNamespace[pod.Namespace], quote(pod.Name))
	}
	for _, namespace := range slices.Sorted(maps.Keys(byNamespace)) {
		commands = append(commands, "kubectl -n "+quote(namespace)+" delete pod "+strings.Join(byNamespace[namespace], " "))
	}
	return commands
}

var plainWord = regexp.MustCompile(`^\w[\w.-]*$`)

// quote makes any text one word to a shell.
func quote(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
