# Three nodes, and a Deployment that keeps its zones even.
apiVersion: v1
kind: Node
metadata:
  name: old-a
  labels: {kubernetes.io/hostname: old-a, topology.kubernetes.io/zone: a}
status: {allocatable: {cpu: 10, memory: 40Gi, pods: 110}}
---
apiVersion: v1
kind: Node
metadata:
  name: old-b
  labels: {kubernetes.io/hostname: old-b, topology.kubernetes.io/zone: b}
status: {allocatable: {cpu: 10, memory: 40Gi, pods: 110}}
---
apiVersion: v1
kind: Node
metadata:
  name: old-c
  labels: {kubernetes.io/hostname: old-c, topology.kubernetes.io/zone: c}
status: {allocatable: {cpu: 20, memory: 80Gi, pods: 110}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 0
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - {name: web, image: example.com/web, resources: {requests: {cpu: 1, memory: 1Gi}}}
      topologySpreadConstraints:
      - {topologyKey: topology.kubernetes.io/zone, maxSkew: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web, namespace: shop}
spec: {maxUnavailable: 4, selector: {matchLabels: {app: web}}}
