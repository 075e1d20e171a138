// Package e2e runs the plugins and the extender against a real etcd, API server
// and scheduler, all in the test's process. The tests play kubelet and storage
// driver. The package holds tests only.
package e2e
