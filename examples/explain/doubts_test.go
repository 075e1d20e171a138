package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestADoubtAboutTheInputReachesEveryAnswer(t *testing.T) {
	const running = `
- {kind: Node, metadata: {name: a}, status: {allocatable: {cpu: 4, pods: 9}}}
- {kind: Node, metadata: {name: b}, status: {allocatable: {cpu: 4, pods: 9}}}
- {kind: ReplicaSet, metadata: {name: web}, spec: {replicas: 1, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: c}]}}}}
- kind: Pod
  metadata: {name: web-0, labels: {app: web}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, controller: true}]}
  spec: {nodeName: a}
  status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
`
	const waiting = "- {kind: Pod, metadata: {name: new-0}}\n"
	const firstPage = "- {apiVersion: v1, kind: PodList, metadata: {continue: more}, items: []}\n"
	manifest := filepath.Join(t.TempDir(), "pod.yaml")
	if err := os.WriteFile(manifest, []byte(waiting), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		more string
		args []string
	}{
		"no pod waits": {}, "a pod waits": {more: waiting}, "two pods wait": {more: waiting + strings.Replace(waiting, "-0", "-1", 1)},
		"-pod": {args: []string{"-pod", "web-0"}}, "-evict": {args: []string{"-evict", "web-0"}},
		"-drain": {args: []string{"-drain", "a"}}, "-fail": {args: []string{"-fail", "a"}},
		"-scale": {args: []string{"-scale", "rs/default/web=2"}}, "-delete": {args: []string{"-delete", "rs/default/web"}},
		"-apply": {args: []string{"-apply", manifest}}, "-grow": {waiting, []string{"-together", "-grow", "a"}},
	} {
		for _, format := range []string{"table", "json"} {
			t.Run(name+"/"+format, func(t *testing.T) {
				args := append([]string{"-f", "-", "-exit-code", "-o", format}, c.args...)
				whole, cut := explain(running+c.more, args...), explain(running+c.more+firstPage, args...)
				if whole.status != 0 || cut.status != 4 {
					t.Errorf("got %+v for the whole list, and %+v for its first page", whole, cut)
				}
				wantText(t, cut.stdout+cut.stderr, "metadata.continue")
			})
		}
	}
}

func TestADumpIsJudgedAtItsOwnTime(t *testing.T) {
	const dump = `
- {kind: Node, metadata: {name: a}, status: {allocatable: {pods: 9}, conditions: [{type: Ready, status: 'True', lastHeartbeatTime: '2020-01-01T12:00:30Z'}]}}
- {kind: StorageClass, metadata: {name: lvm}, provisioner: lvm.example.com, volumeBindingMode: WaitForFirstConsumer}
- {kind: CSIDriver, metadata: {name: lvm.example.com}, spec: {storageCapacity: true}}
- {kind: CSIStorageCapacity, metadata: {name: a}, storageClassName: lvm, capacity: 10Gi, nodeTopology: {}}
- kind: PersistentVolume
  metadata: {name: first, creationTimestamp: '2020-01-01T12:00:00Z'}
  spec: {storageClassName: lvm, capacity: {storage: 8Gi}, claimRef: {namespace: default, name: first}}
  status: {phase: Bound}
- {kind: PersistentVolumeClaim, metadata: {name: second}, spec: {storageClassName: lvm, resources: {requests: {storage: 8Gi}}}}
- {kind: Pod, metadata: {name: p}, spec: {volumes: [{name: v, persistentVolumeClaim: {claimName: second}}]}}
`
	const laterPod = "- {kind: Pod, metadata: {name: q, creationTimestamp: '2020-01-01T12:04:00Z'}, spec: {nodeName: a}}\n"
	wantText(t, explain(dump, "-f", "-").stdout, "0/1 nodes are available")
	wantText(t, explain(dump+laterPod, "-f", "-").stdout, "1/1 nodes are available")
	wantText(t, explain(dump, "-f", "-", "-now", "2020-01-01T13:00:00Z").stdout, "1/1 nodes are available")
}
