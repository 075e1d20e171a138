package scenario

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
)

// A generator builds one scenario around one workload, which is named app and has a
// namespace to itself.
type generator struct {
	*rand.Rand
	Scenario
	nodes []node
}

// Generate returns the scenario of a seed. Seeds in a row take the kinds of change in turn.
func Generate(seed int) Scenario {
	g := &generator{Rand: rand.New(rand.NewPCG(uint64(seed), 0))}
	g.Seed, g.Namespaces = seed, []string{fmt.Sprint("app-", seed), fmt.Sprint("other-", seed)}
	g.addNodes()
	changes := []func(){
		func() { g.rollout(deployment) }, g.drain, func() { g.rollout(statefulSet) }, g.install, g.outage, func() { g.rollout(daemonSet) },
		g.scale, g.drain, func() { g.rollout(deployment) }, g.remove, g.drain, g.install,
	}
	changes[seed%len(changes)]()
	return g.Scenario
}

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) setUp(manifests ...string) {
	if len(manifests) > 0 {
		g.Setup = append(g.Setup, manifests)
	}
}

func (g *generator) addNodes() {
	manifests := []string{namespace(g.Namespaces[0], ""), namespace(g.Namespaces[1], "")}
	count, zones := pick(g, 2, 3, 3, 4), pick(g, "ab", "ab", "abc")
	for i := range count {
		n := node{name: fmt.Sprint("n", i+1), zone: string(zones[i%len(zones)]), cpus: pick(g, 2, 2, 3, 4, 6), tainted: i == 3 && g.chance(40)}
		g.nodes, manifests = append(g.nodes, n), append(manifests, n.manifest())
	}
	g.setUp(manifests...)
}

// app draws the workload that the scenario is about, and adds the storage that it needs.
func (g *generator) app(kind string) workload {
	w := workload{
		Workload: cluster.Workload{Kind: kind, Namespace: g.Namespaces[0], Name: "app"},
		replicas: pick(g, 1, 2, 2, 3, 3, 4, 5), cpu: pick(g, whole, whole, whole, 2*whole),
		priority: pick(g, "", "", "", "high", "high", "polite"), restricted: g.chance(50),
	}
	if g.chance(50) {
		w.limits = "limits: {memory: 128Mi}"
	}
	switch kind {
	case daemonSet:
		w.cpu, w.hostPort, w.replicas = tiny, g.chance(30), len(g.nodes)
		w.nodeSelector = when(g.chance(20), v1.LabelTopologyZone+": a")
		w.strategy = g.daemonSetStrategy()
		return w
	case deployment:
		w.strategy = g.deploymentStrategy()
		if g.chance(15) {
			w.replicas = 1
			g.addStorage(&w, "disk")
			return w
		}
	case statefulSet:
		w.more = fields(when(g.chance(50), "podManagementPolicy: Parallel"), when(g.chance(15), "ordinals: {start: 8}"))
		w.strategy = g.statefulSetStrategy(0)
		if g.chance(35) {
			w.replicas = min(w.replicas, 3)
			g.addStorage(&w, pick(g, "disk", "disk", "local"))
		}
	case job:
		w.more = fields(when(g.chance(40), fmt.Sprint("completions: ", 1+g.IntN(5))), pick(g, "", "", "backoffLimit: 0", "backoffLimit: 1",
			"backoffLimit: 0, podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}"))
	}
	g.constrain(&w)
	return w
}

func (g *generator) constrain(w *workload) {
	perRevision := when(w.Kind == deployment && g.chance(40), "matchLabelKeys: [pod-template-hash]")
	switch g.IntN(10) {
	case 0, 1:
		w.placement, w.replicas = w.antiAffinity(v1.LabelHostname, perRevision), min(w.replicas, len(g.nodes))
	case 2:
		w.placement, w.replicas = w.antiAffinity(v1.LabelTopologyZone, perRevision), min(w.replicas, 2)
	case 3, 4:
		w.placement = w.spread(pick(g, v1.LabelHostname, v1.LabelTopologyZone), fields(perRevision, when(g.chance(40), "nodeTaintsPolicy: Honor")))
	case 5:
		w.hostPort, w.replicas = true, min(w.replicas, len(g.nodes))
	}
}

func (g *generator) addStorage(w *workload, class string) {
	w.class, w.gibibytes = class, 1
	var manifests []string
	for i, n := range g.nodes {
		if class == "disk" {
			manifests = append(manifests, n.csiNode())
		} else if g.chance(85) {
			manifests = append(manifests, n.localVolume(i))
		}
	}
	g.setUp(manifests...)
}

func (g *generator) deploymentStrategy() string {
	limits := pick(g, "maxSurge: 1, maxUnavailable: 0", "maxSurge: 0, maxUnavailable: 1", "maxSurge: 100%, maxUnavailable: 0",
		"maxSurge: 0, maxUnavailable: 10%", "maxSurge: 50%, maxUnavailable: 50%", "maxSurge: 2, maxUnavailable: 1", "maxSurge: 0, maxUnavailable: 100%")
	return pick(g, "", "type: Recreate", "rollingUpdate: {"+limits+"}", "rollingUpdate: {"+limits+"}")
}

func (g *generator) statefulSetStrategy(partition int) string {
	limit := pick(g, "", "", "maxUnavailable: 2", "maxUnavailable: 50%", "maxUnavailable: 100%")
	return fmt.Sprintf("type: RollingUpdate, rollingUpdate: {%s}", fields(fmt.Sprint("partition: ", partition), limit))
}

func (g *generator) daemonSetStrategy() string {
	return pick(g, "", "rollingUpdate: {maxUnavailable: 2}", "rollingUpdate: {maxUnavailable: 40%}", "rollingUpdate: {maxUnavailable: 100%}",
		"rollingUpdate: {maxUnavailable: 0, maxSurge: 1}", "rollingUpdate: {maxUnavailable: 0, maxSurge: 100%}")
}

func (g *generator) other(kind, name string, replicas, cpu int) workload {
	return workload{Workload: cluster.Workload{Kind: kind, Namespace: g.Namespaces[1], Name: name}, replicas: replicas, cpu: cpu}
}

// addOthers adds workloads that the change does not name. Those that are tied to a
// node keep off the nodes in avoid.
func (g *generator) addOthers(app workload, avoid ...string) {
	var manifests []string
	for _, n := range g.nodes {
		if !n.tainted && !slices.Contains(avoid, n.name) && g.chance(35) {
			w := g.other(pick(g, deployment, deployment, statefulSet, barePod), "on-"+n.name, 1, pick(g, whole, n.cpus/2*whole, n.cpus*whole))
			w.nodeSelector, w.priority = n.selector(), pick(g, "", "", "placeholder", "critical")
			// One that waited would race with app for the room that a rollout frees.
			if w.priority == app.priority {
				w.priority = "placeholder"
			}
			manifests = append(manifests, w.manifest())
		}
	}
	if g.chance(20) {
		manifests = append(manifests, g.other(daemonSet, "agent", 0, tiny).manifest())
	}
	if g.chance(10) {
		manifests = append(manifests, g.other(deployment, "stuck", 1, huge).manifest())
	}
	g.setUp(manifests...)
}

// hang starts a rollout that cannot finish, and returns the workload as it is then.
func (g *generator) hang(w workload) workload {
	if g.chance(50) || w.class != "" {
		w.image, w.cpu = "v2", huge
	} else {
		w.image, w.cpu, w.placement, w.hostPort = BrokenImage, tiny, "", false
	}
	g.setUp(w.manifest())
	return w
}

// rules draws the admission rules of app's namespace. A quota is near to what the workload needs.
func (g *generator) rules(w workload, percent int) []string {
	if !g.chance(percent) {
		return nil
	}
	object := func(kind, spec string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: %s, metadata: {name: rules, namespace: %s}, spec: {%s}}", kind, w.Namespace, spec)
	}
	pods := max(0, w.replicas+pick(g, -1, 0, 0, 1, 3))
	switch g.IntN(8) {
	case 0, 1:
		return []string{object("ResourceQuota", fmt.Sprintf("hard: {%s: %d}", pick(g, "pods", "count/pods"), pods))}
	case 2, 3:
		scope := pick(g, "", "", "scopes: [NotBestEffort]", "scopes: [Terminating]", "scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [high]}]}")
		return []string{object("ResourceQuota", fields(fmt.Sprintf("hard: {requests.cpu: %dm}", pods*cmp.Or(w.cpu, whole)), scope))}
	case 4:
		quota := object("ResourceQuota", "hard: {limits.memory: 8Gi}")
		if w.class != "" {
			quota = object("ResourceQuota", fmt.Sprintf("hard: {requests.storage: %dGi}", pods))
		}
		return pick(g, []string{quota}, []string{object("LimitRange", "limits: [{type: Container, default: {memory: 256Mi}}]"), quota})
	case 5, 6:
		return []string{object("LimitRange", "limits: [{"+pick(g,
			"type: Container, max: {cpu: 1}", "type: Container, default: {cpu: 2}, defaultRequest: {cpu: 1}", "type: Container, min: {memory: 100Mi}",
			"type: Container, default: {memory: 1Gi}, maxLimitRequestRatio: {memory: 4}", "type: Pod, max: {memory: 1Gi}",
		)+"}]")}
	default:
		return []string{namespace(w.Namespace, pick(g, "baseline", "restricted"))}
	}
}
