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
	// Withheld is for a kind of object that the cluster refused to list. The finding's object is its
	// resource, such as "poddisruptionbudgets.policy".
	Withheld Code = "Withheld"
	// UnknownKind is for a manifest that may make or change pods, and whose kind is not known here.
	UnknownKind Code = "UnknownKind"
	// UnknownField is for a field of a manifest that is not known here.
	UnknownField Code = "UnknownField"
	// UnknownScheduler is for a scheduler, a plugin or an extender that is not known here.
	UnknownScheduler Code = "UnknownScheduler"
	// VolumePlace is for a new volume that is provisioned before its pod has a node, in a place that cannot be known.
	VolumePlace Code = "VolumePlace"
	// SchedulingGated is for a pod that waits until something removes its scheduling gate.
	SchedulingGated Code = "SchedulingGated"
	// Operator is for an object whose operator may react to the change.
	Operator Code = "Operator"
	// ControlPlane is for a change that leaves too few of the nodes that run the control plane.
	ControlPlane Code = "ControlPlane"
	// OtherNamespace is for a new workload that may be meant to replace one in another namespace. Only the commands report it.
	OtherNamespace Code = "OtherNamespace"
	// NotRolledOut is for a new template that no pod gets until someone deletes pods or lowers a partition.
	NotRolledOut Code = "NotRolledOut"
	// DoesNotSettle is for a simulation that was stopped at its bound.
	DoesNotSettle Code = "DoesNotSettle"
	// SearchLimit is for a node on which the search for a pod's devices was stopped at its bound.
	SearchLimit Code = "SearchLimit"
	// PodGroup is for a pod whose group was not judged, or is another scheduler's.
	PodGroup Code = "PodGroup"
	// MayPreempt is for a pod that has no node in a question that preempts nothing.
	MayPreempt Code = "MayPreempt"
	// PolicySkipped is for a policy that the caller turned off.
	PolicySkipped Code = "PolicySkipped"
	// CustomPolicy is for what a caller's own policy says that it did not check.
	CustomPolicy Code = "CustomPolicy"
	// Unsupported is for a feature of Kubernetes that no policy here covers.
	Unsupported Code = "Unsupported"
)

// A pod does not run.
const (
	// Unschedulable is for a pod that fits no node.
	Unschedulable Code = "Unschedulable"
	// PodGroupShort is for a pod whose group cannot have enough pods on nodes at once.
	PodGroupShort Code = "PodGroupShort"
	// KubeletRejects is for a pod that its node turns away.
	KubeletRejects Code = "KubeletRejects"
	// NodeUnreachable is for a pod that can neither start nor end, because its node is dead.
	NodeUnreachable Code = "NodeUnreachable"
	// Finalizer is for a pod that a finalizer keeps from going.
	Finalizer Code = "Finalizer"
	// MultiAttach is for a pod whose disk is attached to another node.
	MultiAttach Code = "MultiAttach"
	// ClaimUnbound is for a pod whose claim will never get a volume or its devices.
	ClaimUnbound Code = "ClaimUnbound"
	// VolumeUnreachable is for a pod that names a node from which its volume cannot be reached.
	VolumeUnreachable Code = "VolumeUnreachable"
	// NotReady is for a pod that has a node and is not ready, or that would end like its siblings, which are not.
	NotReady Code = "NotReady"
)

// A workload or a drain does not end well.
const (
	// Paused is for a Deployment that starts no rollout.
	Paused Code = "Paused"
	// Stalled is for a workload that is short of pods for no reason that has a code of its own.
	Stalled Code = "Stalled"
	// JobFails is for a Job that runs out of retries.
	JobFails Code = "JobFails"
	// PodLost is for a pod that goes and that no controller replaces.
	PodLost Code = "PodLost"
	// VolumeLost is for a removed node that has a local volume with a claim. As a note, it is also for a deleted claim.
	VolumeLost Code = "VolumeLost"
	// DrainHangs is for a drained node on which no kubelet is there to end the pods.
	DrainHangs Code = "DrainHangs"
	// EvictionBlocked is for a pod that a disruption budget does not let go.
	EvictionBlocked Code = "EvictionBlocked"
)

// These are notes, which change no verdict.
const (
	// Preempted is for pods that the scheduler evicts to make room.
	Preempted Code = "Preempted"
	// DataLost is for the emptyDir volumes of a pod that is evicted.
	DataLost Code = "DataLost"
	// DataLeft is for the hostPath volumes of such a pod, which stay on its node.
	DataLeft Code = "DataLeft"
	// Downtime is for a workload that recovers, but has no ready pod for a time.
	Downtime Code = "Downtime"
	// PodReturns is for a replacement that goes to a drained node in spite of the cordon.
	PodReturns Code = "PodReturns"
	// MayNotRecover is for a drain that counts on the replacement of a crashing pod.
	MayNotRecover Code = "MayNotRecover"
	// NodeInTransit is for a node that is starting or being deleted, and what a plan assumes about it.
	NodeInTransit Code = "NodeInTransit"
	// DependsOnOrder is for a purchase that is enough in the usual order of pods, and in another cannot be made enough.
	DependsOnOrder Code = "DependsOnOrder"
	// Unpriced is for nodes whose type is not in a catalogue.
	Unpriced Code = "Unpriced"
	// HookSkipped is for a Helm hook that runs only on an upgrade if this is an install, or the reverse.
	HookSkipped Code = "HookSkipped"
	// MayScale is for a HorizontalPodAutoscaler, whose most replicas were not tried.
	MayScale Code = "MayScale"
	// DaemonsLost is for a DaemonSet that leaves some of its nodes.
	DaemonsLost Code = "DaemonsLost"
	// NodeLimit is for growth that stopped at the most nodes allowed.
	NodeLimit Code = "NodeLimit"
)
