package nodefit_test

import (
	"errors"
	"strings"
	"testing"

	resourcev1 "k8s.io/api/resource/v1"

	"github.com/schedpolicy/schedpolicy/cluster/nodefit"
	cf "github.com/schedpolicy/schedpolicy/internal/testkit/clusterfixture"
)

type verdictCase struct {
	question
	want nodefit.Reason
}

// checkVerdicts looks at the node a.
func checkVerdicts(t *testing.T, cases map[string]verdictCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) { cf.Same(t, "verdict", c.evaluate(t).Filter("a"), c.want) })
	}
}

func TestNamesTaintsAndAffinity(t *testing.T) {
	with := func(spec string) nodes { return nodes{cf.Node("a", "disk: ssd, cores: '8'", "spec: {"+spec+"}")} }
	tainted := func(effect string) nodes { return with("taints: [{key: gpu, value: big, effect: " + effect + "}]") }
	needs := func(expressions string) string {
		return affinity(required("{matchExpressions: [" + expressions + "]}"))
	}
	const hasDisk, hasGPU = "{key: disk, operator: Exists}", "{key: gpu, operator: Exists}"
	checkVerdicts(t, map[string]verdictCase{
		"its own name":               {question{pod: "nodeName: a"}, nodefit.ReasonFits},
		"another name":               {question{pod: "nodeName: b"}, nodefit.ReasonNotNamed},
		"a DaemonSet's pod":          {question{pod: affinity(required("{matchFields: [" + nameIn("b") + "]}"))}, nodefit.ReasonNotNamed},
		"names in only some terms":   {question{pod: affinity(required("{matchFields: [" + nameIn("b") + "]}, {matchExpressions: [" + hasGPU + "]}"))}, nodefit.ReasonAffinity},
		"the name before the cordon": {question{nodes: with("unschedulable: true"), pod: "nodeName: b"}, nodefit.ReasonNotNamed},

		"cordoned":           {question{nodes: with("unschedulable: true")}, nodefit.ReasonCordoned},
		"a tolerated cordon": {question{nodes: with("unschedulable: true"), pod: "tolerations: [{key: node.kubernetes.io/unschedulable, operator: Exists}]"}, nodefit.ReasonFits},
		"a disabled cordon":  {question{nodes: with("unschedulable: true"), options: "disabledFilters: [NodeUnschedulable]"}, nodefit.ReasonFits},

		"NoSchedule":                 {question{nodes: tainted("NoSchedule")}, nodefit.ReasonTaint},
		"NoExecute":                  {question{nodes: tainted("NoExecute")}, nodefit.ReasonTaint},
		"PreferNoSchedule":           {question{nodes: tainted("PreferNoSchedule")}, nodefit.ReasonFits},
		"tolerating the value":       {question{nodes: tainted("NoSchedule"), pod: "tolerations: [{key: gpu, value: big}]"}, nodefit.ReasonFits},
		"tolerating another value":   {question{nodes: tainted("NoSchedule"), pod: "tolerations: [{key: gpu, value: small}]"}, nodefit.ReasonTaint},
		"tolerating another effect":  {question{nodes: tainted("NoExecute"), pod: "tolerations: [{key: gpu, value: big, effect: NoSchedule}]"}, nodefit.ReasonTaint},
		"tolerating everything":      {question{nodes: tainted("NoExecute"), pod: "tolerations: [{operator: Exists}]"}, nodefit.ReasonFits},
		"the taint before the label": {question{nodes: tainted("NoSchedule"), pod: "nodeSelector: {disk: hdd}"}, nodefit.ReasonTaint},

		"selector and affinity are both needed": {question{nodes: with(""), pod: "nodeSelector: {disk: hdd}, " + needs(hasDisk)}, nodefit.ReasonAffinity},
		"all requirements of a term":            {question{nodes: with(""), pod: needs(hasDisk + ", " + hasGPU)}, nodefit.ReasonAffinity},
		"any of the terms":                      {question{nodes: with(""), pod: affinity(required("{matchExpressions: [" + hasGPU + "]}, {matchExpressions: [" + hasDisk + "]}"))}, nodefit.ReasonFits},
		"an empty term":                         {question{pod: needs("")}, nodefit.ReasonAffinity},
		"no terms":                              {question{pod: affinity(required(""))}, nodefit.ReasonAffinity},
		"NotIn without the label":               {question{pod: needs("{key: disk, operator: NotIn, values: [ssd]}")}, nodefit.ReasonFits},
		"Gt compares numbers":                   {question{nodes: with(""), pod: needs("{key: cores, operator: Gt, values: ['10']}")}, nodefit.ReasonAffinity},
		"Lt compares numbers":                   {question{nodes: with(""), pod: needs("{key: cores, operator: Lt, values: ['10']}")}, nodefit.ReasonFits},
		"Lt of a word":                          {question{nodes: with(""), pod: needs("{key: disk, operator: Lt, values: ['10']}")}, nodefit.ReasonAffinity},
		"added affinity comes first":            {question{pod: needs(hasDisk), options: "addedAffinity: " + required("{matchExpressions: ["+hasGPU+"]}")}, nodefit.ReasonAddedAffinity},
	})
}

func TestHostPorts(t *testing.T) {
	beside := func(held, wanted string) question { return question{pods: pods{cf.Pod("old", "a", held)}, pod: wanted} }
	port80 := hostPort("hostPort: 80")
	checkVerdicts(t, map[string]verdictCase{
		"the same port":         {beside(port80, hostPort("hostPort: 80, protocol: TCP")), nodefit.ReasonPorts},
		"another port":          {beside(port80, hostPort("hostPort: 81")), nodefit.ReasonFits},
		"another protocol":      {beside(port80, hostPort("hostPort: 80, protocol: UDP")), nodefit.ReasonFits},
		"one address of all":    {beside(port80, hostPort("hostPort: 80, hostIP: 192.0.2.1")), nodefit.ReasonPorts},
		"all beside one":        {beside(hostPort("hostPort: 80, hostIP: 192.0.2.1"), port80), nodefit.ReasonPorts},
		"two addresses":         {beside(hostPort("hostPort: 80, hostIP: 192.0.2.1"), hostPort("hostPort: 80, hostIP: 192.0.2.2")), nodefit.ReasonFits},
		"container ports":       {beside(hostPort("containerPort: 80"), hostPort("containerPort: 80")), nodefit.ReasonFits},
		"on the host's network": {beside("hostNetwork: true, "+hostPort("containerPort: 80"), port80), nodefit.ReasonPorts},
		"a sidecar's":           {beside("initContainers: [{restartPolicy: Always, ports: [{hostPort: 80}]}]", port80), nodefit.ReasonPorts},
		"an init container's":   {beside("initContainers: [{ports: [{hostPort: 80}]}]", port80), nodefit.ReasonFits},
	})
}

func TestResources(t *testing.T) {
	beside := func(wanted, held string, texts ...string) question {
		return question{pods: pods{cf.Pod("old", "a", held, texts...)}, pod: wanted}
	}
	resized := func(granted, running, conditions string) string {
		return "status: {conditions: [" + conditions + "], containerStatuses: [{name: c, allocatedResources: {cpu: " + granted + "}, resources: {requests: {cpu: " + running + "}}}]}"
	}
	const infeasible = "{type: PodResizePending, reason: Infeasible}"
	one, two, three, gpu := requests("cpu: 1"), requests("cpu: 2"), requests("cpu: 3"), requests("example.com/gpu: 1")
	checkVerdicts(t, map[string]verdictCase{
		"exactly full":                   {beside(one, three), nodefit.ReasonFits},
		"a thousandth too much":          {beside(requests("cpu: 1001m"), three), nodefit.ReasonInsufficient},
		"more than the node":             {question{pod: requests("memory: 9Gi")}, nodefit.ReasonTooSmall},
		"nothing on an overfull node":    {beside(requests("cpu: 0"), requests("cpu: 5")), nodefit.ReasonFits},
		"a terminating pod holds room":   {beside(two, three, "metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}"), nodefit.ReasonInsufficient},
		"a finished pod holds none":      {beside(two, three, "status: {phase: Succeeded}"), nodefit.ReasonFits},
		"the pod's own copy holds none":  {beside(three, three, "metadata: {name: new}"), nodefit.ReasonFits},
		"same name in another namespace": {beside(three, three, "metadata: {name: new, namespace: other}"), nodefit.ReasonInsufficient},
		"a limit stands for a request":   {question{pod: "containers: [{resources: {limits: {cpu: 5}}}]"}, nodefit.ReasonTooSmall},
		"too many pods":                  {question{nodes: nodes{cf.Node("a", "", "status: {allocatable: {pods: 1}}")}, pods: pods{cf.Pod("old", "a", "")}}, nodefit.ReasonInsufficient},

		"an init container runs alone":    {question{pod: three + ", initContainers: [" + container("cpu: 4") + "]"}, nodefit.ReasonFits},
		"a sidecar adds":                  {question{pod: three + ", initContainers: [" + sidecar("cpu: 2") + "]"}, nodefit.ReasonTooSmall},
		"a sidecar before an init":        {question{pod: one + ", initContainers: [" + sidecar("cpu: 2") + ", " + container("cpu: 3") + "]"}, nodefit.ReasonTooSmall},
		"a sidecar after an init":         {question{pod: one + ", initContainers: [" + container("cpu: 3") + ", " + sidecar("cpu: 2") + "]"}, nodefit.ReasonFits},
		"overhead adds":                   {question{pod: three + ", overhead: {cpu: 1100m}"}, nodefit.ReasonTooSmall},
		"a pod-level request replaces":    {question{pod: three + ", resources: {requests: {cpu: 4}}"}, nodefit.ReasonFits},
		"overhead adds to a pod-level":    {question{pod: "resources: {requests: {cpu: 4}}, overhead: {cpu: 1m}"}, nodefit.ReasonTooSmall},
		"a pod-level request of one kind": {question{pod: requests("memory: 9Gi") + ", resources: {requests: {cpu: 1}}"}, nodefit.ReasonTooSmall},

		"growing holds the spec":       {beside(two, three, resized("1", "1", "")), nodefit.ReasonInsufficient},
		"shrinking holds the granted":  {beside(two, one, resized("3", "1", "")), nodefit.ReasonInsufficient},
		"shrinking holds the running":  {beside(two, one, resized("1", "3", "")), nodefit.ReasonInsufficient},
		"an infeasible spec holds not": {beside(two, three, resized("1", "1", infeasible)), nodefit.ReasonFits},

		"an extended resource":      {question{nodes: nodes{cf.Node("a", "", "status: {allocatable: {example.com/gpu: 1}}")}, pod: gpu}, nodefit.ReasonFits},
		"one that the node lacks":   {question{pod: gpu}, nodefit.ReasonTooSmall},
		"huge pages":                {question{pod: requests("hugepages-2Mi: 2Mi")}, nodefit.ReasonTooSmall},
		"ephemeral storage":         {question{pod: requests("ephemeral-storage: 1Gi")}, nodefit.ReasonTooSmall},
		"ignored by name":           {question{pod: gpu, options: "ignoredResources: [example.com/gpu]"}, nodefit.ReasonFits},
		"ignored by group":          {question{pod: gpu, options: "ignoredResourceGroups: [example.com]"}, nodefit.ReasonFits},
		"CPU cannot be ignored":     {question{pod: requests("cpu: 5"), options: "ignoredResources: [cpu]"}, nodefit.ReasonTooSmall},
		"capacity for allocatable":  {question{nodes: nodes{cf.Node("a", "", "status: {allocatable: null, capacity: {cpu: 1, pods: 1}}")}, pod: two}, nodefit.ReasonTooSmall},
		"a limit of no pods":        {question{nodes: nodes{cf.Node("a", "", "status: {allocatable: {pods: 0}}")}}, nodefit.ReasonInsufficient},
		"a real node with no offer": {question{nodes: nodes{cf.Node("a", "", "metadata: {uid: u}, status: {allocatable: null}")}, pod: two}, nodefit.ReasonTooSmall},
	})
}

func TestWhatCannotBeKnownIsLeftUnchecked(t *testing.T) {
	eval := question{nodes: nodes{cf.Node("a", "", "status: {allocatable: null}"), cf.Node("b", "")}, pod: requests("cpu: 5")}.evaluate(t)
	cf.Same(t, "feasible nodes", eval.Feasible(), []string{"a"})
	cf.Same(t, "unchecked", eval.NotChecked(), []string{"resource requests on nodes without a status"})

	classes := nodefit.Objects{DeviceClasses: []*resourcev1.DeviceClass{cf.Named[resourcev1.DeviceClass]("gpu", "spec: {extendedResourceName: example.com/gpu}")}}
	snap := nodefit.NewSnapshot(nodefit.Objects{Nodes: nodes{cf.Node("a", ""), cf.Node("b", "", "status: {allocatable: {example.com/gpu: 1}}")}}).With(classes)
	pod := cf.Pod("new", "", requests("example.com/gpu: 2"))
	eval, err := snap.Evaluate(pod, nodefit.Options{})
	cf.Must(t, err)
	cf.Same(t, "feasible nodes", eval.Feasible(), []string{"a"})
	cf.Same(t, "unchecked", eval.NotChecked(), []string{"the resource example.com/gpu on nodes that get it from a DeviceClass"})
	eval, err = snap.Without(classes).Evaluate(pod, nodefit.Options{})
	cf.Must(t, err)
	cf.Same(t, "feasible and unchecked without the class", append(eval.Feasible(), eval.NotChecked()...), nil)
}

func TestErrors(t *testing.T) {
	for want, c := range map[string]struct {
		question
		kind error
	}{
		"preferredDuringSchedulingIgnoredDuringExecution[0]: operator \"Near\"": {
			question{pod: affinity(preferred("{weight: 1, preference: {matchExpressions: [{key: k, operator: Near}]}}"))}, nodefit.ErrInvalidPod},
		"pod affinity terms conflict: each term of the node affinity asks for a node with two names": {
			question{pod: affinity(required("{matchFields: [" + nameIn("a") + ", " + nameIn("b") + "]}"))}, nodefit.ErrInvalidPod},
		"[NodeAffinity NodeName] simultaneously: spec.nodeName is a, and the node affinity names b": {
			question{pod: "nodeName: a, " + affinity(required("{matchFields: ["+nameIn("b")+"]}"))}, nodefit.ErrInvalidPod},
		"scoringStrategy.type":                 {question{options: "scoringStrategy: {type: Fullest}"}, nodefit.ErrInvalidOptions},
		"scoringStrategy.shape: Required":      {question{options: "scoringStrategy: {type: RequestedToCapacityRatio}"}, nodefit.ErrInvalidOptions},
		"scoringStrategy.shape: Forbidden":     {question{options: "scoringStrategy: {shape: [{utilization: 1}]}"}, nodefit.ErrInvalidOptions},
		"scoringStrategy.shape[1].utilization": {question{options: "scoringStrategy: {type: RequestedToCapacityRatio, shape: [{utilization: 5}, {utilization: 5}]}"}, nodefit.ErrInvalidOptions},
		"scoringStrategy.resources[0].weight":  {question{options: "scoringStrategy: {resources: [{name: cpu, weight: 101}]}"}, nodefit.ErrInvalidOptions},
		"ignoredResources[0]":                  {question{options: "ignoredResources: ['a b']"}, nodefit.ErrInvalidOptions},
		"ignoredResourceGroups[0]":             {question{options: "ignoredResourceGroups: [example.com/gpu]"}, nodefit.ErrInvalidOptions},
		"balancedResources[1]":                 {question{options: "balancedResources: [cpu, cpu]"}, nodefit.ErrInvalidOptions},
		"addedAffinity":                        {question{options: "addedAffinity: " + required("{matchExpressions: [{key: k, operator: In}]}")}, nodefit.ErrInvalidOptions},
		"disabledFilters[0]":                   {question{options: "disabledFilters: [VolumeZone]"}, nodefit.ErrInvalidOptions},
	} {
		if _, err := c.ask(); !errors.Is(err, c.kind) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %v with %q", err, c.kind, want)
		}
	}
	if _, err := new(nodefit.Snapshot).Evaluate(nil, nodefit.Options{}); !errors.Is(err, nodefit.ErrInvalidPod) {
		t.Errorf("a nil pod gives %v", err)
	}
}

func TestAMalformedObjectAffectsOnlyWhatDependsOnIt(t *testing.T) {
	q := question{
		nodes: nodes{
			nil, cf.Node("sound", ""), cf.Node("glutted", ""), cf.Node("refunded", ""),
			cf.Node("negative", "", "status: {allocatable: {cpu: -4}}"),
			cf.Node("vast", "", "status: {allocatable: {cpu: 9E, memory: 9E}, images: [{names: ['web:1'], sizeBytes: -1}]}"),
			cf.Node("odd", "", "spec: {taints: [{key: k, effect: Sometimes}]}"),
		},
		pods: pods{
			nil, cf.Pod("lost", "nowhere", requests("cpu: 4")),
			cf.Pod("huge-0", "glutted", requests("cpu: 9E")), cf.Pod("huge-1", "glutted", requests("cpu: 9E")),
			cf.Pod("full", "refunded", requests("cpu: 4")), cf.Pod("negative", "refunded", requests("cpu: -4")),
			cf.Pod("garbled", "sound", affinity(required("{matchExpressions: [{key: k, operator: Near}]}"))+", "+hostPort("hostPort: -1")),
		},
		pod: "containers: [{image: 'web:1', resources: {requests: {cpu: 1, memory: 1Gi}}}], " +
			affinity(required("{matchExpressions: [{key: k, operator: Near}]}, {matchExpressions: [{key: k, operator: DoesNotExist}]}")),
	}
	eval := q.evaluate(t)
	cf.Same(t, "feasible nodes", eval.Feasible(), []string{"odd", "sound", "vast"})
	cf.Same(t, "scores", eval.Score(eval.Feasible()), []int64{56, 56, 59})
	relieved := eval.WithoutPod(q.pods[2], "glutted").WithoutPod(q.pods[3], "glutted")
	cf.Same(t, "verdict once the huge pods are gone", relieved.Filter("glutted"), nodefit.ReasonFits)

	q.pod = requests("memory: 9E")
	cf.Same(t, "nodes for a request beyond the cap", q.evaluate(t).Feasible(), nil)
}

func TestFilterDoesNotAllocate(t *testing.T) {
	eval := question{
		nodes: nodes{cf.Node("a", "disk: ssd"), cf.Node("b", "")},
		pod:   "nodeSelector: {disk: ssd}, containers: [{ports: [{hostPort: 80}], resources: {requests: {cpu: 5}}}]",
	}.evaluate(t)
	cf.Same(t, "allocations", testing.AllocsPerRun(10, func() { _, _, _ = eval.Filter("a"), eval.Filter("b"), eval.Filter("c") }), 0)
}
