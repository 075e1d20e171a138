# release.sh builds the archives, and writes this file with the words in capitals filled in.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: whatif
spec:
  version: VERSION
  homepage: https://github.com/schedpolicy/schedpolicy
  shortDescription: Explain Pending pods and try out changes
  description: |
    Says why a pod is Pending, and what an upgrade, a drain or an outage would
    do. It simulates the scheduler and the controllers on what it lists from
    the cluster, and suggests fixes that the simulation confirms. It only reads.
  caveats: |
    It needs to list nodes, pods and workloads in all namespaces. The archive
    has a ClusterRole for that, in clusterrole.yaml.
  platforms:
    - selector: {matchLabels: {os: OS, arch: ARCH}}
      uri: https://github.com/schedpolicy/schedpolicy/releases/download/VERSION/ARCHIVE
      sha256: SHA256
      bin: BIN
