apiVersion: v1
kind: ServiceAccount
metadata:
  name: schedpolicy-scheduler
  namespace: kube-system
---
# What any kube-scheduler needs.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: schedpolicy-scheduler:kube-scheduler
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: system:kube-scheduler}
subjects:
- {kind: ServiceAccount, namespace: kube-system, name: schedpolicy-scheduler}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: schedpolicy-scheduler:volume-scheduler
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: system:volume-scheduler}
subjects:
- {kind: ServiceAccount, namespace: kube-system, name: schedpolicy-scheduler}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: schedpolicy-scheduler:authentication-reader
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects:
- {kind: ServiceAccount, namespace: kube-system, name: schedpolicy-scheduler}
---
# What the plugins read beyond that. Drop the rules of those that you do not run.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: schedpolicy-scheduler
rules:
- apiGroups: [storage.k8s.io] # kube-scheduler itself, as older clusters' role for it lacks this
  resources: [volumeattachments]
  verbs: [list, watch]
- apiGroups: [carina.storage.io] # local-storage
  resources: [nodestorageresources, logicvolumes]
  verbs: [list, watch]
- apiGroups: [csi.aliyun.com] # open-local
  resources: [nodelocalstorages]
  verbs: [list, watch]
- apiGroups: [snapshot.storage.k8s.io] # open-local
  resources: [volumesnapshots, volumesnapshotclasses]
  verbs: [list, watch]
- apiGroups: [arbiter.k8s.com.cn] # Arbiter
  resources: [scores, schedulers, observabilityindicants]
  verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: schedpolicy-scheduler
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: schedpolicy-scheduler}
subjects:
- {kind: ServiceAccount, namespace: kube-system, name: schedpolicy-scheduler}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: schedpolicy-scheduler
  namespace: kube-system
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [schedpolicy-scheduler]
  verbs: [get, update]
- apiGroups: [""] # local-storage; this rule belongs in its carinaNamespace
  resources: [configmaps]
  # The second is from Carina's chart, under the release name that its manual uses.
  resourceNames: [carina-csi-config, carina-csi-driver-csi-config]
  verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: schedpolicy-scheduler
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: schedpolicy-scheduler}
subjects:
- {kind: ServiceAccount, namespace: kube-system, name: schedpolicy-scheduler}
