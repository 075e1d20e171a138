kind: Node
metadata: {name: a-1, labels: {pool: web, kubernetes.io/hostname: a-1, topology.kubernetes.io/zone: a}}
status: {allocatable: {cpu: 4, pods: 110}}
---
kind: Node
metadata: {name: b-1, labels: {pool: web, kubernetes.io/hostname: b-1, topology.kubernetes.io/zone: b}}
status: {allocatable: {cpu: 4, pods: 110}}
---
kind: Node
metadata: {name: b-2, labels: {pool: web, kubernetes.io/hostname: b-2, topology.kubernetes.io/zone: b}}
status: {allocatable: {cpu: 4, pods: 110}}
---
kind: Pod
metadata:
  {name: api-0, namespace: shop, labels: {app: api}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: api, controller: true}]}
spec: {nodeName: a-1, containers: [{name: main, resources: {requests: {cpu: 4}}}]}
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
kind: Pod
metadata:
  {name: web-0, namespace: shop, labels: {app: web}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, controller: true}]}
spec: {nodeName: b-1, containers: [{name: main, resources: {requests: {cpu: 1}}}]}
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
kind: Pod
metadata:
  {name: db-0, namespace: shop, labels: {app: db}, ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, controller: true}]}
spec: {nodeName: b-2, containers: [{name: main, resources: {requests: {cpu: 1}}}]}
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
kind: PodDisruptionBudget
metadata: {name: db, namespace: shop}
spec: {minAvailable: 1, selector: {matchLabels: {app: db}}}
---
kind: ReplicaSet
metadata: {name: api, namespace: shop}
spec: {replicas: 1, selector: {matchLabels: {app: api}}}
---
kind: ReplicaSet
metadata: {name: web, namespace: shop}
spec: {replicas: 1, selector: {matchLabels: {app: web}}}
---
kind: StatefulSet
metadata: {name: db, namespace: shop}
spec: {replicas: 1, selector: {matchLabels: {app: db}}}
