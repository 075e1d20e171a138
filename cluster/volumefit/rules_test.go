package volumefit_test

import (
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/cluster/volumefit"
	cf "github.com/schedpolicy/schedpolicy/internal/testkit/clusterfixture"
)

const (
	onePod    = "spec: {accessModes: [ReadWriteOncePod]}"
	ephemeral = "ephemeral: {}"
	ownedBy   = "metadata: {ownerReferences: [{uid: new, controller: true}]}"
	onlyZoneA = "allowedTopologies: [{matchLabelExpressions: [{key: " + zoneKey + ", values: [a]}]}]"
)

type verdictCase struct {
	question
	// refused are the nodes that get the reason. The others fit.
	refused string
	reason  volumefit.Reason
}

func checkVerdicts(t *testing.T, cases map[string]verdictCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			eval := c.evaluate(t)
			for _, node := range everyNode() {
				want := volumefit.ReasonFits
				if strings.Contains(c.refused, node) {
					want = c.reason
				}
				cf.Same(t, "verdict on "+node, eval.Filter(node), want)
			}
		})
	}
}

func TestRestrictions(t *testing.T) {
	beside := func(wanted, held string) question { return asking(wanted, cf.Pod("old", "a", mounting(held))) }
	exclusive := func(user *v1.Pod) question { return asking("data", bound("data", onePod), volumeOf("data"), user) }
	const (
		ebs              = "awsElasticBlockStore: {volumeID: vol-1, readOnly: true}"
		gce, gceRead     = "gcePersistentDisk: {pdName: d}", "gcePersistentDisk: {pdName: d, readOnly: true}"
		iscsi, iscsiRead = "iscsi: {iqn: q}", "iscsi: {iqn: q, readOnly: true}"
		rbd              = "rbd: {monitors: [m1, m2], image: i}"
	)
	checkVerdicts(t, map[string]verdictCase{
		"readers share no EBS volume": {beside(ebs, ebs), "a", volumefit.ReasonDiskInUse},
		"a reader beside a writer":    {beside(gceRead, gce), "a", volumefit.ReasonDiskInUse},
		"readers share a GCE disk":    {question: beside(gceRead, gceRead)},
		"another disk":                {question: beside(gce, "gcePersistentDisk: {pdName: e}")},
		"an iSCSI writer":             {beside(iscsi, iscsiRead), "a", volumefit.ReasonDiskInUse},
		"RBD with a common monitor":   {beside(rbd, "rbd: {monitors: [m2], image: i, pool: rbd}"), "a", volumefit.ReasonDiskInUse},
		"RBD of another cluster":      {question: beside(rbd, "rbd: {monitors: [m3], image: i}")},
		"RBD of another pool":         {question: beside(rbd, "rbd: {monitors: [m1], image: i, pool: fast}")},
		"the filter turned off":       {question: beside(ebs, ebs).with("disabledFilters: [VolumeRestrictions]")},

		"ReadWriteOncePod in use":     {exclusive(cf.Pod("old", "a", mounting("data"))), "a b x", volumefit.ReasonClaimInUse},
		"by a finished pod":           {question: exclusive(cf.Pod("old", "a", mounting("data"), "status: {phase: Succeeded}"))},
		"by a pod that waits":         {question: exclusive(cf.Pod("old", "", mounting("data")))},
		"by the pod's own copy":       {question: exclusive(cf.Pod("new", "a", mounting("data")))},
		"same name, other namespace":  {question: exclusive(cf.Pod("old", "a", mounting("data"), "metadata: {namespace: other}"))},
		"ReadWriteOnce may be shared": {question: asking("data", bound("data"), volumeOf("data"), cf.Pod("old", "a", mounting("data")))},
	})
}

func TestAClaimOfTheSameNameThatMovesInChangesNothing(t *testing.T) {
	eval := asking("data", bound("data", onePod), volumeOf("data")).evaluate(t)
	foreign := cf.Pod("old", "", mounting("data"), "metadata: {namespace: other}")
	cf.Same(t, "feasible nodes", eval.WithPod(foreign, "a").Feasible(), everyNode())
}

func TestLimits(t *testing.T) {
	// The node a takes one volume of the driver.
	limited := func(sources string, objects ...metav1.Object) question {
		return asking(sources, append(objects, limit("a", driver, 1), bound("one"), volumeOf("one"), bound("two"), volumeOf("two"))...)
	}
	holder := cf.Pod("old", "a", mounting("one"))
	inTree := cf.Pod("old", "a", mounting("awsElasticBlockStore: {volumeID: vol-1}"))
	const tooMany = volumefit.ReasonTooManyVolumes
	checkVerdicts(t, map[string]verdictCase{
		"up to the limit":              {question: limited("one")},
		"two at once":                  {limited("one; two"), "a", tooMany},
		"one volume twice":             {question: limited("one; one")},
		"beside another":               {limited("two", holder), "a", tooMany},
		"one that is there already":    {question: limited("one", holder)},
		"a claim without a volume yet": {limited("data", holder, pending("data", "csi", "1Gi")), "a", tooMany},
		"an ephemeral claim":           {limited(ephemeral, holder, pending("new-v0", "csi", "1Gi", ownedBy)), "a", tooMany},
		"a lingering attachment":       {limited("two", attachment("a", "one")), "a", tooMany},
		"an attachment elsewhere":      {question: limited("two", attachment("b", "one"))},
		"the attachment of a used one": {question: asking("two", limit("a", driver, 2), holder, attachment("a", "one"), bound("one"), volumeOf("one"), bound("two"), volumeOf("two"))},
		"another driver's volumes":     {question: limited("two", inTree)},
		"in-tree volumes have migrated": {
			asking("data", limit("a", "ebs.csi.aws.com", 1), inTree, class("gp2", "kubernetes.io/aws-ebs"), pending("data", "gp2", "1Gi")), "a", tooMany},
		"a placed pod's unowned ephemeral claim": {limited("two", cf.Pod("old", "a", mounting(ephemeral)), pending("old-v0", "csi", "1Gi")), "a", tooMany},
		"a missing claim with only this filter": {
			limited("gone").with("disabledFilters: [VolumeRestrictions, VolumeBinding, VolumeZone]"), "a b x", volumefit.ReasonClaimMissing},
	})
}

func TestBoundVolumes(t *testing.T) {
	labelled := func(labels string) question {
		return asking("data", bound("data"), volumeOf("data", "metadata: {labels: {"+labels+"}}"))
	}
	const annotated = "metadata: {annotations: {pv.kubernetes.io/bind-completed: 'yes'}}, status: {phase: Pending}"
	checkVerdicts(t, map[string]verdictCase{
		"reached from anywhere": {question: labelled("")},
		"node affinity":         {asking("data", bound("data"), volumeOf("data", reachedBy(zoneKey, "a"))), "b x", volumefit.ReasonVolumeAffinity},
		"bound by annotation":   {asking("data", bound("data", annotated), volumeOf("data", reachedBy(zoneKey, "a"))), "b x", volumefit.ReasonVolumeAffinity},
		"an ephemeral claim's missing volume": {
			asking(ephemeral, bound("new-v0", ownedBy), volumeOf("other")), "a b x", volumefit.ReasonVolumeMissing},

		"a zone label spares a node without any": {labelled(zoneKey + ": a"), "b", volumefit.ReasonVolumeZone},
		"several zones":                          {question: labelled(zoneKey + ": a__b")},
		"the deprecated label":                   {labelled(v1.LabelFailureDomainBetaZone + ": b"), "a", volumefit.ReasonVolumeZone},
		"a region that the nodes lack":           {labelled(v1.LabelTopologyRegion + ": r"), "a b", volumefit.ReasonVolumeZone},
		"a label with an empty part":             {question: labelled(zoneKey + ": a__")},
		"zones turned off":                       {question: labelled(zoneKey + ": a").with("disabledFilters: [VolumeZone]")},
	})
}

func TestUnboundClaims(t *testing.T) {
	local := func(claim, volume string) question {
		return asking("data", pending("data", "local", "5Gi", claim), available("big", "a", "10Gi", volume), available("spare", "b", "10Gi"))
	}
	pooled := func(objects ...metav1.Object) question {
		return asking("data", append(objects, pending("data", "pool", "5Gi"))...)
	}
	const noVolume, noSpace = volumefit.ReasonNoVolume, volumefit.ReasonNoSpace
	checkVerdicts(t, map[string]verdictCase{
		"an Available volume":      {local("", ""), "x", noVolume},
		"one of a manifest":        {local("", "status: {phase: ''}"), "x", noVolume},
		"a Released one":           {local("", "status: {phase: Released}"), "a x", noVolume},
		"too small":                {local("", "spec: {capacity: {storage: 4Gi}}"), "a x", noVolume},
		"of another class":         {local("", "spec: {storageClassName: csi}"), "a x", noVolume},
		"of another mode":          {local("", "spec: {volumeMode: Block}"), "a x", noVolume},
		"of other attributes":      {local("", "spec: {volumeAttributesClassName: fast}"), "a x", noVolume},
		"without the access mode":  {local("", "spec: {accessModes: [ReadOnlyMany]}"), "a x", noVolume},
		"being deleted":            {local("", "metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}"), "a x", noVolume},
		"chosen by a selector":     {local("spec: {selector: {matchLabels: {speed: fast}}}", "metadata: {labels: {speed: fast}}"), "b x", noVolume},
		"set aside for the claim":  {local("", "spec: {claimRef: {namespace: shop, name: data}}"), "b x", noVolume},
		"set aside for another":    {local("", "spec: {claimRef: {namespace: shop, name: other}}"), "a x", noVolume},
		"for an earlier claim":     {local("metadata: {uid: second}", "spec: {claimRef: {namespace: shop, name: data, uid: first}}"), "a x", noVolume},
		"the class in annotations": {local("metadata: {annotations: {volume.beta.kubernetes.io/storage-class: csi}}", ""), "", ""},
		"two claims need two volumes": {asking("large; small", pending("large", "local", "8Gi"), pending("small", "local", "1Gi"),
			available("a0", "a", "10Gi"), available("a1", "a", "2Gi"), available("b0", "b", "10Gi")), "b x", noVolume},

		"provisioned anywhere":  {question: asking("data", pending("data", "csi", "5Gi"))},
		"allowedTopologies":     {asking("data", pending("data", "csi", "5Gi"), class("csi", driver, onlyZoneA)), "b x", noVolume},
		"a match needs none":    {asking("data", pending("data", "local", "5Gi"), class("local", driver, onlyZoneA), available("spare", "b", "5Gi")), "x", noVolume},
		"a selected node":       {asking("data", pending("data", "csi", "5Gi", "metadata: {annotations: {"+selectedNode+": b}}")), "a x", noVolume},
		"reported capacity":     {pooled(room("r0", "a", "5Gi"), room("r1", "b", "4Gi")), "b x", noSpace},
		"a maximum size":        {pooled(room("r0", "a", "9Gi", "maximumVolumeSize: 4Gi"), room("r1", "b", "1Gi", "maximumVolumeSize: 5Gi")), "a x", noSpace},
		"any report that holds": {pooled(room("r0", "a", "9Gi", "maximumVolumeSize: 4Gi"), room("r1", "a", "5Gi")), "b x", noSpace},
		"a report for all":      {question: pooled(room("r0", "a", "5Gi", "nodeTopology: null", "nodeTopology: {}"))},
		"a report for none":     {pooled(room("r0", "a", "5Gi", "nodeTopology: null")), "a b x", noSpace},
		"claims are not summed": {asking("one; two", pending("one", "pool", "5Gi"), pending("two", "pool", "5Gi"), room("r0", "a", "5Gi")), "b x", noSpace},
	})
}

func TestTheSmallestVolumeIsTakenAndTiesGoByName(t *testing.T) {
	eval := asking("data", pending("data", "local", "5Gi"),
		available("big", "a", "20Gi"), available("twin-1", "a", "10Gi"), available("twin-0", "a", "10Gi"), available("tiny", "a", "1Gi")).evaluate(t)
	cf.Same(t, "bindings", eval.Explain([]string{"a"})[0].Bindings,
		[]volumefit.Binding{{Claim: "data", Class: "local", Size: 5 << 30, Volume: "twin-0", Capacity: 10 << 30}})
	cf.Same(t, "allocations of Filter", testing.AllocsPerRun(10, func() { _, _ = eval.Filter("a"), eval.Filter("b") }), 0)
}

func TestScore(t *testing.T) {
	matched := asking("data", pending("data", "local", "5Gi"), available("a0", "a", "20Gi"), available("b0", "b", "5Gi"))
	one, two := pending("one", "pool", "2Gi"), pending("two", "pool", "3Gi")
	for name, c := range map[string]struct {
		question
		want []int64
	}{
		"the most room left":      {matched, []int64{75, 0, 0}},
		"a shape that packs":      {matched.with("shape: [{utilization: 0, score: 0}, {utilization: 100, score: 10}]"), []int64{25, 100, 0}},
		"a pool counts once":      {asking("one; two", one, two, room("r0", "a", "10Gi"), room("r1", "b", "50Gi")), []int64{50, 90, 0}},
		"the roomiest report":     {asking("one", one, room("r0", "a", "4Gi"), room("r1", "a", "20Gi")), []int64{90, 0, 0}},
		"matches outweigh a pool": {asking("one; data", one, room("r0", "a", "2Gi"), pending("data", "local", "5Gi"), available("a0", "a", "20Gi")), []int64{75, 0, 0}},
		"the mean of two classes": {asking("one; data", one, available("a1", "a", "4Gi", "spec: {storageClassName: pool}"),
			pending("data", "local", "5Gi"), available("a0", "a", "20Gi")), []int64{63, 0, 0}},
		"nothing reported": {asking("data", pending("data", "csi", "5Gi")), []int64{0, 0, 0}},
	} {
		t.Run(name, func(t *testing.T) {
			cf.Same(t, "scores", c.evaluate(t).Score(everyNode()), c.want)
			cf.Same(t, "HasScore", c.evaluate(t).HasScore(), c.want[0] > 0)
		})
	}
}
