# While no replica answers, the scheduler places no pod.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: schedpolicy-extender
  namespace: kube-system
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: schedpolicy-extender}
