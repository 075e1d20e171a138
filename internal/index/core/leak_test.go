package core_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"

	cf "github.com/schedpolicy/schedpolicy/internal/testkit/clusterfixture"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
)

// generation returns a node and its pod. All that either is filed under is new in
// each generation, as in a cluster that scales up and down for months.
func generation(n int) objects {
	fresh := func(text string) string { return strings.ReplaceAll(text, "#", fmt.Sprint(1000+n)) }
	node := cf.Node(fresh("node-#"), fresh("key-#: v, topology.kubernetes.io/zone: z#"),
		fresh("spec: {taints: [{key: k#}]}, status: {allocatable: {example.com/r#: 1}, images: [{names: [image-#]}]}"))
	term := "{topologyKey: k#, labelSelector: {matchLabels: {app: a#}}"
	pod := cf.Pod(fresh("pod-#"), node.Name, fresh(
		"containers: [{ports: [{hostPort: #}], resources: {requests: {example.com/r#: 1}}}], "+
			"volumes: [{persistentVolumeClaim: {claimName: c#}}, {iscsi: {iqn: q#}}], "+
			"affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: ["+term+"}, "+term+", namespaceSelector: {}}]}}"),
		fresh("metadata: {namespace: ns-#, labels: {app: a#, key-#: v}}"))
	return objects{[]*v1.Node{node}, []*v1.Pod{pod}}
}

func TestChurnLeavesNothingBehind(t *testing.T) {
	const alive, early = 40, 100
	late := max(500, fixture.Cases(1000))
	var history []objects
	index, sizes := empty(), map[int]int{}
	for n := range late + 1 {
		history = append(history, generation(n))
		index = index.With(history[n])
		if n >= alive {
			// Sometimes the node goes first, and sometimes its pod.
			old := history[n-alive]
			parts := []objects{{Nodes: old.Nodes}, {Pods: old.Pods}}
			index = index.Without(parts[n%2]).Without(parts[1-n%2])
		}
		if n == early || n == late {
			sizes[n] = footprint(reflect.ValueOf(index.Index), map[uintptr]bool{})
		}
	}
	wordPerGeneration := 8 * (late - early)
	if grown := sizes[late] - sizes[early]; grown >= wordPerGeneration || index.Nodes.Size() > alive+1 {
		t.Errorf("the index grew from %d to %d bytes, and has %d rows for %d nodes", sizes[early], sizes[late], index.Nodes.Size(), alive)
	}
}

// footprint returns about how many bytes a value refers to, without the API objects' insides.
func footprint(v reflect.Value, seen map[uintptr]bool) (bytes int) {
	switch v.Kind() {
	case reflect.Pointer:
		if v.IsNil() || seen[v.Pointer()] {
			return 0
		}
		seen[v.Pointer()] = true
		return int(v.Type().Elem().Size()) + footprint(v.Elem(), seen)
	case reflect.Slice:
		// What lies beyond a slice's length is kept alive too.
		v = v.Slice(0, v.Cap())
		bytes = v.Len() * int(v.Type().Elem().Size())
		fallthrough
	case reflect.Array:
		for i := range v.Len() {
			bytes += footprint(v.Index(i), seen)
		}
	case reflect.Map:
		bytes = v.Len() * int(v.Type().Key().Size()+v.Type().Elem().Size())
	case reflect.Struct:
		if strings.HasPrefix(v.Type().PkgPath(), "k8s.io/") {
			return 0
		}
		for _, field := range v.Fields() {
			bytes += footprint(field, seen)
		}
	}
	return bytes
}
