package fleet_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/dump"
	"github.com/schedpolicy/schedpolicy/cluster/fleet"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

const threeTypes = `name,cpu,memory,pods,price,topology.kubernetes.io/zone,taints
small,2,8Gi,110,0.1,a b,
large,12,48Gi,110,0.5,a b,
spot,12,48Gi,110,0.2,a b,spot:NoSchedule
`

func pool(name, spec, template string) string {
	return fmt.Sprintf("{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: %s}, spec: {template: {%s}, %s}}", name, template, spec)
}

func only(machine string) string {
	return "spec: {requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [" + machine + "]}]}"
}

func TestWhatIsBought(t *testing.T) {
	const disks = "volumeClaimTemplates: [{metadata: {name: d}, spec: {storageClassName: disk, resources: {requests: {storage: 1Gi}}}}],"
	storage := []string{
		"{kind: StorageClass, metadata: {name: disk}, provisioner: d, volumeBindingMode: WaitForFirstConsumer}", "{kind: CSIDriver, metadata: {name: d}}",
		"{kind: CSINode, metadata: {name: small}, spec: {drivers: [{name: d, allocatable: {count: 1}}]}}",
		"{kind: CSINode, metadata: {name: large}, spec: {drivers: [{name: d, allocatable: {count: 8}}]}}",
	}
	for name, c := range map[string]struct {
		manifests, given []string
		want             string
	}{
		"one small node":       {[]string{deployment("web", 2, "1", "")}, nil, "yes small"},
		"DaemonSets take room": {[]string{deployment("web", 2, "1", ""), workload("DaemonSet", "agent", "", "cpu: 100m", "")}, nil, "yes small small"},
		"a toleration":         {[]string{deployment("web", 9, "1", "tolerations: [{key: spot, operator: Exists}]")}, nil, "yes spot"},
		"anti-affinity":        {[]string{deployment("web", 3, "100m", apart("web"))}, nil, "yes small small small"},
		"spread":               {[]string{deployment("web", 2, "100m", spread("web"))}, nil, "yes small small"},
		"one pod at a time":    {[]string{workload("StatefulSet", "db", "replicas: 12,", "cpu: 2", "")}, nil, "yes large large"},
		"volume limits":        {[]string{workload("StatefulSet", "db", "replicas: 8, podManagementPolicy: Parallel, "+disks, "cpu: 100m", "")}, storage, "yes large"},
		"a gang": {
			[]string{deployment("train", 4, "11", "schedulingGroup: {podGroupName: g}")},
			[]string{"{apiVersion: scheduling.k8s.io/v1beta1, kind: PodGroup, metadata: {name: g}, spec: {schedulingPolicy: {gang: {minCount: 4}}}}"}, "yes large large large large",
		},
		"pods that share a node": {[]string{deployment("web", 6, "1", beside("web"))}, nil, "yes large"},
		"followers":              {[]string{deployment("db", 1, "1", ""), deployment("web", 2, "1", beside("db"))}, nil, "yes large"},
		"spread over nodes":      {[]string{deployment("web", 8, "500m", strings.Replace(spread("web"), v1.LabelTopologyZone, v1.LabelHostname, 1))}, nil, "yes small small"},
		"a DaemonSet for Linux":  {[]string{deployment("web", 2, "1", ""), workload("DaemonSet", "agent", "", "cpu: 100m", "nodeSelector: {kubernetes.io/os: linux}")}, nil, "yes small small"},
		"a DaemonSet's label is not in the catalogue": {
			[]string{deployment("web", 2, "1", ""), workload("DaemonSet", "agent", "", "cpu: 100m", "nodeSelector: {kubernetes.io/arch: amd64}")}, nil, "unknown small",
		},
		"a static pool": {[]string{deployment("web", 1, "1", "")}, []string{pool("a", "replicas: 1", "")}, "no "},
		"a pool that excludes what it lists": {
			[]string{deployment("web", 1, "1", "nodeSelector: {kind: spot}")},
			[]string{pool("a", "", "spec: {requirements: [{key: kind, operator: NotIn, values: [spot]}, {key: kind, operator: In, values: [spot, other]}]}")}, "no ",
		},
		"nothing for a misfit": {[]string{deployment("web", 1, "1", ""), deployment("huge", 1, "99", "")}, nil, "no small"},
		"a pool's weight":      {[]string{deployment("web", 1, "1", "")}, []string{pool("a", "", only("small")), pool("b", "weight: 9", only("large"))}, "yes b/large"},
		"a pool's limit": {
			[]string{deployment("web", 13, "1", "")}, []string{pool("a", "", only("small")), pool("b", "weight: 9, limits: {cpu: 20}", only("large"))}, "yes a/small b/large",
		},
		"no pool has room": {[]string{deployment("web", 3, "1", "")}, []string{pool("a", "limits: {nodes: 1}", only("small"))}, "no a/small"},
		"a pool's labels": {
			[]string{deployment("web", 1, "1", "nodeSelector: {team: x, karpenter.sh/capacity-type: spot}")},
			[]string{pool("a", "", ""), pool("b", "", "metadata: {labels: {team: x}}, spec: {requirements: [{key: karpenter.sh/capacity-type, operator: In, values: [on-demand, spot]}]}")},
			"yes b/small",
		},
		"a requirement that the catalogue cannot answer": {
			[]string{deployment("web", 1, "1", "")}, []string{pool("a", "", "spec: {requirements: [{key: karpenter.k8s.aws/instance-generation, operator: Gte, values: ['5']}]}")}, "unknown a/small",
		},
	} {
		t.Run(name, func(t *testing.T) {
			input := read(c.given...)
			options := fleet.Options{Machines: catalogue(threeTypes), NodePools: must(dump.Decode[struct{ NodePools []*fleet.NodePool }](input)).NodePools}
			order := must(fleet.Buy(t.Context(), cluster.NewSnapshot(input.Objects()), options, cluster.Apply(parse(c.manifests...))))
			var types []string
			for _, p := range order.Bought {
				types = append(types, strings.TrimPrefix(p.Pool+"/"+p.Type, "/"))
			}
			slices.Sort(types)
			want(t, "the order", fmt.Sprint(order.Verdict, " ", strings.Join(types, " ")), c.want)
			for _, p := range order.Pods {
				want(t, p.Pod.Name+" has a reason", p.OnNewNode[fleet.AnyMachine] != "", p.Node == "")
			}
		})
	}
}

func TestAnOrderCanBePlayedAgain(t *testing.T) {
	machines := ec2()
	for seed := range uint64(3) {
		change := cluster.Apply(parse(mixed(seed, 60)...))
		order := must(fleet.Buy(t.Context(), new(cluster.Snapshot), fleet.Options{Machines: machines}, change))
		if p := order.Price; order.Verdict != verdict.Yes || p.After < p.LowerBound || p.After > 1.25*p.LowerBound || order.Bought[len(order.Bought)-1].Step > fleet.MaxRounds {
			t.Fatalf("seed %d: %s at %+v, with %v", seed, order.Verdict, p, order.Bought)
		}
		round := 0
		inRounds := func(context.Context, *cluster.Snapshot, []*v1.Pod) (nodes []cluster.NewNode, _ error) {
			round++
			for _, p := range order.Bought {
				if p.Step == round {
					nodes = append(nodes, templateOf(machines, p))
				}
			}
			return nodes, nil
		}
		want(t, "played again", must(new(cluster.Snapshot).Simulate(t.Context(), cluster.SimulateOptions{Autoscaler: inRounds}, change)).Verdict, verdict.Yes)
	}
}

func TestWhyNothingIsBought(t *testing.T) {
	full := read(pool("a", "limits: {nodes: 0}", only("small")))
	for why, c := range map[string]struct {
		web   string
		pools []*fleet.NodePool
	}{
		"0/2 machines would do: 2 Insufficient cpu":           {web: deployment("web", 1, "99", "")},
		"by the label topology.kubernetes.io/zone, which the": {web: deployment("web", 1, "1", spread("web"))},
		"limits: a may buy no more":                           {deployment("web", 1, "1", ""), must(dump.Decode[fleet.Options](full)).NodePools},
	} {
		order := must(fleet.Buy(t.Context(), running(c.web), fleet.Options{Machines: catalogue(twoTypes), NodePools: c.pools}))
		if got := order.Pods[0].OnNewNode[fleet.AnyMachine]; !strings.Contains(got, why) {
			t.Errorf("got %q, want %q", got, why)
		}
	}
}

func TestDaemonSetsAreGuessedFromTheirPods(t *testing.T) {
	const onGPUs = "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: gpu, operator: Exists}]}]}}}"
	gpuNode := strings.Replace(nodeOf("n2", ""), "labels: {", "labels: {gpu: big, ", 1)
	// The pod fits a small machine only if the agent does not run there.
	for rule, machine := range map[string]string{"": "large", onGPUs: "small"} {
		whole := running(nodeOf("n1", ""), gpuNode, workload("DaemonSet", "agent", "", "cpu: 400m", rule), workload("DaemonSet", "tiny", "", "", ""), deployment("full", 2, "11", ""))
		withoutAgent := whole.Without(cluster.Objects{DaemonSets: whole.Objects().DaemonSets[:1]})
		for _, snap := range []*cluster.Snapshot{whole, withoutAgent} {
			order := must(fleet.Buy(t.Context(), snap, fleet.Options{Machines: catalogue(twoTypes)}, cluster.Apply(parse(deployment("web", 1, "1900m", "")))))
			want(t, "the machine", order.Bought[0].Type, machine)
			want(t, "a note on the guess", strings.Contains(strings.Join(order.NotChecked, " "), "guessed"), snap == withoutAgent)
		}
	}
}

func TestIdleNodesDoNotUseUpAPoolsLimit(t *testing.T) {
	pools := must(dump.Decode[fleet.Options](read("{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: p}, spec: {limits: {nodes: 18}}}"))).NodePools
	options := fleet.Options{Machines: catalogue("name,cpu,memory,pods,price\ns,4,16Gi,110,0.1\nl,8,32Gi,110,0.19\n"), NodePools: pools}
	change := cluster.Apply(parse(deployment("a0", 6, "2", ""), deployment("a1", 6, "2", ""), deployment("a2", 3, "5", ""), deployment("a3", 4, "1", ""), deployment("a4", 5, "7", "")))
	order := must(fleet.Buy(t.Context(), new(cluster.Snapshot), options, change))
	want(t, "pods without a node, and nodes bought", fmt.Sprint(order.Unplaced(), len(order.Bought)), "0 17")
}
