apiVersion: apps/v1
kind: Deployment
metadata:
  name: extended-scheduler
  namespace: kube-system
spec:
  replicas: 2 # one leads, one stands by
  selector:
    matchLabels: {app.kubernetes.io/name: extended-scheduler}
  template:
    metadata:
      labels: {app.kubernetes.io/name: extended-scheduler}
    spec:
      serviceAccountName: extended-scheduler
      priorityClassName: system-cluster-critical
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels: {app.kubernetes.io/name: extended-scheduler}
      containers:
      - name: scheduler
        image: registry.k8s.io/kube-scheduler:v1.37.2 # match your cluster's version
        command:
        - kube-scheduler
        - --config=/etc/scheduler/scheduler.yaml
        # An extender cannot ask for a retry when space appears. The default is 5m.
        - --pod-max-in-unschedulable-pods-duration=30s
        ports:
        - {name: https, containerPort: 10259}
        # Before v1.31 kube-scheduler has neither path: use /healthz for both.
        livenessProbe:
          httpGet: {path: /livez, port: https, scheme: HTTPS}
          initialDelaySeconds: 15
        readinessProbe:
          httpGet: {path: /readyz, port: https, scheme: HTTPS}
        resources:
          requests: {cpu: 200m, memory: 256Mi}
        securityContext:
          runAsNonRoot: true
          runAsUser: 65532
          readOnlyRootFilesystem: true
          allowPrivilegeEscalation: false
          capabilities: {drop: [ALL]}
          seccompProfile: {type: RuntimeDefault}
        volumeMounts:
        - {name: config, mountPath: /etc/scheduler, readOnly: true}
        - {name: tls, mountPath: /etc/extender-client, readOnly: true}
      volumes:
      - name: config
        configMap: {name: extended-scheduler-config}
      - name: tls
        secret: {secretName: extended-scheduler-tls}
