# ml/infer-0 needs half of the GPU node, whose three pods share a budget of one.
# kube-scheduler would preempt both small ones; the large one alone is enough.
---
apiVersion: v1
kind: Pod
metadata:
  name: train-small-0
  namespace: ml
  labels: {app: train}
spec:
  nodeName: c-0
  tolerations: [{key: dedicated, value: gpu}]
  containers: [{name: train, resources: {requests: {cpu: "2"}}}]
status:
  phase: Running
  startTime: "2026-01-01T07:00:00Z"
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Pod
metadata:
  name: train-large
  namespace: ml
  labels: {app: train}
spec:
  nodeName: c-0
  tolerations: [{key: dedicated, value: gpu}]
  containers: [{name: train, resources: {requests: {cpu: "4"}}}]
status:
  phase: Running
  startTime: "2026-01-01T08:00:00Z"
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Pod
metadata:
  name: train-small-1
  namespace: ml
  labels: {app: train}
spec:
  nodeName: c-0
  tolerations: [{key: dedicated, value: gpu}]
  containers: [{name: train, resources: {requests: {cpu: "2"}}}]
status:
  phase: Running
  startTime: "2026-01-01T09:00:00Z"
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Pod
metadata:
  name: infer-0
  namespace: ml
  labels: {app: infer}
spec:
  priority: 1000
  nodeSelector: {topology.kubernetes.io/zone: c}
  tolerations: [{key: dedicated, value: gpu}]
  containers: [{name: infer, resources: {requests: {cpu: "4"}}}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: train, namespace: ml, generation: 1}
spec:
  minAvailable: 2
  selector: {matchLabels: {app: train}}
status: {observedGeneration: 1, disruptionsAllowed: 1, currentHealthy: 3, desiredHealthy: 2, expectedPods: 3}
---
# A drain of a-0 waits for web, whose third replica is stuck.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web, namespace: shop, generation: 1}
spec:
  minAvailable: 2
  selector: {matchLabels: {app: web}}
status: {observedGeneration: 1, disruptionsAllowed: 0, currentHealthy: 2, desiredHealthy: 2, expectedPods: 3}
---
# This one was never applied, so its status is computed.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: api, namespace: shop}
spec:
  minAvailable: 2
  selector: {matchLabels: {app: api}}
