package scenario

import (
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
)

// start sets up the workload and the others. Whichever comes second may have to wait for room.
func (g *generator) start(w workload, avoid ...string) {
	if g.chance(70) {
		g.setUp(w.manifests()...)
		g.addOthers(w, avoid...)
	} else {
		g.addOthers(w, avoid...)
		g.setUp(w.manifests()...)
	}
}

func (g *generator) rollout(kind string) {
	g.Kind = "rollout of a " + kind
	first := g.app(kind)
	g.start(first)
	next := g.revise(first)
	if g.chance(30) {
		g.Kind += ", from a hung one"
		hung := g.hang(first)
		// Mend it, roll it back, or apply it again.
		next = pick(g, next, next, next, first, first, hung)
	}
	g.setUp(g.rules(first, 30)...)
	g.Change.Apply = next.manifests()
}

// revise returns the next version of a workload.
func (g *generator) revise(w workload) workload {
	w.image = "v3"
	if w.Kind == daemonSet {
		switch g.IntN(10) {
		case 0:
			w.cpu = huge
		case 1, 2:
			if strings.Contains(w.strategy, "100%") {
				w.cpu = pick(g, whole, 3*whole)
			}
		case 3:
			w.nodeSelector = pick(g, "", v1.LabelTopologyZone+": b")
		case 4:
			w.strategy = "type: OnDelete"
		}
		return w
	}
	switch g.IntN(12) {
	case 0, 1:
		w.cpu += whole
	case 2:
		w.cpu = pick(g, tiny, whole, huge)
	case 3, 4:
		w.replicas = max(1, w.replicas+pick(g, -2, -1, 1, 2))
	case 5:
		if w.class == "" {
			g.constrain(&w)
		} else if w.Kind == statefulSet {
			w.gibibytes++ // A claim template cannot change.
		}
	case 6:
		w.priority = pick(g, "high", "high", "misspelled")
	case 7:
		w.image, w.replicas = "", w.replicas+1 // The revision stays the same.
	}
	switch {
	case w.Kind == deployment && g.chance(5):
		w.more = "paused: true"
	case w.Kind == statefulSet && g.chance(10):
		w.strategy = "type: OnDelete"
	case w.Kind == statefulSet && g.chance(25):
		w.strategy = g.statefulSetStrategy(1 + g.IntN(w.replicas))
	}
	return w
}

func (g *generator) install() {
	w := g.app(pick(g, deployment, deployment, statefulSet, statefulSet, daemonSet, job, job))
	g.Kind = "install of a " + w.Kind
	g.addOthers(w)
	if w.Kind == daemonSet {
		w.cpu = pick(g, tiny, whole, 2*whole)
	}
	switch g.IntN(20) {
	case 0:
		w.placement = "schedulingGates: [{name: example.com/queue}]"
		g.Change.Apply = w.manifests()
		return
	case 1:
		w.limits = "limits: {cpu: 10m}" // It is below the request, which is invalid.
	case 2, 3:
		w.cpu = 0
	case 4:
		w.more = fields(w.more, when(w.Kind == job, "suspend: true"))
	}
	// Which nodes get a DaemonSet's pods under a quota is up to chance, so they must all fit.
	if w.Kind != daemonSet || w.cpu == tiny {
		if rules := g.rules(w, 55); g.chance(30) {
			g.Change.Apply = rules
		} else {
			g.setUp(rules...)
		}
	}
	g.Change.Apply = append(g.Change.Apply, w.manifests()...)
}

func (g *generator) scale() {
	w := g.app(pick(g, deployment, statefulSet))
	g.start(w)
	replicas := max(0, w.replicas+pick(g, -2, -1, 1, 1, 2, 4))
	g.Kind = "scale up"
	if replicas < w.replicas {
		g.Kind = "scale down"
	}
	if g.chance(25) {
		g.Kind += ", from a hung rollout"
		g.hang(w)
	}
	g.Change.Scale = []Scale{{w.Workload, int32(replicas)}}
	w.replicas = replicas
	g.setUp(g.rules(w, 30)...)
}

// remove deletes the workload. Another may take its room, as when a chart renames it.
func (g *generator) remove() {
	w := g.app(pick(g, deployment, deployment, statefulSet, daemonSet, job))
	g.Kind = "delete"
	g.start(w)
	g.Change.Delete = []cluster.Workload{w.Workload}
	if w.Kind != daemonSet && g.chance(70) {
		g.Kind = "delete and install"
		g.setUp(g.rules(w, 30)...)
		w.Name, w.replicas, w.placement = "renamed", w.replicas+pick(g, 0, 0, 1, 3), ""
		if w.Kind == deployment && w.class != "" {
			w.replicas = 1
		}
		g.Change.Apply = w.manifests()
	}
}

func (g *generator) drain() {
	g.Change.Drain, g.Change.Remove = g.someNodes(), g.chance(40)
	g.Kind = "drain"
	if g.Change.Remove {
		g.Kind = "drain and remove"
	}
	w := g.disrupted(g.Change.Drain)
	if w.Kind != job && g.chance(60) {
		spec := pick(g, "maxUnavailable: 1", "maxUnavailable: 1", "maxUnavailable: 30%", "maxUnavailable: 0", "minAvailable: 1", "minAvailable: 50%", fmt.Sprint("minAvailable: ", w.replicas-1))
		budgets := []string{w.budget("app", fields(spec, when(g.chance(30), "unhealthyPodEvictionPolicy: AlwaysAllow")))}
		if g.chance(5) {
			budgets = append(budgets, w.budget("second", "maxUnavailable: 1"))
		}
		g.setUp(budgets...)
	}
	if g.chance(15) {
		g.addBarePod(g.Change.Drain[0])
		g.Change.Force = g.chance(60)
	}
}

func (g *generator) outage() {
	g.Kind, g.Change.Fail = "outage", g.someNodes()
	w := g.disrupted(g.Change.Fail)
	if w.Kind != job && g.chance(30) {
		g.setUp(w.budget("app", "maxUnavailable: 0"))
	}
	if g.chance(8) {
		g.addBarePod(g.Change.Fail[0])
	}
}

// someNodes returns one node, or the nodes of one zone.
func (g *generator) someNodes() (names []string) {
	chosen, wholeZone := pick(g, g.nodes...), g.chance(30)
	for _, n := range g.nodes {
		if n == chosen || wholeZone && n.zone == chosen.zone {
			names = append(names, n.name)
		}
	}
	return names
}

// disrupted sets up the workloads of a cluster that is about to lose these nodes.
func (g *generator) disrupted(nodes []string) workload {
	w := g.app(pick(g, deployment, deployment, deployment, statefulSet, statefulSet, job))
	g.start(w, nodes...)
	if g.chance(40) {
		web := g.other(deployment, "web", pick(g, 2, 3), tiny)
		g.setUp(slices.Concat(web.manifests(), pick(g, nil, []string{web.budget("web", "maxUnavailable: 1")}))...)
	}
	switch draw := g.IntN(100); {
	case w.Kind == job:
	case draw < 12:
		g.Kind += ", during a hung rollout"
		g.hang(w)
	case draw < 30 && w.Kind == statefulSet:
		// Some pods are out of date, and their replacements may be larger.
		next := w
		next.image, next.cpu, next.strategy = "v2", w.cpu+whole, pick(g, "type: OnDelete", g.statefulSetStrategy(w.replicas))
		g.setUp(next.manifest())
	case draw >= 90:
		g.Kind += ", with a scale up"
		g.Change.Scale = []Scale{{w.Workload, int32(w.replicas + 1)}}
	}
	g.setUp(g.rules(w, 20)...)
	return w
}

func (g *generator) addBarePod(node string) {
	pod := g.other(barePod, "bare", 1, tiny)
	pod.placement = "nodeName: " + node
	g.setUp(pod.manifest())
}
