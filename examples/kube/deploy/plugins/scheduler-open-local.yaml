# scheduler.yaml with the plugin for open-local, which must be installed.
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
      - name: local-storage
      - name: open-local
      - name: PDBChecker
    score:
      # From v1.37 it prefers the emptiest storage, which exactly cancels binpack.
      disabled:
      - name: VolumeBinding
    preBind:
      # Ahead of VolumeBinding, so that no volume is made before its pool is on record.
      enabled:
      - name: open-local
