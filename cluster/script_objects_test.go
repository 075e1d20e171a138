package cluster_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

type fields = map[string]any

// expand turns a script's "KIND NAME {FIELDS}" into a whole manifest.
func expand(t *testing.T, line string) string {
	words := append(strings.SplitN(line, " ", 3), "{}")
	kind, name := words[0], words[1]
	decode := func(format string, args ...any) (decoded fields) {
		if err := yaml.Unmarshal(fmt.Appendf(nil, format, args...), &decoded); err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		return decoded
	}
	own := decode("%s", words[2])
	take := func(key string, byDefault any) any {
		value, given := own[key]
		if delete(own, key); given {
			return value
		}
		return byDefault
	}
	template := func(more string) fields {
		container := decode("{name: c, image: %v, resources: {requests: {cpu: %v}}}", take("image", "v1"), take("cpu", 1))
		spec := overlay(decode("%s", more), fields{"containers": []any{overlay(container, take("container", nil))}})
		app, _, _ := strings.Cut(name, "-")
		return fields{"metadata": fields{"labels": overlay(fields{"app": app}, take("labels", nil))}, "spec": overlay(spec, take("pod", nil))}
	}
	var object fields
	switch kind {
	case "Node":
		object = decode(`{metadata: {labels: {kubernetes.io/hostname: %s, topology.kubernetes.io/zone: zone-%.1[1]s}},
			status: {allocatable: {cpu: %v, memory: 64Gi, pods: 110}}}`, name, take("cpu", 4))
	case "Pod":
		object = template("{}")
		if node := take("node", nil); node != nil {
			object = overlay(object, decode("{metadata: {uid: %s}, spec: {nodeName: %s}, status: {"+ready+"}}", name, node))
		}
		if owner := take("owner", nil); owner != nil {
			object = overlay(object, decode("{metadata: {ownerReferences: [{apiVersion: example.com/v1, kind: %s, name: %s, controller: true}]}}", owner, strings.Split(name, "-")[0]))
		}
	case "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet":
		object = overlay(decode("{spec: {selector: {matchLabels: {app: %s}}}}", name), fields{"spec": fields{"template": template("{}")}})
		if replicas := take("replicas", nil); replicas != nil {
			object = overlay(object, fields{"spec": fields{"replicas": replicas}})
		}
	case "Job":
		object = fields{"spec": fields{"template": template("{restartPolicy: Never}")}}
	case "CronJob":
		object = fields{"spec": fields{"schedule": "@daily", "jobTemplate": fields{"spec": fields{"template": template("{restartPolicy: Never}")}}}}
	case "PodDisruptionBudget":
		object = decode("{spec: {selector: {matchLabels: {app: %s}}}}", name)
	}
	return string(must(json.Marshal(overlay(overlay(fields{"kind": kind, "metadata": fields{"name": name}}, object), own))))
}

// overlay adds the fields of a map to base, at every depth.
func overlay(base fields, more any) fields {
	added, _ := more.(fields)
	for key, value := range added {
		if inner, isMap := base[key].(fields); isMap && value != nil {
			value = overlay(inner, value)
		}
		base[key] = value
	}
	return base
}
