#!/usr/bin/env bash
# Follows docs/install.md on a real control plane, for both routes. It tries the
# Kubernetes version whose programs are on PATH: kube-apiserver, kube-controller-manager,
# kube-scheduler and kubectl. It also needs etcd, openssl, curl and Go.
#
# Everything listens on 127.0.0.1, at $PORT and the four ports after it. There is no
# kubelet, so the script runs each Deployment's command itself.
set -euo pipefail
cd "$(dirname "$0")/../../.."

readonly api_port=${PORT:-26443}
readonly etcd_port=$((api_port + 1)) peer_port=$((api_port + 2)) extender_port=$((api_port + 3)) scheduler_port=$((api_port + 4))
scratch=$(mktemp -d)
export KUBECONFIG=$scratch/admin.kubeconfig
started=()

finish() {
  local status=$? i
  ((status == 0)) || tail -n 15 "$scratch"/*.log
  for ((i = ${#started[@]} - 1; i >= 0; i--)); do stop "${started[i]}"; done
  rm -rf "$scratch"
}
trap finish EXIT

# start NAME COMMAND...
start() {
  "${@:2}" >"$scratch/$1.log" 2>&1 &
  started+=($!)
}

stop() {
  kill -KILL "$1" 2>/dev/null || true
  wait "$1" 2>/dev/null || true
}

# eventually WHAT COMMAND...
eventually() {
  local deadline=$((SECONDS + 120))
  until "${@:2}" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || { echo "Timed out waiting until $1"; return 1; }
    sleep 1
  done
  echo "ok: $1"
}

# field OBJECT PATH prints a field of an object in kube-system.
field() { kubectl -n kube-system get "$1" -o "jsonpath=$2"; }

# shows OBJECT PATH TEXT succeeds if that field of a test's object holds the text.
shows() { [[ $(kubectl get "$1" -o "jsonpath=$2") == *"$3"* ]]; }

# write_kubeconfig FILE TOKEN
write_kubeconfig() {
  cat >"$1" <<YAML
clusters: [{name: test, cluster: {server: "https://127.0.0.1:$api_port", certificate-authority: $scratch/apiserver.crt}}]
users: [{name: test, user: {token: "$2"}}]
contexts: [{name: test, context: {cluster: test, user: test}}]
current-context: test
YAML
}

start_cluster() {
  local token
  token=$(openssl rand -hex 16)
  echo "$token,admin,admin,system:masters" >"$scratch/tokens.csv"
  openssl req -x509 -newkey rsa:2048 -noenc -subj /CN=apiserver -addext subjectAltName=IP:127.0.0.1 \
    -keyout "$scratch/apiserver.key" -out "$scratch/apiserver.crt" 2>/dev/null
  write_kubeconfig "$KUBECONFIG" "$token"

  start etcd etcd --data-dir "$scratch/etcd" --listen-peer-urls "http://127.0.0.1:$peer_port" \
    --initial-advertise-peer-urls "http://127.0.0.1:$peer_port" --initial-cluster "default=http://127.0.0.1:$peer_port" \
    --listen-client-urls "http://127.0.0.1:$etcd_port" --advertise-client-urls "http://127.0.0.1:$etcd_port"
  start apiserver kube-apiserver --etcd-servers "http://127.0.0.1:$etcd_port" --secure-port "$api_port" \
    --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --endpoint-reconciler-type none --service-cluster-ip-range 10.0.0.0/24 \
    --tls-cert-file "$scratch/apiserver.crt" --tls-private-key-file "$scratch/apiserver.key" \
    --token-auth-file "$scratch/tokens.csv" --authorization-mode RBAC --service-account-issuer test \
    --service-account-key-file "$scratch/apiserver.key" --service-account-signing-key-file "$scratch/apiserver.key" \
    --disable-admission-plugins TaintNodesByCondition
  eventually 'the API server is ready' kubectl get --raw /readyz
  start controllers kube-controller-manager --kubeconfig "$KUBECONFIG" --secure-port 0 --leader-elect=false \
    --controllers serviceaccount,disruption,deployment,replicaset
  eventually 'the controllers run' kubectl get serviceaccount default
}

# The nodes "guarded" and "plain" each have one core, and 15 GiB of the class lvm.
add_nodes() {
  local node
  for node in guarded plain; do
    kubectl create -f - <<YAML
---
{apiVersion: v1, kind: Node, metadata: {name: $node, labels: {kubernetes.io/hostname: $node}}, status: {capacity: {cpu: 1, memory: 8Gi, pods: 110}}}
---
{apiVersion: storage.k8s.io/v1, kind: CSIStorageCapacity, metadata: {name: $node}, storageClassName: lvm, capacity: 15Gi,
  nodeTopology: {matchLabels: {kubernetes.io/hostname: $node}}}
YAML
  done
  kubectl create -f - <<YAML
---
{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: lvm.example.com}, spec: {storageCapacity: true}}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: lvm}, provisioner: lvm.example.com, volumeBindingMode: WaitForFirstConsumer}
YAML
  kubectl create priorityclass middle --value 1
  kubectl create priorityclass urgent --value 2
  kubectl create poddisruptionbudget guarded --selector app=guarded --min-available 1
}

# follow_manual HEADING runs that section's commands, but for those that wait for a kubelet.
follow_manual() {
  awk -v heading="## $1" '/^## / { wanted = $0 == heading } /^```/ { code = $0 == "```sh"; next } wanted && code' docs/install.md |
    grep -v 'rollout status' | TMPDIR=$scratch bash -euo pipefail
}

# run_deployment NAME PROGRAM FLAGS... does a kubelet's work for a Deployment's pod: it
# mounts the volumes below $scratch, and runs the command under the service account.
run_deployment() {
  local name=$1 pod='.spec.template.spec' mount volume source file arguments
  eventually "the pods of $name are admitted" kubectl -n kube-system wait "deployment/$name" --for 'jsonpath={.status.replicas}=2'
  write_kubeconfig "$scratch/$name.kubeconfig" "$(kubectl -n kube-system create token "$(field "deployment/$name" "{$pod.serviceAccountName}")")"
  for mount in $(field "deployment/$name" "{range $pod.containers[0].volumeMounts[*]}{.name}={.mountPath} {end}"); do
    volume="$pod.volumes[?(@.name=='${mount%=*}')]"
    mkdir -p "$scratch${mount#*=}"
    source=$(field "deployment/$name" "{$volume.secret.secretName}")
    if [[ -n $source ]]; then
      for file in ca.crt tls.crt tls.key; do
        field "secret/$source" "{.data.${file/./\\.}}" | base64 -d >"$scratch${mount#*=}/$file"
      done
    else
      file=$scratch${mount#*=}/scheduler.yaml
      field "configmap/$(field "deployment/$name" "{$volume.configMap.name}")" '{.data.scheduler\.yaml}' |
        sed "s|/etc/|$scratch/etc/|; s|urlPrefix: .*|urlPrefix: https://127.0.0.1:$extender_port|" >"$file"
      echo "clientConnection: {kubeconfig: $scratch/$name.kubeconfig}" >>"$file"
    fi
  done
  read -ra arguments <<<"$(field "deployment/$name" "{$pod.containers[0].command[*]} {$pod.containers[0].args[*]}" | sed "s|/etc/|$scratch/etc/|g")"
  start "$name" "$2" "${arguments[@]:1}" --bind-address 127.0.0.1 "${@:3}"
}

# probe NAME PORT
probe() {
  local kind path
  for kind in liveness readiness; do
    path=$(field "deployment/$1" "{.spec.template.spec.containers[0].${kind}Probe.httpGet.path}")
    eventually "$1 answers $path" curl --fail --insecure --noproxy '*' "https://127.0.0.1:$2$path"
  done
}

# run_scheduler NAME PROGRAM
run_scheduler() {
  run_deployment "$1" "$2" --secure-port "$scheduler_port" --authentication-kubeconfig "$scratch/$1.kubeconfig"
  probe "$1" "$scheduler_port"
}

# add_pod NAME CPUS SPEC
add_pod() {
  kubectl create -f - >/dev/null <<YAML
---
{apiVersion: v1, kind: Pod, metadata: {name: $1, labels: {app: $1}}, spec: {schedulerName: $scheduler, terminationGracePeriodSeconds: 0,
  containers: [{name: app, image: app, resources: {requests: {cpu: $2}}}], $3}}
YAML
}

# add_claimant NAME adds a pod that wants 10 GiB on the node "plain".
add_claimant() {
  kubectl create -f - >/dev/null <<YAML
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: $1}, spec: {storageClassName: lvm, accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}}}
YAML
  add_pod "$1" 0 "nodeSelector: {kubernetes.io/hostname: plain}, volumes: [{name: data, persistentVolumeClaim: {claimName: $1}}]"
}

# check_scheduling SCHEDULER_NAME. After the first, each check fails with a stock scheduler alone.
check_scheduling() {
  local scheduler=$1 pod
  eventually "$scheduler places the manual's pod" shows pod/hello '{.status.conditions[?(@.type=="PodScheduled")].status}' True

  add_pod guarded 1 'nodeName: guarded'
  add_pod plain 1 'nodeName: plain, priorityClassName: middle'
  for pod in guarded plain; do
    kubectl patch pod $pod --subresource status -p '{"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}' >/dev/null
  done
  eventually 'the budget counts its pod' shows poddisruptionbudget/guarded '{.status.currentHealthy}' 1
  add_pod urgent 1 'priorityClassName: urgent'
  eventually "$scheduler preempts a pod without a budget" shows pod/urgent '{.spec.nodeName}' plain
  add_pod stopped 1 'priorityClassName: urgent'
  eventually "$scheduler refuses the next preemptor" shows pod/stopped '{.status.conditions[*].reason}' Unschedulable
  sleep 2
  kubectl get pod guarded >/dev/null
  echo "ok: $scheduler keeps the budget"

  add_claimant first
  eventually "$scheduler asks for a volume" shows pvc/first '{.metadata.annotations}' selected-node
  add_claimant second
  eventually "$scheduler counts that volume's space" shows pod/second '{.status.conditions[*].message}' 'enough free storage'
}

# end_route NAME... fails if one of them was refused anything, and empties the cluster.
end_route() {
  local name
  for name in "$@"; do
    grep 'Turned off a feature' "$scratch/$name.log" || true
    if grep -E 'forbidden|Failed to watch|cannot follow' "$scratch/$name.log"; then return 1; fi
    stop "${started[-1]}"
    unset 'started[-1]'
  done
  kubectl delete pods --all --force >/dev/null 2>&1
  kubectl patch pvc first second -p '{"metadata": {"finalizers": null}}' >/dev/null
  kubectl delete pvc --all >/dev/null
}

kube-apiserver --version
go build -C examples/kube -o "$scratch/" ./cmd/scheduler ./cmd/extender
start_cluster
add_nodes >/dev/null

follow_manual 'Install the plugins'
run_scheduler schedpolicy-scheduler "$scratch/scheduler"
check_scheduling schedpolicy
end_route schedpolicy-scheduler

follow_manual 'Install the extender'
run_deployment schedpolicy-extender "$scratch/extender" --port "$extender_port" --kubeconfig "$scratch/schedpolicy-extender.kubeconfig"
probe schedpolicy-extender "$extender_port"
run_scheduler extended-scheduler kube-scheduler
check_scheduling extended-scheduler
end_route extended-scheduler schedpolicy-extender
echo 'Both routes work.'
