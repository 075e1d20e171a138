package e2e

import (
	"fmt"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// withInlineVolume gives the pod one of open-local's, in the group vg.
func withInlineVolume(gibibytes int) podOption {
	return func(pod *v1.Pod) {
		source := &v1.CSIVolumeSource{Driver: openLocalDriver, VolumeAttributes: map[string]string{"vgName": "vg", "size": fmt.Sprint(gibibytes, "Gi")}}
		pod.Spec.Volumes = []v1.Volume{{Name: "scratch", VolumeSource: v1.VolumeSource{CSI: source}}}
	}
}

func TestPreemptionFreesAnInlineVolumeAndHoldsItsSpace(t *testing.T) {
	c := newPluginCluster(t, testCRDs)
	c.addNode("only", "a", 8)
	c.addClass("lvm", openLocalDriver, "{volumeType: LVM, vgName: vg}")
	c.reportVolumeGroup("only", 35)
	c.startDriver()
	c.startScheduler(withPlugins(fullConfig))
	c.addPod("claimant", "low", c.claiming("lvm", 10))
	c.wantNode("claimant", "only")
	c.addPod("victim", "low", withInlineVolume(20), func(pod *v1.Pod) { pod.Spec.TerminationGracePeriodSeconds = new(int64(3600)) })
	c.wantNode("victim", "only")

	// No victim would make room for this one, since a claim outlives its pod.
	c.addPod("hopeless", "high", withInlineVolume(30), c.withPriority(10))
	c.waitForRefusal("hopeless", tooSmall)
	if c.pod("hopeless").Status.NominatedNodeName != "" {
		t.Fatal("a victim was chosen for nothing")
	}

	c.addPod("urgent", "high", withInlineVolume(22), c.withPriority(10))
	c.eventually("the victim is terminating for the nominee", func() bool {
		return c.pod("victim").DeletionTimestamp != nil && c.pod("urgent").Status.NominatedNodeName == "only"
	})
	// It fits beside the victim, but would leave the nominee too little.
	c.addPod("latecomer", "late", withInlineVolume(5))
	c.waitForRefusal("latecomer", "")

	c.check(c.client.CoreV1().Pods(namespace).Delete(t.Context(), "victim", *metav1.NewDeleteOptions(0)))
	c.wantNode("urgent", "only")
	if left := c.podNames("low"); !slices.Equal(left, []string{"claimant"}) {
		t.Errorf("%v are left, want only the claimant", left)
	}
}
