# web-2 is stuck: its hard constraint counts the tainted zone, which stays empty.
# api-3 has no constraints, so the defaults spread it by its Service.
---
apiVersion: v1
kind: Pod
metadata:
  name: web-0
  namespace: shop
  labels: {app: web}
spec:
  nodeName: a-0
  containers: [{name: web, resources: {requests: {cpu: 500m, memory: 1Gi}}}]
  topologySpreadConstraints:
  - topologyKey: topology.kubernetes.io/zone
    maxSkew: 1
    whenUnsatisfiable: DoNotSchedule
    labelSelector: {matchLabels: {app: web}}
status:
  phase: Running
  startTime: "2026-01-01T09:00:00Z"
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Pod
metadata:
  name: web-1
  namespace: shop
  labels: {app: web}
spec:
  nodeName: b-0
  containers: [{name: web, resources: {requests: {cpu: 500m, memory: 1Gi}}}]
  topologySpreadConstraints:
  - topologyKey: topology.kubernetes.io/zone
    maxSkew: 1
    whenUnsatisfiable: DoNotSchedule
    labelSelector: {matchLabels: {app: web}}
status:
  phase: Running
  startTime: "2026-01-01T09:00:00Z"
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Pod
metadata:
  name: web-2
  namespace: shop
  labels: {app: web}
spec:
  containers: [{name: web, resources: {requests: {cpu: 500m, memory: 1Gi}}}]
  topologySpreadConstraints:
  - topologyKey: topology.kubernetes.io/zone
    maxSkew: 1
    whenUnsatisfiable: DoNotSchedule
    labelSelector: {matchLabels: {app: web}}
---
apiVersion: v1
kind: Service
metadata: {name: api, namespace: shop}
spec:
  selector: {app: api}
---
apiVersion: v1
kind: Pod
metadata:
  name: api-0
  namespace: shop
  labels: {app: api}
spec:
  nodeName: a-0
  containers: [{name: api, resources: {requests: {cpu: 500m, memory: 1Gi}}}]
status:
  phase: Running
  startTime: "2026-01-01T09:00:00Z"
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Pod
metadata:
  name: api-1
  namespace: shop
  labels: {app: api}
spec:
  nodeName: a-1
  containers: [{name: api, resources: {requests: {cpu: 500m, memory: 1Gi}}}]
status:
  phase: Running
  startTime: "2026-01-01T09:00:00Z"
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Pod
metadata:
  name: api-2
  namespace: shop
  labels: {app: api}
spec:
  nodeName: b-0
  containers: [{name: api, resources: {requests: {cpu: 500m, memory: 1Gi}}}]
status:
  phase: Running
  startTime: "2026-01-01T09:00:00Z"
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Pod
metadata:
  name: api-3
  namespace: shop
  labels: {app: api}
spec:
  containers: [{name: api, resources: {requests: {cpu: 500m, memory: 1Gi}}}]
