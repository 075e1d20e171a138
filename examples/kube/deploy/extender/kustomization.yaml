# Create the two TLS Secrets first: docs/install.md has the commands.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- rbac.yaml
- deployment.yaml
- service.yaml
- budget.yaml
# A second, stock kube-scheduler. If you can change your own scheduler's
# configuration, drop these two and the generator, and copy the extenders entry.
- scheduler-rbac.yaml
- scheduler-deployment.yaml
configMapGenerator:
# Not named like the lease: Kustomize would put its hashed name in the Role's resourceNames.
- name: extended-scheduler-config
  namespace: kube-system
  files: [scheduler.yaml]
images:
- name: schedpolicy
  newName: schedpolicy # your registry's name for it
  newTag: dev
