# The extender only reads. Each role is all that one policy needs, and only those
# of the policies in deployment.yaml are bound, at the end of this file.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: schedpolicy-extender
  namespace: kube-system
---
# For both topologyspread and selectorspread.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: schedpolicy-extender:spread
rules:
- apiGroups: [""]
  resources: [nodes, pods, services, replicationcontrollers]
  verbs: [list, watch]
- apiGroups: [apps]
  resources: [replicasets, statefulsets]
  verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: schedpolicy-extender:localstorage
rules:
- apiGroups: [""]
  resources: [nodes, persistentvolumeclaims, persistentvolumes]
  verbs: [list, watch]
- apiGroups: [storage.k8s.io]
  resources: [storageclasses, csidrivers, csistoragecapacities]
  verbs: [list, watch]
- apiGroups: [carina.storage.io]
  resources: [nodestorageresources, logicvolumes]
  verbs: [list, watch]
---
# Also for localstorage. It and its binding belong in --carina-namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: schedpolicy-extender:localstorage
  namespace: kube-system
rules:
- apiGroups: [""]
  resources: [configmaps]
  # The second is from Carina's chart, under the release name that its manual uses.
  resourceNames: [carina-csi-config, carina-csi-driver-csi-config]
  verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: schedpolicy-extender:priorities
rules:
- apiGroups: [""]
  resources: [nodes, pods, persistentvolumeclaims, persistentvolumes]
  verbs: [list, watch]
- apiGroups: [storage.k8s.io]
  resources: [storageclasses]
  verbs: [list, watch]
- apiGroups: [csi.aliyun.com]
  resources: [nodelocalstorages]
  verbs: [list, watch]
- apiGroups: [snapshot.storage.k8s.io]
  resources: [volumesnapshots, volumesnapshotclasses]
  verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: schedpolicy-extender:arbiter
rules:
- apiGroups: [""]
  resources: [nodes, pods]
  verbs: [list, watch]
- apiGroups: [arbiter.k8s.com.cn]
  resources: [scores, schedulers, observabilityindicants]
  verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: schedpolicy-extender:pdb
rules:
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: schedpolicy-extender:localstorage
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "schedpolicy-extender:localstorage"}
subjects:
- {kind: ServiceAccount, namespace: kube-system, name: schedpolicy-extender}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: schedpolicy-extender:localstorage
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "schedpolicy-extender:localstorage"}
subjects:
- {kind: ServiceAccount, namespace: kube-system, name: schedpolicy-extender}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: schedpolicy-extender:pdb
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "schedpolicy-extender:pdb"}
subjects:
- {kind: ServiceAccount, namespace: kube-system, name: schedpolicy-extender}
