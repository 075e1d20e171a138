# A template for each node group in each of its zones.
apiVersion: v1
kind: Node
metadata:
  name: small-a
  labels: {group: small, topology.kubernetes.io/zone: a}
  annotations: {hourly-price: '0.40'}
status: {allocatable: {cpu: 8, memory: 32Gi, pods: 110}}
---
apiVersion: v1
kind: Node
metadata:
  name: small-b
  labels: {group: small, topology.kubernetes.io/zone: b}
  annotations: {hourly-price: '0.40'}
status: {allocatable: {cpu: 8, memory: 32Gi, pods: 110}}
---
apiVersion: v1
kind: Node
metadata:
  name: small-c
  labels: {group: small, topology.kubernetes.io/zone: c}
  annotations: {hourly-price: '0.40'}
status: {allocatable: {cpu: 8, memory: 32Gi, pods: 110}}
---
apiVersion: v1
kind: Node
metadata:
  name: large-a
  labels: {group: large, topology.kubernetes.io/zone: a}
  annotations: {hourly-price: '1.50'}
status: {allocatable: {cpu: 32, memory: 128Gi, pods: 110}}
---
apiVersion: v1
kind: Node
metadata:
  name: large-b
  labels: {group: large, topology.kubernetes.io/zone: b}
  annotations: {hourly-price: '1.50'}
status: {allocatable: {cpu: 32, memory: 128Gi, pods: 110}}
---
apiVersion: v1
kind: Node
metadata:
  name: large-c
  labels: {group: large, topology.kubernetes.io/zone: c}
  annotations: {hourly-price: '1.50'}
status: {allocatable: {cpu: 32, memory: 128Gi, pods: 110}}
---
apiVersion: v1
kind: Node
metadata:
  name: spot-a
  labels: {group: spot, topology.kubernetes.io/zone: a}
  annotations: {hourly-price: '0.50'}
status: {allocatable: {cpu: 32, memory: 128Gi, pods: 110}}
---
apiVersion: v1
kind: Node
metadata:
  name: spot-b
  labels: {group: spot, topology.kubernetes.io/zone: b}
  annotations: {hourly-price: '0.50'}
status: {allocatable: {cpu: 32, memory: 128Gi, pods: 110}}
