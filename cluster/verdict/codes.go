package verdict

// A Code names a kind of finding.
type Code string

// The API server refuses an object.
const (
	// Invalid is for an object that fails validation, or that changes a field which cannot change.
	Invalid Code = "Invalid"
	// QuotaExceeded is for a ResourceQuota that is used up.
	QuotaExceeded Code = "QuotaExceeded"
	// QuotaNeedsResources is for a container that lacks a request or limit which a ResourceQuota counts.
	QuotaNeedsResources Code = "QuotaNeedsResources"
	// LimitRange is for a pod or claim outside the bounds of a LimitRange.
	LimitRange Code = "LimitRange"
	// PodSecurity is for a pod that breaks the Pod Security level of its namespace.
	PodSecurity Code = "PodSecurity"
	// MissingClass is for a PriorityClass or RuntimeClass that does not exist.
	MissingClass Code = "MissingClass"
	// Forbidden is for any other refusal, such as a new pod in a namespace that is being deleted.
	Forbidden Code = "Forbidden"
)

// Something was not judged.
const (
	// MissingKind is for a kind of object that would have been read, and that the input lacks.
	MissingKind Code = "MissingKind"
	// IncompleteInput is for input that plainly lacks objects, such as the pods of a workload.
	IncompleteInput Code = "IncompleteInput"
	// UnknownKind is for a manifest that may make or change pods, and whose kind is not known here.
	UnknownKind Code = "UnknownKind"
	// UnknownField is for a field of a manifest that is not known here.
	UnknownField Code = "UnknownField"
	// UnknownScheduler is for a scheduler, a plugin or an extender that is not known here.
	UnknownScheduler Code = "UnknownScheduler"
	// Unsupported is for a feature of Kubernetes that no policy here covers.
	Unsupported Code = "Unsupported"
)
