package arbiter

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The types here hold the fields that scoring reads from the custom resources
// of arbiter.k8s.com.cn/v1alpha1.

// A Score is a script and its weight.
type Score struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              ScoreSpec `json:"spec"`
}

// ScoreSpec is the spec of a [Score].
type ScoreSpec struct {
	// Logic is JavaScript that defines score().
	Logic string `json:"logic"`
	// Weight must be positive, unless a [Scheduler] names the Score.
	Weight int64 `json:"weight,omitempty"`
}

// A Scheduler is how Arbiter chose a script before it had weights. Only the one
// named "default" in the home namespace counts.
type Scheduler struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              SchedulerSpec `json:"spec"`
}

// SchedulerSpec is the spec of a [Scheduler].
type SchedulerSpec struct {
	// Score names a [Score] in the same namespace.
	Score string `json:"score"`
}

// An ObservabilityIndicant holds recent metrics of a node or a pod. Only those of nodes
// reach scripts.
//
// It belongs to the node that its spec names, or else to the one that each series
// names. If two have the same key in node.obi, or a metric of the same name, the first
// by namespace and name wins.
type ObservabilityIndicant struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              IndicantSpec   `json:"spec"`
	Status            IndicantStatus `json:"status"`
}

// IndicantSpec is the spec of an [ObservabilityIndicant].
type IndicantSpec struct {
	TargetRef TargetRef `json:"targetRef"`
}

// A TargetRef means a node if it has no group, version v1 and kind Node.
type TargetRef struct {
	Group   string `json:"group"`
	Version string `json:"version"`
	Kind    string `json:"kind"`
	// Name, if empty, is the TargetItem of each series.
	Name string `json:"name,omitempty"`
}

// IndicantStatus is the status of an [ObservabilityIndicant].
type IndicantStatus struct {
	// Metrics are by name. Only the first series of each is used.
	Metrics map[string][]Series `json:"metrics,omitempty"`
}

// A Series is the samples of one metric.
type Series struct {
	// Unit is by convention "m" for CPU and "byte" for memory. Nothing is
	// converted.
	Unit       string      `json:"unit,omitempty"`
	TargetItem string      `json:"targetItem,omitempty"`
	Records    []Record    `json:"records"`
	StartTime  metav1.Time `json:"startTime"`
	EndTime    metav1.Time `json:"endTime"`
}

// A Record is one sample.
type Record struct {
	// Timestamp is in Unix milliseconds.
	Timestamp int64  `json:"timestamp"`
	Value     string `json:"value"`
}
