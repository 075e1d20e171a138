# Every plugin, with its args. It needs open-local and Arbiter installed.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection:
  leaderElect: true
  resourceNamespace: kube-system
  resourceName: schedpolicy-scheduler
profiles:
- schedulerName: schedpolicy
  plugins:
    multiPoint:
      disabled:
      - name: PodTopologySpread
      - name: InterPodAffinity
      - name: DefaultPreemption
      enabled:
      - name: IndexedTopologySpread
        weight: 2
      - name: IndexedInterPodAffinity
        weight: 2
      - name: DefaultPodTopologySpread
      - name: local-storage
      - name: open-local
      - name: Arbiter
      - name: PDBChecker
    score:
      # From v1.37 it prefers the emptiest storage, which exactly cancels binpack.
      disabled:
      - name: VolumeBinding
    preBind:
      # Ahead of VolumeBinding, so that no volume is made before its pool is on record.
      enabled:
      - name: open-local
  pluginConfig:
  - name: IndexedTopologySpread
    args:
      # No defaults: DefaultPodTopologySpread spreads the pods without constraints.
      defaultingType: List
  - name: local-storage
    args:
      gracePeriod: 2m
      carinaNamespace: kube-system
      carinaConfigMap: carina-csi-config
  - name: open-local
    args:
      strategy: binpack
  - name: Arbiter
    args:
      # Whoever can create a Score in one of these decides where pods go.
      scriptNamespaces: [kube-system]
      runTimeout: 1s
      callTimeout: 2s
      sandboxMemory: 256Mi
      maxMetricAge: 5m
      estimateNewPods: true
  - name: PDBChecker
    args:
      maxSearchCalls: 20000
