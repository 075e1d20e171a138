// Package e2e runs the plugins and the extender against a real etcd, API server
// and scheduler, all in the test's process. The whatif tests add the real
// controllers, and compare what they do with package cluster's answers. The tests
// play kubelet and storage driver. The package holds tests only.
package e2e
