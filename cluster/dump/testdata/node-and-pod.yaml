apiVersion: v1
kind: Node
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"v1","kind":"Node","metadata":{"annotations":{},"labels":{"kubernetes.io/hostname":"NODE","topology.kubernetes.io/zone":"a"},"name":"NODE"},"spec":{},"status":{"allocatable":{"cpu":"8","memory":"32Gi","pods":"110"},"capacity":{"cpu":"8","memory":"32Gi","pods":"110"},"conditions":[{"status":"True","type":"Ready"}]}}
  creationTimestamp: "2026-12-25T12:11:54Z"
  labels:
    kubernetes.io/hostname: NODE
    topology.kubernetes.io/zone: a
  name: NODE
  resourceVersion: "200"
  uid: f137aec0-d04b-4f37-8bba-94696f177b81
spec: {}
status:
  allocatable:
    cpu: "8"
    memory: 32Gi
    pods: "110"
  capacity:
    cpu: "8"
    memory: 32Gi
    pods: "110"
  conditions:
  - lastHeartbeatTime: null
    lastTransitionTime: null
    status: "True"
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: ""
    bootID: ""
    containerRuntimeVersion: ""
    kernelVersion: ""
    kubeProxyVersion: ""
    kubeletVersion: ""
    machineID: ""
    operatingSystem: ""
    osImage: ""
    systemUUID: ""
---
apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: "2026-12-25T12:11:58Z"
  generateName: web-69968fdb95-
  generation: 1
  labels:
    app: web
    pod-template-hash: 69968fdb95
  name: POD
  namespace: shop
  ownerReferences:
  - apiVersion: apps/v1
    blockOwnerDeletion: true
    controller: true
    kind: ReplicaSet
    name: web-69968fdb95
    uid: 4ee4d433-34c6-45a9-9465-8eacb6aac20a
  resourceVersion: "392"
  uid: a8f95473-eb72-4d62-85e7-02ba55146a42
spec:
  containers:
  - image: example.com/web:1
    imagePullPolicy: IfNotPresent
    name: web
    resources:
      requests:
        cpu: 250m
        memory: 256Mi
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeName: NODE
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Always
  schedulerName: default-scheduler
  securityContext: {}
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
  topologySpreadConstraints:
  - labelSelector:
      matchLabels:
        app: web
    maxSkew: 1
    topologyKey: topology.kubernetes.io/zone
    whenUnsatisfiable: DoNotSchedule
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: null
    status: "True"
    type: Ready
  - lastProbeTime: null
    lastTransitionTime: "2026-12-25T12:11:58Z"
    status: "True"
    type: PodScheduled
  phase: Running
  qosClass: Burstable
