// Package peer benchmarks package fleet beside Karpenter's own provisioning and consolidation.
// It is a module of its own, which CI does not build. Its clusters come from testdata/fleets.py,
// so it needs python3:
//
//	go test -C cluster/fleet/peer -bench . -benchtime 1x -cpu 1 -timeout 2h
package peer
