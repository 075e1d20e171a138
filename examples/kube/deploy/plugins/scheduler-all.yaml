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
      - name: DefaultPreemption
      enabled:
      - name: IndexedTopologySpread
        weight: 2
      - name: DefaultPodTopologySpread
      - name: local-storage
      - name: open-local
      - name: Arbiter
      - name: PDBChecker
  pluginConfig:
  - name: IndexedTopologySpread
    args:
      # No defaults: DefaultPodTopologySpread spreads the pods without constraints.
      defaultingType: List
  - name: local-storage
    args:
      gracePeriod: 2m
      carinaNamespace: kube-system
  - name: open-local
    args:
      strategy: binpack
  - name: Arbiter
    args:
      # Whoever can create a Score in one of these can end the scheduler.
      scriptNamespaces: [kube-system]
      runTimeout: 1s
      callTimeout: 2s
      maxMetricAge: 5m
      estimateNewPods: true
  - name: PDBChecker
    args:
      maxSearchCalls: 20000
