#!/usr/bin/env bash
# Builds the plugin's archives and its krew manifest, whatif.yaml:
#
#   release.sh v1.0.0 DIRECTORY [OS/ARCH...]
set -euo pipefail
readonly version=$1
mkdir -p "$2"
out=$(cd "$2" && pwd)
shift 2
[[ $# -gt 0 ]] || set -- {linux,darwin}/{amd64,arm64} windows/amd64
cd "$(dirname "$0")"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

sed "1d; s/VERSION/$version/; /^  platforms:/q" krew.yaml >"$out/whatif.yaml"
for platform; do
  os=${platform%/*} arch=${platform#*/}
  archive=kubectl-whatif-$os-$arch.tar.gz
  mkdir -p "$scratch/$platform"
  CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -o "$scratch/$platform" ./...
  cp clusterrole.yaml "$scratch/$platform"
  (cd "$scratch/$platform" && tar -czf "$out/$archive" -- *)
  sum=$(shasum -a 256 "$out/$archive" | cut -d ' ' -f 1)
  sed "1,/^  platforms:/d; s/VERSION/$version/; s/ARCHIVE/$archive/; s/OS/$os/; s/ARCH/$arch/; s/SHA256/$sum/;
    s/BIN/kubectl-whatif$(GOOS=$os go env GOEXE)/" krew.yaml >>"$out/whatif.yaml"
done
