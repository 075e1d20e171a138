apiVersion: v1
kind: Service
metadata:
  name: schedpolicy-extender
  namespace: kube-system
spec:
  selector: {app.kubernetes.io/name: schedpolicy-extender}
  # A replica remembers the victims that it let through, so a scheduler should
  # keep to one.
  sessionAffinity: ClientIP
  ports:
  - {name: https, port: 23000, targetPort: https}
