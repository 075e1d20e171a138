# db-0 has two Carina claims. Each would fit on a-0, but not both; on a-1, another
# claim is still being provisioned. cache-0 lets open-local pick a volume group.
---
apiVersion: v1
kind: ConfigMap
metadata: {name: carina-csi-config, namespace: kube-system}
data:
  config.json: '{"schedulerStrategy": "binpack", "diskSelector": [{"name": "ssd", "policy": "LVM"}]}'
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: carina-ssd}
provisioner: carina.storage.io
volumeBindingMode: WaitForFirstConsumer
parameters: {carina.storage.io/disk-group-name: ssd}
---
apiVersion: carina.storage.io/v1beta1
kind: NodeStorageResourceList
items:
- metadata: {name: a-0}
  status: {allocatable: {carina.storage.io/ssd: "100"}}
- metadata: {name: a-1}
  status: {allocatable: {carina.storage.io/ssd: "150"}}
- metadata: {name: b-0}
  status: {allocatable: {carina.storage.io/ssd: "200"}}
---
apiVersion: v1
kind: PersistentVolumeClaimList
items:
- metadata: {name: db-0-data, namespace: data}
  spec: {storageClassName: carina-ssd, resources: {requests: {storage: 80Gi}}}
- metadata: {name: db-0-log, namespace: data}
  spec: {storageClassName: carina-ssd, resources: {requests: {storage: 40Gi}}}
- metadata:
    name: archive
    namespace: data
    annotations: {volume.kubernetes.io/selected-node: a-1}
  spec: {storageClassName: carina-ssd, resources: {requests: {storage: 50Gi}}}
- metadata: {name: cache-0-data, namespace: data}
  spec: {storageClassName: open-local-lvm, resources: {requests: {storage: 30Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: db-0, namespace: data}
spec:
  containers: [{name: db}]
  volumes:
  - {name: data, persistentVolumeClaim: {claimName: db-0-data}}
  - {name: log, persistentVolumeClaim: {claimName: db-0-log}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: open-local-lvm}
provisioner: local.csi.aliyun.com
volumeBindingMode: WaitForFirstConsumer
parameters: {volumeType: LVM}
---
apiVersion: csi.aliyun.com/v1alpha1
kind: NodeLocalStorageList
items:
- metadata: {name: b-0}
  status:
    filteredStorageInfo: {volumeGroups: [pool-0]}
    nodeStorageInfo: {volumeGroups: [{name: pool-0, allocatable: 107374182400}]}
- metadata: {name: b-1}
  status:
    filteredStorageInfo: {volumeGroups: [pool-0]}
    nodeStorageInfo: {volumeGroups: [{name: pool-0, allocatable: 53687091200}]}
---
apiVersion: v1
kind: Pod
metadata: {name: cache-0, namespace: data}
spec:
  containers: [{name: cache}]
  volumes:
  - {name: data, persistentVolumeClaim: {claimName: cache-0-data}}
