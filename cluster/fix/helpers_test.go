package fix_test

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/dump"
	"github.com/schedpolicy/schedpolicy/cluster/fix"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse(documents ...string) cluster.Objects {
	var r dump.Reader
	return must(&r, r.Read(context.Background(), "test", strings.NewReader("---\n"+strings.Join(documents, "\n---\n")))).Objects()
}

// applied returns the cluster once each list of manifests has been applied to an empty one, in turn.
func applied(stages ...[]string) *cluster.Snapshot {
	snap := new(cluster.Snapshot)
	for _, documents := range stages {
		snap = must(snap.Simulate(context.Background(), cluster.SimulateOptions{}, cluster.Apply(parse(documents...)))).Snapshot
	}
	return snap
}

func node(name string, cpus int, spec string) string {
	return fmt.Sprintf(`{kind: Node, metadata: {name: %s, labels: {kubernetes.io/hostname: %[1]s, kubernetes.io/os: linux, kubernetes.io/arch: amd64, pool: general, zone: zone-%.1[1]s}},
		spec: {%[3]s}, status: {allocatable: {cpu: %[2]d, memory: 64Gi, pods: 110}}}`, name, cpus, spec)
}

func workload(kind, name string, replicas int, cpu, pod string) string {
	return fmt.Sprintf(`{kind: %s, metadata: {name: %s}, spec: {replicas: %d, selector: {matchLabels: {app: %[2]s}},
		template: {metadata: {labels: {app: %[2]s}}, spec: {containers: [{name: c, image: one, resources: {requests: {cpu: %[4]s}}}], %[5]s}}}}`, kind, name, replicas, cpu, pod)
}

func deployment(name string, replicas int, cpu, pod string) string {
	return workload("Deployment", name, replicas, cpu, pod)
}

// patched returns the one object that a patch names, after its operations. It shares no code with the package.
func patched(objects cluster.Objects, patch fix.Patch) cluster.Objects {
	var text strings.Builder
	var list struct{ Items []map[string]any }
	must(0, dump.Write(&text, objects))
	must(0, json.Unmarshal([]byte(text.String()), &list))
	item := list.Items[slices.IndexFunc(list.Items, func(item map[string]any) bool {
		metadata, _ := item["metadata"].(map[string]any)
		return strings.HasPrefix(patch.Object, fmt.Sprint(item["kind"], "/")) && strings.HasSuffix(patch.Object, fmt.Sprint("/", metadata["name"]))
	})]
	for _, op := range patch.Operations {
		operate(item, strings.Split(op.Path, "/")[1:], op)
	}
	delete(item, "status")
	return parse(string(must(json.Marshal(item))))
}

func operate(value any, path []string, op fix.Operation) any {
	if len(path) == 0 {
		var given any
		return *must(&given, json.Unmarshal(op.Value, &given))
	}
	switch key := strings.ReplaceAll(path[0], "~1", "/"); value := value.(type) {
	case []any:
		if key == "-" {
			return append(value, operate(nil, nil, op))
		}
		value[must(strconv.Atoi(key))] = operate(value[must(strconv.Atoi(key))], path[1:], op)
	case map[string]any:
		if op.Op == "remove" && len(path) == 1 {
			delete(value, key)
		} else {
			value[key] = operate(value[key], path[1:], op)
		}
	default:
		panic(fmt.Sprint("no place for ", op.Path, " in a ", reflect.TypeOf(value)))
	}
	return value
}
