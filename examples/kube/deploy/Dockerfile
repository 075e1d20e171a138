# One image for both routes. Build it from the root of the repository, since
# examples/kube takes the library from there:
#
#   docker build -f examples/kube/deploy/Dockerfile -t schedpolicy:dev .

FROM --platform=$BUILDPLATFORM golang:1.26 AS build
ARG TARGETOS TARGETARCH
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    kubernetes=$(go list -C examples/kube -m -f '{{.Version}}' k8s.io/kubernetes) && \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -C examples/kube -trimpath -ldflags="-s -w -X k8s.io/component-base/version.gitVersion=$kubernetes" \
    -o /out/ ./cmd/scheduler ./cmd/extender

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/scheduler /out/extender /
USER 65532:65532
CMD ["/scheduler"]
