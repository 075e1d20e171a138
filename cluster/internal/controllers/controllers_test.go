package controllers_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/controllers"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/internal/statetest"
)

// These tests look at single steps. Whole rollouts are in package cluster's scripts.

var now = time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)

func template(image, resources string) string {
	return "selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: c, image: " + image + ", resources: {" + resources + "}}]}}"
}

func ownedBy(kind, name string) string {
	return "ownerReferences: [{apiVersion: apps/v1, kind: " + kind + ", name: " + name + ", controller: true}]"
}

func readyAt(clock string) string {
	return "phase: Running, conditions: [{type: Ready, status: 'True', lastTransitionTime: '2026-06-01T" + clock + ":00Z'}]"
}

func pod(name, metadata, spec, status string) string {
	return fmt.Sprintf("Pod %s metadata: {%s, %s}, spec: {%s}, status: {%s}", name, ownedBy("ReplicaSet", "web"), metadata, spec, status)
}

func sync(s *state.State, kind string) controllers.Actions {
	m, web := controllers.NewManager(now), state.Ref{Kind: kind, Namespace: "ns", Name: "web"}
	return m.Sync(m.Watch(s, web), web, nil)
}

// In each case the pod "goes" loses by one rule, although the next rule or its name would spare it.
func TestWhichPodAScaleDownDeletes(t *testing.T) {
	const cheap = "annotations: {controller.kubernetes.io/pod-deletion-cost: '-1'}"
	restarted := readyAt("10:00") + ", containerStatuses: [{restartCount: 1}]"
	for rule, pods := range map[string][]string{
		"no node":   {pod("goes", "", "", "phase: Pending"), pod("stays", cheap, "nodeName: a", "phase: Pending")},
		"phase":     {pod("goes", "", "nodeName: a", "phase: Pending"), pod("stays", cheap, "nodeName: b", "phase: Unknown")},
		"readiness": {pod("goes", "", "nodeName: a", "phase: Running, conditions: [{type: Ready, status: 'False'}]"), pod("stays", cheap, "nodeName: b", readyAt("10:00"))},
		"cost":      {pod("goes", cheap, "nodeName: a", readyAt("10:00")), pod("stays", "", "nodeName: b", readyAt("11:59"))},
		"a crowd": {
			pod("goes", "", "nodeName: a", readyAt("11:00")), pod("beside", "", "nodeName: a", readyAt("01:00")), pod("stays", "", "nodeName: b", readyAt("11:59")),
		},
		"time ready":              {pod("goes", "", "nodeName: a", readyAt("11:59")), pod("stays", "", "nodeName: b", restarted)},
		"the UID, at a like time": {pod("goes", "uid: a", "nodeName: a", readyAt("10:00")), pod("stays", "uid: b", "nodeName: b", readyAt("10:01"))},
		"restarts":                {pod("goes", "", "nodeName: a", restarted), pod("stays", "", "nodeName: b", readyAt("10:00"))},
	} {
		s := statetest.New(t, append(pods, fmt.Sprintf("ReplicaSet web spec: {replicas: %d, %s}", len(pods)-1, template("v1", "")))...)
		statetest.Want(t, rule, statetest.Names(sync(s, state.KindReplicaSet).Delete), "goes")
	}
}

func TestARolloutIsScaledInProportion(t *testing.T) {
	set := func(name string, size int) string {
		const sizedFor = "annotations: {deployment.kubernetes.io/desired-replicas: '10', deployment.kubernetes.io/max-replicas: '13'}"
		return fmt.Sprintf("ReplicaSet %s metadata: {%s, %s}, spec: {replicas: %d, %s}", name, ownedBy("Deployment", "web"), sizedFor, size, template(name, ""))
	}
	for replicas, want := range map[int]string{15: "new=7 old=11", 5: "new=3 old=5", 0: "new=0 old=0"} {
		web := fmt.Sprintf("Deployment web spec: {replicas: %d, strategy: {rollingUpdate: {maxSurge: 3, maxUnavailable: 2}}, %s}", replicas, template("new", ""))
		var sizes []string
		for _, o := range sync(statetest.New(t, web, set("old", 8), set("new", 5)), state.KindDeployment).Update {
			sizes = append(sizes, fmt.Sprint(o.GetName(), "=", *o.(*appsv1.ReplicaSet).Spec.Replicas))
		}
		statetest.Want(t, fmt.Sprint("to ", replicas), strings.Join(sizes, " "), want)
	}
}

func TestANewPodGetsWhatAdmissionAddedToItsSiblings(t *testing.T) {
	const injected = "nodeName: a, tolerations: [{key: spot, operator: Exists}], containers: [{name: c, resources: {requests: {cpu: 2}}}, {name: proxy}]"
	for metadata, want := range map[string]string{"generation: 1": "2 containers, 1 toleration, cpu 2", "generation: 2": "2 containers, 1 toleration, cpu 1"} { // It was resized in place.
		s := statetest.New(t, "ReplicaSet web spec: {replicas: 2, "+template("v1", "requests: {cpu: 1}")+"}", pod("old", metadata, injected, readyAt("10:00")))
		spec := state.ObjectsOf(sync(s, state.KindReplicaSet).Create...).Pods[0].Spec
		got := fmt.Sprintf("%d containers, %d toleration, cpu %s", len(spec.Containers), len(spec.Tolerations), spec.Containers[0].Resources.Requests.Cpu())
		statetest.Want(t, metadata, got, want)
	}
}
