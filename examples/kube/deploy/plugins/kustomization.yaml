apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [rbac.yaml, deployment.yaml]
configMapGenerator:
# Not named like the lease: Kustomize would put its hashed name in the Role's resourceNames.
- name: schedpolicy-scheduler-config
  namespace: kube-system
  files:
  - scheduler.yaml=scheduler.yaml # or =scheduler-open-local.yaml, or =scheduler-all.yaml
images:
- name: schedpolicy
  newName: schedpolicy # your registry's name for it
  newTag: dev
