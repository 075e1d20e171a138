# The stock kube-scheduler, with its default plugins, calling the extender.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection:
  leaderElect: true
  resourceNamespace: kube-system
  resourceName: extended-scheduler
# Above 100 nodes the default offers the extender only a sample. If it refuses all
# of those, the scheduler does not search on, although another node may fit.
percentageOfNodesToScore: 100
profiles:
- schedulerName: extended-scheduler
  plugins:
    score:
      # From v1.37 it prefers the emptiest storage, which exactly cancels binpack.
      disabled:
      - name: VolumeBinding
extenders:
- urlPrefix: https://schedpolicy-extender.kube-system.svc:23000
  filterVerb: filter
  prioritizeVerb: prioritize
  preemptVerb: preempt
  weight: 1 # a score of 10 then counts as a plugin's 100
  # Without it, each call carries every Node, and the score plugins that follow
  # the filter see nodes without pods.
  nodeCacheCapable: true
  # If true, pods are placed unchecked whenever the extender is away or behind.
  ignorable: false
  httpTimeout: 5s
  enableHTTPS: true
  tlsConfig:
    serverName: schedpolicy-extender.kube-system.svc
    caFile: /etc/extender-client/ca.crt # without it, any certificate is accepted
    certFile: /etc/extender-client/tls.crt
    keyFile: /etc/extender-client/tls.key
