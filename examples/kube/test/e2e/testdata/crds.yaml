# Schemaless stand-ins for the custom resources that the policies read.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: nodestorageresources.carina.storage.io}
spec:
  group: carina.storage.io
  scope: Cluster
  names: {kind: NodeStorageResource, plural: nodestorageresources}
  versions:
  - {name: v1beta1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: logicvolumes.carina.storage.io}
spec:
  group: carina.storage.io
  scope: Cluster
  names: {kind: LogicVolume, plural: logicvolumes}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: nodelocalstorages.csi.aliyun.com}
spec:
  group: csi.aliyun.com
  scope: Cluster
  names: {kind: NodeLocalStorage, plural: nodelocalstorages}
  versions:
  - {name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: scores.arbiter.k8s.com.cn}
spec:
  group: arbiter.k8s.com.cn
  scope: Namespaced
  names: {kind: Score, plural: scores}
  versions:
  - {name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: schedulers.arbiter.k8s.com.cn}
spec:
  group: arbiter.k8s.com.cn
  scope: Namespaced
  names: {kind: Scheduler, plural: schedulers}
  versions:
  - {name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: observabilityindicants.arbiter.k8s.com.cn}
spec:
  group: arbiter.k8s.com.cn
  scope: Namespaced
  names: {kind: ObservabilityIndicant, plural: observabilityindicants}
  versions:
  - {name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
