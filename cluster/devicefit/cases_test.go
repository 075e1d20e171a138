package devicefit_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/schedpolicy/schedpolicy/cluster/devicefit"
	cf "github.com/schedpolicy/schedpolicy/internal/testkit/clusterfixture"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
)

// A recordedCase has kube-scheduler v1.37.2's answer for the one pod among its objects.
// A node that another plugin refused is left out.
type recordedCase struct {
	Want struct {
		Refused, Errors map[string]string
		Scores          map[string]int64
		Devices         map[string][]string
		// Summary is set if the pod got no node, and there was no error.
		Summary string
	}
}

func TestRecordedCases(t *testing.T) {
	fixture.RunCases(t, "testdata/*.jsonl", func(t *testing.T, objects devicefit.Objects, c recordedCase) {
		want := c.Want
		eval, err := devicefit.NewSnapshot(objects).Evaluate(objects.Pods[0], devicefit.Options{Now: time.Date(2026, time.June, 1, 0, 0, 0, 0, time.UTC)})
		if err != nil {
			if _, words, _ := strings.Cut(want.Summary, ": "); words == "" || !strings.HasPrefix(err.Error(), strings.TrimSuffix(words, ".")) {
				t.Fatalf("got %v, want %q", err, want.Summary)
			}
			return
		}
		if want.Summary != "" {
			summaryHolds(t, eval, objects, want.Summary)
		}
		for node, message := range want.Refused {
			cf.Same(t, "verdict on "+node, eval.Filter(node), devicefit.Reason(message))
		}
		for _, x := range eval.Explain(slices.Collect(maps.Keys(want.Errors))) {
			if x.Reason != devicefit.ReasonError || !strings.HasPrefix(x.Message, want.Errors[x.Node]) {
				t.Errorf("%s: got %q, want the error %q", x.Node, x.Message, want.Errors[x.Node])
			}
		}
		for _, x := range eval.Explain(slices.Collect(maps.Keys(want.Scores))) {
			var devices []string
			for _, d := range x.Devices {
				devices = append(devices, fmt.Sprint(d.Claim, " ", d.Request, " ", d.Device))
			}
			cf.Same(t, "verdict on "+x.Node, x.Reason, devicefit.ReasonFits)
			cf.Same(t, "score of "+x.Node, x.Score, want.Scores[x.Node])
			cf.Same(t, "devices on "+x.Node, slices.Sorted(slices.Values(devices)), want.Devices[x.Node])
		}
	})
}

// summaryHolds checks that at least as many nodes are refused for each reason as the summary counts.
func summaryHolds(t *testing.T, eval *devicefit.Evaluation, objects devicefit.Objects, summary string) {
	counts := map[string]int{}
	for _, node := range objects.Nodes {
		counts[eval.Filter(node.Name).String()]++
	}
	_, parts, _ := strings.Cut(strings.TrimSuffix(summary, "."), ": ")
	for part := range strings.SplitSeq(parts, ", ") {
		number, reason, _ := strings.Cut(part, " ")
		count, err := strconv.Atoi(number)
		cf.Must(t, err)
		if ofOtherPlugin := strings.HasPrefix(reason, "node(s)") || strings.HasPrefix(reason, "Insufficient"); !ofOtherPlugin && counts[reason] < count {
			t.Errorf("got %v, want %s", counts, summary)
		}
	}
}
