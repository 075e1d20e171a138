apiVersion: apps/v1
kind: Deployment
metadata:
  name: schedpolicy-extender
  namespace: kube-system
spec:
  replicas: 2 # both serve: the extender writes nothing, so it needs no leader
  selector:
    matchLabels: {app.kubernetes.io/name: schedpolicy-extender}
  template:
    metadata:
      labels: {app.kubernetes.io/name: schedpolicy-extender}
    spec:
      serviceAccountName: schedpolicy-extender
      priorityClassName: system-cluster-critical
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels: {app.kubernetes.io/name: schedpolicy-extender}
      containers:
      - name: extender
        image: schedpolicy:dev
        command: [/extender]
        args:
        - --policies=localstorage,pdb # each needs its role bound in rbac.yaml
        - --bind-address=0.0.0.0
        - --tls-cert-file=/etc/extender/tls.crt
        - --tls-private-key-file=/etc/extender/tls.key
        - --client-ca-file=/etc/extender/ca.crt
        ports:
        - {name: https, containerPort: 23000}
        livenessProbe:
          httpGet: {path: /healthz, port: https, scheme: HTTPS}
          initialDelaySeconds: 15
        readinessProbe:
          httpGet: {path: /readyz, port: https, scheme: HTTPS}
          periodSeconds: 5
        lifecycle:
          preStop:
            sleep: {seconds: 5} # serves on until the Service has dropped the pod
        resources:
          # 256Mi for the process, and with Arbiter 64Mi for its memo and 320Mi for the scripts'
          # worker. There is no limit, since the process grows with the cluster.
          requests: {cpu: 200m, memory: 640Mi}
        securityContext:
          runAsNonRoot: true
          runAsUser: 65532
          readOnlyRootFilesystem: true
          allowPrivilegeEscalation: false
          capabilities: {drop: [ALL]}
          seccompProfile: {type: RuntimeDefault}
        volumeMounts:
        - {name: tls, mountPath: /etc/extender, readOnly: true}
      volumes:
      - name: tls
        secret: {secretName: schedpolicy-extender-tls}
