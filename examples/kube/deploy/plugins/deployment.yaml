apiVersion: apps/v1
kind: Deployment
metadata:
  name: schedpolicy-scheduler
  namespace: kube-system
spec:
  replicas: 2 # one leads, one stands by
  selector:
    matchLabels: {app.kubernetes.io/name: schedpolicy-scheduler}
  template:
    metadata:
      labels: {app.kubernetes.io/name: schedpolicy-scheduler}
    spec:
      serviceAccountName: schedpolicy-scheduler
      priorityClassName: system-cluster-critical
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels: {app.kubernetes.io/name: schedpolicy-scheduler}
      containers:
      - name: scheduler
        image: schedpolicy:dev
        command: [/scheduler, --config=/etc/schedpolicy/scheduler.yaml]
        ports:
        - {name: https, containerPort: 10259}
        livenessProbe:
          httpGet: {path: /livez, port: https, scheme: HTTPS}
          initialDelaySeconds: 15
        readinessProbe:
          httpGet: {path: /readyz, port: https, scheme: HTTPS}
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
        - {name: config, mountPath: /etc/schedpolicy, readOnly: true}
      volumes:
      - name: config
        configMap: {name: schedpolicy-scheduler-config}
