package arbiter

import (
	"slices"
	"strings"

	"github.com/schedpolicy/schedpolicy/arbiter/internal/jsonview"
	"github.com/schedpolicy/schedpolicy/arbiter/internal/reads"
	"github.com/schedpolicy/schedpolicy/arbiter/internal/runner"
)

// A spoiler is a read whose value differs between the replicas of a workload, or
// from one call to the next. It keeps a memo from reusing the result.

// uniquePaths are the spoilers that their path alone gives away.
var uniquePaths = []string{
	runner.KeyNow,
	runner.KeySeed,
	"pod.raw.metadata.name",
	"pod.raw.metadata.uid",
	"pod.raw.metadata.resourceVersion",
	"pod.raw.metadata.creationTimestamp",
	`pod.raw.metadata.labels["statefulset.kubernetes.io/pod-name"]`,
	`pod.raw.metadata.labels["apps.kubernetes.io/pod-index"]`,
	`pod.raw.metadata.labels["batch.kubernetes.io/job-completion-index"]`,
	`pod.raw.metadata.annotations["batch.kubernetes.io/job-completion-index"]`,
	"pod.raw.spec.hostname",
}

// tokenVolumePrefix starts the name of the volume that admission adds to each pod
// for its service account. The rest of the name is random.
const tokenVolumePrefix = "kube-api-access-"

// tooManyReads stands in for the reads of a run that made more than are recorded.
const tooManyReads = "too many values to remember"

// podSpoilers returns the spoilers among a run's reads of the pod, the time and the seed.
func podSpoilers(shape reads.Shape, pod jsonview.Object) (found []string) {
	for path, value := range shape.Values(jsonview.Map{runner.KeyPod: pod, runner.KeyNow: "", runner.KeySeed: ""}) {
		text, isText := value.(string)
		isTokenVolume := strings.HasPrefix(text, tokenVolumePrefix) && strings.HasSuffix(path, ".name")
		if isTokenVolume || isText && slices.Contains(uniquePaths, path) {
			found = append(found, path)
		}
	}
	return found
}

// nodeSpoilers returns the reads of a default metric's times, which follow the clock.
func nodeSpoilers(shape reads.Shape, node *callNode) (found []string) {
	if !shape.MayRead("startTime") && !shape.MayRead("endTime") {
		return nil
	}
	defaults := map[string]bool{}
	for path, value := range shape.Values(runner.NodeRoot{Node: node}) {
		parent, key, _ := cutLast(path, ".")
		switch {
		case parent == "node.metric":
			defaults[path] = isDefault(value)
		case defaults[parent] && (key == "startTime" || key == "endTime"):
			found = append(found, path)
		}
	}
	return found
}

func cutLast(text, separator string) (before, after string, found bool) {
	at := strings.LastIndex(text, separator)
	if at < 0 {
		return text, "", false
	}
	return text[:at], text[at+len(separator):], true
}

// isDefault knows a default metric by its having an average but no records.
func isDefault(value jsonview.Value) bool {
	metric, ok := value.(jsonview.Object)
	if !ok {
		return false
	}
	records, _ := metric.Field("records")
	_, hasAverage := metric.Field("avg")
	return records == nil && hasAverage
}

// A spoilerFinder serves one Explain. Most of its runs read the same of the pod, so
// it keeps those answers.
type spoilerFinder struct {
	pod     jsonview.Object
	byShape map[reads.Shape][]string
}

func newSpoilerFinder(pod jsonview.Object) spoilerFinder {
	return spoilerFinder{pod, map[reads.Shape][]string{}}
}

func (f spoilerFinder) find(outcome *runner.Outcome, node *callNode) []string {
	if outcome.TooManyReads {
		return []string{tooManyReads}
	}
	ofPod, known := f.byShape[outcome.PodReads.Shape]
	if !known {
		ofPod = podSpoilers(outcome.PodReads.Shape, f.pod)
		f.byShape[outcome.PodReads.Shape] = ofPod
	}
	return slices.Concat(ofPod, nodeSpoilers(outcome.NodeReads.Shape, node))
}
